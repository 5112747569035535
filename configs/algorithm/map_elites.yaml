# `population` is the number of children in a generation.
_target_: jaxevo.search.map_elites.map_elites
_traced_: [crossover, mutations]
cells: 144  # At most; they are shared evenly among the task's descriptors.
tournament_size: 12  # A parent is the best of this many random elites; 1 is the classic, uniform choice.
crossover: 0.1  # Probability for a child.
mutations: 4  # Every child gets from 1 to this many.
fresh_cases: true  # Draw new training cases every generation, and score the elites again.
