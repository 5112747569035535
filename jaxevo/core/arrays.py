"""Indexing and mapping over pytrees of arrays, such as a population, in the form that is quickest on each device.

A *batch* is a pytree whose arrays share a leading axis, and an *item* is one row of it.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.sharding import PartitionSpec
from jax.typing import ArrayLike

from jaxevo.core import xla

Tree = Any  # A pytree of arrays.
T = TypeVar("T")

_FEW = 64  # Elements that one thread of an accelerator reduces sooner than many would.
_UNROLL = 15  # On an accelerator each turn of a loop is a few kernels.


def count(items: Tree) -> int:
    """How many items a batch has: the length of its leading axis."""
    return len(jax.tree.leaves(items)[0])


def nbytes(items: Tree) -> int:
    """The bytes of all the arrays of a pytree. Their shapes and dtypes are enough, as from `jax.eval_shape`."""
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(items))


def same(one: Tree, other: Tree) -> Array:
    """Whether two pytrees of the same structure are equal in every element, as bool[]."""
    return functools.reduce(operator.and_, jax.tree.leaves(jax.tree.map(lambda a, b: jnp.all(a == b), one, other)))


def rebuilt(like: T, leaves: Sequence[Any]) -> T:
    """A pytree with the structure of `like`, and `leaves` in the order of `jax.tree.leaves(like)`."""
    return jax.tree.unflatten(jax.tree.structure(like), leaves)


def padded(size: int) -> int:
    """The least power of two that is at least `size`."""
    return 1 << (size - 1).bit_length()


def rounded_up(size: int, step: int) -> int:
    """A multiple of `step`, a power of two, that is at least `size`. There are four of them to each doubling."""
    step = max(step, padded(size) // 8)
    return -(-size // step) * step


def at(items: T, *index: ArrayLike) -> T:
    """One item of a batch, such as one program of a population: `leaf[index]` of every array.

    Each index is a scalar, traced or not. It is clamped to its axis, and never counts from the end.

    >>> int(at({"x": jnp.array([4, 5, 6])}, 1)["x"])
    5
    """
    return jax.tree.map(lambda array: _at(array, *index), items)


def put(items: T, index: ArrayLike | tuple[ArrayLike, ...], item: Any) -> T:
    """A batch with `item` in place of one of its items: `leaf.at[index].set(...)` of every array.

    `index` is a scalar, or a tuple of them for several axes, and must be in range. In a compiled loop this is
    quicker than `.at[].set`.
    """
    indices = index if isinstance(index, tuple) else (index,)
    return jax.tree.map(lambda array, value: _put(array, value, *indices), items, item)


def scatter_one(array: Array, index: ArrayLike | tuple[ArrayLike, ...], value: ArrayLike) -> Array:
    """`put` for one element of a large array. On an accelerator `put` rewrites the array, and this only the element."""
    corner = _corner(array, index if isinstance(index, tuple) else (index,))
    return lax.dynamic_update_slice(
        array, jnp.full((1,) * array.ndim, value, array.dtype), corner, allow_negative_indices=False
    )


def take(items: T, indices: ArrayLike) -> T:
    """The items at `indices`, an int array whose values are all in range: `leaf[indices]` of every array."""
    return jax.tree.map(lambda array: _take(array, indices), items)


def widened(array: Array, size: int = 0) -> Array:
    """A vector followed by zeros, to a length of at least `size`, and such that `look_up` is quick on it."""
    size = max(size, len(array))
    zeros = jnp.zeros(size if xla.is_vectorised() else padded(size), array.dtype)
    return lax.dynamic_update_slice(xla.fusion_barrier(zeros), array, (0,))  # Or XLA pads, an element at a time.


def masked(places: Array, size: int) -> Array:
    """Indices that are all below `size`, in a form that needs no bounds check if `size` is a power of two."""
    return places & size - 1 if size == padded(size) else places


def look_up(array: Array, places: Array) -> Array:
    """`array[places]`, for indices that are all in range. It is quickest on a vector from `widened`."""
    return take(array, masked(places, len(array)))


def choose(condition: ArrayLike, yes: T, no: T) -> T:
    """`jnp.where(condition, yes, no)` for two pytrees of the same structure.

    The condition lines up with the leading axes: a scalar picks a whole pytree, and bool[items] picks item by item.
    """
    flag = jnp.asarray(condition)

    def pick(one: Any, other: Any) -> Any:
        """What is the same on both sides stays that very value, so that a loop over many runs need not carry it."""
        return one if one is other else jnp.where(flag[(...,) + (None,) * (jnp.ndim(one) - flag.ndim)], one, other)

    return jax.tree.map(pick, yes, no)


def keep(condition: Array, new: T, old: T) -> T:
    """`new` if the scalar `condition` holds, and else `old`. It is quicker than `choose` if that is seldom true."""
    return lax.cond(condition, lambda: new, lambda: old)


def join(*batches: T) -> T:
    """One batch of all the items of these batches, in order. They must agree in all but the leading axis."""
    return jax.tree.map(lambda *arrays: jnp.concatenate(arrays), *batches)


def stack(*items: T) -> T:
    """A batch of these items, which are pytrees of the same shapes. `stack(program)` is a batch of one."""
    return jax.tree.map(lambda *arrays: jnp.stack(arrays), *items)


def concatenate(*parts: Any) -> Array:
    """One vector of `parts`, which are short vectors and scalars. It is `jnp.hstack`, but quicker on an accelerator.

    Under `vmap`, a stack's own axis comes first, and an accelerator then transposes whole populations to suit it.
    """
    if not xla.is_vectorised() or len(parts) == 1:
        return jnp.hstack(parts)
    numbers = [number for part in parts for number in (jnp.unstack(part) if jnp.ndim(part) else [part])]
    return sum(jnp.where(np.arange(len(numbers)) == place, number, 0) for place, number in enumerate(numbers))  # type: ignore[return-value]


def first(items: T, size: int) -> T:
    """A batch of the first `size` items. `size` is a Python int."""
    return jax.tree.map(lambda array: array[:size], items)


def flatten(items: T) -> T:
    """A batch of [n * m] items from a pytree whose arrays have the leading axes [n, m]."""
    return jax.tree.map(lambda array: array.reshape(array.shape[0] * array.shape[1], *array.shape[2:]), items)


def blocks(items: T, size: int) -> T:
    """A batch with the leading axes [blocks, size]. The last block is filled up with copies of the last item."""

    def split(array: Array) -> Array:
        missing = -len(array) % size
        filler = jnp.broadcast_to(array[-1:], (missing, *array.shape[1:]))
        filled = jnp.concatenate([array, filler]) if missing else array
        return filled.reshape(len(filled) // size, size, *array.shape[1:])

    return jax.tree.map(split, items)


def reduce(combine: Any, values: Array) -> Array:
    """`values` combined along their leading axis by a ufunc such as `jnp.add` or `jnp.maximum`, keeping their dtype.

    Inside a world's `step` or a task's `errors` this is quicker than `sum` or `max`, which a CPU would there work
    through one element at a time.
    """
    if xla.is_vectorised() and len(values) > _FEW:
        return combine.reduce(values).astype(values.dtype)
    spare = []
    while len(values) > 1:
        half = len(values) // 2
        values = xla.fusion_barrier(values) if len(values) % 2 and half > 64 else values  # Or XLA computes them twice.
        spare += [values[-1]] * (len(values) % 2)
        values = combine(values[:half], values[half : 2 * half])
    return functools.reduce(combine, spare, values[0])


def scan(step: Callable[[Any, Any], tuple[Any, Any]], carry: Any, items: Tree) -> tuple[Any, Any]:
    """`jax.lax.scan(step, carry, items)` for a step of a few operations, unrolled on devices where that pays."""
    return lax.scan(step, carry, items, unroll=_UNROLL if xla.is_vectorised() else 1)


def sparse_loop(
    turns: int,
    step: Callable[[Array, T], T],
    carry: T,
    matters: Callable[[Array, T], Array],
    done: Callable[[T], Array],
) -> T:
    """`jax.lax.fori_loop(0, turns, step, carry)`, for a loop in which most turns leave the carry as it is.

    A CPU skips those turns. An accelerator takes them all, so that the items of a batch stay in step.

    Args:
        turns: How many turns the loop has.
        step: `(turn, carry) -> carry`. It must be right for every turn.
        carry: The value before the first turn.
        matters: `(turn, carry) -> bool`, a cheap test that may be false only where `step` changes nothing.
        done: `(carry) -> bool`, which may be true only where no further turn changes anything.

    >>> values = jnp.array([0, 4, 0, 5])
    >>> add, matters = lambda turn, total: total + values[turn], lambda turn, _: values[turn] > 0
    >>> int(sparse_loop(4, add, 0, matters, lambda total: total >= 9))
    9
    """
    if xla.is_vectorised():
        return lax.fori_loop(0, turns, step, carry)

    def skip_and_step(now: tuple[Array, T]) -> tuple[Array, T]:
        turn = lax.while_loop(lambda turn: (turn < turns - 1) & ~matters(turn, now[1]), lambda turn: turn + 1, now[0])
        return turn + 1, step(turn, now[1])

    return lax.while_loop(lambda now: (now[0] < turns) & ~done(now[1]), skip_and_step, (jnp.int32(0), carry))[1]


def once(values: T) -> T:
    """The same values, computed once. The compiler may otherwise compute them anew wherever they are used."""
    return xla.fusion_barrier(values)


def inner_map(function: Callable[[Any], T], items: Tree) -> T:
    """`function(item)` for every item of a batch, stacked; for loops inside a function under `batch_map`."""
    return jax.vmap(function)(items) if xla.is_vectorised() else lax.map(function, items)


def tabulate(function: Callable[[Array], Array], count: Array, size: int) -> Array:
    """`size` rows: `function(index)` for each index below `count`, and then zeros. A CPU computes only the former."""
    if xla.is_vectorised():
        rows = jax.vmap(function)(jnp.arange(size))
        return choose(jnp.arange(size) < count, rows, jnp.zeros_like(rows))
    row = jax.eval_shape(function, count)
    return lax.fori_loop(0, count, lambda n, rows: put(rows, n, function(n)), jnp.zeros((size, *row.shape), row.dtype))


def batch_map(function: Callable[..., T], items: Tree, *shared: Tree) -> T:
    """Apply a function to every item of a batch, in the form of loop that is quickest on the device.

    The result is that of `jax.vmap`, which it is on an accelerator. On a CPU it is one compiled loop, in which
    `lax.cond` and `lax.while_loop` do only the work that each item needs.

    Args:
        function: `(item, *shared) -> pytree`, a pure JAX function.
        items: A pytree of arrays with a common leading axis.
        shared: Further pytrees of arrays, which every call gets whole.

    Returns:
        The results, stacked along a leading axis.

    >>> batch_map(lambda item, offset: item + offset, jnp.arange(3), 10).tolist()
    [10, 11, 12]
    """
    return xla.native(lambda items, *shared: inner_map(lambda item: function(item, *shared), items))(items, *shared)


def sharded(function: Callable[..., T], items: Tree, *shared: Tree) -> T:
    """`function(items, *shared)`, with the items shared out over the devices of the mesh, if one is set.

    Every device ends with the whole result, so nothing that follows depends on the number of devices.
    """
    mesh = jax.sharding.get_abstract_mesh()
    if mesh.size <= 1 or mesh.manual_axes or xla.inside_native.value:
        return function(items, *shared)

    def share(parts: Tree, *shared: Tree) -> T:
        results = function(at(parts, lax.axis_index(mesh.axis_names)), *shared)
        return lax.all_gather(results, mesh.axis_names, tiled=True)

    whole = PartitionSpec()
    parts = blocks(items, -(-count(items) // mesh.size))
    return first(jax.shard_map(share, in_specs=whole, out_specs=whole, check_vma=False)(parts, *shared), count(items))


def sharded_map(function: Callable[..., T], items: Tree, *shared: Tree) -> T:
    """`batch_map(function, items, *shared)`, with the items shared out over the devices of the mesh, if one is set."""
    return sharded(functools.partial(batch_map, function), items, *shared)


def _corner(array: Array, index: tuple[ArrayLike, ...]) -> list[Array]:
    return [lax.convert_element_type(place, jnp.int32) for place in index + (0,) * (array.ndim - len(index))]


@jax.jit
def _at(array: Array, *index: ArrayLike) -> Array:
    rest = array.shape[len(index) :]
    item = lax.dynamic_slice(array, _corner(array, index), (1,) * len(index) + rest, allow_negative_indices=False)
    return item.reshape(rest)


@jax.jit
def _put(array: Array, value: ArrayLike, *index: ArrayLike) -> Array:
    item = jnp.broadcast_to(jnp.asarray(value).astype(array.dtype), (1,) * len(index) + array.shape[len(index) :])
    if xla.is_vectorised():
        hits = [lax.broadcasted_iota(jnp.int32, array.shape, axis) == place for axis, place in enumerate(index)]
        return jnp.where(jnp.stack(hits).all(0), item, array)
    return lax.dynamic_update_slice(array, item, _corner(array, index), allow_negative_indices=False)


@jax.jit
def _take(array: Array, indices: Array) -> Array:
    return array.at[indices].get(mode="promise_in_bounds", wrap_negative_indices=False)
