"""The tape's shortcut for a CPU core. It gives exactly the tapes and steps of the generic interpreter.

- Machine and world fold into one table, from state and symbol to what is written, the move and the next state.
- An entry that does not move is joined with the one after it. Near the end of its budget a run uses a second,
  unjoined table, so it stops on the very step.
- Several runs advance side by side, to hide the latency of each one's two dependent loads. After every round of
  steps, a lane whose run has ended takes the next run.
- A run that ends a round where it began it, without having changed the tape, repeats that round for ever. Its
  whole laps are counted, not run.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo import kernel
from jaxevo.evaluation.interpreter import Observe, interpret, tuned
from jaxevo.genomes.base import Programs
from jaxevo.genomes.table import STUCK, unpack
from jaxevo.worlds.base import DONE, FIRST_OWN
from jaxevo.worlds.tape import VOID, Tape, TapeCase, TapeWorld, effect

_LANES = 16
_ROUND = 12  # Laps of 1, 2, 3, 4, 6 or 12 entries are caught.
_JOINED = 2  # The most steps in one entry.
_BLOCK_CELLS = 1 << 18  # Tapes in work at a time; they should stay in a core's own cache.

# An entry is an int32. From the lowest bit: the symbol written (8 bits), the move plus one (2), the steps it
# costs (2), whether it changes the cell (1), and where the next state's entries begin (18).
_MOVE, _COST, _CHANGES, _NEXT = 8, 10, 12, 13
_MAX_ENTRIES = 1 << 18
_HALTED = 0  # Where the entries of the state after the end begin. They cost nothing and change nothing.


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
    tables = jax.eval_shape(jax.vmap(lambda program: program.lower(world, _symbols(world))), programs)
    entries = tables.entries.size // len(tables.entries)
    # A subclass may have rules of its own.
    if kernel.is_wide() or type(world) is not TapeWorld or entries >= _MAX_ENTRIES // 2:
        return interpret(world, observe, programs, cases, budgets)
    total = kernel.count(programs)
    most = max(1, min(_BLOCK_CELLS // cases.cells.size, _MAX_ENTRIES // entries - 1))
    size = -(-total // -(-total // most))  # Blocks of even size leave little padding.
    results = kernel.each(partial(_run_block, world, observe), kernel.blocks(programs, size), cases, budgets)
    return kernel.first(kernel.flatten(results), total)


def _run_block(
    world: TapeWorld, observe: Observe, programs: Programs, cases: TapeCase, budgets: Array
) -> tuple[Any, Array]:
    size, (count, width) = kernel.count(programs), cases.cells.shape
    (table, entries), runs = _tables(world, programs), size * count

    def begin(run: Array) -> Lanes:
        """A first entry that does nothing but lead to the program's start. Idle lanes wait on a spare cell."""
        program, case = lax.div(run, count), lax.rem(run, count)
        start, symbol, budget = kernel.take((cases.start, first_symbols, budgets), case)
        entry = _entry(symbol, 0, 0, False, (program + 1) * entries)
        return Lanes(run, entry, jnp.where(run < runs, run * width + start, runs * width), budget * (run < runs))

    def work(carry: tuple) -> tuple:
        lanes, waiting, tapes, heads, left = carry
        lanes, tapes = _round(table, lanes, tapes)
        slots = jnp.minimum(lanes.run, runs)
        heads, left = _store(heads, slots, lanes.head), _store(left, slots, lanes.left)
        ended = _field(lanes.entry, _COST, 2) == 0
        turn = (ended & np.tri(_LANES, k=-1, dtype=bool)).sum(1, dtype=jnp.int32)
        return kernel.choose(ended, begin(waiting + turn), lanes), waiting + ended.sum(), tapes, heads, left

    first_symbols = jax.vmap(lambda case: world.reset(case).symbol)(cases)
    tapes = lax.fori_loop(
        0,
        size,
        lambda program, tapes: lax.dynamic_update_slice(tapes, cases.cells.ravel(), (program * count * width,)),
        jnp.zeros(_padded(runs * width + 1), jnp.int8),
    )
    blank = jnp.zeros(_padded(runs + 1), jnp.int32)
    start = (begin(jnp.arange(_LANES)), jnp.int32(_LANES), tapes, blank, blank)
    _, _, tapes, heads, left = lax.while_loop(lambda carry: (carry[0].run < runs).any(), work, start)

    def finish(run: Array) -> Any:
        cells, head = lax.dynamic_slice_in_dim(tapes, run * width, width), kernel.at(heads, run) - run * width
        return observe(kernel.at(cases, lax.rem(run, count)), Tape(cells, head, kernel.at(cells, head)))

    observed = jax.tree.map(lambda leaf: leaf.reshape(size, count, *leaf.shape[1:]), lax.map(finish, jnp.arange(runs)))
    return observed, budgets - left[:runs].reshape(size, count)


