"""The objectives that `nsga2` trades against each other: some that every task has, and a task's own."""

from collections.abc import Mapping, Sequence
from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxevo.core import arrays
from jaxevo.core.checks import InputError, one_of, quoted, within
from jaxevo.core.genome import Programs
from jaxevo.core.kind import trim
from jaxevo.core.task import Task
from jaxevo.core.user_errors import explaining, place_of
from jaxevo.core.world import Case, State
from jaxevo.evaluation.population import Outcome, run, with_draws

COMMON = ("errors", "size", "steps")
MOST_OBJECTIVES = 16


def names_of(task: Task, setting: str) -> tuple[str, ...]:
    """The objectives that a list with commas names. "auto" is the errors and the task's own, or else the size."""
    own = task.objectives
    if not isinstance(own, Mapping) or not all(isinstance(name, str) and callable(own[name]) for name in own):
        raise InputError('Task.objectives must be a dict of names and functions, as in {"fuel": lambda case, state: 0}')
    if taken := [name for name in own if name in COMMON]:
        raise InputError(f"Task.objectives has {quoted(taken[0])}, which every task has already; choose another name")
    if setting == "auto":
        names = ("errors", *(own or ["size"]))
    else:
        names = tuple(dict.fromkeys(name.strip() for name in setting.strip("[]").split(",") if name.strip()))
    for name in names:
        one_of("objective", name, (*COMMON, *own))
    within("the number of different algorithm.objectives", len(names), 2, MOST_OBJECTIVES)
    return names


def observed(task: Task, names: Sequence[str], programs: Programs, cases: Case, key: Array) -> tuple[Outcome, dict]:
    """Run the programs. Beside the outcome, each named objective of the task's own is given, as [programs, cases]."""

    def measured(name: str, case: Case, state: State) -> Array:
        function = task.objectives[name]
        with explaining(place := f"{place_of(function)}objective {quoted(name)}"):
            value = jnp.asarray(function(case, state), jnp.float32)
        if value.shape:
            raise InputError(f"{place} has the shape {value.shape}, but must be one number")
        return value

    def observe(case: Case, state: State) -> tuple[Array, dict]:
        return task.errors(case, state), {name: measured(name, case, state) for name in names if name not in COMMON}

    (errors, own), steps = run(task, observe, with_draws(programs, key), cases)
    return Outcome(errors, steps), own


def table(task: Task, names: Sequence[str], programs: Programs, cases: Case, outcome: Outcome, own: dict) -> Array:
    """float32[programs, objectives]: means over the cases, and the size that trimming leaves."""

    def row(item: tuple[Any, dict], cases: Case) -> Array:
        program, runs = item
        size = {"size": trim(program, task.world, cases).size()} if "size" in names else {}
        return jnp.stack([jnp.mean((runs | size)[name].astype(jnp.float32)) for name in names])

    return arrays.sharded_map(row, (programs, outcome._asdict() | own), cases)
