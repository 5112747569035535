_target_: jaxevo.genomes.sda.variation.sda
_traced_: [target_mutations, response_mutations, most_changes]
states: 20
crossover: two_point  # Or one_state.
mutation: aimed  # One change to a transition in use. Or `paper`, with the two counts below, or `older`.
target_mutations: 2  # m_t
response_mutations: 2  # m_r
most_changes: 5  # M, for `older`.
