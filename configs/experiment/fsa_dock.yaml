# The FSA paper's figure 25: the robot may push against walls.
defaults:
  - fsa_ten_around
  - _self_

task: dock
task.arena: dock
task.wall_penalty: 0
population: 300
generations: 2000
max_steps: 80
algorithm.elites: 10
algorithm.broods: 2
genome.relation_weights: {eq: 1, le: 0, ge: 0}
tree: {genome.relation_weights: {eq: 1, lt: 0, gt: 0}}
