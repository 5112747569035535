# Later groups override earlier ones, so a task can choose its own genome and algorithm.
defaults:
  - _self_
  - genome: fsa
  - algorithm: lexicase
  - task: switch

seed: 0
runs: 1
population: 300
generations: 1000
max_steps: null  # A whole number replaces the task's own budget, for every case and kind of program.
shrink: 4  # Rounds without a smaller program that end the search for one; 0 only trims.
checkpoint_seconds: 5.0
