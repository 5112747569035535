"""The SDA paper's loop (III): mating events one after another, with a report, and perhaps a culling, at intervals."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxevo.core import arrays, random, xla
from jaxevo.core.algorithm import (
    CROSSOVER,
    RANDOM,
    Algorithm,
    Report,
    Seeds,
    first_population,
    instead_of_worst,
    origin_of,
    welcomed,
)
from jaxevo.core.checks import InputError, one_of, within
from jaxevo.core.fitness import Fitness, checked_outcome, fitness_of, ordinal
from jaxevo.core.genome import Genome, Programs, renewed
from jaxevo.search import mating
from jaxevo.search.scoring import Scorer

# (m_t, m_r), its first value, and the reports since the last improvement -> the next (m_t, m_r)
ADJUSTERS: dict[str, Callable[[Array, Array, Array], Array]] = {
    "static": lambda now, first, idle: now,
    "d1": lambda now, first, idle: now + jnp.array([1, -1]),
    "d2": lambda now, first, idle: now + jnp.array([-1, 1]),
    "d3": lambda now, first, idle: now + jnp.where(idle > 0, 2, -2),
    "d4": lambda now, first, idle: jnp.where(idle > 0, now + idle, first),
}
_MARKED = 64  # Improvements of one interval that are reported singly. Of any more, only the last is.


class Record(NamedTuple):
    """The best program ever seen, kept aside from culling."""

    program: Any
    loss: Array
    origin: Array
    improvements: Array  # int32[3] since the last report: by a new random program, by crossover, by mutation


class Pool(NamedTuple):
    """What mating events change."""

    programs: Programs
    losses: Array  # float32[population]
    leading: Array  # float32[], the least of them
    record: Record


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
    *,
    population: int,
    events: int,
    tournament_size: int,
    crossover: float,
    mutation: float,
    spare_best: bool,
    adjuster: str,
    min_mutations: int,
    max_mutations: int,
    cull_every: int,
    cull_share: float,
    cull: str,
    patience: int,
    fresh_cases: bool,
) -> Algorithm:
    """The algorithm of configs/algorithm/steady_state.yaml."""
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

    def init(key: Array, seeds: Seeds | None = None) -> Steady:
        programs, zero, nan = (
            first_population(genome, key, population, seeds),
            jnp.int32(0),
            jnp.float32(jnp.nan),
        )
        record = Record(arrays.at(programs, 0), nan, jnp.int32(RANDOM), jnp.zeros(3, jnp.int32))
        pool, pair = Pool(programs, jnp.full(population, nan), nan, record), jnp.zeros(2, jnp.int32)
        return Steady(pool, jnp.int32(genome.strength), zero, zero, zero - 1, pair, pair)

    def draw(key: Array, count: int) -> mating.Draws:
        return mating.draw(key, count, population, tournament_size, crossover, mutation)

    def event(score: Scorer, strength: Array, pool: Pool, draws: mating.Draws) -> tuple[Pool, tuple[Array, Array]]:
        def losses_of(programs: Programs) -> Array:
            return score.anew(random.bits(draws.seeds[0]))(programs).errors.astype(jnp.float32).mean(1)

        brood = mating.mate(genome, draws, pool.programs, pool.losses, strength)
        losses = losses_of(brood.mutated)
        unmutated = lax.cond(draws.crossed, losses_of, lambda _: losses, brood.crossed) if spare_best else losses
        pool = _settle(pool, brood, unmutated, losses, origin_of(draws.crossed, draws.mutated))
        return pool, (pool.record.loss, pool.record.origin)

    def interval(key: Array, pool: Pool, strength: Array, score: Scorer) -> tuple[Pool, Array, Array]:
        draws, first = draw(key, events), pool.record
        pool, records = lax.scan(lambda pool, draws: event(score, strength, pool, draws), pool, draws)
        return pool, 2 * (events + spare_best * draws.crossed.sum(dtype=jnp.int32)), _improvements(first, *records)

    def review(key: Array, state: Steady) -> tuple[Steady, dict[str, Array]]:
        """The end of a report interval: adjust the mutations, and cull if it is time."""
        pool, (for_lots, for_programs) = state.pool, random.split(key, 2)
        idle = jnp.where(pool.record.improvements.any(), 0, state.idle + 1)
        strength = ADJUSTERS[adjuster](state.strength, jnp.int32(genome.strength), idle)
        strength = strength if adjuster == "static" else jnp.clip(strength, min_mutations, max_mutations)
        due = (cull_every > 0) & ((state.reports + 1) % jnp.maximum(cull_every, 1) == 0)
        order = jnp.lexsort(
            [random.bits(random.split_array(for_lots, population))] + [~ordinal(pool.losses)] * (cull == "worst")
        )
        culled = due & (jnp.argsort(order) < jnp.floor(cull_share * population + 1e-3))
        programs = arrays.choose(culled, renewed(genome, for_programs, pool.programs), pool.programs)
        notes = dict(
            zip(
                (f"improvements/{name}" for name in ("random", "crossover", "mutation")),
                pool.record.improvements,
                strict=True,
            )
        )
        notes |= {
            "steady_state/culled": culled.sum(),
            "steady_state/m_t": state.strength[0],
            "steady_state/m_r": state.strength[1],
        }
        pool = pool._replace(programs=programs, record=pool.record._replace(improvements=jnp.zeros(3, jnp.int32)))
        return state._replace(
            pool=pool, strength=strength, reports=state.reports + 1, idle=idle, events=jnp.int32(-1)
        ), notes

    def generation(key: Array, state: Steady, score: Scorer, guests: Seeds | None = None) -> tuple[Steady, Report]:
        for_events, for_review = random.split(key, 2)

        @jax.jit
        def scored(pool: Pool, score: Scorer) -> tuple[Array, Fitness]:
            everyone = _everyone(pool)
            outcome = score(everyone)
            return outcome.errors, fitness_of(everyone, *outcome)

        pool = _joined_by(state.pool, guests)
        pool = _take_stock(pool, scored(pool, score)[1].loss)
        pool, spent, improvements = xla.native(interval)(for_events, pool, state.strength, score)
        errors, fitness = scored(pool, score)
        state, notes = review(for_review, state._replace(pool=pool))
        best = pool.record.program, arrays.at(fitness, population), pool.record.origin
        members = arrays.first((errors, fitness), population)
        report = Report(pool.programs, *members, *best, spent + 2 * (population + 1), notes, stops(state))
        return state, report._replace(improvements=improvements)

    def stops(state: Steady) -> Array:
        return (patience > 0) & (state.idle >= patience)

    @jax.jit
    def propose(key: Array, state: Steady, guests: Seeds | None) -> tuple[Programs, Steady]:
        draws = arrays.at(draw(key, 1), 0)
        brood = mating.mate(genome, draws, state.pool.programs, state.pool.losses, state.strength)
        state = state._replace(losers=brood.losers, origins=origin_of(draws.crossed, draws.mutated))
        children = arrays.join(brood.mutated, brood.crossed) if spare_best else brood.mutated
        return welcomed(children, guests, jnp.arange(arrays.count(children)) % 2), state

    def ask(key: Array, state: Steady, guests: Seeds | None = None) -> tuple[Programs, Steady]:
        """After a report, the population and the best so far; else two children, then the same two unmutated."""
        if isinstance(state.events, jax.core.Tracer):
            raise InputError("steady_state asks for batches of two sizes, so its ask and tell cannot run under jit")
        if state.events >= 0:
            return propose(key, state, guests)
        pool = _joined_by(state.pool, guests)
        return _everyone(pool), state._replace(pool=pool)

    @jax.jit
    def accept(key: Array, state: Steady, programs: Programs, errors: Array, steps: Array) -> tuple[Steady, Report]:
        fitness = fitness_of(programs, errors, steps)
        if len(errors) > 4:
            pool = _take_stock(state.pool, fitness.loss)
        else:
            brood = mating.Brood(
                jax.tree.map(lambda leaf: leaf[-2:], programs), arrays.first(programs, 2), state.losers
            )
            pool = _settle(state.pool, brood, fitness.loss[-2:], fitness.loss[:2], state.origins)
        state = state._replace(pool=pool, events=state.events + 1)
        state = lax.cond(state.events == events, lambda: review(key, state)[0], lambda: state)
        best = (
            pool.record.program,
            Fitness(pool.record.loss, pool.record.program.size(), jnp.float32(0)),
            pool.record.origin,
        )
        return state, Report(programs, errors, fitness, *best, jnp.int32(len(errors)), {}, stops(state))

    def tell(key: Array, state: Steady, programs: Programs, errors: Any, steps: Any = None) -> tuple[Steady, Report]:
        total = arrays.count(programs)
        return accept(key, state, programs, *checked_outcome(errors, steps, total, everyone=total > 4))

    return Algorithm(
        jax.jit(init), ask, tell, generation, lambda state: state.pool.programs, fresh_cases, rounds=0, serial=True
    )


def _improvements(first: Record, losses: Array, origins: Array) -> Array:
    """The rows of `Report.improvements`, from the record before an interval and after each of its events."""
    losses, origins = jnp.append(first.loss, losses), jnp.append(first.origin, origins)

    def find(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        row, event, rows = carry
        found = jnp.stack([event / (len(losses) - 1), arrays.at(losses, event), arrays.at(origins, event)])
        rows = arrays.put(rows, jnp.minimum(row, _MARKED - 1), found)
        return row + 1, following(event), rows

    def following(event: Array) -> Array:
        """The record never worsens, so this is the number of events at which it is no better than at `event`."""
        return (ordinal(losses) >= ordinal(arrays.at(losses, event))).sum(dtype=jnp.int32)

    event = jnp.where(first.improvements.any(), 0, following(jnp.int32(0)))
    start = jnp.int32(0), event, jnp.full((_MARKED, 3), jnp.nan)
    return lax.while_loop(lambda carry: carry[1] < len(losses), find, start)[2]


def _joined_by(pool: Pool, guests: Seeds | None) -> Pool:
    """The guests have yet to be scored."""
    return pool._replace(programs=instead_of_worst(pool.programs, guests, pool.losses))


def _everyone(pool: Pool) -> Programs:
    return arrays.join(pool.programs, arrays.stack(pool.record.program))


def _take_stock(pool: Pool, losses: Array) -> Pool:
    """Take new scores for the population and, last, the record: the cases may have changed, and culling has."""
    leader = jnp.argmin(ordinal(losses[:-1]))
    kept = jnp.where(jnp.isnan(pool.record.loss), jnp.nan, losses[-1])  # At first there is no record.
    record = _note(pool.record._replace(loss=kept), arrays.at(pool.programs, leader), losses[leader], jnp.int32(RANDOM))
    return Pool(pool.programs, losses[:-1], losses[leader], record)


def _settle(pool: Pool, brood: mating.Brood, unmutated: Array, losses: Array, origins: Array) -> Pool:
    """Put the children in the losers' places."""

    def improve() -> tuple[Programs, Array, Record]:
        lifted = ordinal(unmutated) < ordinal(pool.leading)
        spared = lifted & (ordinal(losses) > ordinal(unmutated))
        children, final = arrays.choose(spared, (brood.crossed, unmutated), (brood.mutated, losses))
        makers = jnp.where(lifted & (final == unmutated) & (origins >= CROSSOVER) & spare, CROSSOVER, origins)
        record = pool.record
        for index in range(2):
            record = _note(record, *arrays.at((children, final, makers), index))
        return children, final, record

    # Few events bring anything above the population's best, and the others need not look at the record.
    spare = unmutated is not losses
    promising = (ordinal(jnp.fmin(unmutated, losses)) < ordinal(pool.leading)).any()
    children, losses, record = lax.cond(promising, improve, lambda: (brood.mutated, losses, pool.record))
    members = pool.programs, pool.losses
    for index in range(2):
        members = arrays.put(members, brood.losers[index], arrays.at((children, losses), index))
    return Pool(*members, jnp.fmin(pool.leading, jnp.fmin(losses[0], losses[1])), record)


def _note(record: Record, program: Any, loss: Array, origin: Array) -> Record:
    """Keep a program if it improves on the record, and count that for whatever made it."""
    maker = jnp.array([origin == RANDOM, origin == CROSSOVER, (origin != RANDOM) & (origin != CROSSOVER)])
    better = Record(program, loss, origin, record.improvements + maker)
    return arrays.choose(ordinal(loss) < ordinal(record.loss), better, record)
