"""An archive's grid: its shape, who holds each cell, and the figures that sum it up."""

import math
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays, xla
from jaxevo.core.algorithm import Archive
from jaxevo.core.fitness import LAST, ordinal

NOWHERE = LAST  # The cell of a program that has a NaN descriptor.


def shape_of(cells: int, limits: Sequence[int | None]) -> tuple[int, ...]:
    """The most even grid of at most `cells` cells that keeps each descriptor's limit of bins.

    >>> shape_of(144, [None, None]), shape_of(144, [8, None]), shape_of(10, [None] * 3)
    ((12, 12), (8, 18), (2, 2, 2))
    """
    bins = [1] * len(limits)
    for done, axis in enumerate(sorted(range(len(limits)), key=lambda axis: limits[axis] or cells)):
        even = int((cells // math.prod(bins) + 0.5) ** (1 / (len(limits) - done)))
        bins[axis] = min(even, limits[axis] or cells)
    return tuple(bins)


def cells_of(places: Array, shape: tuple[int, ...]) -> Array:
    """int32[programs], from descriptors in [0, 1]."""
    cell = jnp.int32(0)
    for axis, bins in enumerate(shape):
        cell = cell * bins + jnp.clip(places[:, axis] * bins, 0, bins - 1).astype(jnp.int32)
    return jnp.where(jnp.isnan(places).any(1), NOWHERE, cell)


def holders(homes: Array, losses: Array, cells: int) -> Array:
    """For each cell, the candidate with the least loss of those whose home it is, or -1.

    The last of equals wins, so that newcomers can drift across a plateau. NaN and infinite losses hold no cell.
    """
    homes = jnp.where(losses < jnp.inf, homes, NOWHERE)
    return (_by_sorting if xla.is_vectorised() else xla.native(_in_turn))(homes, ordinal(losses), jnp.arange(cells))


def merged(archives: Archive) -> Archive:
    """The best of each cell, from stacked archives that were scored on the same cases."""
    cells = archives.fitness.loss.shape[1]
    winners = jnp.argmin(ordinal(archives.fitness.loss), 0) * cells + np.arange(cells)
    return Archive(*arrays.take(arrays.flatten(archives[:2]), winners), *arrays.at(archives[2:], 0))


def metrics(archive: Archive) -> dict[str, Array]:
    """The QD-score sums a quality that is positive for any loss, so that it rises with every gain and new cell."""
    loss = archive.fitness.loss
    quality = jnp.where(loss < 0, 1 - loss, 1 / (1 + loss))
    return {"archive/coverage": (~jnp.isnan(loss)).sum() / archive.room, "archive/qd_score": jnp.nansum(quality)}


def _by_sorting(homes: Array, keys: Array, cells: Array) -> Array:
    homes, _, backwards = lax.sort((homes, keys, -jnp.arange(len(homes))), num_keys=3)
    firsts = jnp.minimum(jnp.searchsorted(homes, cells, method="scan_unrolled"), len(homes) - 1)
    return jnp.where(arrays.take(homes, firsts) == cells, -arrays.take(backwards, firsts), -1)


def _in_turn(homes: Array, keys: Array, cells: Array) -> Array:
    def enter(number: Array, held: Array) -> Array:
        home, key = jnp.minimum(arrays.at(homes, number), len(cells)), arrays.at(keys, number)
        holder = arrays.at(held, home)
        wins = (holder < 0) | (key <= arrays.at(keys, holder))
        return arrays.put(held, home, xla.fusion_barrier(jnp.where(wins, number, holder)))

    return lax.fori_loop(0, len(homes), enter, jnp.full(len(cells) + 1, -1))[:-1]  # The last is for NOWHERE.
