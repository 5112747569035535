"""The tape's shortcut for a CPU core. It gives exactly the tapes and steps of the generic interpreter.

- Machine and world fold into one table (tape_tables.py), in which an entry may stand for several steps.
- Several runs advance side by side, to hide the latency of each one's dependent loads. After every round of
  entries, a lane whose run has ended takes the next run.
- A run that ends a round where it began it, having changed nothing and drawn nothing, repeats that round for ever.
  Its whole laps are counted, not run.
"""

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
from jaxevo.evaluation.fast.tape_tables import Layout, Tables
from jaxevo.evaluation.interpreter import Observe, interpret, tuned
from jaxevo.genomes.table import AFRESH, Counting, Drawing, count_up, draw, has_table, run_seed
from jaxevo.worlds.tape import VOID, Tape, TapeCase, TapeWorld

_LANES = 16
_ROUND = 12  # Laps of 1, 2, 3, 4, 6 or 12 entries are caught.
_BLOCK_CELLS, _BLOCK_ENTRIES = 1 << 18, 1 << 15  # In work at a time; they should stay in a core's own cache.


class Lanes(NamedTuple):
    """Runs in progress; every field is int32[_LANES]."""

    run: Array  # program * cases + case; past the last run when the lane is idle
    entry: Array  # looked up, but not yet done
    head: Array  # into the block's tapes, end to end
    left: Array  # steps of the budget


