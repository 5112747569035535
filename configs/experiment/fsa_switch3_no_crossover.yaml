# The FSA paper's figure 30: three symbols, by mutation alone.
defaults:
  - fsa_switch3
  - _self_

algorithm.crossover: 0
algorithm.broods: 1
