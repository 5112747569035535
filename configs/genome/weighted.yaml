defaults:
  - fsa
  - _self_

_target_: jaxevo.genomes.weighted.variation.weighted
_traced_: [mutation_weights, shuffle, alter_weight]
alter_weight: 0.2  # The share of `change` that gives a transition another weight.
