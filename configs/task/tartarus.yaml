_target_: jaxevo.tasks.tartarus.tartarus
cases: 64  # Random starts a generation.
validation: 16384  # Fresh starts on which the best programs are compared. With 297040 they are all starts.
steps: 1000  # An automaton's budget. The world ends after 80 moves, and `nop` is no move.
search:
  genome: mealy
  algorithm: generational
  population: 1024
  generations: 3000
  algorithm.tournament_size: 4
  algorithm.crossover: 0.3
  algorithm.mutation: 0.5
  algorithm.mutations: 2
  genome.action_weights.done: 0
  generational: {algorithm.tournament_probability: 1.0, algorithm.elites: 0}
  mealy:
    population: 2048
    generations: 4000
    algorithm.tournament_size: 6
    algorithm.crossover: 1.0
    algorithm.mutation: 1.0
    algorithm.mutations: 3
  # These bounds keep a program to about 60 lines.
  hybrid: {genome.states: 10, genome.first_states: 8, genome.nodes: 127, genome.action_weights.nop: 0.1}
  tree: {genome.nodes: 127, genome.action_weights.nop: 0.1}
  fsa:
    genome.states: 9
    genome.transitions: 6
    genome.relation_weights: {ne: 1, always: 0.3}
    algorithm.tournament_size: 6
    algorithm.crossover: 0.5
    algorithm.mutation: 0.6
