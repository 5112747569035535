"""The shortcut for small worlds on a CPU core. It gives exactly the states and steps of the generic interpreter.

- Many runs take the interpreter's own step side by side, which compiles to vector code. After every round of
  steps, each lane whose run has ended hands in its result and takes the next run.
- Steps that only wait, such as a tree's inner nodes, are taken together with the action that follows them.
- A run that returns to a marked situation, with the same control, repeats that lap for ever. Its whole laps are
  counted, not run. The mark moves on whenever the run's steps have doubled, so laps of any length are found
  (Brent's method).
"""

import operator
from functools import partial, reduce
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxevo.core import arrays, xla
from jaxevo.core.chunks import even, in_chunks
from jaxevo.core.genome import Programs
from jaxevo.core.world import Case
from jaxevo.evaluation.fast.folding import folded, look_ahead
from jaxevo.evaluation.interpreter import Observe, RunState, begin, interpret, step, tuned
from jaxevo.genomes.table import STUCK, lower
from jaxevo.worlds.small import SmallWorld

_LANES = 64  # Loops of 32 or fewer are not vectorised.
_ROUND = 8
_BLOCK = 1024  # Programs that are lowered at a time.
# A lane has its own copy of its machine and state. Beyond this, copying costs more than it saves.
_LANE_BYTES = 1 << 16


class Mark(NamedTuple):
    """A moment of a run."""

    moment: Any  # The machine's control and the world's situation.
    steps: Array  # int32[]
    tally: Array  # int32[]


class Lap(NamedTuple):
    steps: Array  # int32[]; 0 until one is found
    gain: Array  # int32[], of the tally


class Lane(NamedTuple):
    number: Array  # int32[], program * cases + case; past the last run when the lane is idle
    machine: Any
    budget: Array  # int32[]
    run: RunState
    mark: Mark


class Work(NamedTuple):
    lanes: Lane  # Stacked.
    free: Array  # int32[_LANES]: first the lanes that can take a run, then anything
    frees: Array  # int32[], how many can
    waiting: Array  # int32[], the first run that no lane has taken
    results: Any  # By run.


class _Decided(NamedTuple):
    """A machine whose next decision is known."""

    control: Any
    action: Array

    def decide(self, *_: Any) -> tuple[Any, Array]:
        return self.control, self.action


@tuned.register
def run_lanes(
    world: SmallWorld, observe: Observe, programs: Programs, cases: Case, budgets: Array
) -> tuple[Any, Array]:
    lane = jax.eval_shape(lambda: (lower(arrays.at(programs, 0), world), arrays.at(cases, 0)))
    few = arrays.count(programs) * len(budgets) < _LANES // 4  # Most lanes would be idle.
    if (
        few
        or xla.is_vectorised()
        or sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(lane)) > _LANE_BYTES
    ):
        return interpret(world, observe, programs, cases, budgets)
    return in_chunks(partial(_run_block, world, observe), even(programs, _BLOCK), programs, cases, budgets)


def _run_block(
    world: SmallWorld, observe: Observe, programs: Programs, cases: Case, budgets: Array
) -> tuple[Any, Array]:
    size, count = arrays.count(programs), len(budgets)
    runs = size * count
    machines = lax.map(lambda program: folded(lower(program, world)), programs)
    starts = lax.map(lambda case: begin(world, arrays.at(machines, 0), case, jnp.int32(0)), cases)

    def lane_for(number: Array) -> Lane:
        case = lax.rem(number, count)
        machine, (run, budget) = arrays.at(machines, lax.div(number, count)), arrays.at((starts, budgets), case)
        run = run._replace(control=machine.start(case), running=run.running & (number < runs))
        return Lane(number, machine, budget, run, _mark(world, run))

    def result_of(lane: Lane) -> tuple[Any, Array]:
        return observe(arrays.at(cases, lax.rem(lane.number, count)), lane.run.state), lane.run.steps

    def advance(work: Work) -> Work:
        """Each loop only writes the lanes or only reads them, so that XLA need not copy them."""

        def fill(turn: Array, lanes: Lane) -> Lane:
            return arrays.put(lanes, arrays.at(work.free, turn), lane_for(work.waiting + turn))

        def hand_in(turn: Array, results: Any) -> Any:
            lane = arrays.at(lanes, arrays.at(free, turn))
            return arrays.put(results, lane.number, result_of(lane))

        lanes = _round(world, lax.fori_loop(0, work.frees, fill, work.lanes))
        free, frees = _places(~lanes.run.running & (lanes.number < runs))
        return Work(lanes, free, frees, work.waiting + work.frees, lax.fori_loop(0, frees, hand_in, work.results))

    def blank(length: int, item: Any) -> Any:
        return jax.tree.map(lambda leaf: jnp.zeros((length, *leaf.shape), leaf.dtype), item)

    lane, zero = jax.eval_shape(lane_for, jnp.int32(0)), jnp.int32(0)
    work = Work(
        blank(_LANES, lane), jnp.arange(_LANES), zero + _LANES, zero, blank(runs, jax.eval_shape(result_of, lane))
    )
    work = lax.while_loop(lambda work: work.waiting + work.frees < runs + _LANES, advance, work)
    return jax.tree.map(lambda leaf: leaf.reshape(size, count, *leaf.shape[1:]), work.results)


