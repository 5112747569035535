"""Work on a population a chunk at a time, so that only its results grow with it.

Chunks are of one size, so they share their code. The last ends at the last item, and may overlap the one before.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import lax
from jax.extend.core import Jaxpr, jaxprs_in_params
from jax.typing import ArrayLike

from jaxevo.core import arrays, xla

T = TypeVar("T")

# The largest array of a chunk on an accelerator. It still holds millions of usual runs, enough to keep one busy.
ARRAY_BYTES = 1 << 30


def in_chunks(function: Callable[..., T], size: int, items: Any, *shared: Any) -> T:
    """`function(items, *shared)`, which has a result for each item, on `size` items at a time and on one device."""
    total = arrays.count(items)
    if total <= size:
        return xla.native(function)(items, *shared)

    def one_by_one(items: Any, *shared: Any) -> T:
        return lax.map(lambda start: function(chunk(items, start, size), *shared), jnp.arange(0, total, size))

    return stitched(arrays.flatten(xla.native(one_by_one)(items, *shared)), total, size)


def bounded(function: Callable[..., T], items: Any, *shared: Any) -> T:
    """As `in_chunks`, in the largest chunks whose arrays keep to ARRAY_BYTES.

    Only an accelerator needs this: it works on all items at once, where a CPU takes one after another.
    """
    if not xla.is_vectorised():
        return function(items, *shared)
    whole = jax.jit(lambda *arguments: function(*arguments))  # Traced once, to be measured and to be run.
    largest = largest_array(whole.trace(items, *shared).jaxpr.jaxpr)
    return in_chunks(whole, even(items, arrays.count(items) * ARRAY_BYTES // max(1, largest)), items, *shared)


def even(items: Any, most: int) -> int:
    """A chunk's size, from 1 to `most`, at which little is done twice."""
    total = arrays.count(items)
    return -(-total // -(-total // max(1, most)))


def chunk(items: T, start: ArrayLike, size: int) -> T:
    """`size` items from `start`, or the last `size` if there are not so many."""

    def part(leaf: Any) -> Any:
        if xla.is_vectorised() or leaf.ndim < 3:
            return lax.dynamic_slice_in_dim(leaf, start, size, allow_negative_indices=False)
        # A CPU would copy short rows one element at a time.
        rows = xla.fusion_barrier(leaf.reshape(len(leaf), -1))
        rows = xla.fusion_barrier(lax.dynamic_slice_in_dim(rows, start, size, allow_negative_indices=False))
        return xla.fusion_barrier(rows.reshape(size, *leaf.shape[1:]))

    return jax.tree.map(part, items)


def stitched(results: T, total: int, size: int) -> T:
    """The results of chunks of `size` items, end to end, without those that the last has in common with another."""
    twice = arrays.count(results) - total
    return jax.tree.map(lambda leaf: jnp.concatenate([leaf[:-size], leaf[twice - size :]]) if twice else leaf, results)


def largest_array(jaxpr: Jaxpr) -> int:
    """The bytes of the largest array that a traced function computes."""
    results: list[Any] = [result.aval for equation in jaxpr.eqns for result in equation.outvars]
    inner = [largest_array(part) for equation in jaxpr.eqns for part in jaxprs_in_params(equation.params)]
    return max([0, *inner, *(array.size * array.dtype.itemsize for array in results if hasattr(array, "dtype"))])
