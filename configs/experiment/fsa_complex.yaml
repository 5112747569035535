# The FSA paper's figure 9: two starts among 40 ponds. It gives the search's settings for this arena only.
defaults:
  - fsa_switch
  - _self_

task: find_target
task.arena: complex
task.hit_penalty: 1.0e+6
population: 250
generations: 600
max_steps: 150
algorithm.tournament_size: 4
algorithm.mutation: 0.7
algorithm.broods: 4
algorithm.brood_cases: 1
algorithm.strict_brooding: true
genome.relation_weights: {eq: 1, ne: 0, lt: 1, gt: 1, le: 0, ge: 0, always: 0}
tree: {algorithm.selection: tournament}
