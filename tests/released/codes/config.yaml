seed: 0
runs: 1
population: 2
generations: 2
max_steps: null
shrink: 4
checkpoint_seconds: 5.0
initial: []
initial_share: 0.1
stages: []
extra_generations: 30
validate_stages: true
freeze: false
study:
  offspring: false
  connections: false
  every: 50
  parents: 50
  children: 100
task:
  name: sequence
  registers: all
  relations: all
  constants: all
  actions: all
  target: GATNNACARYGATCNNGGCATTAC
  record: ''
  alphabet: auto
  minimize: false
genome:
  name: sda
  states: 2
  crossover: two_point
  mutation: aimed
  target_mutations: 2
  response_mutations: 2
  most_changes: 5
algorithm:
  name: anneal
  moves: 2
  hottest: 0.7
  coldest: 0.35
  cycle: 8
  patience: 0
  fresh_cases: true
