defaults:
  - generational
  - _self_

selection: lexicase
elites: 5
crossover: 0.1
mutation: 1.0
mutations: 8
restart: null  # 40, or never in a task that has only a score.
