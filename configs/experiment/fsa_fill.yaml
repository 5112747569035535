# The FSA paper's figure 15: the easy form of "bit collect".
defaults:
  - fsa_switch
  - _self_

task: fill
population: 250
generations: 600
max_steps: 200
task.cases: 20
task.min_length: 5
task.max_length: 30
task.validation_length: 30
algorithm.tournament_size: 4
algorithm.elites: 7
algorithm.mutation: 0.7
# Here the paper says that size counts, though for less than errors.
algorithm.size_penalty: 1.0e-6
algorithm.prefer_small: true
genome.states: 22
genome.transitions: 10
genome.depth: 12
tree: {algorithm.selection: tournament}
