"""The robots' shortcut for a CPU core. It gives exactly the states and steps of the generic interpreter."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxevo import kernel
from jaxevo.evaluation.interpreter import Observe, Run, begin, interpret, step, tuned
from jaxevo.genomes.base import Programs
from jaxevo.genomes.table import STUCK
from jaxevo.worlds.arena import ArenaWorld
from jaxevo.worlds.base import Case, World, readings
from jaxevo.worlds.floor import FloorWorld
from jaxevo.worlds.grid import GridWorld
import os

_LANES = int(os.environ.get("L", 64))
_ROUND = int(os.environ.get("R", 12))
_BLOCK = 1024  # Programs that are lowered at a time.


class Lane(NamedTuple):
    number: Array  # int32[], program * cases + case; past the last run when the lane is idle
    machine: Any
    budget: Array
    run: Run


class _Unless(NamedTuple):
    """A machine that is stuck once its run has ended, so that a step of that run changes nothing."""

    machine: Any
    running: Array

    def decide(self, control: Any, reading: Array) -> tuple[Any, Array]:
        control, action = self.machine.decide(control, reading)
        return lax.optimization_barrier((control, jnp.where(self.running, action, STUCK)))


@tuned.register(ArenaWorld)
@tuned.register(FloorWorld)
@tuned.register(GridWorld)
def run_lanes(world: World, observe: Observe, programs: Programs, cases: Case, budgets: Array) -> tuple[Any, Array]:
    if kernel.is_wide():
        return interpret(world, observe, programs, cases, budgets)
    total = kernel.count(programs)
    size = -(-total // -(-total // _BLOCK))
    results = kernel.each(partial(_run_block, world, observe), kernel.blocks(programs, size), cases, budgets)
    return kernel.first(kernel.flatten(results), total)


def _run_block(world: World, observe: Observe, programs: Programs, cases: Case, budgets: Array) -> tuple[Any, Array]:
    size, count = kernel.count(programs), len(budgets)
    runs = size * count
    machines = lax.map(lambda program: program.lower(world, readings(world)), programs)
    starts = lax.map(lambda case: begin(world, kernel.at(machines, 0), case, jnp.int32(0)), cases)

    def lane_for(number: Array) -> Lane:
        case = lax.rem(number, count)
        machine, (run, budget) = kernel.at(machines, lax.div(number, count)), kernel.at((starts, budgets), case)
        run = run._replace(control=machine.start(case), running=run.running & (number < runs))
        return Lane(jnp.minimum(number, runs), machine, budget, run)

    def result_of(lane: Lane) -> tuple[Any, Array]:
        return observe(kernel.at(cases, lax.rem(lane.number, count)), lane.run.state), lane.run.steps

    def work(carry: tuple) -> tuple:
        lanes, waiting, results, ended, free = carry
        lanes = lax.fori_loop(
            0, free, lambda turn, lanes: kernel.put(lanes, kernel.at(ended, turn), lane_for(waiting + turn)), lanes
        )
        lanes = _round(world, lanes)

        def retire(turn: Array, results: Any) -> Any:
            lane = kernel.at(lanes, kernel.at(ended, turn))
            return kernel.put(results, lane.number, result_of(lane))

        waiting += free
        ended, free = _places(~lanes.run.running & (lanes.number < runs))
        lanes_out = lanes._replace(number=jnp.where(lanes.run.running, lanes.number, runs))
        return lanes_out, waiting, lax.fori_loop(0, free, retire, results), ended, free

    idle = lane_for(jnp.int32(runs))
    lanes = jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (_LANES, *leaf.shape)), idle)
    blank = jax.tree.map(lambda leaf: jnp.zeros((runs, *leaf.shape), leaf.dtype), jax.eval_shape(result_of, idle))
    start = lanes, jnp.int32(0), blank, jnp.arange(_LANES), jnp.int32(_LANES)
    results = lax.while_loop(lambda c: (c[1] < runs) | c[0].run.running.any(), work, start)[2]
    return jax.tree.map(lambda leaf: leaf.reshape(size, count, *leaf.shape[1:]), results)


def _round(world: World, lanes: Lane) -> Lane:
    def advance(machine: Any, budget: Array, run: Run) -> Run:
        with kernel.wide(True):
            return step(world, _Unless(machine, run.running), budget, run)

    return lanes._replace(
        run=lax.fori_loop(0, _ROUND, lambda _, run: jax.vmap(advance)(lanes.machine, lanes.budget, run), lanes.run)
    )


def _places(flags: Array) -> tuple[Array, Array]:
    """Where the true flags stand, and how many they are."""

    def note(place: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        places, found = carry
        return kernel.put(places, found, place), found + kernel.at(flags, place)

    return lax.fori_loop(0, len(flags), note, (jnp.zeros(len(flags), jnp.int32), jnp.int32(0)))
