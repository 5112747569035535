defaults:
  - shared/tape@_here_
  - _self_

_target_: jaxevo.tasks.bits.fill
_traced_: [ones, holes_penalty, ones_penalty, min_length, short, unusual]
ones: 0.75  # Their share of a training word.
max_zeros: 100000  # In a usual training word.
holes_penalty: 1.0  # These two weigh the terms of `formula: paper`.
ones_penalty: 2.0
