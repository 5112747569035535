defaults:
  - fsa
  - _self_

_target_: jaxevo.genomes.weighted_variation.weighted
alter_weight: 0.2  # The share of `change` that gives a transition another weight.
