"""The machines that programs are lowered to: dense tables from state and reading to next state and action.

State 0 is the start, and a reading is the number of one combination of register values. A machine's *control* is all
that it remembers during a run. `start(case number)` gives the first, and `decide(control, reading)` the next and an
action. The one interpreter needs no more than these two methods; the worlds' shortcuts read the tables. Where a table
would not pay, a machine of `jaxevo.genomes.direct`, or a `Direct`, reads the registers themselves.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.core import arrays, random, xla
from jaxevo.core.checks import InputError
from jaxevo.core.kind import kind_of
from jaxevo.core.registers import MAX_READINGS, readings_of
from jaxevo.core.world import State, World, sensed

STUCK = -1  # In place of an action: nothing fires, and the run ends without a step.
AFRESH = -1  # In place of a limit: see `Counting`.
FEW_READINGS = 128  # With more, making a table takes longer than testing the registers at every step.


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

    def choices(self, state: Array, reading: Array) -> tuple[Array, Array]:
        """The entries and the edges of a state's transitions."""
        return arrays.at((self.entries, self.edges), state, reading)

    def entry(self, state: Array, reading: Array, fork: Array) -> Array:
        return arrays.at(self.entries, state, reading, fork)

    def fork(self, control: tuple[Array, Array, Array], reading: Array) -> Array:
        """Which transition fires."""
        state, seed, step = control
        return (draw(seed, step) >= self.choices(state, reading)[1]).sum(dtype=jnp.int32)

    def decide(self, control: tuple[Array, Array, Array], reading: Array) -> tuple[tuple[Array, Array, Array], Array]:
        target, action = unpack(self.entry(control[0], reading, self.fork(control, reading)))
        return (target, control[1], control[2] + 1), action


class Direct(NamedTuple):
    """A program whose kind's `act` makes each step: its memory is more than a state, or its world has many readings."""

    program: Any

    @property
    def reads_registers(self) -> bool:
        return True

    def start(self, case: Array) -> Any:
        first_memory = kind_of(self.program).first_memory
        return jax.tree.map(jnp.asarray, first_memory(self.program)) if first_memory else jnp.int32(0)

    def decide(self, memory: Any, registers: Array) -> tuple[Any, Array]:
        kind = kind_of(self.program)
        memory, action = kind.act(self.program, memory, registers)  # type: ignore[misc]
        return jax.tree.map(jnp.asarray, memory) if kind.first_memory else jnp.int32(memory), jnp.int32(action)


Machine = Table | Counting | Drawing  # Those with a table. The interpreter takes the others as well.


def lower(program: Any, world: World, values: np.ndarray | None = None) -> Any:
    """The machine that runs a program of any kind. One of a kind that draws must be `Seeded`.

    Given `values`, [readings, registers], it is a table with a column for each row, if the kind has tables.
    Otherwise it is a table over all of the world's readings, unless they are many and the kind can do without.
    """
    kind, readings = kind_of(program), readings_of(world.as_acting())
    if not (kind.act or kind.lower):
        raise InputError(f"a program of the kind {kind.name} cannot act on a world: its Kind has no `act` or `lower`")
    program, *seed = program if kind.draws else [program]
    many = values is None and readings.count > FEW_READINGS
    if kind.act and (many or kind.first_memory):
        return Direct(program)
    if kind.direct and many:
        return kind.direct(program, world, *seed)
    if many and readings.count > MAX_READINGS:
        raise InputError(
            f"a {kind.name} program runs only as a table, so its world can have no real register, and at most "
            f"{MAX_READINGS:,} readings"
        )
    columns = readings.rows if values is None else values
    if kind.lower:
        return kind.lower(program, world, columns, *seed)
    states, act = jnp.arange(kind.capacity(program) if kind.states else 1), partial(kind.act, program)  # type: ignore[arg-type, misc]
    return Table(jax.vmap(lambda state: jax.vmap(lambda row: pack(*act(state, row)))(columns))(states))


def reading_for(machine: Any, world: World, state: State) -> Array:
    """What a machine's `decide` takes in this state: the number of the reading for a table, or else the registers."""
    return sensed(world, state) if reads_registers(machine) else world.reading_number(state)


def reads_registers(machine: Any) -> bool:
    """Whether a machine takes the registers themselves. Tables do not."""
    return getattr(machine, "reads_registers", False)


def has_table(programs: Any) -> bool:
    """Whether programs of this kind can be lowered to tables, which some shortcuts and outside worlds need."""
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
