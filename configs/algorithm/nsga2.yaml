# `population` is the survivors and their children together.
_target_: jaxevo.search.nsga2.nsga2
_traced_: [crossover, mutation, mutations]
objectives: auto  # The errors and the task's own, or else errors,size. Or a list of those and steps.
survivors: 0.25  # The share of the population that survives and breeds; 0.5 in the original algorithm.
tournament_size: 2  # A parent is the best of this many random survivors.
crossover: 0.1  # Probability for a pair.
mutation: 1.0  # Probability for a child.
mutations: 4  # A mutated child gets from 1 to this many.
fresh_cases: true  # Draw new training cases every generation.
