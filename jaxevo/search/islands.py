"""Any other algorithm as several populations, which now and then send each other their best programs."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays
from jaxevo.core.algorithm import Algorithm, Archive, Front, Newcomers, Report, repeated
from jaxevo.core.checks import InputError, within
from jaxevo.core.fitness import best_of, checked_outcome
from jaxevo.core.genome import Genome, Programs, blank
from jaxevo.core.parameters import bind
from jaxevo.search import archive_grid, migration
from jaxevo.search.archiving import checked_descriptors
from jaxevo.search.complete import asked, completed, keys_of, next_generation, told
from jaxevo.search.generational import lexicase
from jaxevo.search.scoring import Scorer

_LARGEST_MINIMUM = 256  # No base needs a larger population than this.
_EVENTS = 1000  # Stands for the `rounds` of a base that makes many small steps in turn.


class Group(NamedTuple):
    """Islands of one size, which share one compiled generation. An uneven population has two groups."""

    algorithm: Any
    size: int
    islands: range

    @property
    def numbers(self) -> np.ndarray:
        return np.array(self.islands, np.int32)


class Settings(NamedTuple):
    genome: Genome
    groups: tuple[Group, ...]
    population: int
    islands: int
    migrants: int
    route: migration.Route
    interval: Any  # Traced.


class IslandsState(NamedTuple):
    groups: tuple[Any, ...]  # Each group's states, stacked.
    guests: Programs  # [islands, migrants]: each island's migrants, from the last exchange
    arriving: Array  # int32[], how many of them the next generation takes in
    waited: Array  # int32[], generations since the last exchange


def islands(
    genome: Genome,
    population: int,
    *,
    base: Callable[..., Algorithm] = lexicase,
    count: int = 4,
    topology: str = "ring",
    interval: int = 25,
    migrants: int = 2,
) -> Algorithm:
    """Make the `Algorithm` of several populations that evolve apart and exchange their best programs.

    Args:
        genome: The `Genome` whose programs are searched.
        population: The number of programs on all islands together.
        base: `(genome, population=n) -> Algorithm`, which each island runs. By default it is `lexicase`.
        count: The number of islands.
        topology: With "ring", an island takes in the best of the one before it; with "full", the best of all others.
        interval: The generations between exchanges.
        migrants: The programs that an island takes in, up to half its size.
    """
    within("algorithm.count", count, 2)
    within("algorithm.interval", interval, 1)
    within("algorithm.migrants", migrants, 1, 256)
    route, groups = migration.route(topology), _groups(partial(base, genome), population, count)
    migrants, model = min(migrants, max(1, groups[-1].size // 2)), groups[0].algorithm
    settings = Settings(genome, groups, population, count, migrants, route, np.int32(interval))
    ask, tell, generation = (bind(function, settings, jit=False) for function in (_ask, _tell, _generation))
    archive = bind(_archive, settings) if model.archive else None
    rest = model.fresh_cases, model.rounds or _EVENTS, archive, model.serial
    one_batch = model.compares_within_batch and topology == "ring"  # The other ranks migrants across islands.
    algorithm = Algorithm(bind(_init, settings), ask, tell, generation, bind(_members, settings), *rest, one_batch)
    return algorithm._replace(front=bind(_front, settings) if model.front else None, objectives=model.objectives)


def _groups(make: Callable[..., Algorithm], population: int, count: int) -> tuple[Group, ...]:
    """The larger islands, if there are any, and then the others."""
    size, larger = divmod(population, count)
    try:
        within("the population of an island", size, 1)
        smaller = Group(completed(make(population=size)), size, range(larger, count))
    except InputError:
        for fewest in range(max(1, size + 1), _LARGEST_MINIMUM + 1):
            with suppress(InputError):
                completed(make(population=fewest))
                break
        else:
            raise  # The size is not at fault.
        raise InputError(
            f"population is {population}, but must be at least {fewest * count} for {count} islands"
        ) from None
    return (Group(completed(make(population=size + 1)), size + 1, range(larger)), smaller) if larger else (smaller,)


def _init(settings: Settings, key: Array, initial: Newcomers | None = None) -> IslandsState:
    count, given = settings.islands, initial and repeated(initial, settings.population)[0]

    def island(group: Group, number: Array) -> Any:
        # Initial program i goes to island i modulo their number, so that every island has its share.
        places = number + count * jnp.arange(group.size)
        own = initial and Newcomers(arrays.take(given, places), (initial.members - number - 1) // count + 1)
        return group.algorithm.init(jax.random.fold_in(key, number), initial=own)

    states = tuple(arrays.inner_map(partial(island, group), group.numbers) for group in settings.groups)
    shape = count, settings.migrants
    nobody = jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, shape + leaf.shape), blank(settings.genome))
    return IslandsState(states, nobody, jnp.int32(0), jnp.int32(0))


def _members(settings: Settings, state: IslandsState) -> Programs:
    """In the order in which `_init` shares out initial programs, so that a next stage's islands are this one's."""
    members = [arrays.inner_map(group.algorithm.members, part) for group, part in _grouped(settings, state)]
    places = [
        (group.numbers[:, None] + settings.islands * np.arange(jax.tree.leaves(own)[0].shape[1])).ravel()
        for group, own in zip(settings.groups, members, strict=True)
    ]
    return arrays.take(arrays.join(*map(arrays.flatten, members)), np.argsort(np.concatenate(places)))


def _archive(settings: Settings, state: IslandsState) -> Archive:
    archives = (jax.vmap(group.algorithm.archive)(part) for group, part in _grouped(settings, state))
    return archive_grid.merged(arrays.join(*archives))


def _front(settings: Settings, state: IslandsState) -> Front:
    fronts = (arrays.inner_map(group.algorithm.front, part) for group, part in _grouped(settings, state))
    return arrays.join(*map(arrays.flatten, fronts))


def _grouped(settings: Settings, state: IslandsState) -> list[tuple[Group, Any]]:
    return list(zip(settings.groups, state.groups, strict=True))


def _exchanged(settings: Settings, state: IslandsState, results: list[tuple]) -> tuple[IslandsState, Report]:
    """From each group's new states and reports: exchange migrants if it is time, and report for all."""

    def exchange() -> Programs:
        return settings.route(*arrays.join(*(migration.emigrants(report, settings.migrants) for report in reports)))

    states, reports = zip(*results, strict=True)
    report = _joined(reports)
    waited = state.waited + report.ends_generation
    due = waited >= settings.interval
    arriving = jnp.where(report.ends_generation, due * settings.migrants, state.arriving).astype(jnp.int32)
    state = IslandsState(states, lax.cond(due, exchange, lambda: state.guests), arriving, ~due * waited)
    if settings.groups[0].algorithm.archive:
        report = report._replace(metrics=report.metrics | archive_grid.metrics(_archive(settings, state)))
    return state, report


