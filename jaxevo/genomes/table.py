"""The machine that programs are lowered to: a dense table from state and reading to next state and action."""

from typing import NamedTuple

from jax import Array

from jaxevo import kernel
from jaxevo.worlds.base import World, reading_index

STUCK = -1  # In place of an action: nothing fires, and the run ends without a step.


class Table(NamedTuple):
    """State 0 is the start. The axes are `[readings, states]`, with readings as in `worlds.base.readings`."""

    targets: Array  # int16
    actions: Array  # int16

    def decide(self, world: World, state: Array, registers: Array) -> tuple[Array, Array]:
        """The next state and the action."""
        target, action = kernel.at(tuple(self), reading_index(world, registers), state)
        return target.astype(state.dtype), action.astype(state.dtype)
