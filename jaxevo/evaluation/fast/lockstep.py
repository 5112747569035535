"""The shortcut for runs of equal length on a CPU core. It gives exactly the states and steps of the interpreter.

- A few hundred runs take each step together, which compiles to vector code.
- Their programs' tables lie end to end, so a run needs no copy of its own, and deciding is one look-up.
- Steps that only wait are taken together with the action that follows them, which keeps the runs in step.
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
from jaxevo.core.kind import kind_of
from jaxevo.core.registers import readings_of
from jaxevo.core.world import FIRST_OWN, Case, State
from jaxevo.evaluation.fast.chains import intercepts
from jaxevo.evaluation.fast.folding import fields, tabulated
from jaxevo.evaluation.fast.lanes import run_any
from jaxevo.evaluation.interpreter import Observe, counted, tuned
from jaxevo.genomes.direct import Conditional
from jaxevo.genomes.table import STUCK, Table, lower, unpack
from jaxevo.worlds.lockstep import LockstepWorld

_LANES = 256  # Their arrays stay in a core's first cache.
_ROUND = 16  # Steps between looks at whether all have ended.
_VECTOR = 32  # Rows are padded to a multiple of this, or their ends would be scalar code.
_MOST_TESTS = 32  # In a state. `tabulated` has code for each.
_MOST_READINGS = 1024  # With more, making the tables takes longer than vector code saves.


class Lane(NamedTuple):
    """A run between two steps."""

    state: State
    entry: Array  # int32[], the last one of its table; all ones, whose action is STUCK, once the run has ended
    steps: Array  # int32[]


@tuned.register
def run_together(
    world: LockstepWorld, observe: Observe, programs: Programs, cases: Case, budgets: Array
) -> tuple[Any, Array]:
    maker, count = None if xla.is_vectorised() else _table_maker(world, programs), even(budgets, _LANES)
    if not maker or intercepts(world):
        return run_any(world, observe, programs, cases, budgets)
    table_of, decoded = maker

    def run_programs(programs: Programs, cases: Case, budgets: Array) -> tuple[Any, Array]:
        block = partial(_run_block, world, observe, decoded)
        results = in_chunks(block, count, (cases, budgets), lax.map(table_of, programs).entries)
        return jax.tree.map(lambda leaf: leaf.swapaxes(0, 1), results)

    return in_chunks(run_programs, even(programs, _LANES // count), programs, cases, budgets)


def _table_maker(world: LockstepWorld, programs: Programs) -> tuple[Callable, Callable] | None:
    """The function from a program to its table, and that from an entry to its target, action and waits; if any."""
    kind, readings = kind_of(programs), readings_of(world)
    if kind.draws or readings.count > _MOST_READINGS:
        return None
    if direct := kind.direct:  # Such a kind tests one register in a step, and so waits a lot.
        machine = jax.eval_shape(lambda: direct(arrays.at(programs, 0), world))
        if type(machine) is Conditional and type(machine.table) is Table and machine.tests.low.shape[1] <= _MOST_TESTS:
            rows = np.pad(readings.rows, ((0, -len(readings.rows) % _VECTOR), (0, 0)))
            return lambda program: tabulated(direct(program, world), rows), fields
    table_of = partial(lower, world=world, values=readings.rows)
    if type(jax.eval_shape(lambda: table_of(arrays.at(programs, 0)))) is Table:
        return table_of, lambda entry: (*unpack(entry), 0)
    return None


def _run_block(
    world: LockstepWorld, observe: Observe, decoded: Callable, items: tuple[Case, Array], tables: Array
) -> tuple[Any, Array]:
    """The results have the leading axes [cases, programs]."""
    (size, states, readings), count = tables.shape, len(items[1])
    cases, budgets = jax.tree.map(lambda leaf: jnp.concatenate([leaf] * size), items)
    origins, entries = jnp.arange(size).repeat(count) * states * readings, tables.ravel()

    def is_running(lane: Lane, budget: Array) -> Array:
        return counted(decoded(lane.entry)[1])[1] & (lane.steps < budget) & ~world.ended(lane.state)

    def step(lane: Lane, origin: Array, budget: Array) -> Lane:
        """The barriers keep the look-up, which is not vector code, in a loop of its own."""
        row = xla.fusion_barrier(origin + decoded(lane.entry)[0] * readings)
        entry = xla.fusion_barrier(
            entries.at[row + world.reading_number(lane.state)].get(mode="clip", wrap_negative_indices=False)
        )
        if not isinstance(waits := decoded(entry)[2], int):
            waited = jnp.minimum(waits, budget - lane.steps) * is_running(lane, budget)
            lane = lane._replace(steps=xla.fusion_barrier(lane.steps + waited))
        entry = xla.fusion_barrier(entry | STUCK * ~is_running(lane, budget))
        action = decoded(entry)[1]
        state = arrays.choose(action >= FIRST_OWN, world.step(lane.state, action - FIRST_OWN), lane.state)
        return Lane(state, entry, lane.steps + counted(action)[0])

    def advance(lanes: Lane) -> Lane:
        return lax.fori_loop(0, _ROUND, lambda _, lanes: jax.vmap(step)(lanes, origins, budgets), lanes)

    def any_running(lanes: Lane) -> Array:
        return arrays.reduce(jnp.logical_or, jax.vmap(is_running)(lanes, budgets))

    zeros = jnp.zeros_like(origins)  # As an entry: a `nop` that leads to the start.
    lanes = lax.while_loop(any_running, advance, Lane(jax.vmap(world.reset)(cases), zeros, zeros))
    results = jax.vmap(observe)(cases, lanes.state), lanes.steps
    return jax.tree.map(lambda leaf: leaf.reshape(size, count, *leaf.shape[1:]).swapaxes(0, 1), results)
