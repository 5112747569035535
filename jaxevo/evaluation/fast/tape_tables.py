"""Machines and the tape's rules, folded into one table: from state and symbol to what is written, the move and the
next state.

An entry that does not move knows what the next step will read, so it is joined with the entry after it, unless that
has a choice or both change the cell. An entry so changes the cell at one of its steps at most, and moves only at its
last. A run whose budget ends within an entry can therefore stop on the very step.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays, xla
from jaxevo.core.chunks import chunk
from jaxevo.core.genome import Programs
from jaxevo.core.kind import kind_of
from jaxevo.core.world import DONE, FIRST_OWN
from jaxevo.genomes.table import STUCK, Counting, Drawing, Machine, lower, unpack
from jaxevo.worlds.tape import VOID, TapeWorld, effect

# An entry is an int32. From the lowest bit: the symbol left, from VOID up (7 bits), the steps that it costs (5), the
# step that changes the cell or else zero (5), whether it was a choice (1), the next state (12), and the move (2).
_COST, _WRITE, _CHOSEN, _NEXT, _MOVE = 7, 12, 17, 18, 30
_MOST_STEPS, _CHOICE = 31, 1 << _CHOSEN
MAX_STATES = 1 << _MOVE - _NEXT
HALTED = 0  # The state after the end. Its entries cost nothing and change nothing.
_CHUNK = 128  # Entries that are joined at a time.


class Layout(NamedTuple):
    """What is known of a population's machines before tracing. A cell is a state and a symbol."""

    kind: type
    states: int  # The most of one program.
    symbols: int
    forks: int  # Entries in a cell.
    joins: int  # How often each entry is joined with the one after it.

    def fits(self) -> bool:
        """Whether an entry has the bits for such a machine."""
        return self.states < MAX_STATES and self.symbols <= 1 << _COST


class Tables(NamedTuple):
    """Flat arrays that start with HALTED, and go on with the states that each program uses."""

    entries: Array  # By state, symbol and fork.
    rules: Any  # What decides among a cell's entries: a limit a state, an edge an entry, or None.
    starts: Array  # The first state of each program.


def layout_of(world: TapeWorld, programs: Programs) -> Layout:
    machine = jax.eval_shape(lambda programs: _lower(world, programs, 0), programs)
    states, symbols, *forks = machine.entries.shape
    # Joining pays where most steps stay in place, as a tree's inner nodes do, and where cells have few entries.
    joins = 0 if isinstance(machine, Drawing) else kind_of(programs).step_factor.bit_length()
    return Layout(type(machine), states, symbols, forks[0] if forks else 1, joins)


