# The FSA paper's figure 27: a wall hit outweighs any distance.
defaults:
  - fsa_dock
  - _self_

task.wall_penalty: 5.0e+7
