"""The shortcut for worlds with a small state on a CPU core. It gives the states and steps of the generic interpreter.

- Many runs take the interpreter's own step side by side (refilling.py), which compiles to vector code.
- Steps that only wait, such as a tree's inner nodes, are taken together with the action that follows them.
- In a `SmallWorld`, whole laps are counted and not run.

Any other world gets it, but for the laps, where its step is plain arithmetic on a few numbers.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxevo.core import arrays, xla
from jaxevo.core.chunks import even, in_chunks, largest_array
from jaxevo.core.genome import Programs
from jaxevo.core.world import Case, World
from jaxevo.evaluation.fast import chains, laps
from jaxevo.evaluation.fast.folding import fields, folded
from jaxevo.evaluation.fast.refilling import LANES, Runner, blank, run_all
from jaxevo.evaluation.interpreter import Observe, RunState, after, begin, interpret, tuned
from jaxevo.genomes.table import STUCK, Table, lower, reading_for
from jaxevo.worlds.small import SmallWorld

_ROUND = 8
_BLOCK = 1024  # Programs that are lowered at a time.
# A lane has its own copy of its machine and state. Beyond this, copying costs more than it saves.
_LANE_BYTES = 1 << 16
_ARRAY_BYTES = 256  # Of a step's largest array. With more, a core does better to update one run in place.
_MANY_RUNS = 1024  # With fewer, lanes take longer to compile than they save in a search.


class Tabled(NamedTuple):
    """The machine of one run: where its folded table begins among those of all programs."""

    origin: Array  # int32[]

    def start(self, case: Array) -> Array:
        return jnp.int32(0)


class Lane(NamedTuple):
    machine: Any
    budget: Array  # int32[]
    run: RunState
    mark: Any  # A `Mark`, in a world that has laps.


Step = Callable[[Any, Array, RunState], RunState]  # Of a lane's machine, its budget and its run.


@tuned.register
def run_small(
    world: SmallWorld, observe: Observe, programs: Programs, cases: Case, budgets: Array
) -> tuple[Any, Array]:
    lane = jax.eval_shape(lambda: (lower(arrays.at(programs, 0), world), arrays.at(cases, 0)))
    few = arrays.count(programs) * len(budgets) < LANES // 4  # Most lanes would be idle.
    large = arrays.nbytes(lane) > _LANE_BYTES
    if few or large or xla.is_vectorised() or chains.intercepts(world):
        return interpret(world, observe, programs, cases, budgets)
    return in_chunks(partial(_run_block, world, observe, True), even(programs, _BLOCK), programs, cases, budgets)


@tuned.register
def run_any(world: World, observe: Observe, programs: Programs, cases: Case, budgets: Array) -> tuple[Any, Array]:
    if xla.is_vectorised() or not _suits(world, programs, cases):
        return interpret(world, observe, programs, cases, budgets)
    return in_chunks(partial(_run_block, world, observe, False), even(programs, _BLOCK), programs, cases, budgets)


def _suits(world: World, programs: Programs, cases: Case) -> bool:
    """Whether runs are quicker side by side, where each takes every branch and writes whole arrays.

    With floats the answer does not depend on the number of runs, since other code may round them differently.
    """
    machine = jax.eval_shape(lambda: lower(arrays.at(programs, 0), world))
    tabled = type(machine) is Table and not chains.intercepts(world) and arrays.nbytes(machine) <= _LANE_BYTES
    if not (tabled or chains.is_chained(machine, world)):
        return False
    state = jax.eval_shape(lambda: (world.reset(arrays.at(cases, 0)), jnp.int32(0)))
    if max(map(arrays.nbytes, jax.tree.leaves(state))) > _ARRAY_BYTES:
        return False
    step = jax.jit(lambda state, action: (world.sense(later := world.step(state, action)), world.ended(later), later))
    with xla.vectorised(True):
        alone = step.trace(*state).jaxpr.jaxpr
        few = arrays.count(programs) * arrays.count(cases) < _MANY_RUNS and not xla.has_floats(alone)
        if xla.has_loop(alone) or (tabled and (few or xla.needs_runtime(alone))):
            return False
        together = jax.make_jaxpr(jax.vmap(step))(*blank(LANES, state)).jaxpr
    return xla.needs_runtime(together) <= xla.needs_runtime(alone) and largest_array(together) <= LANES * _ARRAY_BYTES


def _machines(world: World, programs: Programs) -> tuple[Any, Step]:
    """Each program's machine, and how a lane takes the steps up to its next action."""
    machine = jax.eval_shape(lambda: lower(arrays.at(programs, 0), world))
    if isinstance(machine, Table):
        tables = lax.map(lambda program: folded(lower(program, world)).entries.ravel(), programs)
        entries = xla.fusion_barrier(arrays.widened(xla.fusion_barrier(tables.ravel())))
        origins = jnp.arange(len(tables)) * tables.shape[1]
        return Tabled(origins), partial(_looked_up, world, entries, machine.entries.shape[1])
    if not chains.is_chained(machine, world):
        return lax.map(lambda program: lower(program, world), programs), partial(_decided, world)
    each = lax.map(lambda program: chains.chain_of(lower(program, world), world), programs)
    size, links, _ = each.entries.shape
    walk = partial(chains.walk, world, xla.fusion_barrier(chains.end_to_end(each)), links)

    def walked(walker: chains.Walker, budget: Array, run: RunState) -> RunState:
        control, action, waits, state = walk(walker, run.control, run.state, (budget - run.steps) * run.running)
        return _acted(world, budget, run._replace(state=state), control, action, waits)

    return chains.Walker(jnp.arange(size) * links, each.first), walked


