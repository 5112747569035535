# The FSA paper's figure 16: the hard form of "bit collect".
defaults:
  - fsa_fill
  - _self_

task: pack
