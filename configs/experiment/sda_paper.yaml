# The SDA paper's system, in the setting of its Table I that did best.
task: sequence
genome: sda
algorithm: steady_state
population: 50
generations: 1000  # Ten million mating events.
shrink: 0
genome.mutation: paper
genome.target_mutations: 2
genome.response_mutations: 2
algorithm.adjuster: static
algorithm.cull_every: 1
