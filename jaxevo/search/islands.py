"""Any other algorithm as several populations, which now and then send each other their best programs."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays
from jaxevo.core.algorithm import Algorithm, Archive, Report, Seeds, planted
from jaxevo.core.checks import InputError, within
from jaxevo.core.fitness import best_of, checked_outcome
from jaxevo.core.genome import Genome, Programs, blank
from jaxevo.search import grid, migration
from jaxevo.search.archiving import checked_descriptors
from jaxevo.search.scoring import Scorer

_LARGEST_MINIMUM = 256  # No base needs a larger population than this.
_EVENTS = 1000  # Stands for the `rounds` of a base that makes many small steps in turn.


class Group(NamedTuple):
    """Islands of one size, which share one compiled generation. An uneven population has two groups."""

    algorithm: Algorithm
    size: int
    numbers: np.ndarray


class Archipelago(NamedTuple):
    groups: tuple[Any, ...]  # Each group's states, stacked.
    guests: Programs  # [islands, migrants], from the last exchange
    arriving: Array  # int32[], how many of them the next generation takes in
    waited: Array  # int32[], generations since the last exchange


def islands(
    genome: Genome,
    *,
    population: int,
    base: Callable[..., Algorithm],
    count: int,
    topology: str,
    interval: int,
    migrants: int,
) -> Algorithm:
    """The algorithm of configs/algorithm/islands.yaml. `base(genome, population=n)` makes an island's."""
    within("algorithm.count", count, 2)
    within("algorithm.interval", interval, 1)
    within("algorithm.migrants", migrants, 1, 256)
    route, groups = migration.route(topology), _groups(partial(base, genome), population, count)
    migrants, model = min(migrants, max(1, groups[-1].size // 2)), groups[0].algorithm

    def grouped(state: Archipelago) -> list[tuple[Group, Any]]:
        return list(zip(groups, state.groups, strict=True))

    def init(key: Array, seeds: Seeds | None = None) -> Archipelago:
        given = seeds and planted(seeds, population)[0]

        def settle(group: Group, number: Array) -> Any:
            # Seeds are dealt like cards, so that every island has its share.
            own = seeds and Seeds(
                arrays.take(given, number + count * jnp.arange(group.size)), (seeds.members - number - 1) // count + 1
            )
            return group.algorithm.init(jax.random.fold_in(key, number), own)

        states = tuple(arrays.inner_map(partial(settle, group), group.numbers) for group in groups)
        nobody = jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (count, migrants, *leaf.shape)), blank(genome))
        return Archipelago(states, nobody, jnp.int32(0), jnp.int32(0))

    def gather(state: Archipelago, outcomes: list[tuple[Any, Report]]) -> tuple[Archipelago, Report]:
        """From each group's new states and reports: exchange migrants if it is time, and report for all."""
        states, reports = zip(*outcomes, strict=True)
        due = state.waited + 1 >= interval

        def exchange() -> Programs:
            return route(*arrays.join(*(migration.emigrants(report, migrants) for report in reports)))

        guests = lax.cond(due, exchange, lambda: state.guests)
        state = Archipelago(states, guests, due * jnp.int32(migrants), ~due * (state.waited + 1))
        report = _joined(reports)
        return state, report._replace(notes=report.notes | (grid.notes(archive(state)) if model.archive else {}))

    def generation(key: Array, state: Archipelago, score: Scorer) -> tuple[Archipelago, Report]:
        def share(group: Group, items: tuple, key: Array, arriving: Array, score: Scorer) -> tuple[Any, Report]:
            def one(item: tuple[Array, Any, Programs]) -> tuple[Any, Report]:
                number, island, guests = item
                own = jax.random.fold_in(key, number), island, score.anew(number)
                return group.algorithm.generation(*own, guests=Seeds(guests, arriving))

            return arrays.inner_map(one, items)

        outcomes = []
        for group, part in grouped(state):
            items = group.numbers, part, arrays.take(state.guests, group.numbers)
            outcomes.append(arrays.sharded(partial(share, group), items, key, state.arriving, score))
        return gather(state, outcomes)

    def ask(key: Array, state: Archipelago) -> tuple[Programs, Archipelago]:
        """Island by island, in Python, since what a base asks for may depend on its state."""
        asked: list[list] = [[] for _ in groups]
        for group, part, answers in zip(groups, state.groups, asked, strict=True):
            for place, number in enumerate(group.numbers):
                own_key, island, guests = _island(key, part, state.guests, place, number)
                answers.append(group.algorithm.ask(own_key, island, guests=Seeds(guests, state.arriving)))
        programs, states = _together(asked)
        return programs, state._replace(groups=states)

    @jax.jit
    def hand_out(key: Array, state: Archipelago, told: tuple) -> tuple[Archipelago, Report]:
        (size, larger), outcomes = divmod(arrays.count(told), count), []
        for group, part in grouped(state):
            starts = group.numbers * size + np.minimum(group.numbers, larger)
            own = arrays.take(told, starts[:, None] + np.arange(size + (group.numbers[0] < larger)))
            keys = jax.vmap(partial(jax.random.fold_in, key))(group.numbers)
            outcomes.append(arrays.inner_map(partial(_tell, group.algorithm), (keys, part, own)))
        return gather(state, outcomes)

    def tell(
        key: Array, state: Archipelago, programs: Programs, errors: Any, steps: Any = None, descriptors: Any = None
    ) -> tuple[Archipelago, Report]:
        total = arrays.count(programs)
        told = programs, *checked_outcome(errors, steps, total, everyone=total >= population)
        return hand_out(key, state, (*told, checked_descriptors(descriptors, total)) if model.archive else told)

    @jax.jit
    def members(state: Archipelago) -> Programs:
        """In the order in which `init` deals seeds, so that a next stage's islands are this one's."""
        own = arrays.join(
            *(arrays.flatten(arrays.inner_map(group.algorithm.members, part)) for group, part in grouped(state))
        )
        dealt = [(group.numbers[:, None] + count * np.arange(group.size)).ravel() for group in groups]
        return arrays.take(own, np.argsort(np.concatenate(dealt)))

    @jax.jit
    def archive(state: Archipelago) -> Archive:
        return grid.merged(arrays.join(*(jax.vmap(group.algorithm.archive)(part) for group, part in grouped(state))))  # type: ignore[type-var, misc]

    rounds = model.rounds or _EVENTS
    return Algorithm(
        jax.jit(init),
        ask,
        tell,
        generation,
        members,
        model.fresh_cases,
        rounds,
        model.archive and archive,
        model.serial,
    )


