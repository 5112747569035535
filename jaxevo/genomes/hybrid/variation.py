"""Random automata with a tree in each state, and their mutations and crossover.

The operators of trees work on all the states' trees at once, so they also copy and swap subtrees between states.
To them a goto is one more action, whose argument is its target. This module adds the mutations of states.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from types import MappingProxyType

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays, random
from jaxevo.core.checks import InputError, weights_of, within
from jaxevo.core.genome import MUTATIONS, Genome, first_possible
from jaxevo.core.parameters import bind
from jaxevo.core.task import Task
from jaxevo.genomes.hybrid.program import Hybrid, hybrid_of, retargeted, starts_of, targets_of
from jaxevo.genomes.states import MAX_STATES
from jaxevo.genomes.syntax import of_task
from jaxevo.genomes.tree import variation as trees
from jaxevo.genomes.tree.program import Tree
from jaxevo.genomes.tree.text import ACTION, LEAF, NODE, SEQ
from jaxevo.genomes.tree.variation import Run

STATE_MUTATIONS = ("link", "fork", "split", "inline", "merge", "start")
LINK, FORK, SPLIT, INLINE, MERGE, START = range(len(STATE_MUTATIONS))
_SIMPLIFYING = {
    "change": 3,
    "exchange": 1.5,
    "insert": 1,
    "remove": 4,
    "link": 0.5,
    "inline": 1,
    "merge": 1,
    "start": 0.5,
}


@partial(jax.tree_util.register_dataclass, data_fields=["trees"], meta_fields=["states", "first_states"])
@dataclass(frozen=True)
class Space:
    """The bounds of a search, and how new nodes are drawn."""

    trees: trees.Space  # Its actions end with a goto to each possible state.
    states: int
    first_states: int

    @property
    def actions(self) -> int:
        """How many the world has."""
        return len(self.trees.syntax.action_weights) - self.states


def hybrid(
    task: Task,
    *,
    states: int = 6,
    nodes: int = 63,
    depth: int = 31,
    first_states: int = 3,
    first_depth: int = 2,
    insert_depth: int = 1,
    insert_copy: float = 0.5,
    max_repeat: int = 10,
    node_weights: Mapping[str, float] = MappingProxyType({"seq": 1, "if": 2, "while": 0.5, "repeat": 0}),
    mutation_weights: Mapping[str, float] = MappingProxyType(
        {"change": 4, "exchange": 0.5, "insert": 4, "remove": 2, "replace": 0.05}
        | {"link": 0.7, "fork": 0.5, "split": 0.3, "inline": 0.1, "merge": 0.3, "start": 0.1}
    ),
    homologic: float = 0.3,
    relation_weights: Mapping[str, float] = MappingProxyType({}),
    action_weights: Mapping[str, float] = MappingProxyType({"done": 0.2}),
    goto_weight: float = 1.5,
) -> Genome:
    """The operators of automata with a tree in each state. configs/genome/hybrid.yaml explains the settings."""
    within("genome.states", states, 1, MAX_STATES)
    within("genome.first_states", first_states, 1, MAX_STATES)
    within("genome.goto_weight", goto_weight, 0)
    within("genome.homologic", homologic, 0, 1)
    words = of_task(task, relation_weights, action_weights, usual={"eq": 1, "ne": 0.25})
    words = replace(
        words,
        action_weights=(*words.action_weights, *[goto_weight / states] * states),
        families=(*words.families, *["(goto)"] * states),
    )
    of_trees = trees.space_of(words, nodes, depth, first_depth, insert_depth, insert_copy, max_repeat, node_weights)
    space = Space(of_trees, states, min(first_states, states, nodes))
    return Genome(
        random=bind(random_program, space),
        mutate=bind(mutate, space, *_cumulative(mutation_weights, 1)),
        cross=bind(cross, space, np.float32(homologic)),
        simplify=bind(
            mutate, replace(space, trees=replace(of_trees, syntax=words.rounding())), *_cumulative(_SIMPLIFYING, 0)
        ),
        tighten=bind(_tighten, space),
        adopt=bind(_adopt, states, nodes, depth, jit=False),
        most_states=min(states, nodes),
    )


def _cumulative(given: Mapping[str, float], default: float) -> tuple[np.ndarray, np.ndarray]:
    """The cumulative weights of each mutation of states and then those of trees together; and of each of the latter."""
    weights = weights_of("genome.mutation_weights", given, (*STATE_MUTATIONS, *MUTATIONS), default)
    of_states, of_trees = weights[: len(STATE_MUTATIONS)], weights[len(STATE_MUTATIONS) :]
    among_trees = of_trees if any(of_trees) else [1.0] * len(of_trees)  # Then it is never drawn from.
    return random.cumulative_weights([*of_states, sum(of_trees)]), random.cumulative_weights(among_trees)


def _adopt(states: int, nodes: int, depth: int, programs: Hybrid) -> Hybrid:
    if arrays.batch_map(Hybrid.states, programs).max() > states:
        raise InputError("it has more states than the genome's bound; raise genome.states")
    return Hybrid(*trees.adopt(nodes, depth, programs))


def random_program(space: Space, key: Array) -> Hybrid:
    """From 1 to `first_states` states, each with a random tree."""
    for_count, for_trees = random.split(key, 2)
    count, room = random.between(for_count, 1, space.first_states), space.trees.nodes

    def add(state: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        nodes, size = carry
        left = room - size - (count - 1 - state)  # Each later state needs a node.
        grown, more = trees.grow(space.trees, random.fold_in(for_trees, state), space.trees.first_depth, left)
        return lax.dynamic_update_slice_in_dim(jnp.pad(nodes, ((0, room), (0, 0))), grown, size, 0)[
            : room + 1
        ], size + more

    empty = jnp.zeros(space.trees.shape, space.trees.syntax.dtype)
    return _closed(space, hybrid_of(*lax.fori_loop(0, count, add, (empty, jnp.int32(0)))))


def cross(space: Space, homologic: float, key: Array, mother: Hybrid, father: Hybrid) -> tuple[Hybrid, Hybrid]:
    """The parents swap subtrees or whole states: any two, or with probability `homologic` two at the same place."""
    one, other = trees.cross(space.trees, 0.0, homologic, key, mother, father)
    return _closed(space, one), _closed(space, other)


def mutate(space: Space, cumulative: Array, among_trees: Array, key: Array, program: Hybrid) -> Hybrid:
    """One mutation of the states or of the trees. The weights are those that `_cumulative` gives."""
    for_kind, for_rest = random.split(key, 2)
    count, has_goto = program.states(), (targets_of(program.nodes, space.actions) >= 0).any()
    has_room, several = count < space.states, count > 1
    possible = [True, has_room, has_room & has_goto, has_goto, several, several, True]
    kind, applies = first_possible(for_kind, cumulative, possible)
    return lax.cond(
        kind == len(STATE_MUTATIONS),
        lambda: _closed(space, trees.mutate(space.trees, among_trees, for_rest, program)),
        lambda: _mutate_states(space, for_rest, program, kind, applies),
    )


def _tighten(space: Space, key: Array, program: Hybrid) -> Hybrid:
    return _mutate_states(space, key, program, jnp.int32(MERGE), program.states() > 1)


def _closed(space: Space, program: Tree) -> Hybrid:
    """The program with each goto to a state that it lacks wrapped round to one that it has."""
    targets = lax.rem(targets_of(program.nodes, space.actions), jnp.maximum(starts_of(program.spans)[1], 1))
    return Hybrid(retargeted(program.nodes, space.actions, targets), program.spans)


def _mutate_states(space: Space, key: Array, program: Hybrid, kind: Array, applies: Array) -> Hybrid:
    """The mutation of this kind; the parent, unless it `applies` and the child fits.

    link    A leaf is followed by a goto to a random state.
    fork    A leaf is followed by a goto to a new copy of its own state.
    split   A goto leads to a new copy of its target.
    inline  A goto gives way to its target's tree.
    merge   A state goes, and the gotos to it lead to another.
    start   A state changes places with the first.
    """
    for_leaf, for_states, for_link = random.split(key, 3)
    size, (starts, count) = program.size(), starts_of(program.spans)
    targets, needs_goto = targets_of(program.nodes, space.actions), (kind == SPLIT) | (kind == INLINE)
    leaf = random.masked_choice(for_leaf, (program.nodes[:, NODE] == LEAF) & ((targets >= 0) == needs_goto))
    own = arrays.reduce(jnp.add, jnp.int32((starts > 0) & (starts <= leaf)))
    one, other = random.two_below(for_states, count)
    state = jnp.where(needs_goto, arrays.at(targets, leaf), jnp.where(kind == FORK, own, one))
    state = jnp.where(kind == START, jnp.maximum(one, other), state)
    begin = arrays.at(starts, state)
    end, first_end = begin + arrays.at(program.spans, begin), program.spans[0]

    merged = jnp.where(targets == state, other, targets)
    swapped = jnp.where(targets == state, 0, jnp.where(targets == 0, state, targets))
    targets = jnp.where(kind == MERGE, merged - (merged > state), jnp.where(kind == START, swapped, targets))
    nodes = retargeted(program.nodes, space.actions, targets)

    # The spare rows are a `seq` and a goto.
    spare = np.zeros((2, nodes.shape[1]), nodes.dtype)
    spare[:, NODE] = SEQ, LEAF
    goal = space.actions + jnp.where(kind == LINK, random.below(for_link, count), count)
    seq, goto = ((len(nodes) + row, len(nodes) + row + 1) for row in range(2))
    recipes: list[list[Run]] = [
        [(0, leaf), seq, (leaf, leaf + 1), goto, (leaf + 1, size)],
        [(0, leaf), seq, (leaf, leaf + 1), goto, (leaf + 1, size), (begin, end)],
        [(0, leaf), goto, (leaf + 1, size), (begin, end)],
        [(0, leaf), (begin, end), (leaf + 1, size)],
        [(0, begin), (end, size)],
        [(begin, end), (first_end, begin), (0, first_end), (end, size)],
        [(0, len(nodes))],  # Too large, which leaves the parent.
    ]
    sources = [nodes, arrays.put(jnp.asarray(spare), (1, ACTION), goal)]
    return Hybrid(*trees.assemble(space.trees, sources, recipes, jnp.where(applies, kind, len(recipes) - 1), program))
