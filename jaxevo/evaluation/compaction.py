"""Taking many runs to their end on an accelerator, where a run that has ended costs as much as one that goes on.

Most runs end early. So whenever few enough are left, they are gathered into a smaller batch, and only that goes on.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxevo.core import arrays, xla

T = TypeVar("T")

SHRINK = 4  # A batch is this many times as large as the next.
FEWEST = 1 << 16  # A smaller batch than this is no quicker, and would only have to be compiled.
_UNROLL = 4
_FEW, _PARTS = 32, 64  # Flagged items are taken this many at a time, or this share of all if that is more.


def run_to_end(
    advance: Callable[[Any, Any, T], T], going: Callable[[T], Array], machines: Any, cases: Any, runs: T, turns: int = 1
) -> T:
    """Repeat `advance(machine, case, run)` while `going(run)`, for runs with the leading axes [machines, cases].

    `advance` must leave a run that has ended as it is, and is called `turns` times between two looks at `going`.
    """
    shape = going(runs).shape

    def in_rows(runs: T) -> T:
        return jax.vmap(jax.vmap(advance, (None, 0, 0)), (0, None, 0))(machines, cases, runs)

    def alone(number: Array, run: T) -> T:
        return advance(arrays.at(machines, lax.div(number, shape[1])), arrays.at(cases, lax.rem(number, shape[1])), run)

    def finished(advance_all: Callable[[T], T], numbers: Array, runs: T) -> T:
        """`numbers` has the place of each run among all, and the leading axes of the runs."""
        room = numbers.size // SHRINK if numbers.size >= SHRINK * FEWEST else 0
        block = partial(lax.fori_loop, 0, turns, lambda _, runs: advance_all(runs), unroll=min(turns, _UNROLL))
        runs = lax.while_loop(lambda runs: going(runs).sum() > room, block, runs)
        if not room:
            return runs
        flat = jax.tree.map(lambda leaf: leaf.reshape(numbers.size, *leaf.shape[numbers.ndim :]), runs)
        places, ranks = _numbered(going(flat), room)
        few = arrays.take(numbers.ravel(), places)
        ended = finished(partial(jax.vmap(alone), few), few, arrays.take(flat, places))
        flat = arrays.choose(going(flat), arrays.take(ended, ranks), flat)
        return jax.tree.map(lambda leaf, like: leaf.reshape(like.shape), flat, runs)

    return finished(in_rows, jnp.arange(shape[0] * shape[1]).reshape(shape), runs)


def where_flagged(function: Callable[..., T], flags: Array, items: Any, *shared: Any) -> T:
    """`function(item, *shared)` for the items of a batch whose flag is set, on any device. The others get zeros."""
    function, total = jax.jit(function), len(flags)
    nothing = jax.tree.map(jnp.zeros_like, function.eval_shape(arrays.at(items, 0), *shared))

    def if_flagged(item: tuple[Array, Any], *shared: Any) -> T:
        return lax.cond(item[0], function, lambda *_: nothing, item[1], *shared)

    if not xla.is_vectorised():
        return arrays.batch_map(if_flagged, (flags, items), *shared)
    size, count = min(total, max(_FEW, total // _PARTS)), flags.sum()
    places = arrays.blocks(_numbered(flags, total)[0], size)

    def part(turn: Array, results: T) -> T:
        some = arrays.at(places, turn)
        found = jax.vmap(lambda item: function(item, *shared))(arrays.take(items, some))
        some = jnp.where(turn * size + jnp.arange(size) < count, some, total)
        return jax.tree.map(lambda leaf, new: leaf.at[some].set(new, mode="drop"), results, found)

    zeros = jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (total, *leaf.shape)), nothing)
    return lax.fori_loop(0, -(-count // size), part, zeros)


def _numbered(flags: Array, room: int) -> tuple[Array, Array]:
    """The places of the at most `room` true flags, then zeros; and for each true flag, how many come before it."""
    ranks = jnp.maximum(jnp.cumsum(flags, dtype=jnp.int32) - 1, 0)
    places = jnp.zeros(room, jnp.int32).at[jnp.where(flags, ranks, room)]
    return places.set(jnp.arange(len(flags)), mode="drop", unique_indices=True), ranks


def as_one_batch(function: Callable[..., T]) -> Callable[..., T]:
    """For a function from batches to batches that treats each item alone. Under `vmap` it gets one longer batch.

    So the runs of many searches are gathered together, and no search waits for another's slowest runs.
    """
    merging = jax.custom_batching.custom_vmap(function)

    @merging.def_vmap
    def _(size: int, batched: Any, *batches: Any) -> tuple[T, Any]:
        def spread(leaf: Array, is_batched: bool) -> Array:
            return leaf if is_batched else jnp.broadcast_to(leaf, (size, *leaf.shape))

        results = merging(*arrays.flatten(jax.tree.map(spread, [*batches], batched)))
        results = jax.tree.map(lambda leaf: leaf.reshape(size, -1, *leaf.shape[1:]), results)
        return results, jax.tree.map(lambda _: True, results)

    return merging
