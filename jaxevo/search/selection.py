"""Choosing parents: tournament, roulette and lexicase, with or without removing those chosen."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays, random, xla
from jaxevo.core.checks import InputError, one_of, within
from jaxevo.core.chunks import bounded
from jaxevo.core.fitness import LAST, Fitness, beats, ordinal, precedes
from jaxevo.core.parameters import bind
from jaxevo.core.user_errors import explaining, place_of

# A pick that looks at every candidate costs time in proportion to them. So a larger population is partitioned into
# groups of at most this many, each of which supplies its share of the parents; the next generation mixes them all.
GROUP = 512
_VECTOR = 64  # Groups are padded to a multiple of this, so that they halve into whole vectors.
_DEVIATION_SAMPLE = 64
_AT_ONCE = 64  # The most cases that an accelerator compares in one pass.


class Selection(NamedTuple):
    """A bundled rule of selection, in the steps that `select` puts together."""

    # (fitness, errors) -> (what `pick` needs of each member, with members on the last axis; what it needs of all)
    prepare: Callable[[Fitness, Array], tuple[Any, Any]]
    # (key, those two, available: bool[members]) -> index
    pick: Callable[[Array, Any, Any, Array], Array]
    # (keys, the members' part) -> indices; where picks need no pass over the members, and none is removed
    draw: Callable[[Array, Any], Array] | None = None


def selector(selection: Any, size: int, probability: float, normalize: bool, epsilon: bool, remove: bool) -> Callable:
    """The function `(key, fitness, errors, count) -> int32[count]` that the settings of `generational` describe."""
    within("algorithm.tournament_size", size, 1, 256)
    within("algorithm.tournament_probability", probability, 0, 1)
    if callable(selection):
        if remove:
            raise InputError("algorithm.remove_after_select cannot apply to a selection of your own; set it to false")
        return bind(_by_function, selection, jit=False)
    one_of("algorithm.selection", str(selection), _rules(size, probability, normalize, epsilon))
    return bind(_by_name, selection, (size, np.float32(probability), normalize, epsilon), remove, jit=False)


def _by_function(selection: Callable, key: Array, _: Fitness, errors: Array, count: int) -> Array:
    return selected_by(selection, key, errors, count).astype(jnp.int32)


def selected_by(selection: Callable, key: Array, errors: Array, count: int) -> Array:
    """Call a user's selection. NaN reaches it as infinity, so that `argmin` and `<` rank it last."""
    errors, place = jnp.where(jnp.isnan(errors), jnp.inf, jnp.float32(errors)), f"{place_of(selection)}selection"
    with explaining(place):
        chosen = jnp.asarray(selection(random.standard(key), errors, count))
    if chosen.shape != (count,) or not jnp.issubdtype(chosen.dtype, jnp.integer):
        raise InputError(
            f"{place} returns {chosen.dtype}{list(chosen.shape)}, but must return `count` indices: int32[{count}]"
        )
    return chosen


def _by_name(
    name: str, settings: tuple, remove: bool, key: Array, fitness: Fitness, errors: Array, count: int
) -> Array:
    return select(_rules(*settings)[name], key, fitness, errors, count, remove)


def _rules(size: int, probability: float, normalize: bool, epsilon: bool) -> dict[str, Selection]:
    return {"tournament": tournament(size, probability), "roulette": roulette(normalize), "lexicase": lexicase(epsilon)}


