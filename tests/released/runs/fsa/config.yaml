seed: 0
runs: 1
population: 16
generations: 4
max_steps: null
shrink: 4
checkpoint_seconds: 5.0
initial: []
initial_share: 0.1
stages:
- task.max_length: 1
extra_generations: 1
validate_stages: false
freeze: false
study:
  offspring: false
  connections: false
  every: 50
  parents: 50
  children: 100
task:
  name: pack
  registers: all
  relations: all
  constants: all
  actions: all
  ones: 0.75
  max_zeros: 100000
  holes_penalty: 1.0
  ones_penalty: 2.0
  formula: errors
  cases: 8
  min_length: 1
  max_length: 16
  short: 0.5
  unusual: 0.5
  validation_length: 20
  padding: 0
  markers: true
  infinite: false
genome:
  name: fsa
  min_states: 1
  states: 3
  min_transitions: 1
  transitions: 2
  mutation_weights:
    change: 8
    exchange: 0.2
    insert: 2
    remove: 0.5
    replace: 0.05
  shuffle: 0.1
  relation_weights:
    eq: 1
    ne: 0
    lt: 0
    gt: 0
    le: 0
    ge: 0
    always: 0
  action_weights: {}
algorithm:
  name: lexicase
  selection: lexicase
  tournament_size: 4
  tournament_probability: 0.8
  normalize: false
  epsilon: true
  remove_after_select: false
  elites: 5
  distinct_elites: true
  crossover: 0.1
  mutation: 1.0
  mutations: 8
  broods: 1
  brooding: 1.0
  brood_cases: 0.3
  strict_brooding: false
  size_penalty: 0.0
  step_penalty: 0.0
  refine: 0
  refine_rate: 0.1
  restart: 40
  fresh_cases: true
