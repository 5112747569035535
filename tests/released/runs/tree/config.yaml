seed: 0
runs: 1
population: 8
generations: 3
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
  name: find_target
  registers: all
  relations: all
  constants: all
  actions: all
  arena: /tmp/project/room.yaml
  starts: listed
  starts_seed: 0
  cases: 32
  hit_penalty: 1000.0
  formula: errors
  steps: 150
genome:
  name: tree
  nodes: 15
  depth: 23
  first_depth: 4
  insert_depth: 1
  insert_copy: 0.7
  max_repeat: 10
  node_weights:
    seq: 1
    if: 2
    while: 0.7
    repeat: 0
  mutation_weights:
    change: 3
    exchange: 0.5
    insert: 4
    remove: 2
    replace: 0.05
  combine: 0.1
  homologic: 0.3
  relation_weights:
    eq: 1
    ne: 0.25
    lt: 0
    gt: 0
    le: 0
    ge: 0
    always: 0.1
  action_weights:
    done: 0.2
algorithm:
  name: map_elites
  cells: 4
  tournament_size: 12
  crossover: 0.1
  mutations: 3
  fresh_cases: true
