"""Random trees, and the three crossovers and five mutations of the FSA paper (3.2, 3.3).

In prefix order a subtree is a run of rows. So each operator only names the runs, of the parent and of some spare
rows, that its child is made of, and one function puts them together.
"""

from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays, random
from jaxevo.core.checks import InputError, weights_of, within
from jaxevo.core.genome import MUTATIONS, Genome, first_possible
from jaxevo.core.parameters import bind
from jaxevo.core.task import Task
from jaxevo.genomes.syntax import ALWAYS, RELATION, Syntax, of_task
from jaxevo.genomes.tree.building import Run, Space, assemble, node_of_kind, random_node
from jaxevo.genomes.tree.program import Tree, depths, stride, tree_of
from jaxevo.genomes.tree.simplifying import simplify
from jaxevo.genomes.tree.text import ACTION, INNER, LEAF, MAX_DEPTH, MAX_TIMES, NODE, SEQ

MAX_SEARCH_NODES = 4095
CHANGE, EXCHANGE, INSERT, REMOVE, REPLACE = range(len(MUTATIONS))
USUAL_RELATIONS = {"eq": 1, "ne": 0.25, "always": 0.1}
_NUDGES = 0.6  # The share of changes to a comparison that only nudge its constant, in a world with a wide register.


def tree(
    task: Task,
    *,
    nodes: int = 47,
    depth: int = 23,
    first_depth: int = 4,
    insert_depth: int = 1,
    insert_copy: float = 0.7,
    max_repeat: int = 10,
    node_weights: Mapping[str, float] = MappingProxyType({"seq": 1, "if": 2, "while": 0.7, "repeat": 0}),
    mutation_weights: Mapping[str, float] = MappingProxyType(
        {"change": 3, "exchange": 0.5, "insert": 4, "remove": 2, "replace": 0.05}
    ),
    combine: float = 0.1,
    homologic: float = 0.3,
    relation_weights: Mapping[str, float] = MappingProxyType({}),
    action_weights: Mapping[str, float] = MappingProxyType({"done": 0.2}),
) -> Genome:
    """The operators of trees for a task. configs/genome/tree.yaml explains the settings."""
    within("genome.combine", combine, 0, 1)
    within("genome.homologic", homologic, 0, 1)
    words = of_task(task, relation_weights, action_weights, USUAL_RELATIONS)
    space = space_of(words, nodes, depth, first_depth, insert_depth, insert_copy, max_repeat, node_weights)
    cumulative = random.cumulative_weights(weights_of("genome.mutation_weights", mutation_weights, MUTATIONS))
    return Genome(
        random=bind(random_program, space),
        mutate=bind(mutate, space, cumulative),
        cross=bind(cross, space, np.float32(combine * (space.node_weights[0] > 0)), np.float32(homologic)),
        simplify=bind(simplify, replace(space, syntax=words.rounding())),
        adopt=bind(adopt, nodes, depth, jit=False),
    )


def space_of(
    words: Syntax,
    nodes: int,
    depth: int,
    first_depth: int,
    insert_depth: int,
    insert_copy: float,
    max_repeat: int,
    node_weights: Mapping[str, float],
) -> Space:
    """The `Space` of a genome's settings, once they are checked."""
    within("genome.nodes", nodes, 1, MAX_SEARCH_NODES)
    within("genome.depth", depth, 0, MAX_DEPTH)
    within("genome.first_depth", first_depth, 0, 30)
    within("genome.insert_depth", insert_depth, 0, 30)
    within("genome.max_repeat", max_repeat, 1, MAX_TIMES)
    within("genome.insert_copy", insert_copy, 0, 1)
    kinds = tuple(weights_of("genome.node_weights", node_weights, INNER))
    return Space(
        words, nodes, depth, min(first_depth, depth), insert_depth, np.float32(insert_copy), kinds, np.int32(max_repeat)
    )


def adopt(nodes: int, depth: int, programs: Tree) -> Tree:
    if np.count_nonzero(programs.spans, 1).max() > nodes or arrays.batch_map(depths, programs).max() > depth:
        raise InputError("it is larger than the genome's bounds; raise genome.nodes or genome.depth")
    return programs


