_target_: jaxevo.genomes.sda.variation.sda
_traced_: [target_mutations, response_mutations, most_changes, zeros]
states: 20
crossover: two_point  # Or one_state.
mutation: aimed  # One change to a transition in use. Or `paper`, with the two counts below, `older`, or `point`.
target_mutations: 2  # m_t
response_mutations: 2  # m_r
most_changes: 5  # M, for `older`.
zeros: 0.0  # For `point`: the chance that a new symbol is the alphabet's first. With 0, all are equally likely.
shared_responses: false  # For `point`: a state gives one response, whatever it reads.
