"""Simpler variants of a program: without some of its parts, after random edits, or at the end of a long walk.

All is pure and traced. Whether a variant is good enough is for validation to say.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxevo.core import arrays, random, xla
from jaxevo.core.genome import Genome, Program, Programs, varied
from jaxevo.core.kind import Kind, kind_of, trim
from jaxevo.core.task import Sampler, Task
from jaxevo.core.world import BaseWorld, Case
from jaxevo.evaluation.firing import machine_of, most_parts, run_noting
from jaxevo.evaluation.interpreter import run_case

Edit = Callable[[Array, Program], Program]

_VARIANTS, _GUIDING, _CHUNK = 128, 1024, 4096
_ANOTHER_EDIT = 0.45  # The chance that an edit is followed by one more.
_STATE, _DIGIT = 0.05, 0.02  # What each adds to a program's complexity, where a transition or a node adds 1.


class Variants(NamedTuple):
    """Trimmed programs, and how much each has changed in `complexity`."""

    programs: Programs
    changes: Array  # float32[programs]


def edit_of(genome: Genome, kind: Kind) -> Edit | None:
    """A kind that says nothing of simplifying is left to its mutation."""
    return genome.simplify or (None if kind.remove or kind.run else genome.mutate)


def guiding(task: Task) -> Task:
    """The task whose validation guides simplifying. A fixed list that gives the reported score must play no part."""
    if task.solvable or not task.validation.fixed or task.training is task.validation:
        return task
    size, draw, fixed = task.training
    cases = size if fixed else max(size, task.validation.size, _GUIDING)
    return replace(task, validation=Sampler(cases, lambda key, index: draw(key, index % size), fixed))


def edited(edit: Edit, key: Array, program: Program) -> Program:
    """After one edit or several, since two that each break a program may together mend it."""
    for_count, for_edits = random.split(key, 2)
    more = jnp.log1p(-random.uniform(for_count)) / jnp.log(_ANOTHER_EDIT)
    return varied(edit, for_edits, program, 1 + jnp.int32(more))


def complexity(program: Program, world: BaseWorld) -> Array:
    """Its size, and a little for each state and each digit of a constant, as float32[]."""
    kind = kind_of(program)
    states, digits = kind.states(program) if kind.states else 0, kind.digits(program, world) if kind.digits else 0
    return jnp.float32(program.size() + _STATE * states + _DIGIT * digits)


def without(task: Task, key: Array, program: Program, chosen: Array, problem: Array) -> Program:
    """Trimmed, and without the parts that are `chosen`, bool[most_parts(program)]."""

    def cut(program: Program, chosen: Array, cases: Case) -> Program:
        remove = kind_of(program).remove
        return trim(remove(program, chosen) if remove else program, task.world, cases)

    return xla.native(cut)(program, chosen, task.cases_of(task.training, key, problem))


def worths(task: Task, key: Array, program: Program, problem: Array) -> Array:
    """How much the mean errors on the validation cases of `key` rise without each part, float32[most_parts(program)].

    It is minus infinity for a part that never fires. Only the cases on which a part fires are run
    again, which for a large table is a small share.
    """
    total, kind = task.count_of(task.validation), kind_of(program)
    size, parts = min(task.size_of(task.validation), _CHUNK), most_parts(program)

    def of_chunk(program: Program, cases: Case, counted: Array) -> Array:
        def note(fired: Array, case: Array, part: Array) -> Array:
            return arrays.put(fired, (part, case), True)

        fired, errors = run_noting(task, program, key, cases, note, jnp.zeros((parts, size), bool))

        def of_part(part: Array, sums: Array) -> Array:
            rest = kind.remove(program, jnp.arange(parts) == part)  # type: ignore[misc]
            machine, wanted = machine_of(task, key, rest), arrays.at(fired, part) & counted

            def rise(number: Array) -> Array:
                case = arrays.at(cases, number)
                end = run_case(task.world, machine, case, task.steps_allowed(case, kind.step_factor), number)
                return task.errors(case, end.state) - arrays.at(errors, number)

            def add(number: Array, rises: Array) -> Array:
                return lax.cond(arrays.at(wanted, number), lambda: rises + rise(number), lambda: rises)

            rises = lax.fori_loop(0, size * wanted.any(), add, jnp.float32(0))
            return arrays.put(sums, part, jnp.stack([rises, wanted.any()]))

        return lax.fori_loop(0, program.size(), of_part, jnp.zeros((parts, 2)))

    def add_chunk(chunk: Array, sums: Array) -> Array:
        indices = chunk * size + jnp.arange(size)
        cases = task.cases_of(task.validation, key, problem, indices % total)
        return sums + xla.native(of_chunk)(program, cases, indices < total)

    rises, fires = lax.fori_loop(0, -(-total // size), add_chunk, jnp.zeros((parts, 2))).T
    return jnp.where(fires > 0, rises / total, -jnp.inf)


def variants(task: Task, edit: Edit, key: Array, program: Program, problem: Array) -> Variants:
    """Random variants of a trimmed program."""

    def one(key: Array, program: Program, cases: Case) -> Variants:
        variant = trim(edited(edit, key, program), task.world, cases)
        return Variants(variant, complexity(variant, task.world) - complexity(program, task.world))

    cases = task.cases_of(task.training, key, problem)
    return arrays.batch_map(one, random.split_array(key, _VARIANTS), program, cases)
