"""Mealy machines as tables with a column for each reading: array form, lowering and trimming."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays
from jaxevo.core.checks import InputError, at_line
from jaxevo.core.heatmap import Heatmap, transitions_shared
from jaxevo.core.kind import Lines
from jaxevo.core.registers import readings_of
from jaxevo.core.world import DONE, State, World, action_names
from jaxevo.genomes.mealy.text import OTHERWISE, Reading, Row, read, written
from jaxevo.genomes.table import Table, pack
from jaxevo.genomes.validity import check_padding, check_range

MAX_COLUMNS = 8192


class Mealy(NamedTuple):
    """A Mealy machine. A run starts in state 0, and each step takes the entry of its state and reading.

    An entry holds both the transition and the response: `entry` makes one, and `decoded` takes it apart. Zero is no
    entry. The dtype is any integer that holds the entries; a search uses the smallest.

    Attributes:
        table: [max_states, readings], with the columns in the order of `jaxevo.readings_of(world).rows`.
        otherwise: [max_states], the entry for where `table` has none. If there is neither, the run ends.
        states: int32[], at least 1. From here on both arrays are zeros.
    """

    table: Array
    otherwise: Array
    states: Array

    def size(self) -> Array:
        """The number of rows in its text, int32[]."""
        return arrays.reduce(jnp.add, jnp.int16(self.table != 0)).sum(dtype=jnp.int32) + (self.otherwise != 0).sum()

    def filled(self) -> Any:
        """The table with `otherwise` written into it."""
        return self.table + (self.table == 0) * self.otherwise[..., None]

    def lower(self, world: World, values: np.ndarray) -> Table:
        """The table that is run, with a column for each reading of the world."""
        entries = self.filled()
        if not np.array_equal(values, readings_of(world).rows):
            known = columns_of(world)
            places = np.array([known.get(tuple(reading), -1) for reading in values.tolist()])
            entries = jnp.column_stack([entries, self.otherwise])[:, places]
        return Table(pack(*decoded(jnp.int32(entries), world)))

    def trim(self, world: World, cases: object = None) -> Self:
        """Drop unreachable states, and make each state's commonest entry its `otherwise`."""
        size, entries = len(self.table), jnp.asarray(self.filled(), np.int32)
        targets, actions = decoded(entries, world)
        targets *= (actions != DONE) & (entries != 0)
        reached = _reached(targets)
        numbers, states = jnp.cumsum(reached) - 1, reached.sum(dtype=jnp.int32)
        order = jnp.argmax(reached & (numbers == jnp.arange(size)[:, None]), axis=1)
        entries = arrays.take(entry(arrays.take(numbers, targets), actions, world), order)
        entries *= (jnp.arange(size) < states)[:, None]
        # A state that ends the run on some reading can say so only by having no `otherwise`.
        otherwise = arrays.inner_map(_commonest, entries) * (entries != 0).all(1)
        table = entries * (entries != otherwise[:, None])
        return type(self)(table.astype(self.table.dtype), otherwise.astype(self.otherwise.dtype), states)

    def remove(self, chosen: Array) -> Self:
        """As `Kind.remove`. The rows are numbered in the order of the text."""
        entries = jnp.column_stack(self[:2])
        goes = arrays.take(chosen, jnp.maximum(_numbers(entries), 0)) & (entries != 0)
        # Where rows go, `otherwise` takes their place.
        otherwise = self.otherwise * (~goes[:, -1] | goes[:, :-1].any(1))
        return type(self)(self.table * ~goes[:, :-1], otherwise, self.states)

    def fired(self, world: World, machine: Table) -> Callable[[Array, State], Array]:
        """As `Kind.fired`."""
        numbers = _numbers(jnp.column_stack(self[:2]))
        numbers = arrays.once(jnp.where(self.table != 0, numbers[:, :-1], numbers[:, -1:]))
        return lambda control, state: arrays.at(numbers, control, world.reading_number(state))

    def check(self, world: World) -> None:
        """Raise an `InputError` unless the arrays keep the class's rules for `world`. Not for use under `jit`."""
        check_range("states", self.states, True, 1, len(self.table), "the possible numbers of states")
        for name, entries in (("table", np.asarray(self.table, int)), ("otherwise", np.asarray(self.otherwise, int))):
            check_padding(name, entries, np.arange(len(entries)) < self.states)
            (targets, actions), last = decoded(entries, world), len(action_names(world)) - 1
            check_range(f"the target of {name}[{{}}]", targets, True, 0, self.states - 1, "this program's states")
            check_range(f"the action of {name}[{{}}]", actions, entries != 0, 0, last, "actions")

    def connections(self, world: World) -> Heatmap:
        """A connection is a state's entry, for any reading, with some action to some state."""
        entries = np.asarray(self.filled(), np.int32)
        member, state, _ = places = np.nonzero(entries)
        target, action = decoded(entries[places], world)
        return transitions_shared(member, state, action, target, self.table.shape[1], action_names(world), "action")

    def text(self, world: World) -> str:
        """The text form, with the names of `world`. Not for use under `jit`."""
        readings = [*columns_of(world), OTHERWISE]
        entries = np.column_stack([self.table, self.otherwise])[: int(self.states)].tolist()
        shift = shift_of(world)
        states = [
            [Row(reading, *split(one, shift)) for reading, one in zip(readings, row, strict=True) if one]
            for row in entries
        ]
        return written(states, world)


