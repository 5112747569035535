# The FSA paper's figure 12: ten starts around the target. The search's settings are those it gives for figure 9.
defaults:
  - fsa_switch
  - _self_

task: find_target
task.arena: ten_near
population: 250
generations: 600
max_steps: 50
algorithm.tournament_size: 4
algorithm.mutation: 0.7
algorithm.broods: 4
algorithm.brood_cases: 1
algorithm.strict_brooding: true
# Here the paper says that size counts, though for less than errors.
algorithm.size_penalty: 1.0e-6
algorithm.prefer_small: true
# The paper's programs for this task have only < and >. Its automata work only if these mean <= and >=.
genome.relation_weights: {eq: 0, ne: 0, lt: 0, gt: 0, le: 1, ge: 1, always: 0}
tree:
  algorithm.selection: tournament
  genome.relation_weights: {eq: 0, ne: 0, lt: 1, gt: 1, le: 0, ge: 0, always: 0}
