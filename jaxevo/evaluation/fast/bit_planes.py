"""The tape's shortcut for an accelerator. It gives exactly the tapes and steps of the generic interpreter.

There every step would rewrite every tape in memory. But in a block of steps a head stays within a window of 32 cells,
and that is a few integers, one for each bit of a symbol. So steps work on those; the tapes, kept as bit planes too,
are touched only between blocks.

XLA ends a kernel after two look-ups in memory, and writes out all that a run then holds. So a small table is packed
into a few integers, and an entry is picked from them by selects. A whole block is then one kernel, in registers.
"""

import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays
from jaxevo.core.genome import Programs
from jaxevo.core.world import DONE, FIRST_OWN
from jaxevo.evaluation.compaction import as_one_batch, run_to_end
from jaxevo.evaluation.interpreter import Observe
from jaxevo.genomes.table import STUCK, Machine, Table, lower, pack, unpack
from jaxevo.worlds.tape import VOID, Tape, TapeCase, TapeWorld, effect

_WORD = 32
_BLOCK = 15  # From the middle of a window, this many steps cannot leave it.
_LAP = 12  # A run that ends a block where it was this many steps before, on the same cells, will do so for ever.
_PLACES = np.arange(_WORD, dtype=np.uint32)
_TABLE_WORDS, _TAPE_WORDS = 64, 4  # The most of a table, and of a plane, that are kept in registers.

# An entry is a uint32. From the lowest bit: move left, move right, the bits of the symbol that it flips, and a table's
# next state. Both moves at once halt the run; then 1 in place of the state says that this was a step, a `done`.
_LEFT, _RIGHT, _HALT, _FLIPS = 1, 2, 3, 2

# (control, a table's state, the bits of the symbol under the head) -> the next control, and the entry
Decide = Callable[[Any, Array, Sequence[Array]], tuple[Any, Array]]


class Lane(NamedTuple):
    """A run between blocks."""

    # Bit c of the p-th plane is bit p of `cells[c] - VOID`. A plane is cut into pieces: words, or one uint32[words].
    planes: list[list[Array]]
    head: Array  # int32[]
    entry: Array  # uint32[], the last one
    control: Any  # Of a machine that is more than a table.
    left: Array  # int32[], steps of the budget


def run_planes(
    world: TapeWorld, observe: Observe, programs: Programs, cases: TapeCase, budgets: Array
) -> tuple[Any, Array]:
    depth = (world.symbols - 1 - VOID).bit_length()
    machines = jax.vmap(partial(_lower, world, depth))(programs)

    def begin(machine: Machine, case: TapeCase, budget: Array, index: Array) -> Lane:
        control = None if isinstance(machine, Table) else machine.start(index)
        return Lane(_packed(case.cells, depth), case.start, jnp.uint32(0), control, budget)

    def finish(case: TapeCase, lane: Lane) -> Any:
        cells = _unpacked(lane.planes, len(case.cells))
        return observe(case, Tape(cells, lane.head, arrays.at(cells, lane.head)))

    lanes = jax.vmap(lambda machine: jax.vmap(partial(begin, machine))(cases, budgets, jnp.arange(len(budgets))))(
        machines
    )
    lanes = as_one_batch(partial(_to_end, depth))(machines, lanes)
    return jax.vmap(jax.vmap(finish), (None, 0))(cases, lanes), budgets - lanes.left


def _to_end(depth: int, machines: Machine, lanes: Lane) -> Lane:
    def going(lanes: Lane) -> Array:
        return (lanes.left > 0) & (lanes.entry & _HALT != _HALT)

    tables, decider = _deciders(machines, depth)
    return run_to_end(lambda table, _, lane: _block(partial(decider, table), lane), going, tables, None, lanes)


def _lower(world: TapeWorld, depth: int, program: Any) -> Machine:
    """A program's machine over all symbols from VOID up. A table has our entries; others have them as their actions."""
    symbols = np.arange(VOID, world.symbols, dtype=np.int32)
    machine = lower(program, world, symbols[:, None])
    symbol, (target, action) = symbols.reshape(-1, *[1] * (machine.entries.ndim - 2)), unpack(machine.entries)
    action = jnp.where(symbol == VOID, STUCK, action)
    written, move = effect(symbol, action - FIRST_OWN)
    acting = (move < 0) * _LEFT | (move > 0) * _RIGHT | (written - VOID ^ symbol - VOID) << _FLIPS
    acting |= target << _FLIPS + depth if isinstance(machine, Table) else 0
    entries = jnp.where((action == STUCK) | (action == DONE), _HALT | (action == DONE) * (1 << _FLIPS + depth), acting)
    return machine._replace(entries=jnp.uint32(entries) if isinstance(machine, Table) else pack(target, entries))


