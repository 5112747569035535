# The FSA paper's figure 18: `switch` with four symbols. Its other tape experiments build on this one.
task: switch
algorithm: generational
population: 300
generations: 2000
max_steps: 300
shrink: 0
task.formula: paper
task.cases: 10
task.min_length: 10
task.max_length: 60
task.validation_length: 60
task.short: 0
task.unusual: 0
algorithm.selection: tournament
algorithm.tournament_size: 2
algorithm.tournament_probability: 0.8
algorithm.elites: 15
algorithm.crossover: 0.5
algorithm.mutation: 0.9
algorithm.mutations: 1
algorithm.broods: 3
algorithm.brood_cases: 0.3
# The paper gives no values for these. Its automata for `switch` grow as ours do only where size counts for nothing.
algorithm.size_penalty: 0.0
algorithm.prefer_small: false
algorithm.step_penalty: 1.0e-9
genome.states: 15
genome.transitions: 15
genome.shuffle: 0.4
genome.mutation_weights: {change: 1, exchange: 1, insert: 3, remove: 1, replace: 1}
genome.relation_weights: {eq: 1, ne: 0, lt: 0, gt: 0, le: 0, ge: 0, always: 0}
genome.action_weights: {nop: 0}
genome.depth: 15
genome.nodes: 255
genome.first_depth: 6
genome.insert_depth: 3
genome.insert_copy: 0
genome.node_weights: {seq: 1, if: 1, while: 1, repeat: 1}
genome.combine: 0.25
genome.homologic: 0
tree: {algorithm.selection: roulette}
