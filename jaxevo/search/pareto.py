"""Pareto fronts and crowding distances (Deb, Pratap, Agarwal and Meyarivan, 2002). Lower values are better."""

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxevo.core import arrays, xla
from jaxevo.core.fitness import LAST, ordinal


def pareto_ranks(objectives: ArrayLike) -> Array:
    """Sort the rows of `objectives`, [points, objectives], into fronts, and return each row's front, int32[points].

    A row dominates another if it is lower in some objective and higher in none. Front 0 has the rows that no row
    dominates, front 1 those that only rows of front 0 dominate, and so on. NaN is higher than any number.

    >>> pareto_ranks([[1, 5], [2, 2], [3, 3], [2, 2]]).tolist()
    [0, 0, 1, 0]
    """
    return _sorted_into_fronts(jnp.asarray(objectives))[0]


def crowding(objectives: Array, ranks: Array) -> Array:
    """float32[points]: the mean gap between a point's neighbours on its front, as a share of the front's extent.

    It is infinite at a front's ends.
    """

    def along(values: Array) -> Array:
        order = jnp.lexsort((values, ranks))
        fronts, values = ranks[order], values[order]
        first, last = jnp.searchsorted(fronts, fronts), jnp.searchsorted(fronts, fronts, "right") - 1
        gaps = jnp.nan_to_num((jnp.roll(values, -1) - jnp.roll(values, 1)) / (values[last] - values[first]))
        places = jnp.arange(len(order))
        return jnp.zeros(len(order)).at[order].set(jnp.where((places == first) | (places == last), jnp.inf, gaps))

    return lax.map(along, objectives.T.astype(jnp.float32)).mean(0)


def ranked(objectives: Array) -> tuple[Array, Array]:
    """The points' indices, by front and then from the least crowded, and the front of each in that order.

    Of equal points only the last counts for its front, and the others follow all the rest. Otherwise copies of the
    smallest programs, which are easy to find and never dominated, would fill the population.
    """
    ranks, repeats = _sorted_into_fronts(objectives)
    ranks += repeats * len(ranks)
    order = jnp.lexsort((objectives[:, 0], -crowding(objectives, ranks), ranks))
    return order, ranks[order]


def _sorted_into_fronts(objectives: Array) -> tuple[Array, Array]:
    """Each point's front, and whether an equal point follows it.

    In lexicographic order a point comes after all that dominate it, so one pass is enough.
    """
    keys, count = ordinal(objectives), len(objectives)
    order = jnp.lexsort((-jnp.arange(count), *keys.T[::-1]))
    keys = keys[order]
    repeats = (keys == jnp.roll(keys, 1, 0)).all(1) & (jnp.arange(count) > 0)
    ranks = xla.native(_of_pairs if keys.shape[1] == 2 else _of_any)(keys.T, repeats)
    return tuple(jnp.zeros_like(part).at[order].set(part) for part in (ranks, repeats))  # type: ignore[return-value]


def _of_pairs(keys: Array, repeats: Array) -> Array:
    """The least second objective of each front so far rises from front to front, so bisection finds a point's own."""

    def place(carry: tuple[Array, Array, Array], point: tuple[Array, Array]) -> tuple[tuple, Array]:
        (least, fronts, before), (second, repeat) = carry, point
        rank = jnp.where(repeat, before, jnp.minimum(jnp.searchsorted(least, second, "right"), fronts))
        rank = xla.fusion_barrier(rank)
        return (arrays.put(least, rank, second), jnp.maximum(fronts, rank + 1), rank), rank

    return lax.scan(place, (jnp.full(len(repeats), LAST), jnp.int32(0), jnp.int32(0)), (keys[1], repeats))[1]


def _of_any(keys: Array, repeats: Array) -> Array:
    """A point's front is the one after the last that holds a point which dominates it."""

    def place(point: Array, ranks: Array) -> Array:
        no_worse = arrays.reduce(jnp.logical_and, keys <= arrays.at(keys.T, point)[:, None])
        latest = arrays.reduce(jnp.maximum, jnp.where(no_worse, ranks, -1))
        return arrays.put(ranks, point, xla.fusion_barrier(latest + ~arrays.at(repeats, point)))

    return lax.fori_loop(0, len(repeats), place, jnp.full(len(repeats), -1, jnp.int32))
