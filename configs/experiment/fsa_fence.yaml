# The FSA paper's figure 7: a row of ponds between two starts and the target.
defaults:
  - fsa_complex
  - _self_

task.arena: fence