@jax.jit
def _island(key: Array, states: Any, guests: Programs, place: int, number: int) -> tuple[Array, Any, Programs]:
    return jax.random.fold_in(key, number), arrays.at(states, place), arrays.at(guests, number)


@jax.jit
def _together(asked: list[list[tuple[Programs, Any]]]) -> tuple[Programs, tuple]:
    programs = arrays.join(*(batch for answers in asked for batch, _ in answers))
    return programs, tuple(arrays.stack(*(island for _, island in answers)) for answers in asked)


def _tell(algorithm: Algorithm, item: tuple[Array, Any, tuple]) -> tuple[Any, Report]:
    key, state, told = item
    return algorithm.tell(key, state, *told)


def _groups(make: Callable[..., Algorithm], population: int, count: int) -> list[Group]:
    """The larger islands, if there are any, and then the others."""
    size, larger = divmod(population, count)
    try:
        smaller = Group(make(population=size), size, np.arange(larger, count))
    except InputError:
        for fewest in range(max(1, size + 1), _LARGEST_MINIMUM + 1):
            with suppress(InputError):
                make(population=fewest)
                break
        else:
            raise  # The size is not at fault.
        raise InputError(
            f"population is {population}, but must be at least {fewest * count} for {count} islands"
        ) from None
    return [Group(make(population=size + 1), size + 1, np.arange(larger)), smaller] if larger else [smaller]


def _joined(groups: tuple[Report, ...]) -> Report:
    """One report from each group's stacked ones. A note is the mean over the islands."""
    everyone = arrays.join(*(arrays.flatten(report[:3]) for report in groups))
    bests, fitness, origins, evaluations, notes, finished = arrays.join(*(report[3:9] for report in groups))
    best = arrays.at((bests, fitness, origins), best_of(fitness))
    return Report(*everyone, *best, evaluations.sum(), jax.tree.map(jnp.mean, notes), jnp.all(finished))
