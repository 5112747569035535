_target_: jaxevo.genomes.mealy.variation.mealy
_traced_: [mutation_weights]
states: 12
# Weights are relative, and 1 where none is given.
mutation_weights: {change: 1, copy: 2, remove: 0.1}
action_weights: {nop: 0}  # An entry has seen the whole reading, so waiting gains nothing.
