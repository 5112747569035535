# The FSA paper's loop, with its settings for `switch`.
_target_: jaxevo.search.generational.generational
_traced_: [tournament_probability, crossover, mutation, mutations, brooding, size_penalty, step_penalty, refine_rate]
selection: tournament  # Or roulette, lexicase, or FILE.py with a function of your own.
tournament_size: 4
tournament_probability: 0.8  # That the best wins; otherwise the same is asked of the next best.
normalize: false  # Roulette on fitness scaled to [0, 1] and squared.
epsilon: true  # Lexicase forgives real-valued errors their median absolute deviation.
remove_after_select: false
elites: 15  # At most half the population is ever kept.
distinct_elites: true
crossover: 0.5  # Probability for a pair.
mutation: 0.9  # Probability for a child.
mutations: 1  # A mutated child gets from 1 to this many.
broods: 1  # Pairs of children made by a brooding crossover; 1 is no brooding.
brooding: 1.0  # Probability that a crossover broods.
brood_cases: 0.3  # The share of the cases that a brood is scored on.
strict_brooding: false
size_penalty: 0.0  # Tournaments, roulette and elites add this to the loss for each transition or node,
step_penalty: 0.0  # and this for each step of a case.
prefer_small: true  # Of two programs that still tie, tournaments and elites take the smaller.
refine: 0  # Policy-gradient steps on each weighted elite, every generation.
refine_rate: 0.1
restart: 0  # Generations without progress after which the population is drawn anew; 0 is never.
fresh_cases: true  # Draw new training cases every generation.
