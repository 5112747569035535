"""The SDA paper's loop (III): mating events one after another, with a report, and perhaps a culling, at intervals.

A generation scores the population, runs `events` mating events, scores it again and reports. `_generation` takes those
steps in one compiled loop, and `_ask` and `_tell` take one of them a call.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays, random, xla
from jaxevo.core.algorithm import CROSSOVER, RANDOM, Algorithm, Newcomers, Report, origin_of, random_population
from jaxevo.core.checks import InputError, one_of, within
from jaxevo.core.fitness import Fitness, checked_outcome, fitness_of, ordinal
from jaxevo.core.genome import Genome, Programs, renewed
from jaxevo.core.parameters import bind
from jaxevo.search import mating
from jaxevo.search.pool import Pool, Record, everyone, improvements_of, rescored, with_children, with_migrants
from jaxevo.search.scoring import Scorer

# (m_t, m_r), its first value, and the reports since the last improvement -> the next (m_t, m_r)
ADJUSTERS: dict[str, Callable[[Array, Array, Array], Array]] = {
    "static": lambda now, first, idle: now,
    "d1": lambda now, first, idle: now + jnp.array([1, -1]),
    "d2": lambda now, first, idle: now + jnp.array([-1, 1]),
    "d3": lambda now, first, idle: now + jnp.where(idle > 0, 2, -2),
    "d4": lambda now, first, idle: jnp.where(idle > 0, now + idle, first),
}
_BROOD = 4  # The most programs in the batch of one event. That of the population is larger.


class Settings(NamedTuple):
    genome: Genome
    population: int
    events: int
    tournament_size: int
    spare_best: bool
    adjuster: str
    cull: str
    crossover: Any  # This and the rest are traced.
    mutation: Any
    cull_share: Any
    min_mutations: Any
    max_mutations: Any
    cull_every: Any
    patience: Any


class Steady(NamedTuple):
    pool: Pool
    strength: Array  # int32[2]: m_t and m_r
    reports: Array  # int32[]
    idle: Array  # int32[], reports since the last improvement
    events: Array  # int32[] since the last report, for `ask` and `tell`; -1 until the population is scored
    losers: Array  # int32[2], of the event that `ask` began
    origins: Array  # int32[2]


def steady_state(
    genome: Genome,
    population: int,
    *,
    events: int = 10_000,
    tournament_size: int = 7,
    crossover: float = 0.5,
    mutation: float = 1.0,
    spare_best: bool = True,
    adjuster: str = "static",
    min_mutations: int = 0,
    max_mutations: int = 50,
    cull_every: int = 1,
    cull_share: float = 0.25,
    cull: str = "random",
    patience: int = 50,
    fresh_cases: bool = True,
) -> Algorithm:
    """Make a steady-state genetic `Algorithm`, in which the children of a tournament's best two replace its worst two.

    Args:
        genome: The `Genome` whose programs are searched.
        population: The number of programs.
        events: The tournaments, or mating events, in a generation.
        tournament_size: The entrants of a tournament.
        crossover: The chance that the two parents are crossed.
        mutation: The chance of mutation.
        spare_best: Whether to drop a mutation that worsens a child which crossover lifted above the population's best.
        adjuster: How the numbers of mutations change after each generation: "static", or "d1" to "d4".
        min_mutations: The lower bound of those numbers.
        max_mutations: Their upper bound.
        cull_every: The generations between cullings, in which some members are drawn anew; 0 is never.
        cull_share: The share of the population that is culled.
        cull: Which members are culled: "random" or "worst".
        patience: The generations without improvement that end the run; 0 is never.
        fresh_cases: Whether each generation gets new training cases.
    """
    within("algorithm.tournament_size", tournament_size, 4, 256)
    within("population", population, tournament_size)
    within("algorithm.events", events, 1, 1_000_000)
    within("algorithm.min_mutations", min_mutations, 0, 10_000)
    within("algorithm.max_mutations", max_mutations, min_mutations, 10_000)
    for name, share in {"crossover": crossover, "mutation": mutation, "cull_share": cull_share}.items():
        within(f"algorithm.{name}", share, 0, 1)
    within("algorithm.cull_every", cull_every, 0)
    within("algorithm.patience", patience, 0)
    one_of("algorithm.adjuster", adjuster, ADJUSTERS)
    one_of("algorithm.cull", cull, ("random", "worst"))
    shares = map(np.float32, (crossover, mutation, cull_share))
    counts = map(np.int32, (min_mutations, max_mutations, cull_every, patience))
    settings = Settings(genome, population, events, tournament_size, spare_best, adjuster, cull, *shares, *counts)
    ask, tell = bind(_ask, bind(_mate, settings), events, jit=False), bind(_tell, bind(_take_in, settings), jit=False)
    generation = bind(_generation, settings, jit=False)
    return Algorithm(bind(_init, settings), ask, tell, generation, _members, fresh_cases, rounds=0, serial=True)


def _init(settings: Settings, key: Array, initial: Newcomers | None = None) -> Steady:
    programs = random_population(settings.genome, key, settings.population, initial)
    zero, nan, pair = jnp.int32(0), jnp.float32(jnp.nan), jnp.zeros(2, jnp.int32)
    record = Record(arrays.at(programs, 0), nan, jnp.int32(RANDOM), jnp.zeros(3, jnp.int32))
    pool = Pool(programs, jnp.full(settings.population, nan), nan, record)
    return Steady(pool, jnp.int32(settings.genome.strength), zero, zero, zero - 1, pair, pair)


def _members(state: Steady) -> Programs:
    return state.pool.programs


def _draws(settings: Settings, key: Array, events: Array) -> mating.Draws:
    """Those of the events with these numbers, from the generation's key."""
    chances = settings.crossover, settings.mutation
    return mating.draw(random.split(key, 2)[0], events, settings.population, settings.tournament_size, *chances)


