"""The generic interpreter: any lowered program in any world. It is written for one program on one case."""

from collections.abc import Callable
from functools import partial, singledispatch
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxevo.core import arrays, xla
from jaxevo.core.genome import Programs
from jaxevo.core.world import DONE, FIRST_OWN, Case, State, World
from jaxevo.evaluation.compaction import run_to_end
from jaxevo.genomes.table import STUCK, Machine, lower, reading_for

Observe = Callable[[Case, State], Any]  # What to keep of a finished run.

_BLOCK = 32  # The steps between an accelerator's looks for halted runs.


class RunState(NamedTuple):
    """One program on one case, between two steps."""

    state: State
    control: Any  # What the machine remembers.
    steps: Array  # int32[]
    running: Array  # bool[]


def counted(action: Array) -> tuple[Array, Array]:
    """Whether a machine's decision is a step, and whether the program goes on after it."""
    return action != STUCK, (action != STUCK) & (action != DONE)


def step(world: World, machine: Machine, budget: Array, run: RunState) -> RunState:
    control, action = machine.decide(run.control, reading_for(machine, world, run.state))
    state, action = world.intercept(run.state, action)
    return after(world, control, action, budget, run._replace(state=state))


def after(world: World, control: Any, action: Array, budget: Array, run: RunState) -> RunState:
    """The run after a machine has decided on this action, and the world has had its chance to intercept it."""
    act = partial(world.step, run.state, action - FIRST_OWN)
    if xla.is_vectorised():  # Under `vmap`, a `cond` would give every run its own copy of the world's constants.
        state = arrays.choose(action >= FIRST_OWN, act(), run.state)
    else:
        state = lax.cond(action >= FIRST_OWN, act, lambda: run.state)
    is_step, goes_on = counted(action)
    steps = run.steps + is_step
    return RunState(state, control, steps, goes_on & (steps < budget) & ~world.ended(state))


def begin(world: World, machine: Machine, case: Case, index: Array) -> RunState:
    state = world.reset(case)
    return RunState(state, machine.start(index), jnp.int32(0), ~world.ended(state))


def run_case(world: World, machine: Machine, case: Case, budget: Array, index: Array) -> RunState:
    return lax.while_loop(
        lambda run: run.running, partial(step, world, machine, budget), begin(world, machine, case, index)
    )


def _in_step(world: World, observe: Observe, programs: Programs, cases: Case, budgets: Array) -> tuple[Any, Array]:
    """`interpret` on an accelerator, where all runs make each step together.

    What no step changes, such as an arena's ponds, is kept once for each case and not for each run.
    """
    machines, first = jax.vmap(lambda program: lower(program, world))(programs), jax.vmap(world.reset)(cases)
    changing = _changing(world, arrays.at(first, 0))

    def parts(state: State, which: bool) -> list[Any]:
        return [leaf if flag == which else None for leaf, flag in zip(jax.tree.leaves(state), changing, strict=True)]

    def whole(fixed: list[Any], rest: list[Any]) -> State:
        return arrays.rebuilt(first, [one if other is None else other for one, other in zip(fixed, rest, strict=True)])

    def start(machine: Machine, case: Case, index: Array) -> RunState:
        run = begin(world, machine, case, index)
        return run._replace(state=parts(run.state, True))

    def advance(machine: Machine, given: tuple[list[Any], Array], run: RunState) -> RunState:
        later = step(world, machine, given[1], run._replace(state=whole(given[0], run.state)))
        return arrays.choose(run.running, later._replace(state=parts(later.state, True)), run)

    def finish(case: Case, fixed: list[Any], run: RunState) -> Any:
        return observe(case, whole(fixed, run.state))

    fixed, numbers = parts(first, False), jnp.arange(len(budgets))
    runs = jax.vmap(lambda machine: jax.vmap(partial(start, machine))(cases, numbers))(machines)
    runs = run_to_end(advance, lambda runs: runs.running, machines, (fixed, budgets), runs, _BLOCK)
    return jax.vmap(partial(jax.vmap(finish), cases, fixed))(runs), runs.steps


def _changing(world: World, state: State) -> list[bool]:
    """For each array of a state, whether a step may change it."""
    traced = jax.make_jaxpr(lambda state, action: world.step(*world.intercept(state, action)))(
        state, jnp.int32(0)
    ).jaxpr
    return [after is not before for before, after in zip(traced.invars, traced.outvars, strict=False)]


def interpret(world: World, observe: Observe, programs: Programs, cases: Case, budgets: Array) -> tuple[Any, Array]:
    """What `observe` keeps of each run, and its steps. Both have the leading axes `[programs, cases]`."""

    def run_program(program: Any, cases: Case, budgets: Array) -> tuple[Any, Array]:
        machine = lower(program, world)

        def finish(item: tuple[Case, Array, Array]) -> tuple[Any, Array]:
            run = run_case(world, machine, *item)
            return observe(item[0], run.state), run.steps

        return arrays.inner_map(finish, (cases, budgets, jnp.arange(len(budgets))))

    if xla.is_vectorised():
        return _in_step(world, observe, programs, cases, budgets)
    return arrays.batch_map(run_program, programs, cases, budgets)


# A world with an exact shortcut registers it here, under its class.
tuned: Any = singledispatch(interpret)
