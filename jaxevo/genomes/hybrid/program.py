"""Automata with a tree in each state, as the FSA paper proposes: array form, gotos and trimming."""

from itertools import pairwise
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays, xla
from jaxevo.core.checks import prefixed
from jaxevo.core.heatmap import Heatmap
from jaxevo.core.kind import Lines
from jaxevo.core.world import NOP, World, action_names
from jaxevo.genomes.hybrid import text as hybrid_text
from jaxevo.genomes.table import AFRESH, Counting, Table, pack, unpack
from jaxevo.genomes.tree.program import Tree, from_rows, sequels, tree_of
from jaxevo.genomes.tree.text import ACTION, LEAF, NODE
from jaxevo.genomes.validity import check_padding, check_range


class Hybrid(Tree):
    """The trees of all states in the arrays of one `Tree`, each beginning where the one before it ends.

    States count from 0. A goto is a LEAF whose ACTION is `len(action_names(world))` plus its target.
    `hybrid_of` works out the spans.
    """

    __slots__ = ()

    def size(self) -> Array:
        return (self.spans > 0).sum(dtype=np.int32)

    def states(self) -> Array:
        """The number of states, int32[]."""
        return starts_of(self.spans)[1]

    def roots(self) -> Array:
        return _walk(self.spans)[2]

    def exits(self, world: World) -> tuple[Array, Array]:
        """A finished tree starts again, and a goto is a `nop` that leads to the root of its target."""
        targets, starts = targets_of(self.nodes, len(action_names(world))), starts_of(self.spans)[0]
        entered = arrays.take(starts, jnp.clip(targets, 0, len(starts) - 1))
        following = jnp.where(targets >= 0, entered, sequels(self, jnp.arange(len(starts))))
        return following, jnp.where(targets >= 0, NOP, self.nodes[:, ACTION])

    def lower(self, world: World, values: np.ndarray | None) -> Table | Counting:
        """As a tree is lowered. But a goto can leave a repeat half counted, so where there may be repeats each node
        becomes two states: one to enter it, which counts afresh, and one to come back to it."""
        machine = Tree.lower(self, world, values)
        if isinstance(machine, Table):
            return machine
        (targets, actions), rows = unpack(machine.entries), jnp.arange(len(self.spans))
        returns = (targets <= rows[:, None, None]) & (targets_of(self.nodes, len(action_names(world))) < 0)[
            :, None, None
        ]
        limits = jnp.stack([AFRESH * (machine.limits > 0), machine.limits], 1).ravel()
        return Counting(pack(2 * targets + returns, actions).repeat(2, 0), limits)

    def check(self, world: World) -> None:
        nodes, spans = map(np.asarray, self)
        starts = boundaries(spans)
        check_range("the sum of the roots' spans", starts[-1], True, 1, len(spans) - 1, "the possible numbers of nodes")
        used, targets = np.arange(len(spans)) < starts[-1], targets_of(nodes, len(action_names(world)))
        check_padding("nodes", nodes, used)
        check_padding("spans", spans, used)
        gotos = (nodes[:, NODE] == LEAF) & (targets >= 0)
        check_range("the target of the goto nodes[{}]", targets, gotos, 0, len(starts) - 2, "this program's states")
        plain = nodes.copy()
        plain[gotos, ACTION] = NOP
        for state, (start, end) in enumerate(pairwise(starts)):
            with prefixed(f"in the tree of state {state}, counting from its root nodes[{start}]: "):
                Tree(np.pad(plain[start:end], ((0, 1), (0, 0))), np.pad(spans[start:end], (0, 1))).check(world)  # type: ignore[arg-type]

    def connections(self, world: World, more_leaves: tuple[str, ...] = ("goto",)) -> Heatmap:
        """Those of a tree, with all gotos as one kind of leaf."""
        nodes: Any = np.array(self.nodes)
        nodes[..., ACTION] = np.minimum(nodes[..., ACTION], len(action_names(world)))
        return Tree(nodes, self.spans).connections(world, more_leaves)

    def trim(self, world: World, cases: object = None) -> "Hybrid":
        """Trim each tree, and keep the states that gotos then lead to, numbered in the order that they are met."""
        return _reachable(Tree.trim(self, world), len(action_names(world)))

    def text(self, world: World) -> str:
        return hybrid_text.write(np.asarray(self.nodes).tolist(), world)


