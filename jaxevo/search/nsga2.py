"""NSGA-II (Deb, Pratap, Agarwal and Meyarivan, 2002): search for the programs that no other beats in all objectives.

Each batch is the survivors and their children. Survivors are scored again, so no old score meets a new one.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxevo.core import arrays, random
from jaxevo.core.algorithm import (
    COPY,
    RANDOM,
    Algorithm,
    Front,
    Newcomers,
    Report,
    random_population,
    replace_last,
    report_of,
)
from jaxevo.core.checks import InputError, within
from jaxevo.core.fitness import best_of
from jaxevo.core.genome import Genome, Programs
from jaxevo.core.parameters import bind
from jaxevo.evaluation.objectives import names_of
from jaxevo.search import pareto
from jaxevo.search.breeding import Breeding, bred, breeding_of
from jaxevo.search.scoring import Scorer

_CONTENDING = 3  # Fronts whose programs may be on the true one. On few cases, luck moves a program by a front or two.


class Settings(NamedTuple):
    breeding: Breeding
    population: int
    survivors: int
    tournament_size: int
    objectives: str


class Population(NamedTuple):
    programs: Programs  # The last batch.
    order: Array  # int32[population], its indices from the best
    ranks: Array  # int32[population], their fronts in that order; -1 until it has been scored
    origins: Array  # int32[population]


def nsga2(
    genome: Genome,
    population: int,
    *,
    objectives: str = "auto",
    survivors: float = 0.25,
    tournament_size: int = 2,
    crossover: float = 0.1,
    mutation: float = 1.0,
    mutations: int = 4,
    fresh_cases: bool = True,
) -> Algorithm:
    """Make the `Algorithm` NSGA-II, which searches for the best trade-offs between several objectives.

    Args:
        genome: The `Genome` whose programs are searched.
        population: The programs that a generation scores: the survivors and their children.
        objectives: Names with commas between, from "errors", "size", "steps" and those of `Task.objectives`. With
            "auto" they are the errors and the task's own, or the errors and the size if it has none.
        survivors: The share of the population that survives and breeds. In the original algorithm it is 0.5.
        tournament_size: A parent is the best of this many random survivors, by front and then by crowding.
        crossover: The chance that a pair of parents is crossed.
        mutation: The chance that a child is mutated.
        mutations: A mutated child gets from 1 to this many mutations.
        fresh_cases: Whether each generation gets new training cases.
    """
    within("population", population, 2)
    within("algorithm.survivors", survivors, 0, 0.9)
    within("algorithm.tournament_size", tournament_size, 1, 256)
    if genome.origin.task:
        names_of(genome.origin.task, objectives)
    breeding = breeding_of(genome, crossover, mutation, mutations, 1, 0, 1, False, 0, 0)
    settings = Settings(breeding, population, max(1, int(survivors * population)), tournament_size, objectives)
    functions = (
        bind(_init, settings),
        bind(_ask, settings),
        bind(_tell, jit=False),
        bind(_generation, settings, jit=False),
    )
    return Algorithm(*functions, _members, fresh_cases, front=bind(_front, settings.survivors), objectives=objectives)


def _init(settings: Settings, key: Array, initial: Newcomers | None = None) -> Population:
    places = jnp.arange(settings.population)
    origins = jnp.where(places < (initial.members if initial else 0), COPY, RANDOM).astype(jnp.int32)
    programs = random_population(settings.breeding.genome, key, settings.population, initial)
    return Population(programs, places, jnp.full_like(places, -1), origins)


def _generation(
    settings: Settings, key: Array, state: Population, score: Scorer, migrants: Newcomers | None = None
) -> tuple[Population, Report]:
    """`ask` and `tell`, with the objectives that only the task knows."""
    programs, state = _ask(settings, key, state, migrants)
    outcome, objectives = score.measured(programs, names_of(score.task, settings.objectives))
    return _tell(key, state, programs, *outcome, objectives)


def _ask(
    settings: Settings, key: Array, state: Population, migrants: Newcomers | None = None
) -> tuple[Programs, Population]:
    def children() -> tuple[Programs, Array]:
        (for_parents, for_children), pairs = random.split(key, 2), (settings.population - settings.survivors + 1) // 2
        entrants = random.below(random.split_array(for_parents, pairs, 2, settings.tournament_size), settings.survivors)
        survivors, parents = state.order[: settings.survivors], arrays.take(state.order, entrants.min(2))
        batch = bred(settings.breeding, for_children, state.programs, survivors, parents, None)[0]
        return arrays.first(batch, settings.population)

    programs, origins = lax.cond(state.ranks[0] < 0, lambda: (state.programs, state.origins), children)
    programs, origins = replace_last(programs, origins, migrants, settings.population)
    return programs, state._replace(programs=programs, origins=origins)


def _tell(
    key: Array, state: Population, programs: Programs, errors: Any, steps: Any = None, objectives: Any = None
) -> tuple[Population, Report]:
    """`objectives` are [programs, objectives]; by default the loss and the size before trimming."""
    report = report_of(programs, errors, steps)
    table = jnp.column_stack(report.fitness[:2]) if objectives is None else jnp.asarray(objectives, jnp.float32)
    if table.ndim != 2 or len(table) != len(state.order) or not table.size:
        raise InputError(f"objectives have the shape {table.shape}, but must be ({len(state.order)}, objectives)")
    order, ranks = _ranked(table)
    origin = arrays.at(state.origins, best_of(report.fitness))
    report = report._replace(origin=origin, metrics={"nsga2/front": (ranks == 0).sum()})
    return Population(programs, order, ranks, state.origins), report


@jax.jit
def _ranked(objectives: Array) -> tuple[Array, Array]:
    """A program that has failed in one objective gains nothing by the others."""
    return pareto.ranked(arrays.choose((objectives < jnp.inf).all(1), objectives, jnp.inf))  # type: ignore[arg-type]


@jax.jit
def _members(state: Population) -> Programs:
    return arrays.take(state.programs, state.order)


def _front(survivors: int, state: Population) -> Front:
    places = jnp.arange(len(state.order))
    return Front(_members(state), (state.ranks == 0) | (state.ranks < _CONTENDING) & (places < survivors))