def _joined(groups: tuple[Report, ...]) -> Report:
    """One report from each group's stacked ones. A metric is the mean over the islands."""
    everyone = arrays.join(*(arrays.flatten(report[:3]) for report in groups))
    bests, fitness, origins, evaluations, metrics, *ends = arrays.join(*(report[3:10] for report in groups))
    best = arrays.at((bests, fitness, origins), best_of(fitness))
    return Report(*everyone, *best, evaluations.sum(), jax.tree.map(jnp.mean, metrics), *map(jnp.all, ends))


def _generation(settings: Settings, key: Array, state: IslandsState, score: Scorer) -> tuple[IslandsState, Report]:
    def share(group: Group, items: tuple, key: Array, arriving: Array, score: Scorer) -> tuple[Any, Report]:
        def one(item: tuple[Array, Any, Programs]) -> tuple[Any, Report]:
            number, island, migrants = item
            own = jax.random.fold_in(key, number), island, score.anew(number).shared(settings.islands)
            return next_generation(group.algorithm, *own, Newcomers(migrants, arriving))

        return arrays.inner_map(one, items)

    results = []
    for group, part in _grouped(settings, state):
        items = group.numbers, part, arrays.take(state.guests, group.numbers)
        results.append(arrays.sharded(partial(share, group), items, key, state.arriving, score))
    return _exchanged(settings, state, results)


def _ask(settings: Settings, key: Array, state: IslandsState) -> tuple[Programs, IslandsState]:
    """Island by island, in Python, since what a base asks for may depend on its state."""

    def one(group: Group, part: Any, number: int) -> tuple[Programs, Any]:
        own_key, island, migrants = _island(key, part, state.guests, number - group.islands.start, number)
        for_ask = keys_of(group.algorithm, own_key)[0]
        return asked(group.algorithm, for_ask, island, migrants=Newcomers(migrants, state.arriving))

    answers = [[one(group, part, number) for number in group.islands] for group, part in _grouped(settings, state)]
    programs, states = _together(answers)
    return programs, state._replace(groups=states)


@jax.jit
def _island(key: Array, states: Any, migrants: Programs, place: int, number: int) -> tuple[Array, Any, Programs]:
    return jax.random.fold_in(key, number), arrays.at(states, place), arrays.at(migrants, number)


@jax.jit
def _together(answers: list[list[tuple[Programs, Any]]]) -> tuple[Programs, tuple]:
    programs = arrays.join(*(batch for group in answers for batch, _ in group))
    return programs, tuple(arrays.stack(*(island for _, island in group)) for group in answers)


def _tell(
    settings: Settings,
    key: Array,
    state: IslandsState,
    programs: Programs,
    errors: Any,
    steps: Any = None,
    descriptors: Any = None,
    bins: Sequence[int | None] | None = None,
) -> tuple[IslandsState, Report]:
    total = arrays.count(programs)
    scored = programs, *checked_outcome(errors, steps, total, everyone=total >= settings.population)
    places = checked_descriptors(descriptors, total) if settings.groups[0].algorithm.archive else None
    return bind(_tell_each, settings, bins and [limit and int(limit) for limit in bins])(key, state, (scored, places))


def _tell_each(settings: Settings, bins: Any, key: Array, state: IslandsState, rows: tuple) -> tuple[Any, Report]:
    def one(algorithm: Algorithm, item: tuple) -> tuple[Any, Report]:
        number, island, (scored, places) = item
        for_tell = keys_of(algorithm, jax.random.fold_in(key, number))[1]
        return told(algorithm, for_tell, island, *scored, descriptors=places, bins=bins)

    results, start = [], 0
    for (group, part), size in zip(_grouped(settings, state), _sizes(settings, state, arrays.count(rows)), strict=True):
        places = start + np.arange(len(group.islands) * size).reshape(-1, size)
        results.append(
            arrays.inner_map(partial(one, group.algorithm), (group.numbers, part, arrays.take(rows, places)))
        )
        start += places.size
    return _exchanged(settings, state, results)


def _sizes(settings: Settings, state: IslandsState, total: int) -> list[int]:
    """How many of `total` programs an island of each group asked for."""
    (size, larger), groups = divmod(total, settings.islands), settings.groups
    if len(groups) == 1 or groups[0].algorithm.serial:  # The batches of `steady_state` cannot be traced.
        return [size + (group.islands.start < larger) for group in groups]

    def batch(group: Group, part: Any) -> Programs:
        return asked(group.algorithm, jax.random.key(0), arrays.at(part, 0))[0]

    return [arrays.count(jax.eval_shape(partial(batch, group), part)) for group, part in _grouped(settings, state)]
