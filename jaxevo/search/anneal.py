"""Simulated annealing: Metropolis chains side by side, over any genome.

A generation scores the chains and the best program again, makes `moves` moves with each chain, and sums up. `_child`,
`_moved` and `_summed_up` define those steps. `_generation` takes each chain through all its moves in one compiled loop,
and `_ask` and `_tell` take all chains through one step a call.
"""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays, random
from jaxevo.core.algorithm import (
    COPY,
    MUTATION,
    RANDOM,
    Algorithm,
    Newcomers,
    Report,
    Scratch,
    checked_tell,
    random_population,
    replace_worst,
)
from jaxevo.core.checks import within
from jaxevo.core.fitness import LAST, Fitness, beats, best_of, fitness_of, ordinal, unscored_fitness
from jaxevo.core.genome import Genome, Programs
from jaxevo.core.parameters import bind
from jaxevo.core.task import Guide
from jaxevo.search.scoring import Scorer

# The batches of `ask`, in order: the chains, the best program in every place, and then the children of each move.
_CHAINS, _BEST, _MOVES = range(3)


class Settings(NamedTuple):
    genome: Genome
    population: int
    moves: int
    hottest: Any  # This and the rest are traced.
    coldest: Any
    cycle: Any
    patience: Any


class Point(NamedTuple):
    """A scored program."""

    program: Any
    errors: Array  # [cases]; `tell` keeps only their mean, as `init` cannot know how many cases there will be
    fitness: Fitness
    guide: Guide
    origin: Array  # int32[]


class Walk(NamedTuple):
    """One chain, within a generation."""

    here: Point
    best: Point  # The best that it has tried.


class Chains(NamedTuple):
    programs: Programs  # Where each chain is.
    guides: Guide  # Their energies; NaN before they are scored.
    best: Any  # Scored again with the chains, so that changing cases do not lose it.
    best_fitness: Fitness
    moves: Array  # int32[], made by each chain, modulo a cycle's
    idle: Array  # int32[], generations since the best loss fell
    scratch: Any  # The number of the next batch in this generation, and each chain's `Walk`.


