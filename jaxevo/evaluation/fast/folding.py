"""Tables in which a `nop` is joined with what follows it. That is exact, since waiting changes no register."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays, xla
from jaxevo.core.world import NOP
from jaxevo.genomes.direct import Conditional
from jaxevo.genomes.table import Table, unpack

# From an entry's lowest bit: the next state (16 bits), the `nop`s before the action (4), and the action (12).
_WAITS, _ACTION = 16, 20
_MOST_DOUBLINGS = _ACTION - _WAITS
_MOST_WAITS = (1 << _ACTION - _WAITS) - 1
_SWEEPS = 2


class Folded(NamedTuple):
    entries: Array  # int32[states, readings]


def folded(machine: Table) -> Folded:
    (states, readings), (target, action) = (
        machine.entries.shape,
        unpack(xla.fusion_barrier(xla.fusion_barrier(machine.entries).ravel())),
    )
    reading = jnp.arange(states * readings) % readings

    def double(_: Array, entries: Array) -> Array:
        target, action, waits = fields(entries)
        return jnp.where(
            action == NOP, arrays.take(entries, target * readings + reading) + (waits + 1 << _WAITS), entries
        )

    # A larger program has longer chains of `nop`s. What is left of one is simply run.
    doublings = min(states.bit_length() // 2, _MOST_DOUBLINGS)
    return Folded(lax.fori_loop(0, doublings, double, action << _ACTION | target).reshape(states, readings))


def tabulated(machine: Conditional, values: np.ndarray) -> Folded:
    """The folded table of a machine without counters, with a column for each row of `values`.

    With hundreds of readings this is far quicker than `folded`, since it joins whole rows, in vector code. It sweeps
    from the last state to the first, which is the order in which a tree's nodes can be finished.
    """
    states, by_register = len(machine.table.entries), np.ascontiguousarray(values.T)

    def join(turn: Array, entries: Array) -> Array:
        state = states - 1 - lax.rem(turn, states)
        tests, (targets, actions) = arrays.at(machine.tests, state), unpack(arrays.at(machine.table.entries, state))

        def taken(column: int) -> Array:
            target, action = targets[column], actions[column]
            later = arrays.at(entries, target) + (1 << _WAITS)
            # No waits at all means that they have overflowed, or that the target has yet to be swept.
            return jnp.where((action == NOP) & (fields(later)[2] > 0), later, action << _ACTION | target)

        row = taken(len(targets) - 1)
        for column in reversed(range(len(targets) - 1)):
            test = arrays.at(tests, column)
            row = jnp.where(test.contain(arrays.at(by_register, test.register)), taken(column), row)
        return arrays.put(entries, state, xla.fusion_barrier(row))

    return Folded(lax.fori_loop(0, _SWEEPS * states, join, jnp.full((states, len(values)), _MOST_WAITS << _WAITS)))


def fields(entry: Array) -> tuple[Array, Array, Array]:
    """The next state, the action and the `nop`s before it, of a folded table's entry."""
    return entry & (1 << _WAITS) - 1, entry >> _ACTION, entry >> _WAITS & _MOST_WAITS