@tuned.register
def run_tapes(
    world: TapeWorld, observe: Observe, programs: Programs, cases: TapeCase, budgets: Array
) -> tuple[Any, Array]:
    if type(world) is not TapeWorld or not has_table(programs):  # A subclass may have rules of its own.
        return interpret(world, observe, programs, cases, budgets)
    if xla.is_vectorised():
        return run_planes(world, observe, programs, cases, budgets)
    layout = entries.layout_of(world, programs)
    if 2 * layout.cells > entries.MAX_CELLS:
        return interpret(world, observe, programs, cases, budgets)
    most = min(_BLOCK_CELLS // cases.cells.size, _BLOCK_ENTRIES // (layout.cells * layout.forks) - 1)
    return in_chunks(partial(_run_block, world, layout, observe), even(programs, most), programs, cases, budgets)


def _run_block(
    world: TapeWorld, layout: Layout, observe: Observe, programs: Programs, cases: TapeCase, budgets: Array
) -> tuple[Any, Array]:
    size, (count, width) = arrays.count(programs), cases.cells.shape
    tables, runs = entries.build(world, layout, programs), size * count

    def begin(run: Array) -> Lanes:
        """A first entry that does nothing but lead to the program's start. Idle lanes wait on a spare cell."""
        program, case = lax.div(run, count), lax.rem(run, count)
        start, symbol, budget = arrays.take((cases.start, first_symbols, budgets), case)
        entry = entries.entry(symbol, 0, 0, False, (program + 1) * layout.cells)
        return Lanes(run, entry, jnp.where(run < runs, run * width + start, runs * width), budget * (run < runs))

    def fork(run: Array) -> Any:
        """How the lanes of these runs choose among a cell's entries."""
        program, case = lax.div(run, count), lax.rem(run, count)
        if layout.kind is Counting:
            return partial(_count, tables, layout, (run - program - 1) * layout.states)
        if layout.kind is Drawing:
            seeds = run_seed(arrays.take(programs.seed, jnp.minimum(program, size - 1)), case)
            return partial(_draw, tables, layout, *xla.fusion_barrier((seeds, arrays.take(budgets, case))))
        return lambda cell, left, counters: (0, counters)

    def work(carry: tuple) -> tuple:
        lanes, waiting, memory, heads, left = carry
        lanes, memory = _round(tables, layout, fork(lanes.run), lanes, memory)
        slots = jnp.minimum(lanes.run, runs)
        heads, left = _store(heads, slots, lanes.head), _store(left, slots, lanes.left)
        ended = entries.cost(lanes.entry) == 0
        turn = (ended & np.tri(_LANES, k=-1, dtype=bool)).sum(1, dtype=jnp.int32)
        return arrays.choose(ended, begin(waiting + turn), lanes), waiting + ended.sum(), memory, heads, left

    def lay(program: Array, tapes: Array) -> Array:
        return lax.dynamic_update_slice(tapes, cases.cells.ravel(), (program * count * width,))

    first_symbols = jax.vmap(lambda case: world.reset(case).symbol)(cases)
    tapes = lax.fori_loop(0, size, lay, jnp.zeros(arrays.padded(runs * width + 1), jnp.int8))
    counters = jnp.zeros(arrays.padded(runs * layout.states + 1), jnp.int16) if layout.kind is Counting else None
    blank = jnp.zeros(arrays.padded(runs + 1), jnp.int32)
    start = (begin(jnp.arange(_LANES)), jnp.int32(_LANES), (tapes, counters), blank, blank)
    _, _, (tapes, _), heads, left = lax.while_loop(lambda carry: (carry[0].run < runs).any(), work, start)

    def finish(run: Array) -> Any:
        cells, head = lax.dynamic_slice_in_dim(tapes, run * width, width), arrays.at(heads, run) - run * width
        return observe(arrays.at(cases, lax.rem(run, count)), Tape(cells, head, arrays.at(cells, head)))

    observed = jax.tree.map(lambda leaf: leaf.reshape(size, count, *leaf.shape[1:]), lax.map(finish, jnp.arange(runs)))
    return observed, budgets - left[:runs].reshape(size, count)


def _round(tables: Tables, layout: Layout, fork: Any, before: Lanes, memory: tuple) -> tuple[Lanes, tuple]:
    def step(_: Array, carry: tuple) -> tuple:
        entry, head, left, seen, (tapes, counters) = carry
        # Writing first and reading after lets XLA update the tapes in place.
        tapes = _store(tapes, head, entry)
        head, left = head + entries.move(entry), left - entries.cost(entry)
        row = jnp.where(left > 0, entries.following(entry), entries.HALTED) - VOID
        # The plain entries follow the joined ones.
        row += (left < layout.joined) * (len(tables.entries) // layout.forks // 2) if layout.joined > 1 else 0
        head, left, row, seen = xla.fusion_barrier((head, left, row, seen | entry))
        cell = row + arrays.look_up(tapes, head)
        cell = xla.fusion_barrier(cell) if layout.forks > 1 else cell
        choice, counters = fork(cell, left, counters)
        return arrays.look_up(tables.entries, cell * layout.forks + choice), head, left, seen, (tapes, counters)

    start = (before.entry, before.head, before.left, jnp.zeros(_LANES, jnp.int32), memory)
    entry, head, left, seen, memory = lax.fori_loop(0, _ROUND, step, start)
    lap, kept = before.left - left, layout.joined  # Enough steps stay for the entry that is already looked up.
    circling = (entry == before.entry) & (head == before.head) & ~entries.changes(seen) & (lap > 0) & (left > kept)
    return Lanes(
        before.run, entry, head, jnp.where(circling, kept + lax.rem(left - kept, jnp.maximum(lap, 1)), left)
    ), memory


def _count(tables: Tables, layout: Layout, offsets: Array, cell: Array, _: Array, counters: Array) -> tuple:
    """Each run has a counter for each state. A state without a limit uses the last, which is spare."""
    within = (cell & len(tables.entries) // layout.forks // 2 - 1).astype(jnp.uint32)
    state = lax.div(within, np.uint32(layout.cells // layout.states)).astype(jnp.int32)
    limit = arrays.look_up(tables.rules, state)
    place = jnp.where(limit != 0, offsets + state + (limit == AFRESH), len(counters) - 1)
    choice, count, place = xla.fusion_barrier((*count_up(limit, arrays.look_up(counters, place)), place))
    return choice, _store(counters, place, count)


def _draw(tables: Tables, layout: Layout, seeds: Array, budgets: Array, cell: Array, left: Array, _: None) -> tuple:
    """As `Drawing.fork`, by bisection. A cell's last edge is 1, so a look past it need only stay there."""
    number, first, choice = xla.fusion_barrier(draw(seeds, budgets - left)), cell * layout.forks, jnp.zeros_like(cell)
    for bit in reversed(range((layout.forks - 1).bit_length())):
        place = choice + (1 << bit) - 1
        place = place if layout.forks == arrays.padded(layout.forks) else jnp.minimum(place, layout.forks - 1)
        choice = xla.fusion_barrier(choice + (number >= arrays.look_up(tables.rules, first + place)) * (1 << bit))
    return choice, None


@jax.jit
def _store(array: Array, places: Array, values: Array) -> Array:
    """A scatter, spelled out lane by lane, since a native function cannot hold one."""
    places, values = arrays.masked(places, len(array)), values.astype(array.dtype)
    for lane in range(_LANES):
        place = lax.index_in_dim(places, lane, keepdims=False)
        value = lax.slice_in_dim(values, lane, lane + 1)
        array = lax.dynamic_update_slice(array, value, (place,), allow_negative_indices=False)
    return array
