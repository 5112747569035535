"""Whether a program is a solution: no error on cases that no search has seen, however many steps it is given."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxevo.core import arrays, random, xla
from jaxevo.core.genome import Programs
from jaxevo.core.task import Task
from jaxevo.core.world import Case
from jaxevo.evaluation.continuation import VALIDATION_STEPS, can_continue, continued, is_undecided
from jaxevo.evaluation.population import Outcome, draws, run, with_draws

_CHUNK = 128  # Cases at a time on a CPU. A wrong program seldom outlasts the first.
_REPEATS, _FEWEST_DRAWS = 4, 4096
_MARGIN = 3  # Standard errors by which a mean must be below zero.


class ValidationResult(NamedTuple):
    """Scalars: arrays under a trace, Python numbers on the host."""

    cases: Any  # How many were run.
    failed: Any  # Where only the mean counts, all or none.
    errors: Any  # Their sum.
    full_score: Any  # Its sum.


def validate(task: Task, key: Array, program: Any, tolerance: Array, problem: Array) -> ValidationResult:
    """Run the task's validation cases, but give up once the errors add up to more than `tolerance`.

    A program that leaves something to chance must pass every case several times over.
    """
    cases = task.size_of(task.validation)
    if task.averaged_over:
        return validate_mean(task, key, program, problem, cases)
    total = cases * (max(_REPEATS, -(-_FEWEST_DRAWS // cases)) if draws(program) else 1)
    size = total if xla.is_vectorised() else min(total, _CHUNK)
    chunks = -(-total // size)

    def check(carry: tuple[Array, ValidationResult]) -> tuple[Array, ValidationResult]:
        chunk, verdict = carry
        indices = chunk + chunks * jnp.arange(size)  # Strided, so that each chunk has cases of every sort.
        drawn, counted = task.cases_of(task.validation, key, problem, indices % cases), indices < total
        programs = with_draws(arrays.stack(program), random.fold_in(key, chunk))
        errors = jnp.where(counted, _lasting_errors(task, programs, drawn, VALIDATION_STEPS // total)[0], 0)
        full_score = jnp.where(counted, jax.vmap(task.full_score)(drawn), 0)
        failed = (counted & ~(task.solvable & (errors <= 0))).sum()
        found = ValidationResult(
            counted.sum(), failed, errors.astype(jnp.float32).sum(), full_score.astype(jnp.float32).sum()
        )
        return chunk + 1, jax.tree.map(jnp.add, verdict, found)

    def undecided(carry: tuple[Array, ValidationResult]) -> Array:
        return (carry[0] < chunks) & ~((carry[1].errors > tolerance) & (carry[1].failed > 0) & task.solvable)

    return lax.while_loop(undecided, check, (jnp.int32(0), ValidationResult(*jnp.zeros(2, jnp.int32), *jnp.zeros(2))))[
        1
    ]


def validate_mean(task: Task, key: Array, program: Any, problem: Array, size: int) -> ValidationResult:
    """For a task with `averaged_over`: run `size` validation cases, and judge the mean of their errors.

    The margin allows both for the error of this estimate and for the spread of a mean over `averaged_over` new cases.
    """
    cases = task.cases_of(task.validation, key, problem, jnp.arange(size))
    errors = run(task, task.errors, with_draws(arrays.stack(program), key), cases)[0].astype(jnp.float32)
    margin = _MARGIN * errors.std() * (1 / errors.size + 1 / (task.averaged_over or 1)) ** 0.5
    holds = task.solvable & (errors.mean() + margin <= 0)
    sums = _sum(errors.ravel()), _sum(jnp.asarray(jax.vmap(task.full_score)(cases), jnp.float32))
    return ValidationResult(jnp.int32(errors.size), jnp.where(holds, 0, errors.size), *sums)


def _sum(values: Array) -> Array:
    """Equal values gather no rounding errors, which would show in a threshold of 0.7, or in a score of 0."""
    first = jnp.where(jnp.isfinite(values[0]), values[0], 0)
    return first * len(values) + (values - first).sum()


def _lasting_errors(task: Task, programs: Programs, cases: Case, least: int) -> Array:
    """The errors of each run; for one that is cut off without any, the first that it makes if it goes on."""
    outcome = Outcome(*run(task, task.errors, programs, cases))
    if not can_continue(task):
        return outcome.errors
    undecided = is_undecided(task, programs, cases, outcome)
    later = continued(task, programs, cases, undecided, least).errors
    return jnp.where(later <= 0, outcome.errors, later)
