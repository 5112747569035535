# The FSA paper's figure 21: three symbols first, then four.
defaults:
  - fsa_switch
  - _self_

stages: [{task.symbols: 3}]
validate_stages: false
