"""How often each part of a program fires: each transition, row or node."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxevo.core import arrays, xla
from jaxevo.core.genome import Program
from jaxevo.core.kind import kind_of
from jaxevo.core.task import Task
from jaxevo.core.world import Case
from jaxevo.evaluation.interpreter import RunState, begin, step
from jaxevo.evaluation.population import with_draws
from jaxevo.genomes.table import lower


def can_count(task: Task, program: Program) -> bool:
    return kind_of(program).fired is not None and not task.world.driven_from_host


def most_parts(program: Program) -> int:
    """More than the size of any program in such arrays."""
    return 1 + sum(leaf.size for leaf in jax.tree.leaves(program))


def machine_of(task: Task, key: Array, program: Program) -> Any:
    """What runs one program, with the draws of `key` if it has any."""
    return lower(arrays.at(with_draws(arrays.stack(program), key), 0), task.world)


def run_noting(task: Task, program: Program, key: Array, cases: Case, note: Callable, notes: Any) -> tuple[Any, Array]:
    """Run every case, with `notes = note(notes, case number, part)` at each step. Also gives each case's errors.

    Where nothing fires, the part is `most_parts(program) - 1`.
    """
    machine, kind = machine_of(task, key, program), kind_of(program)
    fired = kind.fired(program, task.world, machine)  # type: ignore[misc]

    def of_case(notes: Any, item: tuple[Case, Array]) -> tuple[Any, Array]:
        case, number = item

        def advance(carry: tuple[RunState, Any]) -> tuple[RunState, Any]:
            run, notes = carry
            part = xla.fusion_barrier(fired(run.control, run.state))
            notes = note(notes, number, jnp.where(part < 0, most_parts(program) - 1, part))
            return step(task.world, machine, task.steps_allowed(case, kind.step_factor), run), notes

        run, notes = lax.while_loop(
            lambda now: now[0].running, advance, (begin(task.world, machine, case, number), notes)
        )
        return notes, jnp.float32(task.errors(case, run.state))

    return lax.scan(of_case, notes, (cases, jnp.arange(arrays.count(cases))))


def mean_counts(task: Task, key: Array, program: Program, cases: Case) -> Array:
    """How often each part fires in a run, on average over the cases: float32[most_parts(program)]."""

    def note(counts: Array, _: Array, part: Array) -> Array:
        return arrays.put(counts, part, xla.fusion_barrier(arrays.at(counts, part) + 1))

    def count(key: Array, program: Program, cases: Case) -> Array:
        return run_noting(task, program, key, cases, note, jnp.zeros(most_parts(program), jnp.uint32))[0]

    return xla.native(count)(key, program, cases) / arrays.count(cases)
