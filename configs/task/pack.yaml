defaults:
  - fill
  - _self_

_target_: jaxevo.tasks.bits.pack
max_length: 16
search:
  shrink: 12  # Its solutions differ more than those of other tasks, and take longer to simplify.
  tree: {task.max_length: 10}
  hybrid: {task.max_length: 10}
