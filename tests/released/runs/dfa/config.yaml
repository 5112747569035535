seed: 0
runs: 1
population: 2
generations: 3
max_steps: null
shrink: 2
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
  name: classify
  registers: all
  relations: all
  constants: all
  actions: all
  file: /tmp/project/words.csv
  test: ''
  holdout: 0.2
  known_symbols: ''
  known_labels: ''
genome:
  name: dfa
  states: 3
  merging: true
  mutation_weights:
    change: 6
    split: 3
    merge: 1
algorithm:
  name: anneal
  moves: 10
  hottest: 3.0
  coldest: 1.0
  cycle: 10
  patience: 100
  fresh_cases: true