def random_program(space: Space, key: Array) -> Tree:
    return tree_of(*grow(space, key, space.first_depth))


def mutate(space: Space, cumulative: Array, key: Array, program: Tree) -> Tree:
    for_kind, for_node, for_other, for_inner, for_spare, for_new, for_side, for_copy = random.split(key, 8)
    size, places, spans = program.size(), jnp.arange(space.nodes + 1), program.spans
    possible = [True, size > 1, size + 2 <= space.nodes, size > 1, True]
    drawn, applies = first_possible(for_kind, cumulative, possible)
    kind = jnp.where(applies, drawn, len(MUTATIONS))

    # Every node but the root has a sibling to be exchanged with, or to take its parent's place.
    node = random.between(for_node, jnp.int32((kind == EXCHANGE) | (kind == REMOVE)), size - 1)
    end = node + arrays.at(spans, node)
    apart = (places < size) & ((places >= end) | (places + spans <= node))
    other = lax.cond(kind == EXCHANGE, lambda: random.masked_choice(for_other, apart), lambda: node)
    left, right = jnp.minimum(node, other), jnp.maximum(node, other)
    left_end, right_end = left + arrays.at(spans, left), right + arrays.at(spans, right)
    parent = arrays.reduce(jnp.maximum, jnp.where((places < node) & (places + spans > node), places, 0))
    orphan = parent + arrays.at(spans, parent) <= node  # The root of a later tree, where a program has several.
    kind = jnp.where((kind == REMOVE) & orphan, len(MUTATIONS), kind)

    # The spare rows are a new node, then a random subtree.
    new = jnp.where(
        kind == CHANGE,
        _changed(space, for_new, arrays.at(program.nodes, node)),
        random_node(space, for_inner, np.True_),
    )
    reach = jnp.where(kind == REPLACE, space.first_depth, jnp.where(kind == INSERT, space.insert_depth, 0))
    grown, grown_size = grow(space, for_spare, reach, jnp.where(kind == INSERT, space.nodes - size - 1, space.nodes))
    spare = space.nodes + 1
    fresh: Run = (spare + 1, spare + 1 + grown_size)
    old: Run = (node, end)
    model = random.below(for_other, size)
    brought = arrays.choose(
        random.bernoulli(for_copy, space.insert_copy), (model, model + arrays.at(spans, model)), fresh
    )
    one, two = arrays.choose(random.bernoulli(for_side, 0.5), (brought, old), (old, brought))
    recipes: list[list[Run]] = [
        [(0, node), (spare, spare + 1), (node + 1, size)],
        [(0, left), (right, right_end), (left_end, right), (left, left_end), (right_end, size)],
        [(0, node), (spare, spare + 1), one, two, (end, size)],
        [
            (0, parent),
            (parent + 1, node),
            (end, parent + arrays.at(spans, parent)),
            (parent + arrays.at(spans, parent), size),
        ],
        [fresh],
        [(0, size)],
    ]
    return assemble(space, [program.nodes, new[None], grown], recipes, kind, program)


def cross(space: Space, combine: float, homologic: float, key: Array, mother: Tree, father: Tree) -> tuple[Tree, Tree]:
    """With probability `combine`, each parent followed by the other. Otherwise they swap subtrees: random ones, or
    with probability `homologic`, ones at the same place."""
    for_combining, for_homology, for_place, for_mother, for_father = random.split(key, 5)
    anywhere = random.below(for_mother, mother.size()), random.below(for_father, father.size())
    nodes = lax.cond(
        random.bernoulli(for_homology, homologic), lambda: _same_place(for_place, mother, father), lambda: anywhere
    )
    joint, spare = np.zeros((1, space.shape[1]), space.syntax.dtype), space.nodes + 1
    joint[0, NODE] = SEQ

    def child(item: tuple[Tree, Array, Tree, Array]) -> Tree:
        host, node, donor, given = item
        swapped: list[Run] = [
            (0, node),
            (spare + given, spare + given + arrays.at(donor.spans, given)),
            (node + arrays.at(host.spans, node), host.size()),
        ]
        combined: list[Run] = [(2 * spare, 2 * spare + 1), (0, host.size()), (spare, spare + donor.size())]
        return assemble(
            space,
            [host.nodes, donor.nodes, joint],
            [swapped, combined],
            jnp.int32(random.bernoulli(for_combining, combine)),
            host,
        )

    children = arrays.inner_map(
        child, arrays.stack((mother, nodes[0], father, nodes[1]), (father, nodes[1], mother, nodes[0]))
    )
    return arrays.at(children, 0), arrays.at(children, 1)


