defaults:
  - generational
  - _self_

selection: lexicase
elites: 5
crossover: 0.1
mutation: 1.0
mutations: 8
restart: 40
