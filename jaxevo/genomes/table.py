"""The machines that programs are lowered to: dense tables from state and reading to next state and action.

State 0 is the start, and a reading is one combination of register values. A machine's *control* is all that it
remembers during a run. `start(case number)` gives the first, and `decide(control, reading)` the next and an action.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxevo.core import arrays, random, xla

STUCK = -1  # In place of an action: nothing fires, and the run ends without a step.


class Table(NamedTuple):
    """An automaton, or a tree without repeats, whose nodes are its states."""

    entries: Array  # int32[states, readings]: the action in the upper half, the next state in the lower

    def start(self, case: Array) -> Array:
        return jnp.int32(0)

    def decide(self, state: Array, reading: Array) -> tuple[Array, Array]:
        return unpack(arrays.at(self.entries, state, reading))


class Counting(NamedTuple):
    """A tree with repeats. A state with a limit takes its first entry that many times, then its second once."""

    entries: Array  # int32[states, readings, 2]
    limits: Array  # int32[states]; zero where there is only the first entry

    def start(self, case: Array) -> tuple[Array, Array]:
        return jnp.int32(0), jnp.zeros(len(self.limits), jnp.int16)

    def decide(self, control: tuple[Array, Array], reading: Array) -> tuple[tuple[Array, Array], Array]:
        state, counters = control
        fork, count = count_up(*xla.fusion_barrier(arrays.at((self.limits, counters), state)))
        target, action = unpack(arrays.at(self.entries, state, reading, fork))
        return (target, arrays.put(counters, state, count)), action


class Drawing(NamedTuple):
    """A weighted automaton. The draw of a step depends only on the seed, the case and the step's number."""

    entries: Array  # int32[states, readings, transitions]
    edges: Array  # float32, the same shape: the chance that this transition or an earlier one fires
    seed: Array  # uint32[]

    def start(self, case: Array) -> tuple[Array, Array, Array]:
        return jnp.int32(0), run_seed(self.seed, case), jnp.int32(0)

    def fork(self, control: tuple[Array, Array, Array], reading: Array) -> Array:
        """Which transition fires."""
        state, seed, step = control
        return (draw(seed, step) >= arrays.at(self.edges, state, reading)).sum(dtype=jnp.int32)

    def decide(self, control: tuple[Array, Array, Array], reading: Array) -> tuple[tuple[Array, Array, Array], Array]:
        target, action = unpack(arrays.at(self.entries, control[0], reading, self.fork(control, reading)))
        return (target, control[1], control[2] + 1), action


Machine = Table | Counting | Drawing


def pack(target: Array | int, action: Array | int) -> Array:
    return jnp.int32(action) << 16 | jnp.int32(target)


def unpack(entry: Array) -> tuple[Array, Array]:
    return entry & 0xFFFF, entry >> 16


def count_up(limit: Array, count: Array) -> tuple[Array, Array]:
    """Which entry a state takes, and its counter afterwards. It is left at zero, so a repeat counts afresh."""
    return ((limit > 0) & (count == limit)).astype(jnp.int32), jnp.where(count < limit, count + 1, 0)


def run_seed(seed: Array, case: Array) -> Array:
    """The seed of a program's draws on the case with this number."""
    return random.bits(random.fold_in(random.from_bits(seed), case))


def draw(seed: Array, step: Array) -> Array:
    return random.uniform(random.fold_in(random.from_bits(seed), step))