def build(world: TapeWorld, layout: Layout, programs: Programs, numbers: Array) -> Tables:
    """The tables of the programs with these numbers."""
    # Everything is flat, a number an entry, so that it compiles to plain vector loops.
    count, row = len(numbers), layout.symbols * layout.forks
    symbol = np.tile(_symbols(world).repeat(layout.forks), layout.states)

    def add(number: Array, carry: tuple[Tables, Array]) -> tuple[Tables, Array]:
        (table, all_rules, starts), first = carry
        packed, rules = _flat(_lower(world, programs, arrays.at(numbers, number)))
        (target, action), chosen = unpack(packed & ~MAX_STATES), packed & MAX_STATES != 0
        action = jnp.where(symbol == VOID, STUCK, action)
        written, step = effect(symbol, action - FIRST_OWN)
        after = jnp.where((action == STUCK) | (action == DONE), HALTED, first + target)
        plain = xla.fusion_barrier(entry(written, step, action != STUCK, written != symbol, chosen, after))
        if rules is not None:
            all_rules = placed(all_rules, rules, first * (len(rules) // layout.states))
        tables = Tables(placed(table, plain, first * row), all_rules, arrays.put(starts, number, first))
        return tables, first + 1 + arrays.reduce(jnp.maximum, target)  # No run reaches a later state.

    room = 1 + count * layout.states
    halted = entry(symbol[:row], 0, 0, False, False, HALTED)
    table = arrays.widened(halted, max(room * row, _CHUNK))
    rules = {Counting: jnp.zeros(arrays.padded(room), jnp.int32), Drawing: jnp.ones(len(table))}.get(layout.kind)
    tables, used = lax.fori_loop(0, count, add, (Tables(table, rules, jnp.zeros(count, jnp.int32)), jnp.int32(1)))
    return tables._replace(entries=_joined(layout, tables.entries, used * row)) if layout.joins else tables


def entry(written: Any, step: Any, steps: Any, changed: Any, chosen: Any, after: Any) -> Array:
    small = jnp.int32(written - VOID) | jnp.int32(steps) << _COST | jnp.int32(changed) << _WRITE
    return small | jnp.int32(chosen) << _CHOSEN | after << _NEXT | step << _MOVE


def symbol_of(entry: Array) -> Array:
    return (entry & (1 << _COST) - 1) + VOID


def move(entry: Array) -> Array:
    return entry >> _MOVE


def cost(entry: Array) -> Array:
    return entry >> _COST & _MOST_STEPS


def writing_step(entry: Array) -> Array:
    return entry >> _WRITE & _MOST_STEPS


def is_choice(entry: Array) -> Array:
    return entry & _CHOICE != 0


def following(entry: Array) -> Array:
    return entry >> _NEXT & MAX_STATES - 1


def _symbols(world: TapeWorld) -> np.ndarray:
    """The symbols of a state's cells: from VOID up, to fill whole vectors."""
    return VOID + np.arange(-(-(world.symbols - VOID) // 8) * 8, dtype=np.int32)


def _lower(world: TapeWorld, programs: Programs, number: Array | int) -> Any:
    return lower(arrays.at(chunk(programs, number, 1), 0), world, _symbols(world)[:, None])


def _flat(machine: Machine) -> tuple[Array, Array | None]:
    """A machine's entries, with MAX_STATES added to the target of each real choice; and its part of `Tables.rules`."""
    chosen: Any = False
    rules = None
    if isinstance(machine, Counting):
        chosen, rules = machine.limits[:, None, None] != 0, machine.limits
    if isinstance(machine, Drawing):
        rules = xla.fusion_barrier(machine.edges)
        chosen = arrays.reduce(jnp.logical_or, jnp.moveaxis((rules > 0) & (rules < 1), -1, 0))[..., None]
    # Between two barriers a reshape costs nothing. Fused with the work on either side, it keeps that from vectorising.
    return xla.fusion_barrier(
        jax.tree.map(jnp.ravel, xla.fusion_barrier((machine.entries | chosen * MAX_STATES, rules)))
    )


def _joined(layout: Layout, table: Array, used: Array) -> Array:
    """Sweeps over the first `used` entries. They go backwards, since a tree's nodes mostly lead to later ones."""

    def join(turn: Array, table: Array) -> Array:
        start = (chunks - 1 - lax.rem(turn, chunks)) * _CHUNK
        first = xla.fusion_barrier(lax.dynamic_slice(table, (start,), (_CHUNK,), allow_negative_indices=False))
        place = xla.fusion_barrier((following(first) * layout.symbols + symbol_of(first) - VOID) * layout.forks)
        second = xla.fusion_barrier(arrays.look_up(table, place))
        later, before = writing_step(second) > 0, cost(first)
        joins = (move(first) == 0) & ~is_choice(second) & (before + cost(second) <= _MOST_STEPS)
        both = second + (first & (1 << _NEXT) - (1 << _COST)) + (later * before << _WRITE)
        joined = jnp.where(joins & ~(later & (writing_step(first) > 0)), both, first)
        return placed(table, xla.fusion_barrier(joined), start)

    chunks = (used + _CHUNK - 1) // _CHUNK
    return lax.fori_loop(0, layout.joins * chunks, join, table)


def placed(array: Array, part: Array, start: Array) -> Array:
    """A vector with `part` in it from `start` on."""
    return lax.dynamic_update_slice(array, part, (start,), allow_negative_indices=False)
