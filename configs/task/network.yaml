_target_: jaxevo.tasks.network.network
_paths_: {profile: [], network: []}
goal: length  # Or spread, profile or match.
profile: ""  # For goal=profile: the numbers infected at steps 1, 2, ..., as a list or a file.
network: ""  # For goal=match: an edge list or a GraphML file.
nodes: 128
heaviest: 5  # The greatest weight of an edge.
rate: 0.3  # The chance of infection for each unit of weight.
patient_zero: 0
min_edges: null  # The bounds of an admissible network. By default it has `nodes` to 4 `nodes` edges,
max_edges: null
min_weight: null  # and a total weight of 0.8 to 3.2 times `heaviest` times `nodes`.
max_weight: null
epidemics: 256  # New ones in each generation, the same for all programs.
validation: 8192  # Fresh epidemics on which the best programs are compared, and the result is scored.
search:
  genome: sda
  algorithm: anneal
  genome.states: 12
  genome.mutation: used
  genome.first_symbol: 0.2
  genome.last_symbol: 0.35
  genome.echo: 0.3
  genome.target_mutations: 1
  genome.response_mutations: 0  # So `steady_state` makes one change to a child.
  population: 128
  generations: 800
  algorithm.mutations: 1
  algorithm.crossover: 0.05
  steady_state: {population: 48, generations: 100, algorithm.events: 500, algorithm.cull_every: 0}
  anneal:
    population: 2
    generations: 100
    algorithm.moves: 1000
    algorithm.hottest: 3
    algorithm.coldest: 1
    algorithm.cycle: 50
