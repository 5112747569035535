# The search with which the SDA paper's authors make dungeon maps.
task: dungeon
genome: sda
algorithm: steady_state
population: 48
generations: 20  # 10,000 mating events.
genome.states: 16
genome.mutation: point
genome.shared_responses: true
genome.target_mutations: 1
genome.response_mutations: 1  # So a child gets one or two mutations.
algorithm.events: 500
algorithm.tournament_size: 7
algorithm.crossover: 1.0
algorithm.spare_best: false
algorithm.cull_every: 0
algorithm.patience: 0
