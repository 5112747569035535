_target_: jaxevo.genomes.sda.variation.sda
_traced_: [target_mutations, response_mutations, most_changes, first_symbol, last_symbol, echo]
states: 20
crossover: two_point  # Or one_state.
mutation: aimed  # One change to a transition in use. Or `paper`, with the two counts below, `older`, `point` or `used`.
target_mutations: 2  # m_t
response_mutations: 2  # m_r
most_changes: 5  # M, for `older`.
# For `point` and `used`, the chances that a new symbol of a response is:
first_symbol: 0.0  # the first of the alphabet,
last_symbol: 0.0  # the last,
echo: 0.0  # or the one that is read. Otherwise it is any.
shared_responses: false  # For the same two: a state gives one response, whatever it reads.