def parse(lines: Lines, world: World) -> Hybrid:
    """A program in NumPy arrays from the numbered lines of its text."""
    return Hybrid(*from_rows(*hybrid_text.read(lines, world), world))


def hybrid_of(nodes: Array, size: Array) -> Hybrid:
    """The `Hybrid` of the first `size` rows of `nodes`, with its spans worked out and its padding cleared."""
    return Hybrid(*tree_of(nodes, size))


def targets_of(nodes: Any, actions: int) -> Any:
    """For each row, the state that it goes to; negative unless it is a goto. The world has this many `actions`."""
    return nodes[:, ACTION].astype(np.int32) - actions


def retargeted(nodes: Array, actions: int, targets: Array) -> Array:
    """The rows, with each goto leading to its row of `targets`."""
    changed = (targets_of(nodes, actions) >= 0)[:, None] & (np.arange(nodes.shape[1]) == ACTION)
    return jnp.where(changed, (actions + targets).astype(nodes.dtype)[:, None], nodes)


def boundaries(spans: Array | np.ndarray) -> list[int]:
    """The root of each state, and last the number of nodes. Not for use under `jit`."""
    starts = [0]
    while starts[-1] < len(spans) and (span := int(spans[starts[-1]])) > 0:
        starts.append(starts[-1] + span)
    return starts


def starts_of(spans: Array) -> tuple[Array, Array]:
    """The root of each state, followed by zeros to the length of `spans`; and the number of states."""
    return _walk(spans)[:2]


@jax.jit
def _walk(spans: Array) -> tuple[Array, Array, Array]:
    """From root to root: what `starts_of` gives, and for each row whether it is a root."""

    def visit(carry: tuple) -> tuple:
        node, starts, count, roots = carry
        return node + arrays.at(spans, node), arrays.put(starts, count, node), count + 1, arrays.put(roots, node, True)

    start = (jnp.int32(0), jnp.zeros_like(spans), jnp.int32(0), jnp.zeros(len(spans), bool))
    return lax.while_loop(lambda carry: (carry[0] < len(spans)) & (arrays.at(spans, carry[0]) > 0), visit, start)[1:]


class _Copying(NamedTuple):
    """A breadth-first walk over the states, which copies one node at a time."""

    nodes: Array  # Those copied so far,
    size: Array  # and how many they are.
    queue: Array  # The states that have been met, in order,
    met: Array  # and how many they are.
    places: Array  # Each state's place in the queue; -1 until it is met.
    done: Array  # The states that are copied whole.
    offset: Array  # The nodes copied of the next state.


def _reachable(program: Tree, actions: int) -> Hybrid:
    starts, targets, last = starts_of(program.spans)[0], targets_of(program.nodes, actions), len(program.spans) - 1

    def copy(walk: _Copying) -> _Copying:
        root = arrays.at(starts, arrays.at(walk.queue, walk.done))
        row, target = arrays.at((program.nodes, targets), root + walk.offset)
        state = jnp.clip(target, 0, last)  # What is no goto counts as one to state 0, which is met already.
        root, known = xla.fusion_barrier((root, arrays.at(walk.places, state)))
        place, ends = jnp.where(known < 0, walk.met, known), walk.offset + 1 >= arrays.at(program.spans, root)
        return _Copying(
            nodes=arrays.put(walk.nodes, walk.size, retargeted(row[None], actions, place[None])[0]),
            size=walk.size + 1,
            queue=arrays.put(walk.queue, place, state),
            met=walk.met + (known < 0),
            places=arrays.put(walk.places, state, place),
            done=walk.done + ends,
            offset=jnp.where(ends, 0, walk.offset + 1),
        )

    zero, places = jnp.int32(0), -jnp.minimum(jnp.arange(last + 1), 1)
    start = _Copying(jnp.zeros_like(program.nodes), zero, jnp.zeros_like(starts), zero + 1, places, zero, zero)
    walk = lax.while_loop(lambda walk: walk.done < walk.met, copy, start)
    return hybrid_of(walk.nodes, walk.size)
