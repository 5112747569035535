"""Runs of the interpreter, recorded moment by moment."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays
from jaxevo.core.checks import InputError
from jaxevo.core.genome import Programs
from jaxevo.core.kind import kind_of
from jaxevo.core.task import Task
from jaxevo.core.world import Case, State
from jaxevo.evaluation import interpreter
from jaxevo.evaluation.continuation import later_errors
from jaxevo.evaluation.interpreter import RunState
from jaxevo.evaluation.population import Outcome, finish, with_draws
from jaxevo.genomes.table import lower, reading_for

Keep = Callable[[Any, State], Any]  # What to record of a state in a world.

_MOMENTS, _BYTES = 4096, 1 << 26  # At most, of one run and of all together. A longer run is sampled evenly.


class Trace(NamedTuple):
    """One program on one case, in NumPy arrays. The first moment is the start, and the last the end."""

    case: Case
    moments: Any  # What was kept of the state, with a leading axis of moments.
    steps: np.ndarray  # int[moments], the steps done by then
    actions: np.ndarray  # int[moments], what the program would do next
    final: State
    errors: float  # If it was cut off without any, the first that it makes later.

    def until(self, step: float) -> "Trace":
        """With only the moments up to a step."""
        count = np.searchsorted(self.steps, step, "right")
        moments, steps, actions = arrays.first((self.moments, self.steps, self.actions), int(count))
        return self._replace(moments=moments, steps=steps, actions=actions)


def record(task: Task, keep: Keep, programs: Programs, cases: Case, key: Array) -> list[list[Trace]]:
    """For each program, its trace on each case. These are the runs of `finish`, with the same draws."""
    if not task.world.has_picture:
        raise InputError("a dfa only reads its word, so its runs have no picture; `show` draws the automaton")
    shape = arrays.count(programs), arrays.count(cases)
    if task.world.takes_actions:
        moments, steps, actions, finals, errors = _sampled(task, keep, programs, cases, key)
        errors = errors + later_errors(task, programs, cases, Outcome(errors, steps[..., -1]), key).errors
    else:
        (errors, steps), finals = jax.device_get(finish(task, programs, cases, key))
        moments, steps, actions = None, steps[..., None], steps[..., None]
    cases = jax.device_get(cases)

    def trace(program: int, case: int) -> Trace:
        *history, final, error = item((moments, steps, actions, finals, errors), program, case)
        count = np.searchsorted(history[1], history[1][-1]) + 1  # From its end on, a run repeats that moment.
        kept, times, choices = arrays.first(history, int(count))
        return Trace(item(cases, case), kept, times, choices, final, error.item())

    return [[trace(program, case) for case in range(shape[1])] for program in range(shape[0])]


def item(tree: Any, *index: int) -> Any:
    return jax.tree.map(lambda leaf: leaf[index], tree)


def _sampled(task: Task, keep: Keep, programs: Programs, cases: Case, key: Array) -> tuple:
    """Every step if there is room; otherwise the runs are done again, now that their lengths are known."""
    strides = np.ones((arrays.count(programs), arrays.count(cases)), np.int32)
    *found, lengths = jax.device_get(moments_of(task, keep, programs, cases, key, strides))
    gaps = found[1].shape[-1] - 1
    if lengths.max() > gaps:
        *found, _ = jax.device_get(moments_of(task, keep, programs, cases, key, np.maximum(1, -(-lengths // gaps))))
    return tuple(found)


@partial(jax.jit, static_argnums=(0, 1))
def moments_of(task: Task, keep: Keep, programs: Programs, cases: Case, key: Array, strides: Array) -> tuple:
    """For each program and case: what is kept, the steps and the actions at every `strides`-th step, and then the
    final state, the errors and the steps."""
    world = task.world
    kept = jax.eval_shape(lambda: keep(world, world.reset(arrays.at(cases, 0))))
    size = arrays.nbytes(kept)
    moments = int(np.clip(_BYTES // (strides.size * (size + 8)), 2, _MOMENTS))

    def one_run(machine: Any, case: Case, index: Array, stride: Array) -> tuple:
        advance = partial(interpreter.step, world, machine, task.steps_allowed(case, kind_of(programs).step_factor))

        def note(run: RunState, is_last: Array) -> tuple[RunState, tuple]:
            action = machine.decide(run.control, reading_for(machine, world, run.state))[1]
            later = lax.while_loop(lambda now: now.running & (is_last | (now.steps - run.steps < stride)), advance, run)
            return later, (keep(world, run.state), run.steps, action)

        end, history = lax.scan(
            note, interpreter.begin(world, machine, case, index), jnp.arange(moments) == moments - 1
        )
        return *history, end.state, task.errors(case, end.state), end.steps

    def one_program(program: Any, strides: Array) -> tuple:
        machine = lower(program, world)
        return lax.map(lambda each: one_run(machine, *each), (cases, jnp.arange(len(strides)), strides))

    return lax.map(lambda each: one_program(*each), (with_draws(programs, key), strides))