def _reported(settings: Settings, key: Array, state: Steady, errors: Array, fitness: Fitness) -> tuple[Steady, Report]:
    """The end of a generation, given the scores of `everyone`: adjust the mutations, and cull if it is time."""
    pool, record, population = state.pool, state.pool.record, settings.population
    idle = jnp.where(record.improvements.any(), 0, state.idle + 1)
    strength = ADJUSTERS[settings.adjuster](state.strength, jnp.int32(settings.genome.strength), idle)
    if settings.adjuster != "static":
        strength = jnp.clip(strength, settings.min_mutations, settings.max_mutations)
    programs, culled = _culled(settings, random.split(key, 2)[1], state)
    makers = enumerate(("random", "crossover", "mutation"))
    metrics = {f"improvements/{name}": record.improvements[place] for place, name in makers}
    metrics |= {"steady_state/culled": culled, "steady_state/m_t": state.strength[0]}
    metrics |= {"steady_state/m_r": state.strength[1]}
    members = pool.programs, *arrays.first((errors, fitness), population)
    best = record.program, arrays.at(fitness, population), record.origin
    finished = (settings.patience > 0) & (idle >= settings.patience)
    pool = pool._replace(programs=programs, record=record._replace(improvements=jnp.zeros(3, jnp.int32)))
    state = Steady(pool, strength, state.reports + 1, idle, jnp.int32(-1), *jnp.zeros((2, 2), jnp.int32))
    return state, Report(*members, *best, jnp.int32(population + 1), metrics, finished)


def _culled(settings: Settings, key: Array, state: Steady) -> tuple[Programs, Array]:
    """The population with a share of it drawn anew if that is due, and how many were."""
    pool, (for_lots, for_programs) = state.pool, random.split(key, 2)
    due = (settings.cull_every > 0) & ((state.reports + 1) % jnp.maximum(settings.cull_every, 1) == 0)
    lots = random.bits(random.split_array(for_lots, settings.population))
    order = jnp.lexsort([lots, ~ordinal(pool.losses)] if settings.cull == "worst" else [lots])
    culled = due & (jnp.argsort(order) < jnp.floor(settings.cull_share * settings.population + 1e-3))
    return arrays.choose(culled, renewed(settings.genome, for_programs, pool.programs), pool.programs), culled.sum()