def _round(table: Array, before: Lanes, tapes: Array) -> tuple[Lanes, Array]:
    def step(_: Array, carry: tuple) -> tuple:
        entry, head, left, seen, tapes = carry
        # Writing first and reading after lets XLA update the tapes in place.
        tapes = _store(tapes, head, entry)
        head, left = head + _field(entry, _MOVE, 2) - 1, left - _field(entry, _COST, 2)
        row = jnp.where(left > 0, (entry >> _NEXT) + (left < _JOINED) * (len(table) // 2), _HALTED) - VOID
        # The barrier keeps the arithmetic above in vector loops, out of the look-ups' scalar one.
        head, left, row, seen, tapes = lax.optimization_barrier((head, left, row, seen | entry, tapes))
        return _load(table, row + _load(tapes, head)), head, left, seen, tapes

    start = (before.entry, before.head, before.left, jnp.zeros(_LANES, jnp.int32), tapes)
    entry, head, left, seen, tapes = lax.fori_loop(0, _ROUND, step, start)
    lap = before.left - left
    circling = (entry == before.entry) & (head == before.head) & (_field(seen, _CHANGES, 1) == 0) & (lap > 0)
    # Enough steps stay for the entry that is already looked up.
    skipped = _JOINED + lax.rem(left - _JOINED, jnp.maximum(lap, 1))
    return Lanes(before.run, entry, head, jnp.where(circling & (left > _JOINED), skipped, left)), tapes


def _symbols(world: TapeWorld) -> np.ndarray:
    """The readings of a state's entries: from VOID up, to fill whole vectors."""
    return VOID + np.arange(-(-(world.symbols - VOID) // 8) * 8, dtype=np.int32)[:, None]


def _tables(world: TapeWorld, programs: Programs) -> tuple[Array, int]:
    """All entries, and how many a program has.

    The first half has the joined entries and the second the plain ones. Each half starts with _HALTED, in the room
    of one program, and goes on by program, state and symbol.
    """
    symbol = _symbols(world)[:, 0]

    def build(number: Array, tables: Array) -> Array:
        target, action = unpack(kernel.at(programs, number - 1).lower(world, _symbols(world)).entries)
        action = jnp.where(symbol == VOID, STUCK, action)
        written, move = effect(symbol, action - FIRST_OWN)
        origin = number * action.size
        following = jnp.where((action == STUCK) | (action == DONE), _HALTED, origin + target * len(symbol))
        plain = lax.optimization_barrier(_entry(written, move, action != STUCK, written != symbol, following))
        tables = lax.dynamic_update_slice(tables, plain.ravel(), (origin + len(tables) // 2,))
        return lax.dynamic_update_slice(tables, _join(plain, origin, symbol).ravel(), (origin,))

    shape = jax.eval_shape(lambda: kernel.at(programs, 0).lower(world, _symbols(world))).entries.shape
    entries = shape[0] * shape[1]
    blank = jnp.zeros(2 * _padded((kernel.count(programs) + 1) * entries), jnp.int32)
    halted = _entry(symbol, 0, 0, False, _HALTED)
    blank = lax.dynamic_update_slice(lax.dynamic_update_slice(blank, halted, (0,)), halted, (len(blank) // 2,))
    return lax.fori_loop(1, kernel.count(programs) + 1, build, blank), entries


def _join(plain: Array, origin: Array, symbol: np.ndarray) -> Array:
    stays = (_field(plain, _MOVE, 2) == 1) & (plain >> _NEXT != _HALTED)
    place = (plain >> _NEXT) - origin + plain.astype(jnp.int8) - VOID
    second = kernel.take(plain.ravel(), place * stays)
    changes = (second.astype(jnp.int8) != symbol).astype(jnp.int32)
    return jnp.where(stays, (second & ~(1 << _CHANGES) | changes << _CHANGES) + (plain & 3 << _COST), plain)


def _entry(written: Array, move: Any, cost: Any, changes: Any, following: Array) -> Array:
    small = written.astype(jnp.int32) & 0xFF | (move + 1) << _MOVE | jnp.int32(cost) << _COST
    return small | jnp.int32(changes) << _CHANGES | following << _NEXT


def _field(entry: Array, shift: int, bits: int) -> Array:
    return entry >> shift & (1 << bits) - 1


def _load(array: Array, places: Array) -> Array:
    return kernel.take(array, _inside(array, places))


@jax.jit
def _store(array: Array, places: Array, values: Array) -> Array:
    """A scatter, spelled out lane by lane, since a native function cannot hold one."""
    places, values = _inside(array, places), values.astype(array.dtype)
    for lane in range(_LANES):
        place = lax.index_in_dim(places, lane, keepdims=False)
        value = lax.slice_in_dim(values, lane, lane + 1)
        array = lax.dynamic_update_slice(array, value, (place,), allow_negative_indices=False)
    return array


def _inside(array: Array, places: Array) -> Array:
    """The places as they are, but masked, so that the compiler needs no bounds checks. Sizes are powers of two."""
    return places & len(array) - 1


def _padded(size: int) -> int:
    return 1 << (size - 1).bit_length()
