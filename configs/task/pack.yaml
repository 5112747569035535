defaults:
  - fill
  - _self_

_target_: jaxevo.tasks.bits.pack
max_length: 16
search:
  tree: {task.max_length: 10}
  hybrid: {task.max_length: 10}