def _generation(
    settings: Settings, key: Array, state: Steady, score: Scorer, migrants: Newcomers | None = None
) -> tuple[Steady, Report]:
    @jax.jit
    def scored(pool: Pool, score: Scorer) -> tuple[Array, Fitness]:
        outcome = score(programs := everyone(pool))
        return outcome.errors, fitness_of(programs, *outcome)

    def event(score: Scorer, strength: Array, pool: Pool, draws: mating.Draws) -> tuple[Pool, tuple[Array, Array]]:
        def losses_of(programs: Programs) -> Array:
            return score.anew(random.bits(draws.keys[0]))(programs).errors.astype(jnp.float32).mean(1)

        brood = mating.mate(settings.genome, draws, pool.programs, pool.losses, strength)
        losses = losses_of(brood.mutated)
        unmutated = lax.cond(draws.crossed, losses_of, lambda _: losses, brood.crossed) if settings.spare_best else None
        pool = with_children(pool, brood, losses, origin_of(draws.crossed, draws.mutated), unmutated)
        return pool, (pool.record.loss, pool.record.origin)

    def events(key: Array, pool: Pool, strength: Array, score: Scorer) -> tuple[Pool, Array, Array]:
        draws, first = _draws(settings, key, jnp.arange(settings.events)), pool.record
        allowance = score.allowance - 2 * (settings.population + 1)  # The end of the run's budget ends the events.

        def step(carry: tuple) -> tuple:
            done, spent, pool, records = carry
            pool, record = event(score, strength, pool, own := arrays.at(draws, done))
            return done + 1, spent + 2 + 2 * settings.spare_best * own.crossed, pool, arrays.put(records, done, record)

        start = jnp.int32(0), jnp.int32(0), pool, (jnp.zeros(settings.events), jnp.zeros(settings.events, jnp.int32))
        done, spent, pool, (losses, origins) = lax.while_loop(
            lambda carry: (carry[0] < settings.events) & (carry[1] < allowance), step, start
        )
        losses = jnp.where(jnp.arange(settings.events) < done, losses, pool.record.loss)
        return pool, spent, improvements_of(first, losses, origins)

    pool = with_migrants(state.pool, migrants)
    pool = rescored(pool, scored(pool, score)[1].loss)
    pool, spent, improvements = xla.native(events)(key, pool, state.strength, score)
    state, report = _reported(settings, key, state._replace(pool=pool), *scored(pool, score))
    return state, report._replace(evaluations=spent + 2 * report.evaluations, improvements=improvements)


def _ask(
    mate: Callable, events: int, key: Array, state: Steady, migrants: Newcomers | None = None
) -> tuple[Programs, Steady]:
    """First and last in a generation `everyone`; in between one event's two children, then the same two unmutated."""
    if isinstance(state.events, jax.core.Tracer):
        raise InputError("steady_state asks for batches of two sizes, so its ask and tell cannot run under jit")
    if 0 <= (done := int(state.events)) < events:
        return mate(key, state)
    pool = with_migrants(state.pool, migrants) if done < 0 else state.pool
    return everyone(pool), state._replace(pool=pool)


def _mate(settings: Settings, key: Array, state: Steady) -> tuple[Programs, Steady]:
    draws = arrays.at(_draws(settings, key, state.events[None]), 0)
    brood = mating.mate(settings.genome, draws, state.pool.programs, state.pool.losses, state.strength)
    children = arrays.join(brood.mutated, brood.crossed) if settings.spare_best else brood.mutated
    return children, state._replace(losers=brood.losers, origins=origin_of(draws.crossed, draws.mutated))


def _tell(
    take_in: Callable, key: Array, state: Steady, programs: Programs, errors: Any, steps: Any = None
) -> tuple[Steady, Report]:
    total = arrays.count(programs)
    return take_in(key, state, programs, *checked_outcome(errors, steps, total, everyone=total > _BROOD))


def _take_in(
    settings: Settings, key: Array, state: Steady, programs: Programs, errors: Array, steps: Array
) -> tuple[Steady, Report]:
    fitness, following = fitness_of(programs, errors, steps), state._replace(events=state.events + 1)
    if len(errors) > _BROOD:
        last, pool = state.events >= 0, rescored(state.pool, fitness.loss)
        after, report = _reported(settings, key, state, errors, fitness)
        best = arrays.choose(last, report[3:6], _leader(pool))
        report = Report(*report[:3], *best, report.evaluations, report.metrics, last & report.finished, last)
        return arrays.choose(last, after, following._replace(pool=pool)), report
    brood = mating.Brood(jax.tree.map(lambda leaf: leaf[-2:], programs), arrays.first(programs, 2), state.losers)
    losses = fitness.loss[:2]
    unmutated = jnp.where(state.origins >= CROSSOVER, fitness.loss[2:], losses) if settings.spare_best else None
    pool = with_children(state.pool, brood, losses, state.origins, unmutated)
    report = Report(programs, errors, fitness, *_leader(pool), jnp.int32(len(errors)), {}, ends_generation=False)
    return following._replace(pool=pool), report


def _leader(pool: Pool) -> tuple[Any, Fitness, Array]:
    """The best program so far, its fitness and its origin. Its steps are not kept, and read as 0."""
    program, loss, origin, _ = pool.record
    return program, Fitness(loss, program.size(), jnp.float32(0)), origin
