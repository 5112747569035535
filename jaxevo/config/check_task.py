"""`check_task`: a task's contract, and then runs of its world under random actions."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.config.contract import check_shapes, has_own_rules
from jaxevo.config.loading import load_genome
from jaxevo.core import arrays, random
from jaxevo.core.algorithm import random_population
from jaxevo.core.checks import InputError
from jaxevo.core.genome import Genome, Programs
from jaxevo.core.registers import MAX_READINGS, readings_of
from jaxevo.core.task import Sampler, Task
from jaxevo.core.user_errors import explaining, place_of
from jaxevo.core.world import State, sensed
from jaxevo.search.coevolution import population_outcome

_PLAYERS = 24
_RUNS, _STEPS = 64, 256
_TREE_STEPS = 4  # Times an automaton's budget.


class Moments(NamedTuple):
    """Each has the leading axes [runs, steps]."""

    registers: Array  # int32 or float32[..., registers]
    reading: Array  # int32, their number, in a world that can have tables
    errors: Array  # float32, had the program stopped there
    sensed: Array  # bool, whether a program would read these registers
    reached: Array  # bool
    budget: Array  # int32


def check_task(task: Task, genome: Genome | None = None) -> None:
    """Raise an `InputError` that says what is wrong with a task, where, and what would be right.

    It traces each of the task's functions to check what they return, and runs its world under random actions to
    check the errors and the registers: their ranges, NaNs, and the world's `readings`. `train` and `evolve` check
    every task of a user's own in this way.

    Args:
        task: The task to check.
        genome: Whose random programs `task.population_errors` is tried on, if the task has that function. By
            default it is the genome that `task.search` names, or else `fsa`.

    >>> import jaxevo
    >>> check_task(jaxevo.load_task("fill"))
    """
    check_rules(task)
    if task.population_errors:
        genome = genome or load_genome(task.search.get("genome", "fsa"), task)
        size = task.search.get("population", _PLAYERS)
        programs = jax.jit(lambda key: random_population(genome, key, size))(jax.random.key(1))
        if np.isnan(traced_games(task, arrays.at(programs, 0), size).lower().compile()(programs)).any(1).all():
            place = place_of(task.population_errors)
            raise InputError(f"{place}Task.population_errors is NaN for every program; look for 0 / 0 or a log")


def traced_games(task: Task, program: Any, size: int) -> jax.stages.Traced:
    """A checked trace of `task.population_errors`, as a function of `size` programs of the shape of `program`."""

    def games(programs: Programs) -> Array:
        for_cases, for_games = jax.random.split(jax.random.key(0))
        return population_outcome(task, for_games, programs, task.cases_of(task.training, for_cases, jnp.int32(0)))[0]

    return jax.jit(games).trace(jax.tree.map(lambda one: jax.ShapeDtypeStruct((size, *one.shape), one.dtype), program))


def check_rules(task: Task) -> None:
    """The part of `check_task` that needs no programs."""
    if getattr(task, "hopeless", ""):
        raise InputError(task.hopeless)
    check_shapes(task)
    if not has_own_rules(task.world):
        return
    actions = _actions(len(task.world.actions))
    for name, sampler in (("training", task.training), ("validation", task.validation)):
        with explaining("the task"):
            moments = jax.device_get(jax.jit(partial(_runs, task, sampler))(actions))
        _check_moments(task, f"a {name} case", actions, moments)


def _actions(count: int) -> np.ndarray:
    """int32[runs, steps]. Later runs repeat each action for longer, and so get further from the start."""
    drawn, runs = np.random.default_rng(0).integers(count, size=(_RUNS, _STEPS)), np.arange(_RUNS)[:, None]
    drawn[:, 0] = np.arange(_RUNS) % count
    return drawn[runs, np.arange(_STEPS) // (1 + runs**3 // 1000)].astype(np.int32)


def _runs(task: Task, sampler: Sampler, actions: Array) -> Moments:
    world = task.world

    def run(number: Array, actions: Array) -> Moments:
        index = random.below(random.fold_in(random.key(1), number), sampler.size) if sampler.size > _RUNS else number
        case = sampler.draw(jax.random.fold_in(jax.random.key(0), number), jnp.int32(index % sampler.size))
        case = jax.tree.map(jnp.asarray, case)
        budget = task.steps_allowed(case, _TREE_STEPS)

        def step(carry: tuple[State, Array, Array], action: Array) -> tuple[tuple[State, Array, Array], Moments]:
            state, steps, reached = carry
            read, errors = reached & ~world.ended(state) & (steps < budget), jnp.float32(task.errors(case, state))
            reading = world.reading_number(state) if readings_of(world).count <= MAX_READINGS else jnp.int32(0)
            moment = Moments(sensed(world, state), reading, errors, read, reached, budget)
            return (world.step(state, action), steps + 1, read), moment

        return lax.scan(step, (world.reset(case), jnp.int32(0), jnp.bool_(True)), actions)[1]

    return arrays.batch_map(lambda item: run(*item), (jnp.arange(_RUNS), actions))


def _check_moments(task: Task, case: str, actions: np.ndarray, moments: Moments) -> None:
    def first(faults: Array) -> tuple[int, int, str]:
        """The run and step of the earliest fault, and how to get there."""
        step, run = np.argwhere(faults.T)[0]
        names = [task.world.actions[action] for action in actions[run, :step]]
        way = f"after {' '.join(names[:6])}{f' ... ({step} actions)' * int(step > 6)} in" if step else "at the start of"
        return run, step, f"{way} {case}"

    if (moments.budget < 1).any():
        raise InputError(f"{place_of(task.budget)}Task.budget is below 1 for {case}, but must allow a step")
    sense, readings = f"{place_of(task.world.sense)}sense gives", readings_of(task.world)
    wrong = np.isnan(moments.registers) | readings.faults(moments.registers)
    for number, (name, low, high, _) in enumerate(readings.registers):
        if (faults := moments.sensed & wrong[..., number]).any():
            run, step, when = first(faults)
            value = moments.registers[run, step, number]
            cause = f", but `registers` declares {low} to {high}. Widen that range, or use jnp.clip"
            if low <= value <= high:
                cause = f", but `registers` declares whole numbers. Round it, or declare ({low}.0, {high}.0)"
            cause = "; look for 0 / 0, or a root or log" if np.isnan(value) else cause
            raise InputError(f"{sense} {name} = {value!s} {when}{cause}")
    if readings.count <= MAX_READINGS:
        columns = readings.rows[np.clip(moments.reading, 0, len(readings.rows) - 1)]
        if (faults := moments.sensed & (columns != moments.registers).any(-1)).any():
            run, step, when = first(faults)
            values = moments.registers[run, step].tolist()
            cause = "reading_number gives another row" if values in readings.rows.tolist() else "`readings` lacks that"
            raise InputError(f"{sense} {values} {when}, but {cause}")
    if np.isnan(moments.errors[moments.reached]).all():
        raise InputError(f"{place_of(task.errors)}Task.errors is NaN at every step; look for 0 / 0, or a root or log")
    if task.solvable and not task.averaged_over and (faults := moments.reached & (moments.errors < 0)).any():
        run, step, when = first(faults)
        raise InputError(
            f"{place_of(task.errors)}Task.errors is {moments.errors[run, step]:g} {when}, but 0 means solved and is "
            "the least. Use abs, or give the Task solvable=False if lower is always better"
        )
