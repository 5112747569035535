"""GP-trees as flat arrays in prefix order (the FSA paper, 3.1): array form, lowering and trimming."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays, xla
from jaxevo.core.checks import InputError
from jaxevo.core.heatmap import Heatmap, shared
from jaxevo.core.registers import readings_of
from jaxevo.core.world import DONE, NOP, World, action_names
from jaxevo.genomes.direct import Conditional, tests_of
from jaxevo.genomes.intervals import sets_for
from jaxevo.genomes.syntax import RELATION, check_conditions, dtype_of, satisfied
from jaxevo.genomes.table import STUCK, Counting, Table, pack
from jaxevo.genomes.tree import text as tree_text
from jaxevo.genomes.tree.text import ACTION, IF, INNER, LEAF, MAX_DEPTH, NODE, REPEAT, SEQ, TIMES, WHILE
from jaxevo.genomes.validity import check_padding, check_range

_FEW_ROWS = 256  # See `_by_pairs`.


class Tree(NamedTuple):
    """A GP-tree in prefix order: node i's first subtree begins at i + 1, and its second where that ends.

    Attributes:
        nodes: [max_nodes + 1, columns] of `syntax.dtype_of(world)`, which is mostly int16. The column NODE is LEAF,
            SEQ, IF, WHILE or REPEAT. An IF or a WHILE has a condition of `jaxevo.syntax` (REGISTER, RELATION,
            CONSTANT), a LEAF has an ACTION, which is an index into `action_names(world)`, and a REPEAT has its TIMES;
            that column exists only where repeats may occur. All else is zero, as are the rows after the last node, of
            which there is at least one.
        spans: int32[max_nodes + 1], the size of the subtree at each node. `tree_of` works them out.
    """

    nodes: Array
    spans: Array

    def size(self) -> Array:
        """The number of nodes, int32[]."""
        return self.spans[0]

    def roots(self) -> Array:
        """Which rows are roots, bool[max_nodes + 1]. A subclass with several trees overrides this and `exits`."""
        return jnp.arange(len(self.spans)) == 0

    def exits(self, world: World) -> tuple[Array, Array]:
        """For each row that is a leaf: the node that runs after it, and its action."""
        return sequels(self, self.roots() * (0 if world.restart else self.size())), self.nodes[:, ACTION]

    def lower(self, world: World, values: np.ndarray | None) -> Table | Counting:
        """The table that is run, with a column for each row of `values`, int32[readings, registers].

        Every node becomes a state and every step a transition, so that nothing needs a stack. Without `values` there
        are two columns: for a node whose condition holds, and for one whose condition does not.
        """
        kind, first, second = self.nodes[:, NODE], jnp.arange(len(self.spans)) + 1, _second(self.spans)
        limits, tests = _limits(self.nodes), self.nodes[:, RELATION, None] > 0
        holds = tests & np.array([True, False]) if values is None else satisfied(self.nodes, values)
        enters = holds | ((kind == SEQ) | (limits > 0))[:, None]
        following, actions = self.exits(world)
        leaves = pack(following, jnp.where(kind == LEAF, actions, STUCK))
        yes, no = (jnp.where(kind > LEAF, pack(target, NOP), leaves) for target in (first, second))
        entries = jnp.where(enters, yes[:, None], no[:, None])
        if self.nodes.shape[1] <= TIMES:
            return Table(entries)
        return Counting(jnp.stack([entries, jnp.broadcast_to(no[:, None], entries.shape)], -1), limits)

    def direct(self, world: World) -> Conditional:
        """The machine that is run in a world with many readings, which tests the registers at every step."""
        table = self.lower(world, None)
        copies = len(table.entries) // len(self.nodes)  # A subclass may make several states of each node.
        return Conditional(tests_of(self.nodes.repeat(copies, 0)[:, None]), table)

    def check(self, world: World) -> None:
        """Raise an `InputError` unless the arrays keep the class's rules for `world`. Not for use under `jit`."""
        nodes, spans = map(np.asarray, self)
        check_range("spans[0]", spans[0], True, 1, len(spans) - 1, "the possible numbers of nodes")
        used, kinds, repeats = np.arange(len(spans)) < spans[0], nodes[:, NODE], nodes.shape[1] > TIMES
        check_padding("nodes", nodes, used)
        check_padding("spans", spans, used)
        check_range("nodes[{}, NODE]", kinds, used, LEAF, REPEAT if repeats else WHILE, "the kinds of node")
        sizes: list[int] = []  # Of the subtrees that still lack their parent.
        for node in reversed(range(spans[0])):
            if kinds[node] > LEAF and len(sizes) < 2:
                raise InputError(f"the tree is malformed: the inner node {node} lacks a subtree")
            sizes.append(1 + (sizes.pop() + sizes.pop() if kinds[node] > LEAF else 0))
            if sizes[-1] != spans[node]:
                raise InputError(
                    f"the tree is malformed: spans[{node}] is {spans[node]}, but that subtree has {sizes[-1]} nodes"
                )
        tests = (kinds == IF) | (kinds == WHILE)
        check_conditions("nodes", nodes, tests, world)
        check_range("nodes[{}, ACTION]", nodes[:, ACTION], kinds == LEAF, 0, len(action_names(world)) - 1, "actions")
        check_range("nodes[{}, TIMES]", nodes[:, -1], kinds == REPEAT, 0, tree_text.MAX_TIMES, "numbers of repeats")
        meant = np.stack([tests, tests, tests, used, kinds == LEAF, kinds == REPEAT], 1)
        check_padding("nodes", nodes, meant[:, : nodes.shape[1]])

    def connections(self, world: World, more_leaves: tuple[str, ...] = ()) -> Heatmap:
        """A `Heatmap` of how many members of this population have each connection.

        A connection is an inner node of some kind whose first or second subtree begins with some kind of node.
        `more_leaves` names the kinds of leaf that a subclass adds.
        """
        kinds, actions, spans = (
            np.asarray(part) for part in (self.nodes[..., NODE], self.nodes[..., ACTION], self.spans)
        )
        labels = np.where(kinds == LEAF, len(INNER) + actions, kinds - SEQ)
        member, node = np.nonzero(kinds > LEAF)
        children = np.stack([node + 1, node + 1 + spans[member, node + 1]])
        places = 2 * labels[member, node] + np.arange(2)[:, None]
        rows = [f"{kind}, {side}" for kind in INNER for side in ("first", "second")]
        columns = [*INNER, *action_names(world), *more_leaves]
        counts = shared(member, places, labels[member, children], (len(rows), len(columns)))
        return Heatmap(counts, rows, columns, "node, subtree", "root of the subtree")

    def trim(self, world: World, cases: object = None) -> "Tree":
        """Replace by `nop` every subtree that cannot be entered, given what the conditions before it have found."""
        sets, (following, actions) = sets_for(self.nodes, readings_of(world)), self.exits(world)
        rows = xla.fusion_barrier(
            (self.nodes[:, NODE], sets.tests(self.nodes), _limits(self.nodes), following, actions)
        )

        def visit(node: Array, carry: tuple) -> tuple:
            """Nodes are first entered in prefix order. A stack has the set of readings of each that is to come."""
            stack, top, reached = carry
            kind, test, limit, sequel, action = arrays.at(rows, node)
            here = xla.fusion_barrier(arrays.at(stack, top) & (top > 0) | arrays.at(reached, node))
            entered = here.any()
            # A way back leads to a loop, where anything may hold.
            yes, no = sets.split(here := jnp.where((kind == SEQ) | (kind == IF), here, entered), test)
            stack = arrays.put(stack, top := jnp.maximum(top, 1), no & (kind != SEQ))
            stack = arrays.put(stack, top + 1, yes | here & ((kind == SEQ) | (limit > 0)))
            goes_on = entered & (kind == LEAF) & (action != DONE)
            reached = arrays.put(arrays.put(reached, node, entered), jnp.where(goes_on, sequel, node), entered)
            return stack, top + jnp.where(kind == LEAF, -1, 1), reached

        empty = jnp.zeros((min(len(self.spans) // 2, MAX_DEPTH) + 3, len(sets.everything())), bool)
        reached = lax.fori_loop(0, self.size(), visit, (empty, jnp.int32(0), self.roots()))[2]
        return pruned(
            self, ~reached, jnp.zeros_like(self.nodes) + (jnp.arange(self.nodes.shape[1]) == NODE) * jnp.int16(LEAF)
        )

    def remove(self, chosen: Array) -> "Tree":
        """As `Kind.remove`. A node goes with its subtree and its parent, whose place the sibling takes."""

        def visit(turn: Array, tree: Tree) -> Tree:
            node = self.size() - 1 - turn
            parent = parent_of(tree, node)

            def cut() -> Tree:
                nodes = arrays.take(tree.nodes, without(tree, parent, node))
                return type(tree)(*tree_of(nodes, tree.size() - arrays.at(tree.spans, node) - 1))

            return lax.cond(arrays.at(chosen, node) & (parent >= 0), cut, lambda: tree)

        return lax.fori_loop(0, self.size() * chosen.any(), visit, self)

    def text(self, world: World) -> str:
        """The text form, with the names of `world`. Not for use under `jit`."""
        return tree_text.write(np.asarray(self.nodes).tolist(), world)


def fired(tree: Tree, world: World, machine: Any) -> Callable[[Any, Any], Array]:
    """As `Kind.fired`. A machine's state is the node that runs, though a subclass may make several of each."""
    copies = len(getattr(machine, "table", machine).entries) // len(tree.nodes)
    return lambda control, state: jax.tree.leaves(control)[0] // copies


def room(tree: Tree) -> dict[str, int]:
    """As `Kind.room`, with some nodes to spare."""
    repeats = int((tree.nodes[:, NODE] == REPEAT).any())
    return {"nodes": int(tree.size()) + 4, "depth": int(depths(tree).max()), "node_weights.repeat": repeats}


def parse(lines: list[tuple[int, str]], world: World) -> Tree:
    """A tree in NumPy arrays from the numbered lines of its text."""
    return from_rows(*tree_text.read(lines, world), world)


def from_rows(rows: list[tree_text.Row], spans: list[int], world: World) -> Tree:
    """The `Tree`, in padded NumPy arrays, of the rows and spans that were read from a text."""
    fields = TIMES + any(row[NODE] == REPEAT for row in rows)
    padding = 16 - len(rows) % 16  # Sizes are rounded up, so that similar programs share a compilation.
    nodes: Any = np.pad(np.array(rows, dtype_of(world))[:, :fields], ((0, padding), (0, 0)))
    return Tree(nodes, np.pad(np.array(spans, np.int32), (0, padding)))  # type: ignore[arg-type]


def tree_of(nodes: Array, size: Array) -> Tree:
    """The `Tree` of the first `size` rows of `nodes`, with its spans worked out and its padding cleared."""

    def measure(turn: Array, spans: Array) -> Array:
        node = size - 1 - turn
        first = arrays.at(spans, node + 1)
        inner = arrays.at(nodes, node, NODE) > LEAF
        return arrays.put(spans, node, xla.fusion_barrier(1 + inner * (first + arrays.at(spans, node + 1 + first))))

    places = jnp.arange(len(nodes))
    kept = nodes * (places < size)[:, None]
    if _by_pairs(places):  # A subtree ends where its leaves first outnumber its inner nodes.
        turns = xla.kernel_barrier(jnp.where(kept[:, NODE] > LEAF, 1, -1))
        levels = xla.kernel_barrier((turns * (places < places[:, None])).sum(1))
        ends = jnp.where((places > places[:, None]) & (levels < levels[:, None]), places, places[-1]).min(1)
        return Tree(kept, (ends - places) * (places < size))
    return Tree(kept, lax.fori_loop(0, size, measure, jnp.zeros(len(nodes), jnp.int32)))


def pruned(tree: Tree, cut: Array, leaves: Array) -> Tree:
    """The tree with the row of `leaves` in place of each subtree whose root is `cut`."""

    def copy(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        node, size, nodes = carry
        is_cut, leaf, row, span = arrays.at((cut, leaves, tree.nodes, tree.spans), node)
        return node + stride(is_cut, span), size + 1, arrays.put(nodes, size, jnp.where(is_cut, leaf, row))

    start, end = (jnp.int32(0), jnp.int32(0), jnp.zeros_like(tree.nodes)), tree.size()
    _, size, nodes = lax.while_loop(lambda carry: carry[0] < end, copy, start)
    return type(tree)(*tree_of(nodes, size))


def parent_of(tree: Tree, node: Array) -> Array:
    """-1 for a root, and for padding."""
    places = jnp.arange(len(tree.spans))
    return arrays.reduce(jnp.maximum, jnp.where((places < node) & (places + tree.spans > node), places, -1))


def without(tree: Tree, parent: Array, node: Array) -> Array:
    """Where each row comes from, once a node's subtree and its parent have gone."""
    places = jnp.arange(len(tree.spans))
    return jnp.minimum(places + (places >= parent) + arrays.at(tree.spans, node) * (places >= node - 1), places[-1])


def stride(skips: Array, span: Array) -> Array:
    """How far to the next node, past the subtree if it `skips`. Never 0, so a walk ends in an invalid tree too."""
    return jnp.where(skips, jnp.maximum(span, 1), 1)


def depths(tree: Tree) -> Array:
    """Of each node; the root's is 0, as is the padding's."""
    if _by_pairs(tree.spans):
        return _ancestors(tree).sum(1, dtype=jnp.int32)
    return _pass_down(tree, jnp.zeros_like(tree.spans), lambda node, depth: (depth + 1, depth + 1))


def _by_pairs(rows: Array) -> bool:
    """Whether to compare all pairs of nodes at once. On an accelerator, a walk is a pass over memory for each node."""
    return xla.is_vectorised() and len(rows) <= _FEW_ROWS


def _ancestors(tree: Tree) -> Array:
    """bool[rows, rows]: whether the node of the column is above that of the row."""
    places = jnp.arange(len(tree.spans))
    return (places < places[:, None]) & (places + tree.spans > places[:, None])


def _limits(nodes: Array) -> Array:
    """How many times each node repeats."""
    return nodes[:, TIMES].astype(jnp.int32) if nodes.shape[1] > TIMES else jnp.zeros(len(nodes), jnp.int32)


def _second(spans: Array) -> Array:
    return jnp.arange(len(spans)) + 1 + jnp.append(spans[1:], 0)


def sequels(tree: Tree, of_roots: Array) -> Array:
    """For each node, the node that runs after its subtree has finished. For a root, that is its row of `of_roots`."""

    def for_subtrees(node: Array, sequel: Array) -> tuple[Array, Array]:
        kind = arrays.at(tree.nodes, node, NODE)
        loops = (kind == WHILE) | (kind == REPEAT)
        return jnp.where(
            kind == SEQ, node + 1 + arrays.at(tree.spans, node + 1), jnp.where(loops, node, sequel)
        ), sequel

    if _by_pairs(places := jnp.arange(len(tree.spans))):  # The nearest ancestor that does not pass on its own decides.
        kind, second = tree.nodes[:, NODE], _second(tree.spans)
        decides = (kind != IF) & (places[:, None] < second)
        nearest = jnp.where(_ancestors(tree) & decides, places, -1).max(1)
        root = jnp.where(places + tree.spans > places[:, None], places, places[-1]).min(1)
        own = arrays.take(jnp.where(kind == SEQ, second, places), jnp.maximum(nearest, 0))
        return jnp.where(nearest >= 0, own, arrays.take(of_roots, root))
    return _pass_down(tree, of_roots, for_subtrees)


def _pass_down(tree: Tree, of_roots: Array, for_subtrees: Callable[[Array, Array], tuple[Array, Array]]) -> Array:
    """A number for each node: a root's is in `of_roots`, and `for_subtrees(node, its number)` gives the rest."""
    last = len(tree.spans) - 1

    def visit(node: Array, numbers: Array) -> Array:
        inner = arrays.at(tree.spans, node) > 1
        first, second = xla.fusion_barrier(for_subtrees(node, arrays.at(numbers, node)))
        # A leaf writes a zero to the last row, which is padding.
        numbers = arrays.put(numbers, jnp.where(inner, node + 1, last), first * inner)
        return arrays.put(numbers, jnp.where(inner, node + 1 + arrays.at(tree.spans, node + 1), last), second * inner)

    return lax.fori_loop(0, tree.size(), visit, of_roots.astype(jnp.int32))
