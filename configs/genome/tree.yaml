_target_: jaxevo.genomes.tree.variation.tree
_traced_: [mutation_weights, insert_copy, max_repeat, combine, homologic]
nodes: 47
depth: 23  # The root's is 0.
first_depth: 4  # Random trees have depths up to this.
insert_depth: 1  # And the subtree that an insertion brings, up to this.
insert_copy: 0.7  # The share of insertions that bring a copy of one of the tree's own subtrees instead.
max_repeat: 10
# Weights are relative, and 1 where none is given.
node_weights: {seq: 1, if: 2, while: 0.7, repeat: 0}
mutation_weights: {change: 3, exchange: 0.5, insert: 4, remove: 2, replace: 0.05}
combine: 0.1  # The share of crossovers that join the parents with `seq`.
homologic: 0.3  # Of the others, the share that swap subtrees at the same place.
# Of eq, ne, lt, gt, le, ge and always. Those not given are 0, except eq: 1, ne: 0.25 and always: 0.1; or on a wide or
# real register, except lt: 0.5, gt: 0.5 and always: 0.15.
relation_weights: {}
action_weights: {done: 0.2}
