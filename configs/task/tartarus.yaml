_target_: jaxevo.tasks.tartarus.tartarus
cases: 64  # Random starts a generation.
validation: 16384  # Fresh starts on which the best programs are compared. With 297040 they are all starts.
steps: 1000  # An automaton's budget. The world ends after 80 moves, and `nop` is no move.
search:
  genome: mealy
  algorithm: generational
  population: 2048
  generations: 4000
  algorithm.restart: 0  # A population improves slowly, and for thousands of generations.
  generational:
    algorithm.tournament_size: 6
    algorithm.tournament_probability: 1.0
    algorithm.elites: 0
  mealy:
    task.actions: forward,left,right
    algorithm.crossover: 1.0
    algorithm.mutation: 1.0
    algorithm.mutations: 3
