"""The tape's shortcut for an accelerator. It gives exactly the tapes and steps of the generic interpreter.

There every step would rewrite every tape in memory. But in a block of steps a head stays within a window of 32 cells,
and that is a few integers, one for each bit of a symbol. So steps work on those and on one more, the cursor; the tapes,
kept as bit planes too, are touched only between blocks. XLA ends a kernel every step or two, and writes to memory all
that a run then holds, so a step costs what these integers weigh.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo import kernel
from jaxevo.evaluation.interpreter import Observe, interpret
from jaxevo.genomes.base import Programs
from jaxevo.genomes.table import STUCK, Machine, Table, pack, unpack
from jaxevo.worlds.base import DONE, FIRST_OWN
from jaxevo.worlds.tape import VOID, Tape, TapeCase, TapeWorld, effect

_WORD = 32
_BLOCK = 15  # From the middle of a window, this many steps cannot leave it.
_PLACES = np.arange(_WORD, dtype=np.uint32)

# A cursor is an int32. From the lowest bit: a table's state (16 bits), the head in the window (5), the steps of this
# block (4), and whether the run has halted (1). An entry is added to it, and has above these the bits of the symbol
# that it flips.
_HEAD, _STEPS, _HALTED, _FLIPS = 16, 21, 25, 26
_STATE = (1 << _HEAD) - 1


class Lane(NamedTuple):
    """A run between blocks."""

    planes: tuple[Array, ...]  # uint32[words]: bit c of the p-th is bit p of `cells[c] - VOID`
    head: Array  # int32[]
    cursor: Array  # int32[], with only the state and whether it has halted
    control: Any  # Of a machine that is more than a table.
    steps: Array  # int32[]


def run_planes(
    world: TapeWorld, observe: Observe, programs: Programs, cases: TapeCase, budgets: Array
) -> tuple[Any, Array]:
    depth = (world.symbols - 1 - VOID).bit_length()
    if _FLIPS + depth > _WORD:
        return interpret(world, observe, programs, cases, budgets)
    machines = jax.vmap(partial(_lower, world))(programs)

    def begin(machine: Machine, case: TapeCase, index: Array) -> Lane:
        control = None if isinstance(machine, Table) else machine.start(index)
        return Lane(_packed(case.cells, depth), case.start, jnp.int32(0), control, jnp.int32(0))

    def advance(carry: tuple[Array, Lane]) -> tuple[Array, Lane]:
        """Runs that go on have all made the same number of steps, so `left` is known by case."""
        left, lanes = carry
        return jnp.maximum(left - _BLOCK, 0), jax.vmap(partial(block, left))(
            jnp.arange(kernel.count(programs)), machines, lanes
        )

    def block(left: Array, program: Array, machine: Machine, lanes: Lane) -> Lane:
        return jax.vmap(partial(_block, partial(_decide, machines, program, machine)))(left, lanes)

    def going(carry: tuple[Array, Lane]) -> Array:
        return ((carry[0] > 0) & (carry[1].cursor >> _HALTED == 0)).any()

    def finish(case: TapeCase, lane: Lane) -> Any:
        cells = _unpacked(lane.planes, len(case.cells))
        return observe(case, Tape(cells, lane.head, kernel.at(cells, lane.head)))

    lanes = jax.vmap(jax.vmap(begin, (None, 0, 0)), (0, None, None))(machines, cases, jnp.arange(len(budgets)))
    lanes = lax.while_loop(going, advance, (budgets, lanes))[1]
    return jax.vmap(jax.vmap(finish), (None, 0))(cases, lanes), lanes.steps


def _lower(world: TapeWorld, program: Any) -> Machine:
    """A program's machine over all symbols from VOID up, in whose entries the effects stand for the actions."""
    symbols = np.arange(VOID, world.symbols, dtype=np.int32)
    machine = program.lower(world, symbols[:, None])
    symbol, (target, action) = symbols.reshape(-1, *[1] * (machine.entries.ndim - 2)), unpack(machine.entries)
    action = jnp.where(symbol == VOID, STUCK, action)
    (written, move), stuck = effect(symbol, action - FIRST_OWN), action == STUCK
    moves = (move << _HEAD) + (jnp.int32(~stuck) << _STEPS) + (jnp.int32(stuck | (action == DONE)) << _HALTED)
    return machine._replace(entries=target + moves + ((written - VOID ^ symbol - VOID) << _FLIPS))


def _decide(
    machines: Machine, program: Array, machine: Machine, cursor: Array, control: Any, code: Array
) -> tuple[Any, Array]:
    """The next control, and the entry. A look-up in all tables at once fuses where one in a run's own would not."""
    if isinstance(machine, Table):
        states, codes = machine.entries.shape
        return None, kernel.take(machines.entries.ravel(), (program * states + (cursor & _STATE)) * codes + code)
    control, upper_half = machine.decide(control, code)
    return control, pack(0, upper_half)


def _block(decide: Any, left: Array, lane: Lane) -> Lane:
    def step(turn: Array, carry: tuple) -> tuple:
        window, cursor, control = carry
        place = (cursor >> _HEAD & _WORD - 1).astype(jnp.uint32)
        code = sum((plane >> place & 1) << bit for bit, plane in enumerate(window))
        control, entry = decide(cursor, control, jnp.int32(code))
        entry = jnp.where((turn < left) & (cursor >> _HALTED == 0), entry, 0)
        window = [plane ^ jnp.uint32(entry >> _FLIPS + bit & 1) << place for bit, plane in enumerate(window)]
        return window, (cursor & ~_STATE) + (entry & (1 << _FLIPS) - 1), control

    # How far each word lies beyond the window's first cell. A shift by 32 or more, as any negative is, leaves zero.
    offsets = _WORD * jnp.arange(len(lane.planes[0])) - (lane.head - _BLOCK)
    up, down = offsets.astype(jnp.uint32), (-offsets).astype(jnp.uint32)
    before = [jnp.bitwise_or.reduce(plane << up | plane >> down) for plane in lane.planes]
    start = before, lane.cursor + (_BLOCK << _HEAD), lane.control
    after, cursor, control = lax.fori_loop(0, _BLOCK, step, start, unroll=True)
    flips = map(jnp.bitwise_xor, before, after)
    return Lane(
        tuple(plane ^ (flip >> up | flip << down) for plane, flip in zip(lane.planes, flips, strict=True)),
        lane.head + (cursor >> _HEAD & _WORD - 1) - _BLOCK,
        cursor & (_STATE | 1 << _HALTED),
        control,
        lane.steps + (cursor >> _STEPS & _BLOCK),
    )


def _packed(cells: Array, depth: int) -> tuple[Array, ...]:
    codes = jnp.pad((cells - VOID).astype(jnp.uint32), (0, -len(cells) % _WORD)).reshape(-1, _WORD)
    return tuple(((codes >> bit & 1) << _PLACES).sum(1) for bit in range(depth))


def _unpacked(planes: tuple[Array, ...], width: int) -> Array:
    codes = sum((plane[:, None] >> _PLACES & 1) << bit for bit, plane in enumerate(planes))
    return jnp.ravel(codes)[:width].astype(jnp.int8) + VOID
