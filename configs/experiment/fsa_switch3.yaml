# The FSA paper's figure 19: `switch` with three symbols.
defaults:
  - fsa_switch
  - _self_

task.symbols: 3
tree: {algorithm.selection: tournament}
