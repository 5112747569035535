"""The generic interpreter: any lowered program in any world. It is written for one program on one case."""

from collections.abc import Callable
from functools import partial, singledispatch
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxevo.core import arrays, xla
from jaxevo.core.genome import Programs
from jaxevo.core.world import DONE, FIRST_OWN, Case, State, World
from jaxevo.genomes.table import STUCK, Machine, lower, reading_for

Observe = Callable[[Case, State], Any]  # What to keep of a finished run.

# An accelerator reads a loop's condition back to the host, so it looks for halted lanes only between blocks.
_BLOCK, _UNROLL = 32, 4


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
    advance = partial(step, world, machine, budget)

    def block(run: RunState) -> RunState:
        def masked(run: RunState, _: None) -> tuple[RunState, None]:
            return arrays.choose(run.running, advance(run), run), None

        return lax.scan(masked, run, length=_BLOCK, unroll=_UNROLL)[0]

    start = begin(world, machine, case, index)
    return lax.while_loop(lambda run: run.running, block if xla.is_vectorised() else advance, start)


def interpret(world: World, observe: Observe, programs: Programs, cases: Case, budgets: Array) -> tuple[Any, Array]:
    """What `observe` keeps of each run, and its steps. Both have the leading axes `[programs, cases]`."""

    def run_program(program: Any, cases: Case, budgets: Array) -> tuple[Any, Array]:
        machine = lower(program, world)

        def finish(item: tuple[Case, Array, Array]) -> tuple[Any, Array]:
            run = run_case(world, machine, *item)
            return observe(item[0], run.state), run.steps

        return arrays.inner_map(finish, (cases, budgets, jnp.arange(len(budgets))))

    return arrays.batch_map(run_program, programs, cases, budgets)


# A world with an exact shortcut registers it here, under its class.
tuned: Any = singledispatch(interpret)
