"""Indexing and mapping over pytrees of arrays, such as a population, in the form that is quickest on each device.

A *batch* is a pytree whose arrays share a leading axis, and an *item* is one row of it.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.sharding import PartitionSpec
from jax.typing import ArrayLike

from jaxevo.core import xla

Tree = Any  # A pytree of arrays.
T = TypeVar("T")

_FEW = 64  # Elements that one thread of an accelerator reduces sooner than many would.
_UNROLL = 15  # On an accelerator each turn of a loop is a few kernels.


def count(items: Tree) -> int:
    """The length of the leading axis."""
    return len(jax.tree.leaves(items)[0])


def rebuilt(like: T, leaves: Sequence[Any]) -> T:
    """A pytree of the structure of `like`."""
    return jax.tree.unflatten(jax.tree.structure(like), leaves)


def padded(size: int) -> int:
    """The next power of two."""
    return 1 << (size - 1).bit_length()


def at(items: T, *index: ArrayLike) -> T:
    """`leaf[index]` of every leaf, for scalar indices, which are clamped and never count from the end."""
    return jax.tree.map(lambda array: _at(array, *index), items)


def put(items: T, index: ArrayLike | tuple[ArrayLike, ...], item: Any) -> T:
    """`leaf.at[index].set(...)` of every leaf, for scalar indices in range: in place on a CPU, no scatter on a GPU."""
    indices = index if isinstance(index, tuple) else (index,)
    return jax.tree.map(lambda array, value: _put(array, value, *indices), items, item)


def take(items: T, indices: ArrayLike) -> T:
    """`leaf[indices]` of every leaf, for an array of indices that are all in range."""
    return jax.tree.map(lambda array: _take(array, indices), items)


def widened(array: Array, size: int = 0) -> Array:
    """A vector followed by zeros, to at least `size`, and on a CPU to a power of two for `look_up`."""
    size = max(size, len(array))
    return lax.dynamic_update_slice(jnp.zeros(size if xla.is_vectorised() else padded(size), array.dtype), array, (0,))


def masked(places: Array, size: int) -> Array:
    """Places that are below `size`, in a form that needs no bounds check if that is a power of two."""
    return places & size - 1 if size == padded(size) else places


def look_up(array: Array, places: Array) -> Array:
    """`take` for inner loops."""
    return take(array, masked(places, len(array)))


def choose(condition: ArrayLike, yes: T, no: T) -> T:
    """`where` on pytrees; the condition lines up with the leading axes."""
    flag = jnp.asarray(condition)

    def pick(one: Any, other: Any) -> Any:
        """What is the same on both sides stays that very value, so that a loop over many runs need not carry it."""
        return one if one is other else jnp.where(flag[(...,) + (None,) * (jnp.ndim(one) - flag.ndim)], one, other)

    return jax.tree.map(pick, yes, no)


def keep(condition: Array, new: T, old: T) -> T:
    """`choose` for one condition that is seldom true: on a CPU a branch, so nothing is copied when it is false."""
    return lax.cond(condition, lambda: new, lambda: old)


def join(*batches: T) -> T:
    """One batch of all the items of these."""
    return jax.tree.map(lambda *arrays: jnp.concatenate(arrays), *batches)


def stack(*items: T) -> T:
    """A batch of these items."""
    return jax.tree.map(lambda *arrays: jnp.stack(arrays), *items)


def concatenate(*parts: Any) -> Array:
    """Short vectors and scalars, end to end.

    Under `vmap`, a stack's own axis comes first, and an accelerator then transposes whole populations to suit it.
    """
    if not xla.is_vectorised() or len(parts) == 1:
        return jnp.hstack(parts)
    numbers = [number for part in parts for number in (jnp.unstack(part) if jnp.ndim(part) else [part])]
    return sum(jnp.where(jnp.arange(len(numbers)) == place, number, 0) for place, number in enumerate(numbers))  # type: ignore[return-value]


def first(items: T, size: int) -> T:
    """The first `size` items."""
    return jax.tree.map(lambda array: array[:size], items)


def flatten(items: T) -> T:
    """Merge the two leading axes."""
    return jax.tree.map(lambda array: array.reshape(array.shape[0] * array.shape[1], *array.shape[2:]), items)


def blocks(items: T, size: int) -> T:
    """Split the leading axis into blocks of `size`. The last is filled up with copies of the last item."""

    def split(array: Array) -> Array:
        missing = -len(array) % size
        filler = jnp.broadcast_to(array[-1:], (missing, *array.shape[1:]))
        filled = jnp.concatenate([array, filler]) if missing else array
        return filled.reshape(len(filled) // size, size, *array.shape[1:])

    return jax.tree.map(split, items)


def reduce(combine: Any, values: Array) -> Array:
    """`combine.reduce`, for a ufunc. By halves, since XLA's own takes one element at a time in a native function."""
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
    """`jax.lax.scan` for a step of a few operations, unrolled where that pays."""
    return lax.scan(step, carry, items, unroll=_UNROLL if xla.is_vectorised() else 1)


def once(values: T) -> T:
    """The same values, computed once. The compiler may otherwise compute them anew wherever they are used."""
    return xla.fusion_barrier(values)


def inner_map(function: Callable[[Any], T], items: Tree) -> T:
    """`function(item)` for every item, stacked; for use inside a function that `batch_map` maps."""
    return jax.vmap(function)(items) if xla.is_vectorised() else lax.map(function, items)


def batch_map(function: Callable[..., T], items: Tree, *shared: Tree) -> T:
    """`function(item, *shared)` for every item, stacked, on one device."""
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
    """`batch_map`, with the items shared out over the devices of the mesh, if one is set."""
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
