_target_: jaxevo.genomes.dfa.variation.dfa
_traced_: [mutation_weights]
states: null  # At most. By default the room follows from the words, and the search finds how many are needed.
merging: true  # Start from a guess made by merging the states of the prefix tree, or from telling substrings.
# Weights are relative, and 1 where none is given.
mutation_weights: {change: 6, split: 3, merge: 1}
