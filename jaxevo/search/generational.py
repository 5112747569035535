"""The FSA paper's loop (3.2 to 3.4): elites survive, and the children of selected pairs replace everyone else.

`ask` breeds the population, or draws a random one. `tell` ranks it, and chooses the elites and the parents of the next.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays, xla
from jaxevo.core.algorithm import (
    COPY,
    ELITE,
    RANDOM,
    Algorithm,
    Newcomers,
    Report,
    checked_tell,
    repeated,
    replace_last,
)
from jaxevo.core.checks import InputError, within
from jaxevo.core.fitness import Fitness, best_few, best_of, fitness_of, ordinal
from jaxevo.core.genome import Genome, Programs, blank, fingerprints, renewed
from jaxevo.core.parameters import bind
from jaxevo.search import restarts
from jaxevo.search.breeding import Breeding, bred, breeding_of
from jaxevo.search.scoring import Scorer
from jaxevo.search.selection import selector

NOBODY = -1
_PATIENCE = 40


class Settings(NamedTuple):
    breeding: Breeding
    select: Callable[[Array, Fitness, Array, int], Array]  # key, fitness, errors, count -> indices
    population: int
    breeders: int  # With restarts, the last place holds the best program so far. It is scored, but does not breed.
    elites: int
    distinct_elites: bool
    restart: int
    prefer_small: bool
    size_penalty: Any  # These two are traced.
    step_penalty: Any


class Population(NamedTuple):
    """The next generation, as far as it is known before its programs are bred."""

    programs: Programs  # The last generation.
    elites: Array  # int32[elites], indices into `programs`
    parents: Array  # int32[pairs, 2]
    champion: Array  # int32[], the index of the best; NOBODY at first
    watch: restarts.Stagnation
    fresh: Array  # bool[]: random programs come next, not children
    origins: Array  # int32[population], of the programs last asked for
    evaluations: Array  # int32[], spent on broods and refinement by the last `ask`


def generational(
    genome: Genome,
    population: int,
    *,
    selection: str | Callable[[Array, Array, int], Array] = "tournament",
    tournament_size: int = 4,
    tournament_probability: float = 0.8,
    normalize: bool = False,
    epsilon: bool = True,
    remove_after_select: bool = False,
    elites: int = 15,
    distinct_elites: bool = True,
    crossover: float = 0.5,
    mutation: float = 0.9,
    mutations: int = 1,
    broods: int = 1,
    brooding: float = 1.0,
    brood_cases: float = 0.3,
    strict_brooding: bool = False,
    size_penalty: float = 0.0,
    step_penalty: float = 0.0,
    prefer_small: bool = True,
    refine: int = 0,
    refine_rate: float = 0.1,
    restart: int | None = 0,
    fresh_cases: bool = True,
) -> Algorithm:
    """Make a generational genetic `Algorithm`, in which elites survive and children replace all others.

    Args:
        genome: The `Genome` whose programs are searched.
        population: The number of programs.
        selection: "tournament", "roulette", "lexicase", or a function `selection(key, errors, count)` that returns the
            indices of `count` parents from `errors: float32[programs, cases]`, in which NaN reads as infinity.
        tournament_size: The entrants of a tournament.
        tournament_probability: The chance that the best entrant wins; otherwise the same is asked of the next best.
        normalize: Whether roulette goes by the loss scaled from worst to best, squared, and not by 1 / (1 + loss).
        epsilon: Whether lexicase forgives real-valued errors their median absolute deviation.
        remove_after_select: Whether nobody is picked twice until everybody has been.
        elites: How many of the best survive, up to half the population.
        distinct_elites: Whether the elites must differ from each other.
        crossover: The chance that a pair of parents is crossed.
        mutation: The chance that a child is mutated.
        mutations: A mutated child gets from 1 to this many mutations.
        broods: The pairs of children that a brooding crossover makes, to keep the best two; 1 is no brooding.
        brooding: The chance that a crossover broods.
        brood_cases: The share of the cases that a brood is scored on.
        strict_brooding: Whether a child with a parent's loss is taken only for want of others.
        size_penalty: What tournaments, roulette and elites add to the loss for each transition or node.
        step_penalty: What they add for each step of a case.
        prefer_small: Whether tournaments and elites take the smaller of two programs that are otherwise equal.
        refine: The policy-gradient steps on each weighted elite in a generation.
        refine_rate: The learning rate of those steps.
        restart: The generations without progress after which the population is drawn anew; 0 is never. None
            is 40, or never if the genome's task has only a score, which may go on rising slowly for ever.
        fresh_cases: Whether each generation gets new training cases.
    """
    select = selector(selection, tournament_size, tournament_probability, normalize, epsilon, remove_after_select)
    within("population", population, 2)
    if restart is None:
        restart = _PATIENCE if getattr(genome.origin.task, "solvable", True) else 0
    amounts = {"elites": elites, "restart": restart, "size_penalty": size_penalty, "step_penalty": step_penalty}
    for name, amount in amounts.items():
        within(f"algorithm.{name}", amount, 0)
    breeders = population - (restart > 0)
    elites = min(elites, breeders // 2)
    breeding = breeding_of(
        genome, crossover, mutation, mutations, broods, brooding, brood_cases, strict_brooding, refine, refine_rate
    )
    if refine and not elites:
        raise InputError("algorithm.refine changes the weights of elites, so it needs elites")
    penalties = np.float32(size_penalty), np.float32(step_penalty)
    settings = Settings(
        breeding, select, population, breeders, elites, distinct_elites, restart, prefer_small, *penalties
    )
    tell = checked_tell(bind(_tell, settings), population)
    one_batch = broods == 1 and not refine and not restart
    return Algorithm(
        bind(_init, settings),
        bind(_ask, settings),
        tell,
        members=_members,
        fresh_cases=fresh_cases,
        compares_within_batch=one_batch,
    )


def lexicase(genome: Genome, population: int, **settings: Any) -> Algorithm:
    """Make the `Algorithm` of `generational`, with defaults that suit lexicase selection.

    They are `selection="lexicase"`, `elites=5`, `crossover=0.1`, `mutation=1.0`, `mutations=8` and `restart=None`.
    `settings` are any keywords of `generational`.
    """
    own: Any = {"selection": "lexicase", "elites": 5, "crossover": 0.1, "mutation": 1.0, "mutations": 8}
    return generational(genome, population, **own | {"restart": None} | settings)


def _init(settings: Settings, key: Array, initial: Newcomers | None = None) -> Population:
    """The random programs are left to `_random`, so that the code that draws them is compiled only once."""
    nobody = Newcomers(arrays.stack(blank(settings.breeding.genome)), jnp.int32(0))
    programs, kept = repeated(initial or nobody, settings.population)
    pairs = -(-(settings.population - settings.elites) // 2)
    indices = jnp.zeros(settings.elites, jnp.int32), jnp.zeros((pairs, 2), jnp.int32), jnp.int32(NOBODY)
    origins = jnp.where(kept, COPY, RANDOM).astype(jnp.int32)
    return Population(programs, *indices, restarts.start(settings.restart), jnp.bool_(True), origins, jnp.int32(0))


def _members(state: Population) -> Programs:
    return state.programs


def _ask(
    settings: Settings, key: Array, state: Population, score: Scorer | None = None, migrants: Newcomers | None = None
) -> tuple[Programs, Population]:
    # Without the three barriers here, XLA copies the population for each of these values.
    champion = xla.fusion_barrier(arrays.at(state.programs, state.champion)), ELITE
    state = lax.cond(state.fresh, partial(_random, settings), partial(_bred, settings, score), key, state)
    programs, origins = replace_last(state.programs, state.origins, migrants, settings.breeders)
    if settings.restart:
        last = arrays.choose(state.champion == NOBODY, arrays.at((programs, origins), settings.breeders), champion)
        placed = arrays.put((programs, origins), settings.breeders, xla.fusion_barrier(last))
        programs, origins = xla.fusion_barrier(placed)
    return programs, state._replace(programs=programs, origins=origins)


def _random(settings: Settings, key: Array, state: Population) -> Population:
    """Random programs, except for the initial programs at the very start."""
    kept = (state.origins == COPY) & (state.champion == NOBODY)
    programs = arrays.choose(kept, state.programs, renewed(settings.breeding.genome, key, state.programs))
    return state._replace(programs=programs, origins=jnp.where(kept, state.origins, RANDOM), evaluations=jnp.int32(0))


def _bred(settings: Settings, score: Scorer | None, key: Array, state: Population) -> Population:
    batch, evaluations = bred(settings.breeding, key, state.programs, state.elites, state.parents, score)
    programs, origins = arrays.first(batch, settings.population)
    return state._replace(programs=programs, origins=origins, evaluations=evaluations)


def _tell(
    settings: Settings, key: Array, state: Population, programs: Programs, errors: Array, steps: Array
) -> tuple[Population, Report]:
    fitness = fitness_of(programs, errors, steps)
    leaders, parents = _selected(settings, key, programs, errors, fitness, state.parents.size)
    champion = _champion(fitness, settings.breeders)
    best = arrays.at((programs, fitness, state.origins), champion)
    metrics = {"generational/restarted": state.fresh & (state.champion != NOBODY)}
    report = Report(programs, errors, fitness, *best, state.evaluations + settings.population, metrics)
    watch, stalled = restarts.update(state.watch, arrays.at(fitness.loss, leaders[0]))
    plan = leaders[: settings.elites], parents.reshape(-1, 2), champion, watch, stalled & (settings.restart > 0)
    return Population(programs, *plan, state.origins, state.evaluations), report


def _selected(
    settings: Settings, key: Array, programs: Programs, errors: Array, fitness: Fitness, count: int
) -> tuple[Array, Array]:
    """The indices of the elites, or of the best breeder if there are none, and of `count` parents."""
    identities = fingerprints(programs) if settings.distinct_elites else jnp.arange(settings.population)
    # Where rounding swallows a penalty, ranking still falls to size and then steps, so every term counts.
    cost = fitness.loss + settings.size_penalty * fitness.size + settings.step_penalty * fitness.steps
    fitness = fitness._replace(loss=cost, size=fitness.size * settings.prefer_small)
    fitness, errors, identities = arrays.first((fitness, errors, identities), settings.breeders)
    return best_few(fitness, max(settings.elites, 1), identities), settings.select(key, fitness, errors, count)


def _champion(fitness: Fitness, breeders: int) -> Array:
    """The index of the best program. One that is kept across restarts needs a lower loss than every breeder.

    Were it flawless in training yet wrong, it would otherwise keep every larger solution from being validated.
    """
    losses = ordinal(fitness.loss)
    return best_of(fitness, (jnp.arange(len(losses)) < breeders) | (losses[-1] < losses[:breeders].min()))
