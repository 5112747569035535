# The FSA paper's figure 17: one word of 32 ones.
defaults:
  - fsa_fill
  - _self_

task: abcd
population: 300
generations: 2000
max_steps: 150
task.cases: 1
task.min_length: 32
task.max_length: 32
task.validation_length: 32
algorithm.elites: 15
algorithm.crossover: 0.6
