_target_: jaxevo.genomes.hybrid.variation.hybrid
_traced_: [mutation_weights, insert_copy, max_repeat, homologic]
states: 6
nodes: 63  # In all states together.
depth: 31  # Of each tree. The root's is 0.
first_states: 3  # Random programs have up to this many states,
first_depth: 2  # whose trees have depths up to this.
insert_depth: 1  # And the subtree that an insertion brings, up to this.
insert_copy: 0.5  # The share of insertions that bring a copy of a subtree, from any state, instead.
max_repeat: 10
# Weights are relative, and 1 where none is given.
node_weights: {seq: 1, if: 2, while: 0.5, repeat: 0}
# The first five are those of trees; docs/reference/search.md describes the others.
mutation_weights:
  {change: 4, exchange: 0.5, insert: 4, remove: 2, replace: 0.05,
   link: 0.7, fork: 0.5, split: 0.3, inline: 0.1, merge: 0.3, start: 0.1}
homologic: 0.3  # The share of crossovers that swap subtrees at the same place of the same state.
# Of eq, ne, lt, gt, le, ge and always. Those not given are 0, except eq: 1 and ne: 0.25; or on a wide or real
# register, except lt: 0.5, gt: 0.5 and always: 0.15.
relation_weights: {}
action_weights: {done: 0.2}
goto_weight: 1.5  # Of all gotos together, beside the actions' weights.
