"""Choosing parents: tournament, roulette and lexicase, with or without removing those chosen."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo import dice, kernel
from jaxevo.evaluation.chunks import bounded
from jaxevo.search.ranking import LAST, Fitness, beats, ordinal

# A pick that looks at every candidate costs time in proportion to them. So a larger population is dealt into groups
# of at most this many, each of which supplies its share of the parents; the next generation's groups mix them all.
GROUP = 512
_VECTOR = 64  # Groups are padded to a multiple of this, so that they halve into whole vectors.
_DEVIATION_SAMPLE = 64


class Selection(NamedTuple):
    # (fitness, errors) -> (what `pick` needs of each member, with members on the last axis; what it needs of all)
    prepare: Callable[[Fitness, Array], tuple[Any, Any]]
    # (seed, those two, available: bool[members]) -> index
    pick: Callable[[Array, Any, Any, Array], Array]
    # (seeds, the members' part) -> indices; where picks need no pass over the members, and none is removed
    draw: Callable[[Array, Any], Array] | None = None


def select(selection: Selection, seed: Array, fitness: Fitness, errors: Array, count: int, remove: bool) -> Array:
    """The indices of `count` parents. With `remove`, none is chosen again until all of its group have been."""
    members, common = selection.prepare(fitness, errors)
    if selection.draw and not remove:
        return selection.draw(dice.many(seed, count), members)
    population = len(errors)
    groups = -(-population // GROUP)
    dealt = jnp.arange(groups)[:, None] + groups * jnp.arange(-(-population // (groups * _VECTOR)) * _VECTOR)

    def from_group(item: tuple[Array, Array], members: Any, common: Any) -> Array:
        indices, seeds = item
        present = indices < population
        group = jax.tree.map(lambda array: array[..., jnp.minimum(indices, population - 1)], members)

        def pick_and_remove(available: Array, seed: Array) -> tuple[Array, Array]:
            available |= present & ~available.any()
            place = selection.pick(seed, group, common, available)
            return kernel.put(available, place, False), place

        if remove:
            return kernel.take(indices, lax.scan(pick_and_remove, present, seeds)[1])
        return kernel.take(indices, kernel.loop(lambda seed: selection.pick(seed, group, common, present), seeds))

    seeds = dice.many(seed, groups, -(-count // groups))
    in_groups = partial(bounded, partial(kernel.each, from_group))
    return kernel.spread(in_groups, (dealt, seeds), members, common).ravel()[:count]


def tournament(size: int, probability: float) -> Selection:
    """Of `size` random entrants the best wins with `probability`; if not, the second does, and so on."""

    def contest(seed: Array, fitness: Fitness, entrants: Array) -> Array:
        rivals, places = kernel.take(fitness, entrants), jnp.arange(size)
        ahead = beats(rivals, jax.tree.map(lambda field: field[:, None], rivals))
        ranks = (ahead | ~ahead.T & (places < places[:, None])).sum(1)
        winner = jnp.where(dice.chance(dice.many(seed, size), probability), places, size - 1).min()
        return jnp.where(ranks == winner, entrants, 0).sum()

    def pick(seed: Array, fitness: Fitness, _: None, available: Array | None) -> Array:
        for_entrants, for_contest = dice.split(seed, 2)
        seeds = dice.many(for_entrants, size)
        if available is None:
            return contest(for_contest, fitness, dice.below(seeds, len(fitness.loss)))
        return contest(for_contest, fitness, jax.vmap(dice.among, (0, None))(seeds, available))

    def draw(seeds: Array, fitness: Fitness) -> Array:
        return kernel.spread_each(lambda seed, fitness: pick(seed, fitness, None, None), seeds, fitness)

    return Selection(lambda fitness, errors: (fitness, None), pick, draw)


def roulette(normalize: bool) -> Selection:
    """In proportion to 1 / (1 + loss); or, with `normalize`, to the square of the loss scaled from worst to best."""

    def prepare(fitness: Fitness, _: Array) -> tuple[Array, None]:
        finite = jnp.isfinite(fitness.loss)
        low, high = fitness.loss.min(where=finite, initial=jnp.inf), fitness.loss.max(where=finite, initial=-jnp.inf)
        scaled = jnp.where(high > low, (high - fitness.loss) / (high - low), 1) ** 2
        return jnp.where(finite, scaled if normalize else 1 / (1 + fitness.loss - jnp.minimum(low, 0)), 0), None

    def spin(seeds: Array, weights: Array, available: Array) -> Array:
        weights = weights * available
        edges = jnp.cumsum(jnp.where(weights.any(), weights, available))
        # Rounding may reach the very end of the wheel, which belongs to the last member with any weight.
        return jnp.minimum(jnp.searchsorted(edges, dice.uniform(seeds) * edges[-1], "right"), jnp.argmax(edges))

    return Selection(
        prepare,
        lambda seed, weights, _, available: spin(seed, weights, available),
        lambda seeds, weights: spin(seeds, weights, jnp.ones(len(weights), bool)),
    )


def lexicase(epsilon: bool) -> Selection:
    """Go through the cases in random order, and keep only the candidates that do best on each.

    With `epsilon`, a real-valued error within the case's median absolute deviation of the best also counts as best.
    """

    def prepare(_: Fitness, errors: Array) -> tuple[Array, Array | None]:
        lenient = epsilon and jnp.issubdtype(errors.dtype, jnp.floating)
        return ordinal(errors).T, _deviation(errors) if lenient else None

    def pick(seed: Array, ordinals: Array, deviations: Array | None, available: Array) -> Array:
        for_order, for_tie = dice.split(seed, 2)
        cases = len(ordinals)
        # A dropped candidate's errors all read as the last ordinal, which saves a mask. An accelerator keeps these
        # marks in memory, for all picks at once, so there they are bytes.
        mark = np.int8(1) if kernel.is_wide() else np.int32(LAST)

        def narrow(turn: Array, carry: tuple) -> tuple:
            # One step of a Fisher-Yates shuffle; it reads only after it writes, so the list changes in place.
            dropped, order, (place, case, skipped) = carry
            errors = kernel.at(ordinals, case)
            kept = jnp.maximum(errors, jnp.int32(dropped) * (LAST // int(mark)))
            least = kernel.reduce(jnp.minimum, kept)
            limit = least if deviations is None else _add(least, kernel.at(deviations, case))
            order = kernel.put(order, place, skipped)
            # Not `where(..., mark, dropped)`, which compiles to masked stores, slow on many processors.
            return jnp.maximum(dropped, jnp.where(errors > limit, mark, -mark)), order, next_case(turn + 1, order)

        def next_case(turn: Array | int, order: Array) -> tuple[Array, Array, Array]:
            place = dice.between(dice.fold(for_order, turn), turn, cases - 1)
            return place, kernel.at(order, place), kernel.at(order, turn)

        start = (jnp.where(available, -mark, mark), jnp.arange(cases), next_case(0, jnp.arange(cases)))
        return dice.among(for_tie, lax.fori_loop(0, cases, narrow, start)[0] != mark)

    return Selection(prepare, pick)


def _deviation(errors: Array) -> Array:
    """Each case's median absolute deviation, from an even sample of the population's finite errors."""
    sample = errors[:: -(-len(errors) // _DEVIATION_SAMPLE)].astype(jnp.float32)
    sample = jnp.where(jnp.isfinite(sample), sample, jnp.nan)
    return jnp.nan_to_num(jnp.nanmedian(abs(sample - jnp.nanmedian(sample, 0)), 0))


def _add(order: Array, amount: Array) -> Array:
    """The ordinal of `amount` more than the float with this ordinal."""
    value = jnp.sign(order) * abs(order).view(jnp.float32)
    return jnp.maximum(order, ordinal(value + amount))
