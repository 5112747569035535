_target_: jaxevo.tasks.gym.gym
env: CartPole-v1  # An environment of gymnax. Or gymnasium:NAME, which runs in Gymnasium itself, more slowly.
names: ""  # A name for each number of the flattened observation, with commas between.
hide: ""  # The names of those that programs cannot read.
levels: 3  # Into how many values each number of a continuous action is cut.
threshold: auto  # The mean return of a solution: Gymnasium's, a number, or none to use every generation.
time_limit: null  # If given, an episode also ends after this many actions.
cases: 8  # Fresh episodes a generation.
validation: 1000  # Fresh episodes on which a solution is judged.

search:
  population: 200
  generations: 2000
  shrink: 2
  genome.action_weights: {done: 0, nop: 0.2}  # Halting never helps, since the episode goes on.
  genome.relation_weights: {always: 0.3}
  algorithm.mutations: 4
  fsa: {genome.states: 4, genome.transitions: 3}
  tree: {genome.nodes: 15}
  hybrid: {genome.nodes: 15, genome.states: 4}
