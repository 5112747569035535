"""Annealed Metropolis chains side by side, over any genome."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax

from jaxevo.core import arrays, random
from jaxevo.core.algorithm import COPY, MUTATION, RANDOM, Algorithm, Report, Seeds, first_population, instead_of_worst
from jaxevo.core.checks import within
from jaxevo.core.fitness import LAST, Fitness, beats, best_of, checked_outcome, fitness_of, ordinal, unscored_fitness
from jaxevo.core.genome import Genome, Programs
from jaxevo.core.task import Guide
from jaxevo.search.scoring import Scorer


class Point(NamedTuple):
    """A scored program."""

    program: Any
    errors: Array  # [cases]
    fitness: Fitness
    guide: Guide
    origin: Array  # int32[]


class Chains(NamedTuple):
    programs: Programs  # Where each chain is.
    guides: Guide  # Their energies; NaN before they are scored.
    best: Any  # Scored again with the chains, so that changing cases do not lose it.
    best_fitness: Fitness
    moves: Array  # int32[], made by each chain, modulo a cycle's
    idle: Array  # int32[], generations since the best loss fell


def anneal(
    genome: Genome,
    *,
    population: int,
    moves: int,
    hottest: float,
    coldest: float,
    cycle: int,
    patience: int,
    fresh_cases: bool,
) -> Algorithm:
    """The algorithm of configs/algorithm/anneal.yaml."""
    within("population", population, 1)
    within("algorithm.moves", moves, 1, (1 << 30) // population)
    within("algorithm.coldest", coldest, 1e-30, 1e30)
    within("algorithm.hottest", hottest, coldest, 1e30)
    within("algorithm.cycle", cycle, 1, (1 << 30) // moves)
    within("algorithm.patience", patience, 0)
    cooling = optax.exponential_decay(hottest, 1, 1 / math.e)  # optax needs a plain rate, so the time is scaled.

    def temperatures(state: Chains) -> Array:
        phases = (state.moves / (cycle * moves) + jnp.arange(population) / population) % 1
        return jnp.asarray(cooling(phases * (jnp.log(hottest) - jnp.log(coldest))))

    def init(key: Array, seeds: Seeds | None = None) -> Chains:
        programs = first_population(genome, key, population, seeds)
        unscored = Guide(jnp.full(population, jnp.nan), jnp.full(population, -1))
        return Chains(programs, unscored, arrays.at(programs, 0), unscored_fitness(), jnp.int32(0), jnp.int32(0))

    def points(score: Scorer, programs: Programs, origin: Array | int) -> Point:
        outcome, guides = score.guided(programs)
        origins = jnp.full(arrays.count(programs), origin, jnp.int32)
        return Point(programs, outcome.errors, fitness_of(programs, *outcome), guides, origins)

    def walk(item: tuple[Array, Array, Point], score: Scorer) -> tuple[Point, Point]:
        """Where one chain ends, and the best that it passed."""
        key, temperature, start = item

        def move(turn: Array, carry: tuple[Point, Point]) -> tuple[Point, Point]:
            here, best = carry
            for_change, for_accepting = random.split(random.fold_in(key, turn), 2)
            if genome.mutate_at and score.task.guide:
                child = genome.mutate_at(for_change, here.program, here.guide.focus)
            else:
                child = genome.mutate(for_change, here.program)
            there = arrays.at(points(score.anew(random.bits(for_change)), arrays.stack(child), MUTATION), 0)
            accepted = _accepts(for_accepting, here.guide.loss, there.guide.loss, temperature)
            return arrays.keep(accepted, there, here), arrays.keep(beats(there.fitness, best.fitness), there, best)

        return lax.fori_loop(0, moves, move, (start, start))

    def generation(key: Array, state: Chains, score: Scorer, guests: Seeds | None = None) -> tuple[Chains, Report]:
        origin = jnp.where(jnp.isnan(state.guides.loss).all(), RANDOM, COPY)
        programs = instead_of_worst(state.programs, guests, state.guides.loss)
        scored = points(score, arrays.join(arrays.stack(state.best), programs), origin)
        starts = jax.tree.map(lambda leaf: leaf[1:], scored)
        ends, bests = arrays.sharded_map(
            walk, (random.split_array(key, population), temperatures(state), starts), score
        )
        bests = arrays.join(arrays.first(scored, 1), bests)
        best = arrays.at(bests, best_of(bests.fitness))
        spent, notes = jnp.int32(1 + population * (moves + 1)), {"anneal/temperature": temperatures(state)[0]}
        idle = jnp.where(ordinal(best.fitness.loss) < ordinal(bests.fitness.loss[0]), 0, state.idle + 1)
        stops = (patience > 0) & (idle >= patience)
        report = Report(*ends[:3], best.program, best.fitness, best.origin, spent, notes, stops)
        done = (state.moves + moves) % (cycle * moves)
        return Chains(ends.program, ends.guide, best.program, best.fitness, done, idle), report

    @jax.jit
    def ask(key: Array, state: Chains, guests: Seeds | None = None) -> tuple[Programs, Chains]:
        children = arrays.batch_map(
            lambda item: genome.mutate(*item), (random.split_array(key, population), state.programs)
        )
        proposals = arrays.choose(state.guides.focus < 0, state.programs, children)
        return instead_of_worst(proposals, guests, state.guides.loss), state

    @jax.jit
    def settle(key: Array, state: Chains, programs: Programs, errors: Array, steps: Array) -> tuple[Chains, Report]:
        fitness = fitness_of(programs, errors, steps)
        accepted = _accepts(random.split_array(key, population), state.guides.loss, fitness.loss, temperatures(state))
        moved = arrays.choose(accepted, (programs, Guide(fitness.loss, jnp.zeros(population, jnp.int32))), state[:2])
        best = arrays.at((programs, fitness), best_of(fitness))
        best = arrays.choose(beats(state.best_fitness, best[1]), (state.best, state.best_fitness), best)
        report = Report(programs, errors, fitness, *best, jnp.int32(MUTATION), jnp.int32(population), {})
        return Chains(*moved, *best, (state.moves + 1) % (cycle * moves), state.idle), report

    def tell(key: Array, state: Chains, programs: Programs, errors: Any, steps: Any = None) -> tuple[Chains, Report]:
        return settle(key, state, programs, *checked_outcome(errors, steps, population))

    return Algorithm(jax.jit(init), ask, tell, generation, lambda state: state.programs, fresh_cases, moves)


def _accepts(key: Array, old: Array, new: Array, temperature: Array) -> Array:
    """Metropolis's rule. A chain on NaN accepts anything, and no other accepts NaN."""
    return (new <= old - temperature * jnp.log1p(-random.uniform(key))) | (ordinal(old) == LAST)
