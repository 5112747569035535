"""The loop that `map_elites` and `novelty` share: breed, score, and keep the best program of each behaviour."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxevo.core import arrays, random
from jaxevo.core.algorithm import (
    COPY,
    ELITE,
    RANDOM,
    Algorithm,
    Archive,
    Newcomers,
    Report,
    origin_of,
    random_population,
    replace_last,
)
from jaxevo.core.checks import InputError, within
from jaxevo.core.fitness import Fitness, best_of, checked_outcome, fitness_of, ordinal, unscored_fitness
from jaxevo.core.genome import Genome, Programs, varied
from jaxevo.core.parameters import bind
from jaxevo.evaluation.descriptors import MOST_DESCRIPTORS, descriptors_of
from jaxevo.evaluation.population import draws
from jaxevo.search import archive_grid
from jaxevo.search.scoring import Scorer

MOST_CELLS = 1 << 16


class ArchiveState(NamedTuple):
    programs: Programs  # [cells + population]: each cell's elite, then the last generation. An empty cell has any.
    origins: Array  # int32[cells + population], of the programs last asked for
    fitness: Fitness  # The rest of the `Archive`.
    full_score: Array
    room: Array
    memory: Any  # The policy's own.


class Policy(NamedTuple):
    """How parents are chosen, and what is remembered for that."""

    parents: Callable[[Array, ArchiveState, int], Array]  # key, state, count -> indices into `state.programs`
    # key, memory, the last generation's descriptors and losses -> memory
    learn: Callable[[Array, Any, Array, Array], Any] = lambda key, memory, places, losses: memory
    first_memory: Callable[[int], Any] = lambda population: None


class Settings(NamedTuple):
    genome: Genome
    population: int
    policy: Policy
    cells: int
    fresh_cases: bool
    crossover: Any  # These two are traced.
    mutations: Any


def archiving(
    genome: Genome, population: int, policy: Policy, cells: int, crossover: float, mutations: int, fresh_cases: bool
) -> Algorithm:
    """Where scores do not last, a generation has a place for each cell too: for its elite, or else one more child."""
    within("population", population, 1)
    within("algorithm.cells", cells, 1, MOST_CELLS)
    within("algorithm.crossover", crossover, 0, 1)
    within("algorithm.mutations", mutations, 1, 256)
    settings = Settings(genome, population, policy, cells, fresh_cases, np.float32(crossover), np.int32(mutations))
    tell, generation = bind(_tell, settings, jit=False), bind(_generation, settings, jit=False)
    functions = bind(_init, settings), bind(_ask, settings), tell, generation
    return Algorithm(*functions, _members, fresh_cases, archive=_archive)


def elite_tournaments(entrants: int, key: Array, state: ArchiveState, count: int) -> Array:
    """The winners of `count` tournaments among the elites; while there are none, anyone of the last generation."""
    (order, filled), keys = _ranked(state), random.split_array(key, count)
    least = 1 - (1 - random.uniform(keys)) ** (1 / entrants)  # Distributed as the least of that many uniform draws.
    winners = arrays.take(order, jnp.clip((least * filled).astype(jnp.int32), 0, jnp.maximum(filled - 1, 0)))
    return jnp.where(filled > 0, winners, len(order) + random.below(keys, len(state.origins) - len(order)))


def checked_descriptors(descriptors: ArrayLike | None, programs: int) -> Array:
    """A caller's descriptors as float32[programs, descriptors]."""
    if descriptors is None:
        raise InputError("this algorithm needs tell(..., descriptors=), a row of numbers from 0 to 1 for each program")
    table = jnp.asarray(descriptors, jnp.float32)
    if table.ndim not in (1, 2) or len(table) != programs or not 0 < table.size <= programs * MOST_DESCRIPTORS:
        raise InputError(
            f"descriptors have the shape {table.shape}, but must be ({programs}, n) with n from 1 to {MOST_DESCRIPTORS}"
        )
    return table.reshape(programs, -1)


def _init(settings: Settings, key: Array, initial: Newcomers | None = None) -> ArchiveState:
    cells, population = settings.cells, settings.population
    places = (jnp.arange(cells + population) - cells) % population
    programs = arrays.take(random_population(settings.genome, key, population, initial), places)
    origins = jnp.where(places < (initial.members if initial else 0), COPY, RANDOM).astype(jnp.int32)
    memory = settings.policy.first_memory(population)
    return ArchiveState(programs, origins, _unscored(cells), jnp.float32(0), jnp.int32(0), memory)


def _generation(
    settings: Settings, key: Array, state: ArchiveState, score: Scorer, migrants: Newcomers | None = None
) -> tuple[ArchiveState, Report]:
    """`ask` and `tell`, with what only the task knows: whether its cases change, its descriptors and their bins."""
    settings = settings._replace(fresh_cases=settings.fresh_cases and not score.task.training.fixed)
    batch, state = _ask(settings, key, state, migrants)
    outcome, places = score.described(batch, settings.genome.most_states)
    bins = [descriptor.bins for descriptor in descriptors_of(score.task, batch, settings.genome.most_states)]
    return _tell(settings, key, state._replace(full_score=score.full_score()), batch, *outcome, places, bins)


def _batch_size(settings: Settings, state: ArchiveState) -> int:
    """The elites are scored again, unless their scores still hold."""
    return settings.population + settings.cells * (settings.fresh_cases or draws(state.programs))