def _same_place(key: Array, mother: Tree, father: Tree) -> tuple[Array, Array]:
    """A node of each that the same turns from the root lead to; every such pair is equally likely."""

    def visit(carry: tuple) -> tuple:
        one, other, seen, chosen = carry
        chosen = arrays.choose(random.below(random.fold_in(key, seen), seen + 1) == 0, (one, other), chosen)
        spans = arrays.at(mother.spans, one), arrays.at(father.spans, other)
        both_inner = (spans[0] > 1) & (spans[1] > 1)
        return one + stride(~both_inner, spans[0]), other + stride(~both_inner, spans[1]), seen + 1, chosen

    zero = jnp.int32(0)
    start, ends = (zero, zero, zero, (zero, zero)), (mother.size(), father.size())
    return lax.while_loop(lambda carry: (carry[0] < ends[0]) & (carry[1] < ends[1]), visit, start)[3]


def grow(space: Space, key: Array, reach: Array | int, room: Array | None = None) -> tuple[Array, Array]:
    """Ramped half-and-half: the rows and size of a tree of some depth up to `reach`, full or with early leaves."""
    for_depth, for_full, for_nodes = random.split(key, 3)
    deepest, most = random.between(for_depth, 0, reach), space.nodes if room is None else room
    full = random.bernoulli(for_full, 0.5)

    def keys(place: Array) -> list[Array]:
        """For the choice of an inner node or a leaf, and for the rest of the node."""
        return random.split(random.fold_in(for_nodes, place), 2)

    def add(carry: tuple[Array, Array, Array, Array]) -> tuple[Array, Array, Array, Array]:
        # `waiting` has a bit for each depth at which a second subtree is still to come.
        shape, size, depth, waiting = carry
        fits = size + lax.population_count(waiting) + 3 <= most
        inner = (depth < deepest) & fits & (full | (depth == 0) | random.bernoulli(keys(size)[0], 0.5))
        following = jnp.where(inner, depth + 1, 31 - lax.clz(waiting))  # -1 when nothing waits.
        waiting ^= (following >= 0) << jnp.maximum(following, 0)
        return arrays.put(shape, size, inner), size + 1, following, waiting

    def node(place: Array) -> Array:
        return random_node(space, keys(place)[1], arrays.at(shape, place))

    zero = jnp.int32(0)
    start = jnp.zeros(space.shape[0], bool), zero, zero, zero
    shape, size = lax.while_loop(lambda carry: carry[2] >= 0, add, start)[:2]
    return arrays.tabulate(node, size, len(shape)), size


def _changed(space: Space, key: Array, node: Array) -> Array:
    """Another node with as many subtrees; or, half the time if it has any, the same with other arguments."""
    for_choice, for_node = random.split(key, 2)
    kind, keeps = node[NODE].astype(jnp.int32), random.bernoulli(for_choice, 0.5)
    action, has_argument = space.syntax.argument(for_node, node[ACTION])
    argued = jnp.where(kind == LEAF, arrays.put(node, ACTION, action), node_of_kind(space, for_node, kind))
    keeps &= jnp.where(kind == LEAF, has_argument, kind != SEQ)
    changed = jnp.where(keeps, argued, random_node(space, for_node, kind != LEAF))
    if not space.syntax.constants:
        return changed
    nudges = (node[RELATION] > 0) & (node[RELATION] != ALWAYS) & random.bernoulli(random.fold_in(key, 2), _NUDGES)
    return jnp.where(nudges, space.syntax.nudged(for_node, node), changed)
