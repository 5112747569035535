# The SDA paper's loop. A generation is one report interval.
_target_: jaxevo.search.steady_state.steady_state
_traced_: [crossover, mutation, min_mutations, max_mutations, cull_every, cull_share, patience]
events: 10000  # Mating events between reports.
tournament_size: 7
crossover: 0.5
mutation: 1.0
spare_best: true  # Drop a mutation that worsens a child which crossover lifted above the population's best.
adjuster: static  # Or d1, d2, d3, d4: how m_t and m_r change at each report.
min_mutations: 0  # The bounds of each.
max_mutations: 50
cull_every: 1  # CF, in reports; 0 is never.
cull_share: 0.25
cull: random  # Or worst.
patience: 50  # Reports without improvement that end the run; 0 is never.
fresh_cases: true
