# The FSA paper's figure 31: `pack` with fitness-proportionate selection.
defaults:
  - fsa_pack
  - _self_

algorithm.selection: roulette
algorithm.normalize: true
tree: {algorithm.selection: roulette}
