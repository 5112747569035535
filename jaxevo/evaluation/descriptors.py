"""Where a program stands in the space of behaviours: by the task's own descriptors, or else by the default ones."""

import math
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxevo.core import arrays
from jaxevo.core.checks import InputError, one_of, quoted, within
from jaxevo.core.genome import Programs
from jaxevo.core.kind import kind_of, trim
from jaxevo.core.task import Descriptor, Task
from jaxevo.core.world import Case, State
from jaxevo.evaluation.population import Outcome, budgets_of, run, with_draws

MOST_DESCRIPTORS = 16


def descriptors_of(task: Task, programs: Programs, most_states: int | None = None) -> list[Descriptor]:
    """The task's own, checked, or the default ones. Of the programs only the kind and the shape matter.

    `most_states` is their genome's field of that name.
    """
    if task.descriptors:
        within("the number of descriptors", len(task.descriptors), 1, MOST_DESCRIPTORS)
        return [_checked(descriptor) for descriptor in task.descriptors]
    if defaults := task.world.default_descriptors():
        return list(defaults)
    kind = kind_of(programs)
    most = most_states or kind.capacity(jax.eval_shape(lambda programs: arrays.at(programs, 0), programs))
    name = f"{'states' if kind.states else kind.unit} used"
    return [Descriptor(name, 0.5, most + 0.5, "states", most), Descriptor("share of the step budget", 0, 1, "steps")]


def described(
    task: Task, programs: Programs, cases: Case, key: Array, most_states: int | None = None
) -> tuple[Outcome, Array]:
    """Run the programs, and place them: float32[programs, descriptors], scaled so that each range is [0, 1]."""
    descriptors = descriptors_of(task, programs, most_states)

    def observe(case: Case, state: State) -> tuple[Array, list]:
        return task.errors(case, state), [_measured(descriptor, case, state) for descriptor in descriptors]

    (errors, measured), steps = run(task, observe, with_draws(programs, key), cases)
    budgets = budgets_of(task, programs, cases)

    def place(item: tuple, cases: Case, budgets: Array) -> Array:
        program, measured, steps = item

        def scaled(descriptor: Descriptor, values: Array) -> Array:
            if descriptor.measure == "states":
                values = _states_used(task, program, cases)
            elif descriptor.measure == "steps":
                values = steps / budgets
            return (values.mean() - descriptor.low) / (descriptor.high - descriptor.low)

        return jnp.stack(list(map(scaled, descriptors, measured)))

    return Outcome(errors, steps), arrays.sharded_map(place, (programs, measured, steps), cases, budgets)


def _states_used(task: Task, program: Any, cases: Case) -> Array:
    """The states that trimming leaves, or the size for a kind that has none."""
    trimmed = trim(program, task.world, cases)
    return states(trimmed) if (states := kind_of(program).states) else trimmed.size()


def _measured(descriptor: Descriptor, case: Case, state: State) -> Array | None:
    if isinstance(descriptor.measure, str):
        return None
    value = jnp.asarray(descriptor.measure(case, state), jnp.float32)
    if value.shape:
        raise InputError(f"descriptor {quoted(descriptor.name)} has the shape {value.shape}, but must be one number")
    return value


def _checked(descriptor: Any) -> Descriptor:
    if not isinstance(descriptor, Descriptor):
        raise InputError("descriptors must be a list of jaxevo.Descriptor(name, low, high, measure)")
    name, low, high, measure, bins = descriptor
    if not -math.inf < low < high < math.inf:
        raise InputError(
            f"descriptor {quoted(name)} ranges from {low} to {high}, but needs a finite low below its high"
        )
    if not callable(measure):
        one_of(f"measure of descriptor {quoted(name)}:", str(measure), ("states", "steps"))
    if bins is not None:
        within(f"bins of descriptor {quoted(name)}", bins, 1)
    return descriptor
