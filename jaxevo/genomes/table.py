"""The machines that programs are lowered to: dense tables from state and reading to next state and action.

State 0 is the start, and a reading is the number of one combination of register values. A machine's *control* is all
that it remembers during a run. `start(case number)` gives the first, and `decide(control, reading)` the next and an
action. The one interpreter needs no more than these two methods; the worlds' shortcuts read the tables.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.core import arrays, random, xla
from jaxevo.core.checks import InputError
from jaxevo.core.kind import kind_of
from jaxevo.core.registers import Readings, readings_of
from jaxevo.core.world import World, readings

STUCK = -1  # In place of an action: nothing fires, and the run ends without a step.
AFRESH = -1  # In place of a limit: see `Counting`.


class Table(NamedTuple):
    """A machine that remembers only its state, such as an automaton, or a tree whose nodes are its states."""

    entries: Array  # int32[states, readings]: the action in the upper half, the next state in the lower

    def start(self, case: Array) -> Array:
        return jnp.int32(0)

    def decide(self, state: Array, reading: Array) -> tuple[Array, Array]:
        return unpack(arrays.at(self.entries, state, reading))


class Counting(NamedTuple):
    """A machine with counters. A state with a limit takes its first entry that many times, then its second once.

    A state whose limit is AFRESH takes its first entry as the first turn of the state after it, whatever that had
    counted. It is for programs that can jump out of a repeat.
    """

    entries: Array  # int32[states, readings, 2]
    limits: Array  # int32[states]; zero where there is only the first entry

    def start(self, case: Array) -> tuple[Array, Array]:
        return jnp.int32(0), jnp.zeros(len(self.limits), jnp.int16)

    def decide(self, control: tuple[Array, Array], reading: Array) -> tuple[tuple[Array, Array], Array]:
        state, counters = control
        limit, count = xla.fusion_barrier(arrays.at((self.limits, counters), state))
        fork, count = count_up(limit, count)
        target, action = unpack(arrays.at(self.entries, state, reading, fork))
        return (target, arrays.put(counters, state + (limit == AFRESH), count)), action


class Drawing(NamedTuple):
    """A machine that draws. The draw of a step depends only on the seed, the case and the step's number."""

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


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Direct:
    """A program whose memory is more than a state, so that no table holds it. Its kind's `act` makes each step."""

    program: Any
    readings: Readings = field(metadata={"static": True})

    def start(self, case: Array) -> Any:
        return jax.tree.map(jnp.asarray, kind_of(self.program).first_memory(self.program))  # type: ignore[misc]

    def decide(self, memory: Any, reading: Array) -> tuple[Any, Array]:
        registers = arrays.at(self.readings.rows, reading)
        memory, action = kind_of(self.program).act(self.program, memory, registers)  # type: ignore[misc]
        return jax.tree.map(jnp.asarray, memory), jnp.int32(action)


Machine = Table | Counting | Drawing  # Those with a table. The interpreter takes a `Direct` as well.


def lower(program: Any, world: World, values: np.ndarray | None = None) -> Any:
    """The machine that runs a program of any kind. One of a kind that draws must be `Seeded`.

    A table has a column for each row of `values`, int32[readings, registers], which is `readings(world)` by default.
    """
    kind, values = kind_of(program), readings(world.as_acting()) if values is None else values
    if kind.lower:
        return (
            kind.lower(program.program, world, values, program.seed)
            if kind.draws
            else kind.lower(program, world, values)
        )
    if not (act := kind.act):
        raise InputError(f"a program of the kind {kind.name} cannot act on a world: its Kind has no `act` or `lower`")
    if kind.first_memory:
        return Direct(program, readings_of(world))
    states = jnp.arange(kind.capacity(program) if kind.states else 1)
    return Table(jax.vmap(lambda state: jax.vmap(lambda row: pack(*act(program, state, row)))(values))(states))


def has_table(programs: Any) -> bool:
    """Whether programs of this kind are lowered to tables, which some shortcuts and outside worlds need."""
    return not kind_of(programs).first_memory


def pack(target: Array | int, action: Array | int) -> Array:
    """A table's entry, from the next state and the action."""
    return jnp.int32(action) << 16 | jnp.int32(target)


def unpack(entry: Array) -> tuple[Array, Array]:
    """The next state and the action of a table's entry."""
    return entry & 0xFFFF, entry >> 16


def count_up(limit: Array, count: Array) -> tuple[Array, Array]:
    """Which entry a state takes, and its counter afterwards. It is left at zero, so a repeat counts afresh."""
    return ((limit > 0) & (count == limit)).astype(jnp.int32), jnp.where(count < limit, count + 1, limit == AFRESH)


def run_seed(seed: Array, case: Array) -> Array:
    """The seed of a program's draws on the case with this number."""
    return random.bits(random.fold_in(random.from_bits(seed), case))


def draw(seed: Array, step: Array) -> Array:
    """The number in [0, 1) that a run with this `run_seed` draws at this step."""
    return random.uniform(random.fold_in(random.from_bits(seed), step))