def select(selection: Selection, key: Array, fitness: Fitness, errors: Array, count: int, remove: bool) -> Array:
    """The indices of `count` parents. With `remove`, none is chosen again until all of its group have been."""
    members, common = selection.prepare(fitness, errors)
    if selection.draw and not remove:
        return selection.draw(random.split_array(key, count), members)
    population = len(errors)
    groups = -(-population // GROUP)
    partitioned = jnp.arange(groups)[:, None] + groups * jnp.arange(-(-population // (groups * _VECTOR)) * _VECTOR)

    def from_group(item: tuple[Array, Array], members: Any, common: Any) -> Array:
        indices, keys = item
        present = indices < population
        group = jax.tree.map(lambda array: array[..., jnp.minimum(indices, population - 1)], members)

        def pick_and_remove(available: Array, key: Array) -> tuple[Array, Array]:
            available |= present & ~available.any()
            place = selection.pick(key, group, common, available)
            return arrays.put(available, place, False), place

        if remove:
            return arrays.take(indices, lax.scan(pick_and_remove, present, keys)[1])
        return arrays.take(indices, arrays.inner_map(lambda key: selection.pick(key, group, common, present), keys))

    keys = random.split_array(key, groups, -(-count // groups))
    in_groups = partial(bounded, partial(arrays.batch_map, from_group))
    return arrays.sharded(in_groups, (partitioned, keys), members, common).ravel()[:count]


def tournament(size: int, probability: float) -> Selection:
    """Of `size` random entrants the best wins with `probability`; if not, the second does, and so on."""

    def contest(key: Array, fitness: Fitness, entrants: Array) -> Array:
        rivals, places = arrays.take(fitness, entrants), jnp.arange(size)
        ahead = beats(rivals, jax.tree.map(lambda field: field[:, None], rivals))
        ranks = (ahead | ~ahead.T & (places < places[:, None])).sum(1)
        winner = jnp.where(random.bernoulli(random.split_array(key, size), probability), places, size - 1).min()
        return jnp.where(ranks == winner, entrants, 0).sum()

    def pick(key: Array, fitness: Fitness, _: None, available: Array | None) -> Array:
        for_entrants, for_contest = random.split(key, 2)
        keys = random.split_array(for_entrants, size)
        if available is None:
            return contest(for_contest, fitness, random.below(keys, len(fitness.loss)))
        return contest(for_contest, fitness, jax.vmap(random.masked_choice, (0, None))(keys, available))

    def draw(keys: Array, fitness: Fitness) -> Array:
        return arrays.sharded_map(lambda key, fitness: pick(key, fitness, None, None), keys, fitness)

    return Selection(lambda fitness, errors: (fitness, None), pick, draw)


def roulette(normalize: bool) -> Selection:
    """In proportion to 1 / (1 + loss); or, with `normalize`, to the square of the loss scaled from worst to best."""

    def prepare(fitness: Fitness, _: Array) -> tuple[Array, None]:
        finite = jnp.isfinite(fitness.loss)
        low, high = fitness.loss.min(where=finite, initial=jnp.inf), fitness.loss.max(where=finite, initial=-jnp.inf)
        scaled = jnp.where(high > low, (high - fitness.loss) / (high - low), 1) ** 2
        return jnp.where(finite, scaled if normalize else 1 / (1 + fitness.loss - jnp.minimum(low, 0)), 0), None

    def spin(keys: Array, weights: Array, available: Array) -> Array:
        weights = weights * available
        edges = jnp.cumsum(jnp.where(weights.any(), weights, available))
        # Rounding may reach the very end of the cumulative weights, which belongs to the last member with any weight.
        return jnp.minimum(jnp.searchsorted(edges, random.uniform(keys) * edges[-1], "right"), jnp.argmax(edges))

    return Selection(
        prepare,
        lambda key, weights, _, available: spin(key, weights, available),
        lambda keys, weights: spin(keys, weights, jnp.ones(len(weights), bool)),
    )


def lexicase(epsilon: bool) -> Selection:
    """Go through the cases in random order, and keep only the candidates that do best on each.

    With `epsilon`, a real-valued error within the case's median absolute deviation of the best also counts as best.
    """

    def prepare(_: Fitness, errors: Array) -> tuple[Array, Array | None]:
        lenient = epsilon and jnp.issubdtype(errors.dtype, jnp.floating)
        return ordinal(errors).T, _deviation(errors) if lenient else None

    def pick(key: Array, ordinals: Array, deviations: Array | None, available: Array) -> Array:
        for_order, for_tie = random.split(key, 2)
        cases = len(ordinals)
        if xla.is_vectorised() and deviations is None and cases <= _AT_ONCE:
            return _first_in_order(for_order, for_tie, ordinals, available)
        # A dropped candidate's errors all read as the last ordinal, which saves a mask. An accelerator keeps these
        # marks in memory, for all picks at once, so there they are bytes.
        mark = np.int8(1) if xla.is_vectorised() else np.int32(LAST)

        def narrow(turn: Array, carry: tuple) -> tuple:
            # One step of a Fisher-Yates shuffle; it reads only after it writes, so the list changes in place.
            dropped, order, (place, case, skipped) = carry
            errors = arrays.at(ordinals, case)
            kept = jnp.maximum(errors, jnp.int32(dropped) * (LAST // int(mark)))
            least = arrays.reduce(jnp.minimum, kept)
            limit = least if deviations is None else _add(least, arrays.at(deviations, case))
            order = arrays.put(order, place, skipped)
            # Not `where(..., mark, dropped)`, which compiles to masked stores, slow on many processors.
            return jnp.maximum(dropped, jnp.where(errors > limit, mark, -mark)), order, next_case(turn + 1, order)

        def next_case(turn: Array | int, order: Array) -> tuple[Array, Array, Array]:
            place = random.between(random.fold_in(for_order, turn), turn, cases - 1)
            return place, arrays.at(order, place), arrays.at(order, turn)

        start = (jnp.where(available, -mark, mark), jnp.arange(cases), next_case(0, jnp.arange(cases)))
        return random.masked_choice(for_tie, lax.fori_loop(0, cases, narrow, start)[0] != mark)

    return Selection(prepare, pick)


def _first_in_order(for_order: Array, for_tie: Array, ordinals: Array, available: Array) -> Array:
    """Lexicase's pick, in one pass over a group: the member whose errors come first, as words do in a dictionary.

    An accelerator would otherwise write down the candidates of all picks after every case.
    """
    (cases, size), turns = ordinals.shape, jnp.arange(len(ordinals))
    order = places = xla.kernel_barrier(random.between(random.split_array(for_order, cases), turns, cases - 1))
    for turn in reversed(range(cases - 1)):  # The shuffle of `pick`, with each case followed back through its swaps.
        order = jnp.where((turns > turn) & (order == places[turn]), turn, order)
    ranks = (ordinals[:, None, :] < ordinals[:, :, None]).sum(-1, dtype=jnp.int32).astype(jnp.int16)
    order, ranks = xla.kernel_barrier(order), xla.kernel_barrier(ranks)
    digits = [jnp.int32(~available), *(jnp.int32(arrays.at(ranks, case)) for case in jnp.unstack(order))]
    # Three ranks within a group fit in one number.
    words = [reduce(lambda word, digit: word * GROUP + digit, digits[n : n + 3]) for n in range(0, len(digits), 3)]
    lots = (~(random.bits(random.split_array(for_tie, size)) | 1) >> 1).astype(jnp.int32)  # As `masked_choice` draws.

    def earlier(one: list[Array], other: list[Array]) -> list[Array]:
        return arrays.choose(precedes(one, other), one, other)

    return lax.reduce([*words, lots, jnp.arange(size)], [np.int32(LAST)] * (len(words) + 2), earlier, (0,))[-1]


def _deviation(errors: Array) -> Array:
    """Each case's median absolute deviation, from an even sample of the population's finite errors."""
    sample = errors[:: -(-len(errors) // _DEVIATION_SAMPLE)].astype(jnp.float32)
    sample = jnp.where(jnp.isfinite(sample), sample, jnp.nan)
    return jnp.nan_to_num(jnp.nanmedian(abs(sample - jnp.nanmedian(sample, 0)), 0))


def _add(order: Array, amount: Array) -> Array:
    """The ordinal of `amount` more than the float with this ordinal."""
    value = jnp.sign(order) * abs(order).view(jnp.float32)
    return jnp.maximum(order, ordinal(value + amount))
