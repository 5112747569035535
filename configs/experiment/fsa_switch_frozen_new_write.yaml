# The FSA paper's figure 24: as with freezing, but a stage may write only its new symbol.
defaults:
  - fsa_switch
  - _self_

freeze: true
task.actions: left,right,done,write4
stages:
  - {task.symbols: 1, task.actions: 'left,right,done,write1', genome.states: 2, extra_generations: 10}
  - {task.symbols: 2, task.actions: 'left,right,done,write2', genome.states: 5, extra_generations: 20}
  - {task.symbols: 3, task.actions: 'left,right,done,write3', genome.states: 9, extra_generations: 30}
