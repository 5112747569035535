defaults:
  - shared/tape@_here_
  - _self_

_target_: jaxevo.tasks.switch.switch
_traced_: [max_zeros, min_length, short, unusual]
symbols: 4
max_zeros: 10  # After one symbol, in training words.
search:
  tree:
    # A tree gains a branch for one symbol at a time, which shows best on short words with several symbols.
    task.min_length: 2
    task.max_length: 10
    task.short: 0
    task.max_zeros: 2
    task.unusual: 0.25
