"""Whether a run that its budget cut off without an error stays right. An exported program has no budget.

Such a run goes on, and its errors are computed after every step. It stays right for ever if it halts, or if it returns
to an earlier state of machine and world with nothing left to chance in between (Brent's method). A run that does
neither is watched for as long again as its budget, and for longer where the cases are few.
"""

from collections.abc import Callable
from functools import partial, singledispatch
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays
from jaxevo.core.checks import MAX_INT32
from jaxevo.core.genome import Programs
from jaxevo.core.task import Task
from jaxevo.core.world import Case, State, World
from jaxevo.evaluation.compaction import where_flagged
from jaxevo.evaluation.interpreter import RunState, begin, step
from jaxevo.evaluation.population import Outcome, budgets_of, with_draws
from jaxevo.genomes.direct import Weighing
from jaxevo.genomes.table import Drawing, Machine, lower, reading_for

VALIDATION_STEPS = 1 << 18  # How long a solution is watched beyond its budgets, over all its cases.
_STRIDE = 240  # Steps between looks for a repeated state, before the budget is spent. Most short laps divide it.

Errors = Callable[[Case, State], Array]


class Continued(NamedTuple):
    """The first errors of a run from the end of its budget on. They are zero if it stays right."""

    errors: Array  # Of the task's own dtype.
    step: Array  # int32, after which it has them


class _Watch(NamedTuple):
    run: RunState
    errors: Array
    mark: Any  # An earlier `_moment` of the run.
    marked_at: Array  # int32[], its step
    certain: Array  # bool[], whether nothing was left to chance since then


def can_continue(task: Task) -> bool:
    """Whether the task's runs have a budget, and errors of zero a meaning."""
    return task.solvable and not task.averaged_over and task.world.takes_actions


def is_undecided(task: Task, programs: Programs, cases: Case, outcome: Outcome) -> Array:
    """Which runs were cut off without an error, bool[programs, cases]."""
    return (outcome.errors <= 0) & (outcome.steps >= budgets_of(task, programs, cases))


def continued(task: Task, programs: Programs, cases: Case, chosen: Array, least: int) -> Continued:
    """Do the runs in `chosen: bool[programs, cases]` again, and watch each for at least `least` steps past its budget.

    The programs must have their draws. The other runs get zeros.
    """

    def of_program(item: tuple[Any, Array], cases: Case, budgets: Array) -> Continued:
        limits = budgets + jnp.minimum(jnp.maximum(budgets, least), MAX_INT32 - budgets)
        return continue_program(task.world, task.errors, *item, cases, budgets, limits)

    return where_flagged(of_program, chosen.any(1), (programs, chosen), cases, budgets_of(task, programs, cases))


def later_errors(task: Task, programs: Programs, cases: Case, outcome: Outcome, key: Array) -> Continued:
    """What validation would find beyond the budgets of an `outcome` of `finish`, in NumPy arrays."""
    if can_continue(task) and (chosen := jax.device_get(_undecided(task, programs, cases, outcome))).any():
        return jax.device_get(_validated(task, programs, cases, chosen, key))
    return jax.tree.map(np.zeros_like, Continued(*outcome))


_undecided = jax.jit(is_undecided, static_argnums=0)


@partial(jax.jit, static_argnums=0)
def _validated(task: Task, programs: Programs, cases: Case, chosen: Array, key: Array) -> Continued:
    return continued(task, with_draws(programs, key), cases, chosen, VALIDATION_STEPS // arrays.count(cases))


@singledispatch
def continue_program(
    world: World, errors: Errors, program: Any, chosen: Array, cases: Case, budgets: Array, limits: Array
) -> Continued:
    """One program on its `chosen` cases, up to `limits` steps. A world that JAX cannot step registers its own way."""
    watch = partial(_watch, world, errors, lower(program, world))
    return arrays.inner_map(lambda item: watch(*item), (chosen, cases, budgets, limits, jnp.arange(len(budgets))))


def _watch(
    world: World, errors: Errors, machine: Machine, chosen: Array, case: Case, budget: Array, limit: Array, index: Array
) -> Continued:
    errors_of = jax.jit(lambda state: jnp.asarray(errors(case, state)))

    def advance(carry: tuple[RunState, Array]) -> tuple[RunState, Array]:
        run, certain = carry
        return step(world, machine, limit, run), certain & _is_certain(world, machine, run)

    def look(watch: _Watch) -> _Watch:
        until = watch.run.steps + jnp.clip(budget - watch.run.steps, 1, _STRIDE)
        start = watch.run, watch.certain
        run, certain = lax.while_loop(lambda now: now[0].running & (now[0].steps < until), advance, start)
        found, moment = errors_of(run.state), _moment(machine, run)
        repeats = certain & arrays.same(moment, watch.mark)
        # Within the budget, a run that repeats has its whole laps counted. Beyond it, one lap shows all that it does.
        lap = jnp.maximum(run.steps - watch.marked_at, 1)
        steps = run.steps + repeats * run.running * lap * lax.div(jnp.maximum(budget - 1 - run.steps, 0), lap)
        running = run.running & ((steps < budget) | (found <= 0) & ~(repeats & (watch.marked_at >= budget)))
        origin = budget * (steps >= budget)
        moves_on = steps - origin >> 1 >= watch.marked_at - origin
        mark = arrays.choose(moves_on, (moment, steps), (watch.mark, watch.marked_at))
        return _Watch(run._replace(steps=steps, running=running), found, *mark, certain | moves_on)

    run = begin(world, machine, case, index)
    zero = jnp.zeros_like(errors_of.eval_shape(run.state))
    start = _Watch(run._replace(running=run.running & chosen), zero, _moment(machine, run), run.steps, jnp.bool_(True))
    end = lax.while_loop(lambda watch: watch.run.running, look, start)
    return Continued(end.errors, end.run.steps)


def _moment(machine: Machine, run: RunState) -> Any:
    """All that the rest of a run depends on, besides its draws."""
    return run.control[0] if isinstance(machine, Drawing | Weighing) else run.control, run.state


def _is_certain(world: World, machine: Machine, run: RunState) -> Array | bool:
    """Whether the next step is the same for every draw."""
    if not isinstance(machine, Drawing | Weighing):
        return True
    edges = machine.choices(run.control[0], reading_for(machine, world, run.state))[1]
    return ((edges <= 0) | (edges >= 1)).all()