def _round(world: SmallWorld, lanes: Lane) -> Lane:
    def one_step(lane: Lane, run: RunState, lap: Lap) -> tuple[RunState, Lap]:
        run = _step(world, lane.machine, lane.budget, run)
        now, mark = _mark(world, run), lane.mark
        same = jax.tree.leaves(jax.tree.map(lambda one, other: (one == other).all(), now.moment, mark.moment))
        back = xla.fusion_barrier((reduce(operator.and_, same) & (lap.steps == 0)).astype(jnp.int32))
        return run, Lap(lap.steps + back * (now.steps - mark.steps), lap.gain + back * (now.tally - mark.tally))

    start = lanes.run, Lap(jnp.zeros(_LANES, jnp.int32), jnp.zeros(_LANES, jnp.int32))
    runs, laps = lax.fori_loop(0, _ROUND, lambda _, carry: jax.vmap(one_step)(lanes, *carry), start)
    return jax.vmap(partial(_skip, world))(lanes._replace(run=runs), laps)


def _step(world: SmallWorld, machine: Any, budget: Array, run: RunState) -> RunState:
    """The steps up to the next action. A run that has ended, or ends on the way, is stuck, so it stays as it is."""
    with xla.vectorised(True):  # Or a machine's `arrays.put` would become a scatter.
        control, action, waits = look_ahead(machine, run.control, world.reading_number(run.state))
    waits = jnp.minimum(waits, budget - run.steps) * run.running
    action, steps = xla.fusion_barrier(
        (jnp.where(run.running & (waits < budget - run.steps), action, STUCK), run.steps + waits)
    )
    return step(world, _Decided(control, action), budget, run._replace(steps=steps))  # type: ignore[arg-type]


def _skip(world: SmallWorld, lane: Lane, lap: Lap) -> Lane:
    """Count the laps that fit before the run's last step. A lap adds the same from any of its moments."""
    run = lane.run
    by_steps = lax.div(lane.budget - 1 - run.steps, jnp.maximum(lap.steps, 1))
    by_tally = lax.div(jnp.int32(world.room(run.state)), jnp.maximum(lap.gain, 1))
    laps = xla.fusion_barrier(jnp.where(lap.gain > 0, jnp.minimum(by_steps, by_tally), by_steps) * run.running)
    run = run._replace(state=world.add(run.state, laps * lap.gain), steps=run.steps + laps * lap.steps)
    moves_on = (run.steps >> 1 >= lane.mark.steps) | (lap.steps > 0)
    return lane._replace(run=run, mark=arrays.choose(moves_on, _mark(world, run), lane.mark))


def _mark(world: SmallWorld, run: RunState) -> Mark:
    return Mark((run.control, world.situation(run.state)), run.steps, world.tally(run.state))


def _places(flags: Array) -> tuple[Array, Array]:
    """Where the true flags stand, and how many they are."""

    def note(place: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        places, found = carry
        return arrays.put(places, found, place), found + arrays.at(flags, place)

    return lax.fori_loop(0, len(flags), note, (jnp.zeros(len(flags), jnp.int32), jnp.int32(0)))