def anneal(
    genome: Genome,
    population: int,
    *,
    moves: int = 20,
    hottest: float = 0.7,
    coldest: float = 0.35,
    cycle: int = 8,
    patience: int = 0,
    fresh_cases: bool = True,
) -> Algorithm:
    """Make the `Algorithm` of simulated annealing, with several Metropolis chains side by side.

    Args:
        genome: The `Genome` whose programs are searched.
        population: The number of chains.
        moves: The moves of each chain in a generation.
        hottest: The first temperature, in units of the loss, or of the task's guide if it has one.
        coldest: The last temperature.
        cycle: The generations from `hottest` to `coldest`, after which a chain is heated again.
        patience: The generations without a lower loss that end the run; 0 is never.
        fresh_cases: Whether each generation gets new training cases.
    """
    within("population", population, 1)
    within("algorithm.moves", moves, 1, (1 << 30) // population)
    within("algorithm.coldest", coldest, 1e-30, 1e30)
    within("algorithm.hottest", hottest, coldest, 1e30)
    within("algorithm.cycle", cycle, 1, (1 << 30) // moves)
    within("algorithm.patience", patience, 0)
    traced = np.float32(hottest), np.float32(coldest), np.int32(cycle), np.int32(patience)
    settings = Settings(genome, population, moves, *traced)
    tell, generation = checked_tell(bind(_tell, settings), population), bind(_generation, settings, jit=False)
    return Algorithm(bind(_init, settings), bind(_ask, settings), tell, generation, _members, fresh_cases, moves)


def _init(settings: Settings, key: Array, initial: Newcomers | None = None) -> Chains:
    programs, zero = random_population(settings.genome, key, settings.population, initial), jnp.int32(0)
    fitness = jax.tree.map(lambda value: jnp.full(settings.population, value), unscored_fitness())
    points = _points(programs, fitness, jnp.int32(RANDOM))
    scratch = Scratch((zero, Walk(points, points)))
    return Chains(programs, points.guide, arrays.at(programs, 0), unscored_fitness(), zero, zero, scratch)


def _members(state: Chains) -> Programs:
    return state.programs


def _temperatures(settings: Settings, state: Chains) -> Array:
    """float32[population]. Each chain cools exponentially over a cycle, and the chains are evenly out of step."""
    phases = state.moves / (settings.cycle * settings.moves) + jnp.arange(settings.population) / settings.population
    return settings.hottest * jnp.power(
        1 / math.e, phases % 1 * (jnp.log(settings.hottest) - jnp.log(settings.coldest))
    )


def _first_origin(state: Chains) -> Array:
    return jnp.where(jnp.isnan(state.guides.loss).all(), RANDOM, COPY).astype(jnp.int32)


def _child(genome: Genome, key: Array, move: Array, here: Point, aimed: bool) -> tuple[Any, Array]:
    """What a chain tries at this move, and the key that made it."""
    key = random.split(random.fold_in(key, move), 2)[0]
    if aimed and genome.mutate_at:
        return genome.mutate_at(key, here.program, here.guide.focus), key
    return genome.mutate(key, here.program), key


def _moved(key: Array, move: Array, temperature: Array, walk: Walk, there: Point) -> Walk:
    """Metropolis's rule. A chain on NaN accepts anything, and no other accepts NaN."""
    chance, loss = random.uniform(random.split(random.fold_in(key, move), 2)[1]), walk.here.guide.loss
    accepted = (there.guide.loss <= loss - temperature * jnp.log1p(-chance)) | (ordinal(loss) == LAST)
    improved = beats(there.fitness, walk.best.fitness)
    return Walk(arrays.keep(accepted, there, walk.here), arrays.keep(improved, there, walk.best))


def _summed_up(settings: Settings, state: Chains, walks: Walk, made: Array | int) -> tuple[Chains, Report]:
    """The end of a generation of `made` moves. `state.best_fitness` must be on this generation's cases."""
    former = arrays.stack((state.best, state.best_fitness, _first_origin(state)))
    candidates = arrays.join(former, (walks.best.program, walks.best.fitness, walks.best.origin))
    best, fitness, origin = arrays.at(candidates, best_of(candidates[1]))
    idle = jnp.where(ordinal(fitness.loss) < ordinal(state.best_fitness.loss), 0, state.idle + 1)
    spent = jnp.int32(1 + settings.population * (made + 1))
    metrics = {"anneal/temperature": _temperatures(settings, state)[0]}
    finished = (settings.patience > 0) & (idle >= settings.patience)
    moves = (state.moves + made) % (settings.cycle * settings.moves)
    state = Chains(walks.here.program, walks.here.guide, best, fitness, moves, idle, state.scratch)
    return state, Report(*walks.here[:3], best, fitness, origin, spent, metrics, finished)


def _generation(
    settings: Settings, key: Array, state: Chains, score: Scorer, migrants: Newcomers | None = None
) -> tuple[Chains, Report]:
    def scored(score: Scorer, programs: Programs, origin: Array | int) -> Point:
        outcome, guides = score.guided(programs)
        origins = jnp.full(arrays.count(programs), origin, jnp.int32)
        return Point(programs, outcome.errors, fitness_of(programs, *outcome), guides, origins)

    def moves(score: Scorer) -> Array:
        """Fewer at the end of the run's budget. Scoring the chains again costs as much as one move."""
        return jnp.clip((score.allowance - settings.population // 2 - 1) // settings.population, 0, settings.moves)

    def walk(item: tuple[Array, Array, Point], score: Scorer) -> Walk:
        key, temperature, start = item

        def step(move: Array, walk: Walk) -> Walk:
            child, used = _child(settings.genome, key, move, walk.here, aimed=bool(score.task.guide))
            there = arrays.at(scored(score.anew(random.bits(used)), arrays.stack(child), MUTATION), 0)
            return _moved(key, move, temperature, walk, there)

        return lax.fori_loop(0, moves(score), step, Walk(start, start))

    programs = arrays.join(arrays.stack(state.best), replace_worst(state.programs, migrants, state.guides.loss))
    points = scored(score, programs, _first_origin(state))
    starts = jax.tree.map(lambda leaf: leaf[1:], points)
    chains = random.split_array(key, settings.population), _temperatures(settings, state), starts
    walks = arrays.sharded_map(walk, chains, score)
    return _summed_up(settings, state._replace(best_fitness=arrays.at(points.fitness, 0)), walks, moves(score))


def _ask(settings: Settings, key: Array, state: Chains, migrants: Newcomers | None = None) -> tuple[Programs, Chains]:
    (batch, walks), keys = state.scratch.value, random.split_array(key, settings.population)
    children = arrays.batch_map(
        lambda item: _child(settings.genome, item[0], batch - _MOVES, item[1], aimed=False)[0], (keys, walks.here)
    )
    chains = replace_worst(state.programs, migrants, state.guides.loss)
    return arrays.choose(batch == _CHAINS, chains, arrays.choose(batch == _BEST, state.best, children)), state


def _tell(
    settings: Settings, key: Array, state: Chains, programs: Programs, errors: Array, steps: Array
) -> tuple[Chains, Report]:
    (batch, walks), fitness = state.scratch.value, fitness_of(programs, errors, steps)
    points = _points(programs, fitness, jnp.where(batch == _CHAINS, _first_origin(state), MUTATION))
    chains = random.split_array(key, settings.population), _temperatures(settings, state), walks, points
    moved = arrays.batch_map(lambda item: _moved(item[0], batch - _MOVES, *item[1:]), chains)
    walks = arrays.choose(batch == _CHAINS, Walk(points, points), arrays.choose(batch == _BEST, walks, moved))
    state = state._replace(best_fitness=arrays.choose(batch == _BEST, arrays.at(fitness, 0), state.best_fitness))
    after, report = _summed_up(settings, state, walks, settings.moves)
    last = batch == _MOVES + settings.moves - 1
    state = arrays.choose(last, after, state._replace(programs=after.programs))
    spent = jnp.int32(settings.population)
    report = report._replace(evaluations=spent, finished=last & report.finished, ends_generation=last)
    return state._replace(scratch=Scratch((~last * (batch + 1), walks))), report


def _points(programs: Programs, fitness: Fitness, origin: Array) -> Point:
    """Programs that a caller scores, which follow their loss and no guide of the task's."""
    guides = Guide(fitness.loss, jnp.zeros_like(fitness.size))
    return Point(programs, fitness.loss[:, None], fitness, guides, jnp.full_like(fitness.size, origin))
