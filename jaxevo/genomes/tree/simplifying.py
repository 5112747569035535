"""The edits that simplify a tree. Many only rearrange it, which lets a later edit remove something."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.core import arrays, random
from jaxevo.genomes.syntax import ALWAYS, RELATION, RELATIONS
from jaxevo.genomes.tree.building import Run, Space, assemble, random_node
from jaxevo.genomes.tree.program import Tree, parent_of, without
from jaxevo.genomes.tree.text import IF, LEAF, NODE, WHILE

# A *branch* is a subtree together with its parent.
_WEIGHTS = {
    "remove a branch": 3,
    "move a branch": 5,
    "copy a branch": 1.5,
    "add a branch": 1,
    "make a leaf": 3,
    "copy a subtree": 0.5,
    "exchange subtrees": 1.5,
    "change a node": 2,
    "make a loop, or no loop": 1.5,
    "negate a condition": 2,
    "round a constant": 3,  # Last, since only a wide register needs it.
}
_REMOVE, _MOVE, _COPY, _ADD, _LEAF, _DOUBLE, _EXCHANGE, _CHANGE, _LOOP, _NEGATE, _ROUND = range(len(_WEIGHTS))
_SAME_SIDE = 0.8  # The chance that a subtree stays the first or the second of its parent.


def simplify(space: Space, key: Array, tree: Tree) -> Tree:
    """One edit at a random node, which may bring a branch or a subtree from another, the *model*."""
    for_edit, for_model, for_node, for_side, for_inner, for_leaf = random.split(key, 6)
    edit = random.weighted_choice(for_edit, [*_WEIGHTS.values()][: None if space.syntax.constants else -1])
    model = random.between(for_model, 1, tree.size() - 1)
    parent, length = arrays.once((parent_of(tree, model), arrays.at(tree.spans, model)))
    # The rest of the edit is made in the tree without the model's branch, if that goes.
    gone = (edit <= _MOVE) * (parent >= 0) * (length + 1)
    sources, size = jnp.where(gone > 0, without(tree, parent, model), jnp.arange(len(tree.spans))), tree.size() - gone
    nodes, node = arrays.take(tree.nodes, sources), random.below(for_node, size)
    old = arrays.at(sources, node)
    row, span, first = arrays.once((*arrays.at(tree, old), arrays.at(tree.spans, old + 1)))
    end = node + span - gone * ((old < parent) & (old + span > parent))

    tests, rows = (row[NODE] == IF) | (row[NODE] == WHILE), len(nodes)
    fresh = random_node(space, for_inner, (edit == _ADD) | (row[NODE] != LEAF))
    negated = arrays.put(row, RELATION, arrays.at(_opposites(space), row[RELATION]))
    looped = arrays.put(row, NODE, jnp.where(tests & _has_loops(space), IF + WHILE - row[NODE], row[NODE]))
    head = jnp.select(
        [edit <= _COPY, edit == _LOOP, edit == _NEGATE, edit == _ROUND],
        [arrays.at(tree.nodes, parent), looped, negated, space.syntax.nudged(for_inner, row)],
        fresh,
    )
    new, leaf, here = (2 * rows, 2 * rows + 1), (2 * rows + 1, 2 * rows + 2), (node, end)
    brought = arrays.choose(edit == _ADD, leaf, (rows + model, rows + model + length))
    leads = (model == parent + 1) == random.bernoulli(for_side, _SAME_SIDE)
    left, right = arrays.choose(node < model, (here, (model, model + length)), ((model, model + length), here))
    recipes: list[list[Run]] = [
        [(0, size)],
        [(0, node), new, *arrays.choose(leads, (brought, here), (here, brought)), (end, size)],
        [(0, node), arrays.choose(edit == _LEAF, leaf, brought), (end, size)],
        [(0, left[0]), right, (left[1], right[0]), left, (right[1], size)],
        [(0, node), new, (node + 1, size)],
        [(0, node), new, (node + 1 + first, end), (node + 1, node + 1 + first), (end, size)],
    ]
    recipe = arrays.at(np.array([0, 1, 1, 1, 2, 2, 3, 4, 4, 5, 4], np.int32), edit)
    needs_model = (edit <= _COPY) | (edit == _DOUBLE) | (edit == _EXCHANGE)
    impossible = needs_model & (parent < 0) | (recipe == 3) & (left[1] > right[0]) | (recipe == 5) & (span == 1)
    spare = jnp.stack([head, random_node(space, for_leaf, np.False_)])
    return assemble(space, [nodes, tree.nodes, spare], recipes, recipe * ~impossible, tree)


def _opposites(space: Space) -> np.ndarray:
    """For each relation, that which holds where it does not; or itself, if a search may not write that."""
    allowed = {one for one, weight in zip(RELATIONS.values(), space.syntax.relation_weights, strict=True) if weight}
    return np.array([ALWAYS ^ one if one and ALWAYS ^ one in allowed else one for one in range(ALWAYS + 1)], np.int32)


def _has_loops(space: Space) -> bool:
    """Whether a search may write both `if` and `while`."""
    return all(space.node_weights[1:3])
