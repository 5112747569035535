# The FSA paper's figure 9: two starts among 40 ponds.
defaults:
  - fsa_ten_around
  - _self_

task.arena: complex
task.hit_penalty: 1.0e+6
max_steps: 150
