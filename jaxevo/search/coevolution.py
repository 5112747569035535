"""A generation on a task whose programs play each other.

The algorithm selects on `Task.population_errors`. Those hold only within one batch, so nothing else goes by them:
the best program, the logged scores and the decision to stop all come from runs on the task's own cases.
"""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxevo.core import arrays, random
from jaxevo.core.algorithm import UNKNOWN, Algorithm, Report, report_of
from jaxevo.core.checks import InputError, prefixed
from jaxevo.core.fitness import checked_outcome
from jaxevo.core.genome import Programs, fingerprints
from jaxevo.core.task import Task
from jaxevo.core.user_errors import explaining, place_of
from jaxevo.core.world import Case
from jaxevo.evaluation.population import Outcome
from jaxevo.search.complete import next_generation
from jaxevo.search.scoring import Scorer


def check_algorithm(algorithm: Algorithm) -> None:
    """Refuse an algorithm that would compare errors which programs earned against different opponents."""
    if not algorithm.compares_within_batch:
        raise InputError(
            "this task's programs play each other, so their errors compare only within one batch, and this algorithm "
            "also compares them across batches or scores a few programs at a time. Use generational or lexicase with "
            "algorithm.restart=0, broods=1 and refine=0, alone or on islands with topology=ring; or an Algorithm of "
            "your own with compares_within_batch=True"
        )


def population_outcome(task: Task, key: Array, programs: Programs, cases: Case) -> Outcome:
    """What `task.population_errors` gives, checked, as [programs, columns]."""
    function: Any = task.population_errors
    with explaining(name := f"{place_of(function)}Task.population_errors"):
        found = function(key, programs, cases)
    errors, steps = found if isinstance(found, Outcome) else (found, None)
    if not hasattr(errors, "dtype") or not jnp.isdtype(errors.dtype, ("signed integer", "real floating")):
        given = getattr(errors, "dtype", type(errors).__name__)
        raise InputError(f"{name} returns {given}, but must return an array of signed numbers, a row for each program")
    with prefixed(f"{name}: "):
        errors = checked_outcome(errors, None, arrays.count(programs))[0]
    if steps is not None and jnp.shape(steps) != jnp.shape(found.errors):
        raise InputError(f"{name} returns steps of the shape {jnp.shape(steps)}, but errors of {found.errors.shape}")
    return Outcome(errors, jnp.zeros(errors.shape, jnp.int32) if steps is None else steps.reshape(errors.shape))


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class PopulationScorer(Scorer):
    """A `Scorer` for which the programs of each call play each other."""

    def __call__(self, programs: Programs, share: float = 1.0) -> Outcome:
        if share != 1:
            raise InputError("programs that play each other cannot be scored on a share of the cases")
        # A task may use all of jax.random, and so gets a key of JAX's own sort.
        return population_outcome(self.task, jax.random.key(random.bits(self.key)), programs, self.cases)

    def guided(self, programs: Programs, *_: Any, **__: Any) -> Any:
        raise InputError("programs that play each other have errors only, and no guide or descriptors")

    described = measured = guided


def coevolved_generation(algorithm: Algorithm, key: Array, state: Any, score: Scorer) -> tuple[Any, Report]:
    """As `next_generation`, with selection by the programs' games and a report of their runs on the cases."""
    check_algorithm(algorithm)
    for_games, for_cases = score.anew(jnp.int32(0)), score.anew(jnp.int32(1))
    state, games = next_generation(algorithm, key, state, PopulationScorer(score.task, score.cases, for_games.key))
    losses = games.fitness.loss
    metrics = games.metrics | {"population_errors/best": jnp.nanmin(losses), "population_errors/mean": losses.mean()}
    report = report_of(games.programs, *for_cases(games.programs), metrics=metrics, finished=games.finished)
    winners = fingerprints(arrays.stack(report.best, games.best))
    # If no game had a result, nothing was selected, and the run is to say so as it does for any other NaN.
    loss = jnp.where(jnp.isnan(losses).all(), jnp.nan, report.best_fitness.loss)
    return state, report._replace(
        best_fitness=report.best_fitness._replace(loss=loss),
        origin=jnp.where(winners[0] == winners[1], games.origin, UNKNOWN),
        evaluations=games.evaluations,
    )