def entry(target: Any, action: Any, world: World) -> Any:
    """The entry that leads to the state `target`, from 0, and does `action_names(world)[action]`. Arrays work too."""
    return joined(target, action, shift_of(world))


def decoded(entries: Any, world: World) -> tuple[Any, Any]:
    """The targets and the actions of entries of a signed dtype. No entry has the target 0 and the action -1."""
    return split(entries, shift_of(world))


def columns_of(world: World) -> dict[Reading, int]:
    """The column of each reading. Raises an `InputError` if the world has too many for a table."""
    readings, instead = readings_of(world.as_acting()), "genome=fsa, tree and hybrid compare values with thresholds"
    if real := [register.name for register in readings.registers if register.real]:
        raise InputError(
            f"a mealy program has a column for each reading, but the register {real[0]} is real; {instead}"
        )
    if readings.count > MAX_COLUMNS:
        raise InputError(
            f"a mealy program has a column for each reading, {MAX_COLUMNS:,} at most, but this world has "
            f"{readings.count:,}. List those that can occur as World.readings; or {instead}"
        )
    return {tuple(reading): column for column, reading in enumerate(readings.rows.tolist())}


def parse(lines: Lines, world: World) -> Mealy:
    """A machine in NumPy arrays from the numbered lines of its text."""
    with at_line(lines[0][0]):
        columns = columns_of(world)
    states = read(lines, world, columns.__contains__)
    # The size is rounded up, so that similar programs share a compilation.
    entries = np.zeros((-(-len(states) // 4) * 4, len(columns) + 1), np.int32)
    for state, rows in enumerate(states):
        for reading, target, action in rows:
            entries[state, columns.get(reading, -1)] = entry(target, action, world)
    return Mealy(entries[:, :-1], entries[:, -1], np.int32(len(states)))  # type: ignore[arg-type]


def shift_of(world: World) -> int:
    """The bits of an entry that hold its action. Its target is above them."""
    return len(action_names(world)).bit_length()


def joined(target: Any, action: Any, shift: int) -> Any:
    return target << shift | action + 1


def split(entries: Any, shift: int) -> tuple[Any, Any]:
    return entries >> shift, (entries & (1 << shift) - 1) - 1


def _numbers(entries: Array) -> Array:
    """The number of each entry's row in the text, from 0; -1 where there is no entry."""

    def count(before: Array, used: Array) -> tuple[Array, Array]:
        return before + used, jnp.where(used, before, -1)

    return lax.scan(count, jnp.int32(0), entries.ravel() != 0)[1].reshape(entries.shape)


def _reached(targets: Array) -> Array:
    """Which states a run can be in, from the targets of each, int32[states, readings]."""
    states = jnp.arange(len(targets))

    def visit(search: tuple[Array, Array]) -> tuple[Array, Array]:
        reached, visited = search
        state = jnp.argmax(reached & ~visited)
        return reached | (arrays.at(targets, state) == states[:, None]).any(1), visited | (states == state)

    return lax.while_loop(lambda search: (search[0] != search[1]).any(), visit, (states == 0, states < 0))[0]


def _commonest(entries: Array) -> Array:
    """The least of the commonest values. It takes a pass for each value, and no sort, so that it can be native code."""

    def count(search: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        value, best, most = search
        times = (entries == value).sum(dtype=jnp.int32)
        following = jnp.where(entries > value, entries, end).min()
        return following, jnp.where(times > most, value, best), jnp.maximum(times, most)

    end, zero = entries.max() + 1, jnp.int32(0)
    return lax.while_loop(lambda search: search[0] < end, count, (entries.min(), zero, zero))[1]
