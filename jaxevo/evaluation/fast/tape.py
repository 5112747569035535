"""The tape's shortcut for a CPU core. It gives exactly the tapes and steps of the generic interpreter.

- Machine and world fold into one table (tape_tables.py), in which an entry may stand for several steps.
- Many runs advance side by side (refilling.py), so that all but the look-ups is vector code.
- A run that comes back to where it began its round, with the same tape and without a choice, repeats that lap for
  ever. Its whole laps are counted, not run.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays, xla
from jaxevo.core.chunks import even, in_chunks
from jaxevo.core.genome import Programs
from jaxevo.evaluation.fast import tape_tables as entries
from jaxevo.evaluation.fast.bit_planes import run_planes
from jaxevo.evaluation.fast.refilling import LANES, Runner, blank, run_all
from jaxevo.evaluation.fast.tape_tables import Layout, Tables
from jaxevo.evaluation.interpreter import Observe, interpret, tuned
from jaxevo.genomes.table import AFRESH, Counting, Drawing, Table, count_up, draw, has_table, run_seed
from jaxevo.worlds.tape import VOID, Tape, TapeCase, TapeWorld

_ROUND, _SHORT = 16, 4  # Entries in a round; fewer while most runs are new. Laps longer than a round are not caught.
_BLOCK_ENTRIES = 1 << 16  # In work at a time; they should stay in a core's own cache.
_LANE_CELLS = 1 << 23  # Over all lanes, so that `_store` has the bits for a place. Longer tapes get fewer lanes.
_STORES = 16  # Spelled out in a turn of a loop.


class Lanes(NamedTuple):
    """Runs in progress. Each field but the last two has an element for each lane."""

    entry: Array  # the last one done
    head: Array  # into `tapes`
    left: Array  # steps of the budget
    own: Any  # Of a machine that counts, its first state. Of one that draws, the run's seed and budget.
    tapes: Array  # int8, end to end. The last cell is spare.
    counters: Any  # int16, end to end, one for each state; or None. The last is spare.


@tuned.register
def run_tapes(
    world: TapeWorld, observe: Observe, programs: Programs, cases: TapeCase, budgets: Array
) -> tuple[Any, Array]:
    if type(world) is not TapeWorld or not has_table(programs):  # A subclass may have rules of its own.
        return interpret(world, observe, programs, cases, budgets)
    if xla.is_vectorised():
        return run_planes(world, observe, programs, cases, budgets)
    layout = entries.layout_of(world, programs)
    if not layout.fits() or _room(cases.cells.shape[1]) > _LANE_CELLS:
        return interpret(world, observe, programs, cases, budgets)
    states = min(_BLOCK_ENTRIES // (layout.symbols * layout.forks), entries.MAX_STATES) - 1
    block, numbers = partial(_run_block, world, layout, observe), jnp.arange(arrays.count(programs))
    return in_chunks(block, even(programs, states // layout.states), numbers, programs, cases, budgets)


def _run_block(
    world: TapeWorld,
    layout: Layout,
    observe: Observe,
    numbers: Array,
    programs: Programs,
    cases: TapeCase,
    budgets: Array,
) -> tuple[Any, Array]:
    """Run the programs with these numbers. They are read where they lie, since a copy may cost more than their runs."""
    size, (count, width) = len(numbers), cases.cells.shape
    tables, room = entries.build(world, layout, programs, numbers), _room(width)
    lanes = min(LANES, size * count, _LANE_CELLS // room)
    if layout.kind is Counting:  # Likewise for a place among the counters.
        lanes = min(lanes, ((1 << 16) - 1) // _room(layout.states))
    tapes = jnp.pad(cases.cells, ((0, 0), (0, room - width)))

    def own(program: Array, case: Array) -> Any:
        if layout.kind is Drawing:
            return run_seed(arrays.at(programs.seed, arrays.at(numbers, program)), case), arrays.at(budgets, case)
        return arrays.at(tables.starts, program) if layout.kind is Counting else None

    def begin(now: Lanes, lane: Array, program: Array, case: Array, runs: Array) -> Lanes:
        """A first entry that does nothing but lead to the program's start."""
        entry = entries.entry(0, 0, 0, False, False, arrays.at(tables.starts, program))
        cells, head, budget = arrays.at((tapes, cases.start, budgets), case)
        run = arrays.put(now[:4], lane, (entry, lane * room + head, budget * runs, own(program, case)))
        zeros = jnp.zeros(_room(layout.states), jnp.int16)
        counters = None if now.counters is None else entries.placed(now.counters, zeros, lane * len(zeros))
        return Lanes(*run, entries.placed(now.tapes, cells, lane * room), counters)

    def result(now: Lanes, lane: Array, case: Array) -> tuple[Any, Array]:
        head, left = arrays.at((now.head, now.left), lane)
        cells = lax.dynamic_slice(now.tapes, (lane * room,), (width,), allow_negative_indices=False)
        tape = Tape(cells, head - lane * room, arrays.at(now.tapes, head))
        return observe(arrays.at(cases, case), tape), arrays.at(budgets, case) - left

    def memory(size: int, dtype: Any) -> Array:
        return jnp.zeros(arrays.padded(lanes * _room(size) + 1), dtype)

    zero, counters = jnp.int32(0), memory(layout.states, jnp.int16) if layout.kind is Counting else None
    zeros, owns = blank(lanes, (zero, jax.eval_shape(own, zero, zero)))
    start = Lanes(zeros, zeros, zeros, owns, memory(width, jnp.int8), counters)
    return run_all(Runner(begin, partial(_round, tables, layout), result), start, lanes, size, count)


