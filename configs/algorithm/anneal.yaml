# `population` is the number of chains.
_target_: jaxevo.search.anneal.anneal
_traced_: [hottest, coldest, cycle, patience]
moves: 20  # Of every chain, in a generation.
hottest: 0.7  # In units of the loss, or of the task's guide if it has one.
coldest: 0.35
cycle: 8  # Generations from hottest to coldest, after which a chain is heated again. Chains are out of step.
patience: 0  # Generations without a lower loss that end the run; 0 is never.
fresh_cases: true
