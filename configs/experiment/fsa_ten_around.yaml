# The FSA paper's figure 12: ten starts around the target.
defaults:
  - fsa_complex
  - _self_

task.arena: ten_around
max_steps: 50
