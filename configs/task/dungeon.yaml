_target_: jaxevo.tasks.dungeon.dungeon
size: 80  # Cells along each side of the board.
rooms: 512  # The map is finished at this many rooms and corridors.
proposals: 4761  # Of 21 bits each.
search:
  genome: sda
  algorithm: anneal
  genome.states: 64
  genome.mutation: point
  genome.target_mutations: 1
  genome.response_mutations: 0  # So `steady_state` makes one change to a child.
  population: 128
  generations: 800
  algorithm.mutations: 1
  algorithm.crossover: 0.05
  anneal:
    population: 2
    generations: 150
    algorithm.moves: 1000
    algorithm.hottest: 75
    algorithm.coldest: 18
    algorithm.cycle: 100
  steady_state: {population: 48, generations: 100, algorithm.events: 500, algorithm.cull_every: 0}
