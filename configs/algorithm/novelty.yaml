defaults:
  - map_elites
  - _self_

_target_: jaxevo.search.novelty.novelty
_traced_: [crossover, mutations, quality]
neighbours: 8  # Novelty is the mean distance to this many nearest behaviours.
tournament_size: 12  # A parent is the most novel of this many random members.
quality: 0.7  # The share of parents that are instead the best of as many elites; 0 is pure novelty.
