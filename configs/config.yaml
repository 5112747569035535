# A task's `search`, or else an experiment, holds presets that replace these values. See docs/reference/settings.md.
defaults:
  - _self_
  - genome: fsa
  - algorithm: lexicase
  - task: switch
  - experiment: null

seed: 0
runs: 1
population: 300
generations: 1000  # Giving one of the next two budgets lifts this bound, unless it is given too.
evaluations: null  # The programs that a run may score.
seconds: null  # The time that a run may search for.
max_steps: null  # A whole number replaces the task's own budget, for every case and kind of program.
shrink: 4  # How long the program found is simplified: rounds without a smaller one. 0 only trims.
tolerance: 0.0  # How much of its score a program that is no solution may lose by that.
checkpoint_seconds: 5.0
initial: []  # A program file, or a folder of them, to start from.
initial_share: 0.1  # The share of the first population that they supply.
stages: []  # Settings of easier stages to solve first, in order.
extra_generations: 30  # How long a stage goes on after it is solved.
validate_stages: true  # If false, no error in training solves an earlier stage, as in the FSA paper.
freeze: false  # Keep each stage's solution unchanged in the next.

study:  # Snapshots of the population, at the start, at the end and in between. See docs/howto/experiments.md.
  offspring: false  # The scores of children beside their parents', for crossover and for mutation.
  connections: false  # How many members share each connection.
  every: 50  # Generations between snapshots.
  parents: 50  # Of a larger population, this many are studied, spread evenly over its ranks.
  children: 100  # Crossovers of each pair of them, and mutations of each one.

task:  # What a search may write, in any task with registers and actions: `all`, or a list.
  registers: all  # angle,light or R1,R3
  relations: all  # eq,ne,lt,gt,le,ge,always
  constants: all  # 0..3 or angle=-0.1..0.1,light=0..99
  actions: all  # left,right,write
