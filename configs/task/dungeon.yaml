_target_: jaxevo.tasks.dungeon.dungeon
size: 80  # Cells along each side of the board.
rooms: 512  # The map is finished at this many rooms and corridors.
proposals: 4761  # Of 21 bits each.
search:
  genome: sda
  algorithm: anneal
  genome.states: 16
  genome.mutation: point
  anneal: {population: 2, generations: 40, algorithm.moves: 250, algorithm.hottest: 150, algorithm.coldest: 150}
