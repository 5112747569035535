# `population` is shared among the islands. The base's own keys are set as usual, such as `algorithm.elites`.
_target_: jaxevo.search.islands.islands
_traced_: [interval]
base: lexicase  # What runs on each island: any other algorithm. By default the task's own.
count: 4
topology: ring  # An island takes in the best of the one before it. Or full: the best of all the others.
interval: 25  # Generations between exchanges.
migrants: 2  # Programs that an island takes in; at most half its members.
