# The search with which the SDA paper's authors make contact networks. Add task.goal for another goal than length.
task: network
genome: sda
algorithm: steady_state
population: 50
generations: 30  # 30,000 mating events.
task.epidemics: 5
genome.states: 12
genome.mutation: point
genome.first_symbol: 0.88  # With a sixth of the rest, nine symbols in ten are 0.
genome.target_mutations: 1
genome.response_mutations: 1  # So a child gets one or two mutations.
algorithm.events: 1000
algorithm.tournament_size: 5
algorithm.crossover: 1.0
algorithm.spare_best: false
algorithm.cull_every: 0
algorithm.patience: 0
