"""A program as a pair of pure functions, `start` and `step`, for use in a loop of your own."""

from dataclasses import dataclass, field, replace
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxevo.core import arrays, xla
from jaxevo.core.checks import InputError
from jaxevo.core.kind import kind_of
from jaxevo.core.registers import Readings, is_real, readings_of
from jaxevo.core.world import FIRST_OWN, BaseWorld, World
from jaxevo.evaluation.interpreter import counted
from jaxevo.evaluation.population import draws, with_draws
from jaxevo.genomes.table import STUCK, lower, reads_registers

NO_ACTION = -1


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Controller:
    """A program that is running: what `start` returns and `step` advances. It is a pytree of arrays.

    Attributes:
        steps: int32[], the steps taken so far, counted as `evaluate` counts them.
        halted: bool[], whether the program has ended, by `done` or because it had no way to go on.
        machine: The program in the form that is run. Leave this and the next two as they are.
        control: What the program remembers, such as its state.
        readings: What the world declares of its registers.
    """

    steps: Array
    halted: Array
    machine: Any
    control: Any  # What the machine remembers.
    readings: Readings = field(metadata={"static": True})


def start(program: Any, world: World, key: Array | None = None) -> Controller:
    """Make a program ready for its first `step`. This works under `jit`, `vmap` and `scan`.

    Args:
        program: One program of any kind that acts, such as `arrays.at(programs, 0)`. Use `vmap` for a population.
        world: The `World` that the program was made for. Only its declarations are read, not its rules.
        key: A JAX key, needed only by a kind that draws, such as `weighted`. The draws are those that `evaluate`
            makes with this key for its first program on its first case.

    Returns:
        A `Controller` that has taken no step.
    """
    if not isinstance(world, BaseWorld):
        raise InputError(f"start takes a World, such as task.world, not {type(world).__name__}")
    if key is None and draws(program):
        raise InputError(f"a {kind_of(program).name} program draws at random, so start needs a key")
    readings = readings_of(world.as_acting())

    def lowered(program: Any) -> Any:
        return lower(arrays.at(with_draws(arrays.stack(program), key), 0) if draws(program) else program, world)  # type: ignore[arg-type]

    try:
        machine = lowered(jax.tree.map(jnp.asarray, program))
    except (TypeError, ValueError, IndexError) as error:
        try:  # Arrays do not say whether they hold a population, but then each row is a program.
            jax.eval_shape(jax.vmap(lowered), program)
        except (TypeError, ValueError, IndexError):
            raise error from None
        raise InputError("start takes one program; use arrays.at(programs, 0), or jax.vmap for them all") from error
    return Controller(jnp.int32(0), jnp.bool_(False), machine, machine.start(jnp.int32(0)), readings)


def step(controller: Controller, registers: ArrayLike, max_steps: ArrayLike = 1) -> tuple[Controller, Array]:
    """Let a program read its registers and choose an action. This works under `jit`, `vmap` and `scan`.

    Not every step is an action: `nop`, `done` and a tree's inner nodes are steps too. With a higher `max_steps` the
    program goes on past those, reading the same registers, until it acts, halts, or has taken that many steps. If
    they run out, the next call goes on from there. A program that has halted stays as it is.

    Args:
        controller: From `start`, or from the last `step`.
        registers: A number for each register. A whole value outside its declared range, or a reading that the world
            does not list, raises an `InputError`; under `jit`, where nothing can be raised, it halts the program.
        max_steps: int32[], the most steps to take in this call.

    Returns:
        The new controller, and the action as int32[]: an index into `world.actions`, or -1 if there was none.

    >>> import jaxevo
    >>> task = jaxevo.plain_task(registers=[(0, 1)], actions=["left", "right"])
    >>> program = arrays.at(jaxevo.parse(["tree\\n(if (R1 == 0) left right)"], task), 0)
    >>> controller, action = step(start(program, task.world), [1], max_steps=10)
    >>> task.world.actions[action], int(controller.steps)
    ('right', 2)
    """
    reading, valid = _reading(controller, registers)

    def one_step(carry: tuple) -> tuple:
        control, taken, _, _ = carry
        control, action = controller.machine.decide(control, reading)
        action = jnp.where(valid, action, STUCK)
        is_step, goes_on = counted(action)
        return control, taken + is_step, ~goes_on, jnp.maximum(action - FIRST_OWN, NO_ACTION)

    def waiting(carry: tuple) -> Array:
        _, taken, halted, action = carry
        return ~halted & (action == NO_ACTION) & (taken < max_steps)

    before = controller.control, jnp.int32(0), controller.halted, jnp.int32(NO_ACTION)
    with xla.vectorised(True):  # The caller may use `vmap`, under which a machine's updates would become scatters.
        if isinstance(max_steps, int) and max_steps == 1:
            control, taken, halted, action = arrays.choose(waiting(before), one_step(before), before)
        else:
            control, taken, halted, action = lax.while_loop(waiting, one_step, before)
    return replace(controller, steps=controller.steps + taken, halted=halted, control=control), action


def _reading(controller: Controller, registers: ArrayLike) -> tuple[Array, Array]:
    """What the machine reads of these values, and whether the world can give them."""
    readings, values = controller.readings, jnp.asarray(registers)
    real, count = is_real(readings.registers), len(readings.registers)
    if values.shape != (count,) or values.dtype.kind not in "biu" + "f" * real:
        raise InputError(
            f"the registers are {values.dtype}{list(values.shape)}, but must be {'whole ' * (not real)}numbers of the "
            f"shape [{count}], one for each of the world's `registers`"
        )
    values = values.astype(readings.dtype)
    faults = readings.faults(values)
    if not isinstance(faults, jax.core.Tracer) and faults.any():
        name, low, high, _ = readings.registers[number := int(faults.argmax())]
        raise InputError(f"{name} is {values[number]}, but the world declares whole numbers from {low} to {high}")
    valid = ~faults.any() & readings.lists(values)
    if not isinstance(valid, jax.core.Tracer) and not valid:
        raise InputError(f"the registers are {values.tolist()}, which is none of the world's `readings`")
    return values if reads_registers(controller.machine) else readings.index(values), valid
