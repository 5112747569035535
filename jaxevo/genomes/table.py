"""The machine that programs are lowered to: a dense table from state and reading to next state and action."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxevo import kernel

STUCK = -1  # In place of an action: nothing fires, and the run ends without a step.


class Table(NamedTuple):
    """State 0 is the start. A reading is one combination of register values."""

    entries: Array  # int32[states, readings]: the action in the upper half, the next state in the lower

    def start(self, case: Array) -> Array:
        """The control, all that the machine remembers, at the start of the case with this number."""
        return jnp.int32(0)

    def decide(self, state: Array, reading: Array) -> tuple[Array, Array]:
        """The next control and the action."""
        return unpack(kernel.at(self.entries, state, reading))


def pack(target: Array | int, action: Array | int) -> Array:
    return jnp.int32(action) << 16 | jnp.int32(target)


def unpack(entry: Array) -> tuple[Array, Array]:
    return entry & 0xFFFF, entry >> 16
