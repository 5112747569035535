_target_: jaxevo.genomes.dfa_variation.dfa
_dials_: [mutation_weights]
states: 64  # At most. The search finds how many are needed.
# Weights are relative, and 1 where none is given.
mutation_weights: {change: 7, split: 2, merge: 1}
