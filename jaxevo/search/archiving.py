"""The loop that `map_elites` and `novelty` share: breed, score, and keep the best program of each behaviour."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxevo.core import arrays, random
from jaxevo.core.algorithm import (
    COPY,
    ELITE,
    RANDOM,
    Algorithm,
    Archive,
    Report,
    Seeds,
    first_population,
    instead_of_last,
    origin_of,
)
from jaxevo.core.checks import InputError, within
from jaxevo.core.fitness import Fitness, best_of, checked_outcome, fitness_of, ordinal, unscored_fitness
from jaxevo.core.genome import Genome, Programs
from jaxevo.evaluation.descriptors import MOST_DESCRIPTORS, descriptors_of
from jaxevo.evaluation.population import draws
from jaxevo.search import grid
from jaxevo.search.scoring import Scorer

MOST_CELLS = 1 << 16


class Stock(NamedTuple):
    programs: Programs  # [cells + population]: each cell's elite, then the last generation. An empty cell has any.
    origins: Array  # int32[cells + population], of the programs last asked for
    fitness: Fitness  # The rest of the `Archive`.
    full_score: Array
    room: Array
    memory: Any  # The policy's own.


class Policy(NamedTuple):
    """Who breeds."""

    # (seed, stock, count) -> indices into `stock.programs`
    parents: Callable[[Array, Stock, int], Array]
    # (seed, memory, the last generation's descriptors and losses) -> memory
    learn: Callable[[Array, Any, Array, Array], Any] = lambda seed, memory, places, losses: memory
    memory: Any = None  # At first.


def archiving(
    genome: Genome, policy: Policy, *, population: int, cells: int, crossover: float, mutations: int, fresh_cases: bool
) -> Algorithm:
    """Where scores do not last, a generation has a place for each cell too: for its elite, or else one more child."""
    within("population", population, 1)
    within("algorithm.cells", cells, 1, MOST_CELLS)
    within("algorithm.crossover", crossover, 0, 1)
    within("algorithm.mutations", mutations, 1, 256)
    total = cells + population

    def init(key: Array, seeds: Seeds | None = None) -> Stock:
        places = (jnp.arange(total) - cells) % population
        programs = arrays.take(first_population(genome, key, population, seeds), places)
        origins = jnp.where(places < (seeds.members if seeds else 0), COPY, RANDOM).astype(jnp.int32)
        unscored = jax.tree.map(partial(jnp.full, cells), unscored_fitness())
        return Stock(programs, origins, unscored, jnp.float32(0), jnp.int32(0), policy.memory)

    def child(item: tuple[Array, Array, Array, Array], programs: Programs) -> Any:
        key, parents, crossed, times = item
        # Both are fetched outside the branch, where `vmap` would give each child a copy of all the programs.
        one, other = arrays.at(programs, parents[0]), arrays.at(programs, parents[1])
        one = lax.cond(crossed, lambda: genome.cross(key, one, other)[0], lambda: one)
        return lax.fori_loop(
            0,
            times,
            lambda turn, one: genome.mutate(random.fold_in(random.from_bits(~random.bits(key)), turn), one),
            one,
        )

    def breed(key: Array, state: Stock, again: bool, guests: Seeds | None) -> tuple[Programs, Stock]:
        """The programs to score: with `again` for every place, and otherwise for the population's."""
        for_parents, for_crossed, for_times, for_changes = random.split(key, 4)
        places = jnp.arange(0 if again else cells, total)
        size, unscored = len(places), jnp.full(population, state.room == 0)
        kept = jnp.concatenate([~jnp.isnan(state.fitness.loss), unscored])[-size:]
        drawn = policy.parents(for_parents, state, size + 1)  # One child's mate is the next child's first parent.
        parents = jnp.stack([jnp.where(kept, places, drawn[:-1]), drawn[1:]], 1)
        crossed = ~kept & random.bernoulli(random.split_array(for_crossed, size), crossover)
        times = ~kept * random.between(random.split_array(for_times, size), 1, mutations)
        batch = arrays.sharded_map(
            child, (random.split_array(for_changes, size), parents, crossed, times), state.programs
        )
        origins = jnp.where(kept, jnp.where(places < cells, ELITE, state.origins[-size:]), origin_of(crossed, ~kept))
        batch, origins = instead_of_last(batch, origins, guests, size)
        return batch, state._replace(origins=jnp.concatenate([jnp.full(total - size, ELITE), origins], dtype=jnp.int32))

    @partial(jax.jit, static_argnums=0)
    def file(
        shape: tuple[int, ...], key: Array, state: Stock, batch: Programs, errors: Array, steps: Array, places: Array
    ) -> tuple[Stock, Report]:
        candidates = batch, fitness_of(batch, errors, steps), grid.cells_of(places, shape)
        if len(errors) < total:  # The elites' scores still hold.
            candidates = arrays.join(
                (arrays.first(state.programs, cells), state.fitness, jnp.arange(cells)), candidates
            )
        programs, fitness, homes = candidates
        holders = grid.holders(homes, fitness.loss, cells)
        keepers = jnp.concatenate([jnp.where(holders < 0, jnp.arange(cells), holders), jnp.arange(cells, total)])
        held = arrays.choose(
            holders < 0,
            jax.tree.map(partial(jnp.full, cells), unscored_fitness()),
            arrays.take(fitness, keepers[:cells]),
        )
        last: tuple[Programs, Array, Fitness, Array]
        last = jax.tree.map(lambda leaf: leaf[-population:], (batch, errors, fitness, places))
        memory = policy.learn(key, state.memory, last[3], last[2].loss)
        state = Stock(
            arrays.take(programs, keepers), state.origins, held, state.full_score, jnp.int32(math.prod(shape)), memory
        )
        best: tuple[Any, Fitness, Array] = arrays.at((programs, fitness, state.origins), best_of(fitness))
        return state, Report(last[0], last[1], last[2], *best, jnp.int32(len(errors)), grid.notes(archive(state)))

    def generation(key: Array, state: Stock, score: Scorer, guests: Seeds | None = None) -> tuple[Stock, Report]:
        for_breeding, for_filing = jax.random.split(key)
        again = (fresh_cases and not score.task.training.fixed) or draws(state.programs)
        batch, state = breed(for_breeding, state, again, guests)
        outcome, places = score.described(batch)
        shape = grid.shape_of(cells, [descriptor.bins for descriptor in descriptors_of(score.task, batch)])
        return file(shape, for_filing, state._replace(full_score=score.full_score()), batch, *outcome, places)

    @jax.jit
    def ask(key: Array, state: Stock, guests: Seeds | None = None) -> tuple[Programs, Stock]:
        return breed(key, state, fresh_cases or draws(state.programs), guests)

    def tell(
        key: Array, state: Stock, programs: Programs, errors: Any, steps: Any = None, descriptors: Any = None
    ) -> tuple[Stock, Report]:
        size = total if fresh_cases or draws(state.programs) else population
        outcome, places = checked_outcome(errors, steps, size), checked_descriptors(descriptors, size)
        return file(grid.shape_of(cells, [None] * places.shape[1]), key, state, programs, *outcome, places)

    @jax.jit
    def members(state: Stock) -> Programs:
        """The elites, best first, and then as much of the last generation as there is room for."""
        (order, filled), places = ranked(state), jnp.arange(population)
        return arrays.take(
            state.programs, jnp.where(places < filled, arrays.take(order, places % cells), cells + places)
        )

    def archive(state: Stock) -> Archive:
        return Archive(arrays.first(state.programs, cells), state.fitness, state.full_score, state.room)

    return Algorithm(jax.jit(init), ask, tell, generation, members, fresh_cases, archive=archive)


def ranked(state: Stock) -> tuple[Array, Array]:
    """The cells from the best elite's to the empty ones, and how many have an elite."""
    return jnp.argsort(ordinal(state.fitness.loss)), (~jnp.isnan(state.fitness.loss)).sum()


def among_elites(key: Array, state: Stock, count: int, entrants: int) -> Array:
    """The winners of `count` tournaments among the elites; while there are none, anyone of the last generation."""
    (order, filled), seeds = ranked(state), random.split_array(key, count)
    least = 1 - (1 - random.uniform(seeds)) ** (1 / entrants)  # Distributed as the least of that many uniform draws.
    winners = arrays.take(order, jnp.clip((least * filled).astype(jnp.int32), 0, jnp.maximum(filled - 1, 0)))
    return jnp.where(filled > 0, winners, len(order) + random.below(seeds, len(state.origins) - len(order)))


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
