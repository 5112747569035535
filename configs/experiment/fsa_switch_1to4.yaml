# The FSA paper's figure 22: one symbol, then two, three and four.
defaults:
  - fsa_switch
  - _self_

stages: [{task.symbols: 1}, {task.symbols: 2}, {task.symbols: 3}]
validate_stages: false