def _room(size: int) -> int:
    """For a lane's own tape or counters. A shorter copy, or the end of a vector, would be scalar code."""
    return max(160, -(-size // 32) * 32)


def _round(tables: Tables, layout: Layout, before: Lanes, begun: Array) -> tuple[Lanes, Array]:
    """The lanes some entries later, and which of them go on. A write past a run's budget goes to the spare cell."""

    def step(_: Array, carry: tuple[Lanes, Array, Array]) -> tuple[Lanes, Array, Array]:
        now, seen, lap = carry
        entry, times, counters = _CHOICES[layout.kind](tables, layout, now)
        spare = len(now.tapes) - 1
        tapes = _store(now.tapes, now.head | spare * (entries.writing_step(entry) > now.left), entries.symbol_of(entry))
        head = xla.fusion_barrier(now.head + entries.move(entry) * (entries.cost(entry) <= now.left))
        left = xla.fusion_barrier(jnp.maximum(now.left - times * entries.cost(entry), 0))
        lap = jnp.maximum(lap, (before.left - left) * ((entry == before.entry) & (head == before.head)))
        return Lanes(entry, head, left, now.own, tapes, counters), seen | entry, lap

    zeros = jnp.zeros_like(before.left)
    now, seen, lap = lax.fori_loop(0, jnp.where(2 * begun > len(zeros), _SHORT, _ROUND), step, (before, zeros, zeros))
    # A lap that stays on one cell leaves in it what its last entry writes, so only one that moves can change the tape.
    moves, writes = entries.move(seen) != 0, entries.writing_step(seen) > 0
    goes_on = entries.following(now.entry) != entries.HALTED
    circling = (lap > 0) & ~entries.is_choice(seen) & ~(moves & writes) & goes_on
    # Dividing floats is vector code. The factor outweighs their rounding, so that no lap too many is counted.
    laps = (now.left.astype(jnp.float32) * np.float32(1 - 2**-20) / jnp.maximum(lap, 1)).astype(jnp.int32)
    left = xla.fusion_barrier(now.left - circling * jnp.where(moves | writes, laps * lap, now.left))
    return now._replace(left=left), xla.fusion_barrier((left > 0) & goes_on)


def _cell(layout: Layout, now: Lanes, fork: Array | int = 0) -> Array:
    """The place of this fork in each lane's next cell."""
    row = xla.fusion_barrier((entries.following(now.entry) * layout.symbols - VOID) * layout.forks + fork)
    return row + arrays.look_up(now.tapes, now.head).astype(jnp.int32) * layout.forks


def _found(table: Array, places: Array) -> Array:
    """A look-up in a loop of its own, since it would keep the work around it from being vector code."""
    return xla.fusion_barrier(arrays.look_up(table, places))


def _plain(tables: Tables, layout: Layout, now: Lanes) -> tuple[Array, Any, Any]:
    """Each lane's next entry, how many times it is taken, and the counters after that; as are the next two."""
    return _found(tables.entries, _cell(layout, now)), 1, None


def _counted(tables: Tables, layout: Layout, now: Lanes) -> tuple[Array, Any, Any]:
    """A state without a limit uses the spare counter. Turns of a repeat that do nothing are all taken at once."""
    state = xla.fusion_barrier(entries.following(now.entry))
    limit = _found(tables.rules, state)
    place = np.arange(len(state), dtype=np.int32) * _room(layout.states) + state - now.own + (limit == AFRESH)
    place = xla.fusion_barrier(jnp.where(limit != 0, place, len(now.counters) - 1))
    fork, count = count_up(limit, _found(now.counters, place).astype(jnp.int32))
    entry = _found(tables.entries, _cell(layout, now, fork))
    idle = (entries.following(entry) == state) & (entries.move(entry) | entries.writing_step(entry) == 0)
    more = xla.fusion_barrier(jnp.maximum(limit - count, 0) * (idle & (count > 0)))
    return entry, 1 + more, _store(now.counters, place, count + more)


def _drawn(tables: Tables, layout: Layout, now: Lanes) -> tuple[Array, Any, Any]:
    """As `Drawing.fork`, by bisection. A cell's last edge is 1, so a look past it need only stay there."""
    seed, budget = now.own
    number = xla.fusion_barrier(draw(seed, budget - now.left))
    place = first = xla.fusion_barrier(_cell(layout, now))
    for bit in reversed(range((layout.forks - 1).bit_length())):
        edge = place + (1 << bit) - 1
        if layout.forks != arrays.padded(layout.forks):
            edge = xla.fusion_barrier(jnp.minimum(edge, first + layout.forks - 1))
        place = xla.fusion_barrier(place + (number >= _found(tables.rules, edge)) * (1 << bit))
    return _found(tables.entries, place), 1, None


_CHOICES: dict[type, Callable] = {Table: _plain, Counting: _counted, Drawing: _drawn}


def _store(array: Array, places: Array, values: Array) -> Array:
    """A scatter, spelled out lane by lane, since a native function cannot hold one.

    A place and its value share a word, so each costs one load and needs no check of bounds.
    """

    bits = (len(array) - 1).bit_length()
    words = places.astype(jnp.uint32) << 32 - bits | values.astype(jnp.uint32) & (1 << 8 * array.itemsize) - 1

    def store(array: Array, word: Array) -> tuple[Array, None]:
        return arrays.put(array, word >> 32 - bits, word), None

    return lax.scan(store, array, xla.fusion_barrier(words), unroll=_STORES)[0]
