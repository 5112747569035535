"""Machines and the tape's rules, folded into one table: from state and symbol to what is written, the move and the
next state.

An entry that does not move knows what the next step will read, so it is joined with the entry after it, unless that
has a choice. Near the end of its budget a run uses a second, unjoined table, and so stops on the very step.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays, xla
from jaxevo.core.genome import Programs
from jaxevo.core.kind import kind_of
from jaxevo.core.world import DONE, FIRST_OWN
from jaxevo.genomes.table import STUCK, Counting, Drawing, Machine, lower, unpack
from jaxevo.worlds.tape import VOID, TapeWorld, effect

# An entry is an int32. From the lowest bit: the symbol written (8 bits), the move plus one (2), the steps it costs
# (4), whether it changes anything or was a choice (1), and where the next state's cells begin (16).
_MOVE, _COST, _CHANGES, _NEXT = 8, 10, 14, 15
MAX_CELLS = 1 << 16
HALTED = 0  # Where the cells of the state after the end begin. Their entries cost nothing and change nothing.


class Layout(NamedTuple):
    """What is known of a population's machines before tracing. A cell is a state and a symbol."""

    kind: type
    states: int
    cells: int  # Of one program.
    forks: int  # Entries in a cell.
    joined: int  # The most steps in one entry.


class Tables(NamedTuple):
    """Both are flat. They start with HALTED, in the room of one program, and go on by program, state and symbol."""

    entries: Array  # The joined ones, then as many plain ones; just the plain ones where none are joined.
    rules: Any  # What decides among a cell's entries: a limit a state, an edge an entry, or None.


def layout_of(world: TapeWorld, programs: Programs) -> Layout:
    machine = jax.eval_shape(lambda programs: _lower(world, programs, 0), programs)
    states, symbols, *forks = machine.entries.shape
    # Joining pays where most steps stay in place, as a tree's inner nodes do, and where cells have few entries.
    joined = 1 if isinstance(machine, Drawing) else 2 * kind_of(programs).step_factor
    return Layout(type(machine), states, states * symbols, forks[0] if forks else 1, joined)


def build(world: TapeWorld, layout: Layout, programs: Programs) -> Tables:
    # Everything is flat, a number an entry, so that it compiles to plain vector loops.
    symbols, size = layout.cells // layout.states, layout.cells * layout.forks
    symbol = np.tile(_symbols(world).repeat(layout.forks), layout.states)
    room = arrays.padded((arrays.count(programs) + 1) * layout.cells)

    def add(number: Array, tables: Tables) -> Tables:
        machine, origin = _lower(world, programs, number - 1), number * layout.cells
        target, action = unpack(xla.fusion_barrier(machine.entries.ravel()))
        action = jnp.where(symbol == VOID, STUCK, action)
        written, step = effect(symbol, action - FIRST_OWN)
        after = jnp.where((action == STUCK) | (action == DONE), HALTED, origin + target * symbols)
        rules, chosen = _rules(machine)
        plain = joined = xla.fusion_barrier(entry(written, step, action != STUCK, (written != symbol) | chosen, after))
        for _ in range(layout.joined.bit_length() - 1):
            joined = xla.fusion_barrier(_join(layout, joined, chosen, origin, symbol))
        table = _place(tables.entries, joined, number * size)
        table = _place(table, plain, number * size + room * layout.forks) if layout.joined > 1 else table
        return Tables(table, None if rules is None else _place(tables.rules, rules, number * len(rules)))

    halted = jnp.zeros(room * layout.forks, jnp.int32).at[:size].set(entry(symbol, 0, 0, False, HALTED))
    rules = {Counting: jnp.zeros(arrays.padded(room // symbols + 1), jnp.int32), Drawing: jnp.ones(room * layout.forks)}
    start = Tables(jnp.concatenate([halted] * min(2, layout.joined)), rules.get(layout.kind))
    return lax.fori_loop(1, arrays.count(programs) + 1, add, start)


def entry(written: Any, step: Any, steps: Any, changed: Any, after: Any) -> Array:
    small = jnp.int32(written) & 0xFF | (step + 1) << _MOVE | jnp.int32(steps) << _COST
    return small | jnp.int32(changed) << _CHANGES | after << _NEXT


def move(entry: Array) -> Array:
    return (entry >> _MOVE & 3) - 1


def cost(entry: Array) -> Array:
    return entry >> _COST & 15


def changes(entry: Array) -> Array:
    return entry & 1 << _CHANGES != 0


def following(entry: Array) -> Array:
    return entry >> _NEXT


def _symbols(world: TapeWorld) -> np.ndarray:
    """The symbols of a state's cells: from VOID up, to fill whole vectors."""
    return VOID + np.arange(-(-(world.symbols - VOID) // 8) * 8, dtype=np.int32)


def _lower(world: TapeWorld, programs: Programs, number: Array | int) -> Any:
    return lower(arrays.at(programs, number), world, _symbols(world)[:, None])


def _rules(machine: Machine) -> tuple[Array | None, Any]:
    """A machine's part of `Tables.rules`, and whether each entry is one of a real choice."""
    if isinstance(machine, Counting):
        return machine.limits, xla.fusion_barrier(
            jnp.broadcast_to(machine.limits[:, None, None] != 0, machine.entries.shape).ravel()
        )
    if isinstance(machine, Drawing):
        open_ = ((machine.edges > 0) & (machine.edges < 1)).any(-1, keepdims=True)
        return machine.edges.ravel(), xla.fusion_barrier(jnp.broadcast_to(open_, machine.edges.shape).ravel())
    return None, False


def _join(layout: Layout, table: Array, chosen: Any, origin: Array, symbol: np.ndarray) -> Array:
    stays = (move(table) == 0) & (following(table) != HALTED)
    place = xla.fusion_barrier((following(table) - origin + table.astype(jnp.int8) - VOID) * layout.forks * stays)
    second = xla.fusion_barrier(arrays.look_up(table if chosen is False else table * ~chosen, place))
    changed = (second.astype(jnp.int8) != symbol) | chosen
    both = (second & ~(1 << _CHANGES) | changed.astype(jnp.int32) << _CHANGES) + (cost(table) << _COST)
    return jnp.where(stays & (second != 0), both, table)  # No entry that is followed by another is zero.


def _place(array: Array, part: Array, start: Array) -> Array:
    return lax.dynamic_update_slice(array, part, (start,), allow_negative_indices=False)
