"""Whether a program is a solution: no error on cases that no search has seen, however many steps it is given."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays, random, xla
from jaxevo.core.genome import Programs
from jaxevo.core.task import Task
from jaxevo.core.world import Case
from jaxevo.evaluation.continuation import VALIDATION_STEPS, can_continue, continued, is_undecided
from jaxevo.evaluation.population import Outcome, draws, run, with_draws

_CHUNK = 128  # Cases at a time on a CPU. A wrong program seldom outlasts the first.
_REPEATS, _FEWEST_DRAWS = 4, 4096
_MARGIN = 3  # Standard errors by which a mean must be below zero, or above a rival's.


class ValidationResult(NamedTuple):
    """Scalars: arrays under a trace, Python numbers on the host."""

    cases: Any  # How many were run.
    failed: Any  # Where only the mean counts, all or none.
    errors: Any  # Their sum.
    full_score: Any  # Its sum.


class _Tally(NamedTuple):
    chunks: Array  # int32[], how many are done.
    verdict: ValidationResult
    errors: Array  # float32[chunks, size]
    full_scores: Array  # The same.
    excess: Array  # float32[2]: the sum of the errors beyond the rival's, and that of their squares.


def runs_of(task: Task, program: Any) -> Any:
    """How many runs a validation has. A program that leaves something to chance must pass every case several times."""
    cases = task.count_of(task.validation)
    if not draws(program) or task.averaged_over:
        return cases
    enough = -(-_FEWEST_DRAWS // cases)
    return cases * (enough + (enough < _REPEATS) * (_REPEATS - enough))  # As `max`, which takes no traced number.


def most_runs(task: Task, program: Any) -> int:
    """A bound on `runs_of` that is not traced."""
    if not (room := task.room_of(task.validation)):
        return runs_of(task, program)
    return max(_REPEATS * room, _FEWEST_DRAWS + room) if draws(program) else room


def validate(task: Task, key: Array, program: Any, tolerance: Array, problem: Array) -> ValidationResult:
    """Run the task's validation cases, but give up once the errors add up to more than `tolerance`."""
    return compare(task, key, program, tolerance, jnp.full(most_runs(task, program), jnp.inf), problem)[0]


def compare(
    task: Task, key: Array, program: Any, tolerance: Array, rival: Array, problem: Array
) -> tuple[ValidationResult, Array]:
    """As `validate`, and the errors of each run, float32[most_runs]. They are NaN for those that were not done.

    It also gives up once the errors are clearly greater than those of `rival`, float32[most_runs].
    """
    cases, total, room = task.count_of(task.validation), runs_of(task, program), len(rival)
    size = room if xla.is_vectorised() else min(room, _CHUNK)
    chunks = -(-total // size)

    def check(tally: _Tally) -> _Tally:
        indices = tally.chunks + chunks * jnp.arange(size)  # Strided, so that each chunk has cases of every sort.
        drawn, counted = task.cases_of(task.validation, key, problem, indices % cases), indices < total
        programs = with_draws(arrays.stack(program), random.fold_in(key, tally.chunks))
        errors = jnp.where(counted, _lasting_errors(task, programs, drawn, VALIDATION_STEPS // total)[0], 0)
        errors, full_score = jnp.float32(errors), jnp.float32(jnp.where(counted, jax.vmap(task.full_score)(drawn), 0))
        failed = (counted & ~(task.solvable & (errors <= 0))).sum()
        found = ValidationResult(counted.sum(), failed, errors.sum(), full_score.sum())
        excess = jnp.where(counted, errors - arrays.take(rival, indices % total), 0)
        return _Tally(
            tally.chunks + 1,
            jax.tree.map(jnp.add, tally.verdict, found),
            *arrays.put((tally.errors, tally.full_scores), tally.chunks, (errors, full_score)),
            tally.excess + jnp.stack([excess.sum(), (excess**2).sum()]),
        )

    def undecided(tally: _Tally) -> Array:
        only_grow = task.solvable and not task.averaged_over
        wrong = (tally.verdict.errors > tolerance) & (tally.verdict.failed > 0) & only_grow
        return (tally.chunks < chunks) & ~wrong & ~(tally.excess[0] > _MARGIN * jnp.sqrt(tally.excess[1]))

    nothing, unknown = (
        ValidationResult(*jnp.zeros(2, jnp.int32), *jnp.zeros(2)),
        jnp.full((-(-room // size), size), jnp.nan),
    )
    tally = lax.while_loop(undecided, check, _Tally(jnp.int32(0), nothing, unknown, unknown, jnp.zeros(2)))
    runs = np.arange(room, dtype=np.int32)
    places = runs % chunks * size + runs // chunks
    errors, full_scores = (jnp.where(runs < total, table.ravel()[places], jnp.nan) for table in tally[2:4])
    return _of_mean(task, errors, full_scores) if task.averaged_over else tally.verdict, errors


def _of_mean(task: Task, errors: Array, full_scores: Array) -> ValidationResult:
    """For a task with `averaged_over`, in which the mean of the errors is judged.

    The margin allows both for the error of this estimate and for the spread of a mean over `averaged_over` new cases.
    """
    margin = _MARGIN * errors.std() * (1 / errors.size + 1 / (task.averaged_over or 1)) ** 0.5
    holds = task.solvable & (errors.mean() + margin <= 0)
    return ValidationResult(jnp.int32(errors.size), jnp.where(holds, 0, errors.size), _sum(errors), _sum(full_scores))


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