def _run_block(
    world: Any, observe: Observe, has_laps: bool, programs: Programs, cases: Case, budgets: Array
) -> tuple[Any, Array]:
    machines, step = _machines(world, programs)
    starts = lax.map(lambda case: begin(world, arrays.at(machines, 0), case, jnp.int32(0)), cases)

    @jax.jit
    def lane_for(program: Array, case: Array, runs: Array) -> Lane:
        machine, (run, budget) = arrays.at(machines, program), arrays.at((starts, budgets), case)
        run = run._replace(control=machine.start(case), running=run.running & runs)
        return Lane(machine, budget, run, laps.mark_of(world, run) if has_laps else None)

    def advance(lanes: Lane, _: Array) -> tuple[Lane, Array]:
        lanes = _round_with_laps(world, step, lanes) if has_laps else _round(step, lanes)
        return lanes, lanes.run.running

    def result(lanes: Lane, lane: Array, case: Array) -> tuple[Any, Array]:
        run = arrays.at(lanes.run, lane)
        return observe(arrays.at(cases, case), run.state), run.steps

    runner = Runner(lambda lanes, lane, *run: arrays.put(lanes, lane, lane_for(*run)), advance, result)
    lanes = blank(LANES, lane_for.eval_shape(jnp.int32(0), jnp.int32(0), jnp.bool_(True)))
    return run_all(runner, lanes, LANES, arrays.count(programs), len(budgets))


def _round(step: Step, lanes: Lane) -> Lane:
    with xla.vectorised(True):  # Or a world's `arrays.put` would become a scatter.
        steps = partial(xla.without_recomputing(jax.vmap(step)), lanes.machine, lanes.budget)
        return lanes._replace(run=lax.fori_loop(0, _ROUND, lambda _, runs: steps(runs), lanes.run))


def _round_with_laps(world: SmallWorld, step: Step, lanes: Lane) -> Lane:
    def one_step(lane: Lane, run: RunState, lap: laps.Lap) -> tuple[RunState, laps.Lap]:
        run = step(lane.machine, lane.budget, run)
        return run, laps.noted(world, run, lane.mark, lap)

    start = lanes.run, laps.Lap(jnp.zeros(LANES, jnp.int32), jnp.zeros(LANES, jnp.int32))
    runs, found = lax.fori_loop(0, _ROUND, lambda _, carry: jax.vmap(one_step)(lanes, *carry), start)
    runs, marks = jax.vmap(partial(laps.skipped, world))(lanes.budget, runs, lanes.mark, found)
    return lanes._replace(run=runs, mark=marks)


def _looked_up(world: World, entries: Array, readings: int, machine: Tabled, budget: Array, run: RunState) -> RunState:
    place = xla.fusion_barrier(machine.origin + run.control * readings + world.reading_number(run.state))
    return _acted(world, budget, run, *fields(xla.fusion_barrier(arrays.look_up(entries, place))))


def _decided(world: World, machine: Any, budget: Array, run: RunState) -> RunState:
    """For a machine whose way through its `nop`s depends on more than its state."""
    with xla.vectorised(True):  # Or a machine's `arrays.put` would become a scatter.
        control, action = machine.decide(run.control, reading_for(machine, world, run.state))
    return _acted(world, budget, run, control, action, jnp.int32(0))


def _acted(world: World, budget: Array, run: RunState, control: Any, action: Array, waits: Array) -> RunState:
    """The run after its waits and its action. One that has ended, or ends on the way, is stuck, and stays as it is."""
    waits = jnp.minimum(waits, budget - run.steps) * run.running
    action, steps = xla.fusion_barrier(
        (jnp.where(run.running & (waits < budget - run.steps), action, STUCK), run.steps + waits)
    )
    return after(world, control, action, budget, run._replace(steps=steps))
