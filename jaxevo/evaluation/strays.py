"""Finding a reading that a world has not declared. A table would take it for another, and an export would not."""

import jax.numpy as jnp
from jax import Array, lax

from jaxevo.core import arrays
from jaxevo.core.checks import InputError
from jaxevo.core.genome import Programs
from jaxevo.core.registers import readings_of
from jaxevo.core.task import Task
from jaxevo.core.user_errors import place_of
from jaxevo.core.world import Case, World, sensed
from jaxevo.evaluation.interpreter import RunState, begin, step
from jaxevo.evaluation.population import budgets_of
from jaxevo.genomes.table import Machine, lower


def stray_reading(task: Task, programs: Programs, cases: Case) -> tuple[Array, Array]:
    """Whether the first of the programs meets an undeclared reading on any of the cases, and the first such."""
    world, readings = task.world, readings_of(task.world)

    def is_stray(run: RunState) -> Array:
        values = sensed(world, run.state)
        return readings.faults(values).any() | ~readings.lists(values)

    def follow(item: tuple[Case, Array, Array], machine: Machine) -> tuple[Array, Array]:
        case, budget, index = item
        run = lax.while_loop(
            lambda run: run.running & ~is_stray(run),
            lambda run: step(world, machine, budget, run),
            begin(world, machine, case, index),
        )
        return run.running, sensed(world, run.state)

    items = cases, budgets_of(task, programs, cases), jnp.arange(arrays.count(cases))
    met, values = arrays.batch_map(follow, items, lower(arrays.at(programs, 0), world))
    return met.any(), arrays.at(values, met.argmax())


def stray_error(world: World, values: list) -> InputError:
    """The message for a reading that `stray_reading` has found."""
    named = ", ".join(f"{one.name} = {value}" for one, value in zip(readings_of(world).registers, values, strict=True))
    return InputError(
        f"{place_of(world.sense)}sense gives {named:.200} in a run of the best program, which `registers` or "
        "`readings` does not declare. Widen that, or use jnp.clip"
    )
