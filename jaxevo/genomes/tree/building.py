"""What the operators of trees build with: the bounds of a search, random nodes, and a child from runs of rows."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxevo.core import arrays, random, xla
from jaxevo.genomes.syntax import Syntax
from jaxevo.genomes.tree.program import Tree, depths, pruned, tree_of
from jaxevo.genomes.tree.text import IF, LEAF, REPEAT, SEQ, TIMES, WHILE

Run = tuple[Array | int, Array | int]  # The first row and the one after the last.


@partial(
    jax.tree_util.register_dataclass,
    data_fields=["insert_copy", "max_repeat"],
    meta_fields=["syntax", "nodes", "depth", "first_depth", "insert_depth", "node_weights"],
)
@dataclass(frozen=True)
class Space:
    """The bounds of a search, and how new nodes are drawn."""

    syntax: Syntax
    nodes: int
    depth: int  # The root's is 0.
    first_depth: int
    insert_depth: int
    insert_copy: Any  # float32[]
    node_weights: tuple[float, ...]
    max_repeat: Any  # int32[]

    @property
    def shape(self) -> tuple[int, int]:
        return self.nodes + 1, TIMES + (self.node_weights[REPEAT - SEQ] > 0)


def assemble(space: Space, sources: list, recipes: list[list[Run]], which: Array, parent: Tree) -> Tree:
    """The tree of one recipe's runs of the sources' rows, cut off where it is too deep; the parent if too large."""
    places, longest = jnp.arange(space.nodes + 1), max(map(len, recipes))
    filled = [jax.tree.map(jnp.int32, recipe + [(0, 0)] * (longest - len(recipe))) for recipe in recipes]
    runs = xla.fusion_barrier(jax.tree.map(partial(lax.select_n, which), *filled))
    origins, size = jnp.zeros_like(places), jnp.int32(0)
    for start, end in runs:
        origins, size = jnp.where(places >= size, start + places - size, origins), size + end - start

    def build() -> Tree:
        pool = xla.fusion_barrier(jnp.concatenate(xla.fusion_barrier(sources)))
        nodes = arrays.take(pool, xla.fusion_barrier(xla.kernel_barrier(origins * (places < size * fits))))
        # Under `vmap` this branch runs for a child that is too large as well, whose rows are no tree.
        return _within_depth(space, type(parent)(*tree_of(xla.kernel_barrier(nodes), size * fits)))

    fits = size <= space.nodes
    return lax.cond(fits, build, lambda: parent)


def _within_depth(space: Space, program: Tree) -> Tree:
    """An inner node at the greatest depth gives way to its last leaf."""
    if 2 * space.depth + 1 >= space.nodes:
        return program
    cut = (depths(program) == space.depth) & (program.spans > 1)
    ends = jnp.maximum(jnp.arange(len(cut)) + program.spans - 1, 0)
    # Under `vmap` every tree takes this branch, so one without a cut must have nothing to walk through.
    deep = program._replace(spans=program.spans * cut.any())
    return lax.cond(cut.any(), lambda: pruned(deep, cut, arrays.take(program.nodes, ends)), lambda: program)


@jax.jit
def random_node(space: Space, key: Array, inner: Array) -> Array:
    for_kind, for_rest = random.split(key, 2)
    return node_of_kind(
        space, for_rest, jnp.where(inner, SEQ + random.weighted_choice(for_kind, space.node_weights), LEAF)
    )


@jax.jit
def node_of_kind(space: Space, key: Array, kind: Array) -> Array:
    """A node of this kind with random arguments. Only one kind of argument is kept, so they can share the key."""
    condition = space.syntax.condition(key) * ((kind == IF) | (kind == WHILE))
    rest = [
        kind,
        space.syntax.action(key) * (kind == LEAF),
        random.between(key, 1, space.max_repeat) * (kind == REPEAT),
    ]
    fields = [field.astype(space.syntax.dtype) for field in (*jnp.unstack(condition), *rest)]
    return arrays.concatenate(*xla.kernel_barrier(fields[: space.shape[1]]))
