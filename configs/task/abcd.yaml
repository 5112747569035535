defaults:
  - shared/tape@_here_
  - _self_

_target_: jaxevo.tasks.abcd.abcd
_traced_: [min_length, short, unusual]
letters: 4
max_length: 16
padding: 4
markers: false
search:
  weighted: {generations: 2000}
