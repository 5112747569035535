_target_: jaxevo.genomes.dfa.variation.dfa
_traced_: [mutation_weights]
states: 128  # At most. The search finds how many are needed.
merging: true  # A few mutations give a guess made by merging the states of the prefix tree.
# Weights are relative, and 1 where none is given.
mutation_weights: {change: 6, split: 3, merge: 1}
