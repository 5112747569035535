_target_: jaxevo.genomes.fsa.variation.fsa
_traced_: [mutation_weights, shuffle]
min_states: 1
states: 8
min_transitions: 1  # In each state.
transitions: 8
# Weights are relative, and 1 where none is given.
mutation_weights: {change: 8, exchange: 0.2, insert: 2, remove: 0.5, replace: 0.05}
shuffle: 0.1  # The share of `change` that reorders a state's transitions.
# Of eq, ne, lt, gt, le, ge and always. Those not given are 0, except eq: 1; or on a wide or real register,
# except lt: 0.5, gt: 0.5 and always: 0.15.
relation_weights: {}
action_weights: {}