def _deciders(machines: Machine, depth: int) -> tuple[Any, Callable]:
    """Something for each program, and a function that with it as first argument is the program's `Decide`."""
    if not isinstance(machines, Table):
        return machines, _by_machine
    programs, states, codes = machines.entries.shape
    width = arrays.padded(_FLIPS + depth + max(1, (states - 1).bit_length()))
    each = _WORD // width
    if codes * -(-states // each) > _TABLE_WORDS:  # A look-up in all tables at once fuses; one in a run's own does not.
        return jnp.arange(programs) * states * codes, partial(_by_look_up, machines.entries.ravel(), codes)
    entries = jnp.pad(machines.entries, ((0, 0), (0, -states % each), (0, 0))).reshape(programs, -1, each, codes)
    words = (entries << _PLACES[::width, None]).sum(2)
    return [jnp.unstack(row, axis=1) for row in jnp.unstack(words, axis=1)], partial(_by_selects, width)


def _by_machine(machine: Machine, control: Any, _: Array, bits: Sequence[Array]) -> tuple[Any, Array]:
    control, entry = machine.decide(control, _number(bits))
    return control, jnp.uint32(entry)


def _by_look_up(
    entries: Array, codes: int, origin: Array, _: None, state: Array, bits: Sequence[Array]
) -> tuple[None, Array]:
    return None, arrays.take(entries, origin + jnp.int32(state) * codes + _number(bits))


def _by_selects(
    width: int, words: list[Sequence[Array]], _: None, state: Array, bits: Sequence[Array]
) -> tuple[None, Array]:
    """`words[row][code]` holds the entries of several states, each `width` bits wide."""
    each = _WORD // width
    rows = [_select(row, bits) for row in words]
    word = _select(rows, [state & each << bit != 0 for bit in range((len(rows) - 1).bit_length())])
    return None, word >> (state * width & _WORD - 1) & np.uint32((1 << width) - 1)


def _select(items: Sequence[Array], bits: Sequence[Array]) -> Array:
    """`items[_number(bits)]`."""
    for bit in bits:
        pairs = [items[place : place + 2] for place in range(0, len(items), 2)]
        items = [lax.select(bit, *pair[::-1]) if len(pair) == 2 else pair[0] for pair in pairs]
    return items[0]


def _number(bits: Sequence[Array]) -> Array:
    return reduce(operator.or_, (jnp.int32(bit) << place for place, bit in enumerate(bits)))


def _block(decide: Decide, lane: Lane) -> Lane:
    def step(_: Array, carry: tuple) -> tuple:
        window, cell, last, control, left = carry  # The one bit of `cell` is the head.
        control, entry = decide(control, last >> _FLIPS + len(window), [plane & cell != 0 for plane in window])
        entry = jnp.where((left > 0) & (last & _HALT != _HALT), entry, _HALT)
        # A product in place of a shift, since a GPU's multipliers are otherwise idle.
        window = [plane ^ (entry >> _FLIPS + bit) * cell & cell for bit, plane in enumerate(window)]
        return window, (cell + cell * (entry >> 1 & 1)) >> (entry & 1), entry, control, left - (entry != _HALT)

    # How far each word lies beyond the window's first cell. A shift by 32 or more, as any negative is, leaves zero.
    offsets = [_WORD * numbers - (lane.head - _BLOCK) for numbers in _pieces(np.arange(_words(lane.planes[0])))]
    shifts = [(offset.astype(jnp.uint32), (-offset).astype(jnp.uint32)) for offset in offsets]

    def cut(plane: list[Array]) -> Array:
        parts = (piece << up | piece >> down for piece, (up, down) in zip(plane, shifts, strict=True))
        return reduce(operator.or_, map(partial(jnp.bitwise_or.reduce, axis=None), parts))

    def flipped(plane: list[Array], flips: Array) -> list[Array]:
        return [piece ^ (flips >> up | flips << down) for piece, (up, down) in zip(plane, shifts, strict=True)]

    before = [*map(cut, lane.planes)]
    start = before, jnp.uint32(1 << _BLOCK), lane.entry, lane.control, lane.left
    mark = lax.fori_loop(0, _BLOCK - _LAP, step, start, unroll=True)
    after, cell, entry, control, left = lax.fori_loop(0, _LAP, step, mark, unroll=True)
    if control is None:  # Whole laps are counted, not run.
        laps = arrays.same((after, cell, entry), mark[:3]) & (entry != _HALT)
        left = jnp.where(laps, lax.rem(left, _LAP), left)
    planes = [*map(flipped, lane.planes, map(jnp.bitwise_xor, before, after))]
    return Lane(planes, lane.head + jnp.int32(lax.population_count(cell - 1)) - _BLOCK, entry, control, left)


def _pieces(words: Any) -> list[Any]:
    """The words of a short plane are each an array of their own, since a reduction over them would end a kernel."""
    return [*words] if len(words) <= _TAPE_WORDS else [words]


def _words(plane: list[Array]) -> int:
    return sum(piece.size for piece in plane)


def _packed(cells: Array, depth: int) -> list[list[Array]]:
    codes = jnp.pad((cells - VOID).astype(jnp.uint32), (0, -len(cells) % _WORD)).reshape(-1, _WORD)
    return [_pieces(((codes >> bit & 1) << _PLACES).sum(1)) for bit in range(depth)]


def _unpacked(planes: list[list[Array]], width: int) -> Array:
    codes = sum((arrays.concatenate(*plane)[:, None] >> _PLACES & 1) << bit for bit, plane in enumerate(planes))
    return jnp.ravel(codes)[:width].astype(jnp.int8) + VOID