def _ask(
    settings: Settings, key: Array, state: ArchiveState, migrants: Newcomers | None = None
) -> tuple[Programs, ArchiveState]:
    for_parents, for_crossed, for_times, for_changes = random.split(jax.random.split(key)[0], 4)
    size, total = _batch_size(settings, state), len(state.origins)
    places, unscored = jnp.arange(total - size, total), jnp.full(settings.population, state.room == 0)
    kept = jnp.concatenate([~jnp.isnan(state.fitness.loss), unscored])[-size:]
    drawn = settings.policy.parents(for_parents, state, size + 1)  # One child's mate is the next child's first parent.
    parents = jnp.stack([jnp.where(kept, places, drawn[:-1]), drawn[1:]], 1)
    crossed = ~kept & random.bernoulli(random.split_array(for_crossed, size), settings.crossover)
    times = ~kept * random.between(random.split_array(for_times, size), 1, settings.mutations)
    plans = random.split_array(for_changes, size), parents, crossed, times
    batch = arrays.sharded_map(partial(_child, settings.genome), plans, state.programs)
    own = jnp.where(places < settings.cells, ELITE, state.origins[-size:])
    batch, origins = replace_last(batch, jnp.where(kept, own, origin_of(crossed, ~kept)), migrants, size)
    return batch, state._replace(origins=jnp.concatenate([jnp.full(total - size, ELITE), origins], dtype=jnp.int32))


def _child(genome: Genome, plan: tuple[Array, Array, Array, Array], programs: Programs) -> Any:
    key, parents, crossed, times = plan
    # Both are fetched outside the branch, where `vmap` would give each child a copy of all the programs.
    one, other = arrays.at(programs, parents[0]), arrays.at(programs, parents[1])
    one = lax.cond(crossed, lambda: genome.cross(key, one, other)[0], lambda: one)
    for_mutating = random.from_bits(~random.bits(key))
    return varied(genome.mutate, for_mutating, one, times)


def _tell(
    settings: Settings,
    key: Array,
    state: ArchiveState,
    programs: Programs,
    errors: Any,
    steps: Any = None,
    descriptors: Any = None,
    bins: Sequence[int | None] | None = None,
) -> tuple[ArchiveState, Report]:
    size = _batch_size(settings, state)
    outcome, places = checked_outcome(errors, steps, size), checked_descriptors(descriptors, size)
    limits = [None] * places.shape[1] if bins is None else bins
    if len(limits) != places.shape[1] or any(limit is not None and limit < 1 for limit in limits):
        raise InputError(f"bins must be None or a positive number for each of the {places.shape[1]} descriptors")
    shape = archive_grid.shape_of(settings.cells, limits)
    return bind(_archived, settings.policy, shape)(key, state, programs, *outcome, places)


def _archived(
    policy: Policy,
    shape: tuple[int, ...],
    key: Array,
    state: ArchiveState,
    batch: Programs,
    errors: Array,
    steps: Array,
    places: Array,
) -> tuple[ArchiveState, Report]:
    """Give each cell to the best program whose descriptors, `places`, lie in it."""
    cells, total = len(state.fitness.loss), len(state.origins)
    candidates = batch, fitness_of(batch, errors, steps), archive_grid.cells_of(places, shape)
    if len(errors) < total:  # The elites' scores still hold.
        candidates = arrays.join((arrays.first(state.programs, cells), state.fitness, jnp.arange(cells)), candidates)
    programs, fitness, homes = candidates
    holders = archive_grid.holders(homes, fitness.loss, cells)
    keepers = jnp.concatenate([jnp.where(holders < 0, jnp.arange(cells), holders), jnp.arange(cells, total)])
    held = arrays.choose(holders < 0, _unscored(cells), arrays.take(fitness, keepers[:cells]))
    last: Any = jax.tree.map(lambda leaf: leaf[cells - total :], (batch, errors, fitness, places))
    memory = policy.learn(jax.random.split(key)[1], state.memory, last[3], last[2].loss)
    room = jnp.int32(math.prod(shape))
    state = state._replace(programs=arrays.take(programs, keepers), fitness=held, room=room, memory=memory)
    best: tuple[Any, Fitness, Array] = arrays.at((programs, fitness, state.origins), best_of(fitness))
    return state, Report(
        last[0], last[1], last[2], *best, jnp.int32(len(errors)), archive_grid.metrics(_archive(state))
    )


@jax.jit
def _members(state: ArchiveState) -> Programs:
    """The elites, best first, and then as much of the last generation as there is room for."""
    (order, filled), cells = _ranked(state), len(state.fitness.loss)
    places = jnp.arange(len(state.origins) - cells)
    return arrays.take(state.programs, jnp.where(places < filled, arrays.take(order, places % cells), cells + places))


def _archive(state: ArchiveState) -> Archive:
    return Archive(arrays.first(state.programs, len(state.fitness.loss)), state.fitness, state.full_score, state.room)


def _ranked(state: ArchiveState) -> tuple[Array, Array]:
    """The cells from the best elite's to the empty ones, and how many have an elite."""
    return jnp.argsort(ordinal(state.fitness.loss)), (~jnp.isnan(state.fitness.loss)).sum()


def _unscored(cells: int) -> Fitness:
    return jax.tree.map(partial(jnp.full, cells), unscored_fitness())
