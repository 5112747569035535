"""Laps in a `SmallWorld`, which are counted and not run.

A run that returns to a marked situation, with the same control, repeats that lap for ever. The mark moves on whenever
the run's steps have doubled, so laps of any length are found (Brent's method).
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxevo.core import arrays, xla
from jaxevo.evaluation.interpreter import RunState
from jaxevo.worlds.small import SmallWorld


class Mark(NamedTuple):
    """A moment of a run."""

    moment: Any  # The machine's control and the world's situation.
    steps: Array  # int32[]
    tally: Array  # int32[]


class Lap(NamedTuple):
    steps: Array  # int32[]; 0 until one is found
    gain: Array  # int32[], of the tally


def mark_of(world: SmallWorld, run: RunState) -> Mark:
    return Mark((run.control, world.situation(run.state)), run.steps, world.tally(run.state))


def noted(world: SmallWorld, run: RunState, mark: Mark, lap: Lap) -> Lap:
    """The first lap that is found: `lap`, or else the one from the mark to here."""
    now = mark_of(world, run)
    back = xla.fusion_barrier((arrays.same(now.moment, mark.moment) & (lap.steps == 0)).astype(jnp.int32))
    return Lap(lap.steps + back * (now.steps - mark.steps), lap.gain + back * (now.tally - mark.tally))


def skipped(world: SmallWorld, budget: Array, run: RunState, mark: Mark, lap: Lap) -> tuple[RunState, Mark]:
    """Count the laps that fit before the run's last step. A lap adds the same from any of its moments."""
    by_steps = lax.div(budget - 1 - run.steps, jnp.maximum(lap.steps, 1))
    by_tally = lax.div(jnp.int32(world.room(run.state)), jnp.maximum(lap.gain, 1))
    laps = xla.fusion_barrier(jnp.where(lap.gain > 0, jnp.minimum(by_steps, by_tally), by_steps) * run.running)
    run = run._replace(state=world.add(run.state, laps * lap.gain), steps=run.steps + laps * lap.steps)
    moves_on = (run.steps >> 1 >= mark.steps) | (lap.steps > 0)
    return run, arrays.choose(moves_on, mark_of(world, run), mark)
