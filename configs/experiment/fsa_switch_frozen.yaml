# The FSA paper's figure 23: each stage's solution is frozen, and the next may have more states.
defaults:
  - fsa_switch
  - _self_

freeze: true
stages:
  - {task.symbols: 1, genome.states: 2, extra_generations: 10}
  - {task.symbols: 2, genome.states: 5, extra_generations: 20}
  - {task.symbols: 3, genome.states: 9, extra_generations: 30}
