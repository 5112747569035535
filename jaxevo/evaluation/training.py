"""The errors that a search selects on. They agree with validation on whether the best program is right.

A budget can mislead in two ways: a run may be right only at the step where it is cut off, and a right run may be cut
off by `Task.quick_budget`. Doing runs again costs time, so it is done only for programs that could be solutions.
"""

from dataclasses import replace

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxevo.core import arrays
from jaxevo.core.checks import MAX_INT32
from jaxevo.core.fitness import best_of, fitness_of
from jaxevo.core.genome import Programs
from jaxevo.core.task import Task
from jaxevo.core.world import Case
from jaxevo.evaluation.continuation import can_continue, continued, is_undecided
from jaxevo.evaluation.population import Outcome, budgets_of, with_draws

_TRAINING_STEPS = 1 << 12  # How long a program is watched beyond its budgets, over all its cases.


def quick(task: Task) -> Task:
    """The task with the budget that training tries first."""
    return replace(task, budget=task.quick_budget) if task.quick_budget else task


def corrected(task: Task, programs: Programs, cases: Case, key: Array, outcome: Outcome) -> Outcome:
    """The `outcome` of programs on `quick(task)` with the draws of `key`, but with the errors to select on."""
    if not task.auxiliary:
        return _as_in_validation(task, programs, cases, key, outcome)
    spare = jax.vmap(task.auxiliary)(cases)
    own = outcome._replace(errors=jnp.where(spare, 0, outcome.errors))
    errors = jnp.where(spare, 0, _as_in_validation(task, programs, cases, key, own).errors)
    return outcome._replace(errors=jnp.where(spare & ~(errors <= 0).all(1, keepdims=True), outcome.errors, errors))


def _as_in_validation(task: Task, programs: Programs, cases: Case, key: Array, outcome: Outcome) -> Outcome:
    if not can_continue(task):
        return outcome
    if task.quick_budget and task.max_steps is None:
        outcome = outcome._replace(errors=_with_whole_budgets(task, programs, cases, key, outcome))
    if task.strict_training:
        outcome = outcome._replace(errors=_without_luck(task, programs, cases, key, outcome))
    return outcome


def _with_whole_budgets(task: Task, programs: Programs, cases: Case, key: Array, outcome: Outcome) -> Array:
    """Zero errors for each program that is wrong only where it was cut off early, and right there with more steps.

    Most such programs never end, which their shortest run shows. So that one is tried first.
    """
    short, whole = (budgets_of(each, programs, cases) for each in (quick(task), task))
    wrong, early = ~(outcome.errors <= 0), (outcome.steps >= short) & (short < whole)
    shortest = jnp.arange(len(whole)) == jnp.where(wrong, whole, MAX_INT32).argmin(1)[:, None]

    def try_runs(turn: Array, hopeful: Array) -> Array:
        chosen = hopeful[:, None] & wrong & (shortest == (turn == 0))
        return hopeful & (continued(task, with_draws(programs, key), cases, chosen, 0).errors <= 0).all(1)

    hopeful = wrong.any(1) & (early | ~wrong).all(1)
    right = lax.fori_loop(0, 2 * hopeful.any(), try_runs, hopeful)
    return arrays.choose(right, jnp.zeros_like(outcome.errors), outcome.errors)


def _without_luck(task: Task, programs: Programs, cases: Case, key: Array, outcome: Outcome) -> Array:
    """If the best program without errors goes wrong after its budget, every run that does so gets errors.

    They are 1 at most. So that program stays in the population, and later generations are held to the same rule.
    """
    undecided, flawless = is_undecided(quick(task), programs, cases, outcome), (outcome.errors <= 0).all(1)
    least = _TRAINING_STEPS // arrays.count(cases)

    def watch(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        """First the best program, then all. Under `vmap` this also runs where no turn is left."""
        turn, turns, errors = carry
        best = jnp.arange(len(flawless)) == best_of(fitness_of(programs, *outcome), flawless)
        chosen = undecided & ((best | (turn > 0)) & (turn < turns))[:, None]
        later = continued(task, with_draws(programs, key), cases, chosen, least).errors
        lucky = ~(later <= 0)
        errors = jnp.where(lucky, jnp.fmin(later, 1).astype(errors.dtype), errors)
        return turn + 1, 1 + jnp.int32(lucky.any()), errors

    start = jnp.int32(0), jnp.int32((undecided & flawless[:, None]).any()), outcome.errors
    return lax.while_loop(lambda carry: carry[0] < carry[1], watch, start)[2]
