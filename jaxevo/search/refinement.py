"""Policy gradient (REINFORCE) on the weights of weighted automata, between generations."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxevo.core import arrays, random, xla
from jaxevo.core.genome import Program
from jaxevo.core.kind import Seeded
from jaxevo.evaluation.interpreter import run_case
from jaxevo.genomes.direct import Weighing
from jaxevo.genomes.table import Drawing, lower, reads_registers
from jaxevo.search.scoring import Scorer

DRAWS = 4  # Runs of each case for one gradient. Each is judged against the mean of its case.
_FAINTEST = 1e-6  # Of a state's heaviest weight.


class Recording(NamedTuple):
    """A machine that also sums the gradient of its choices' log-probability by the log-weights."""

    machine: Drawing | Weighing

    @property
    def reads_registers(self) -> bool:
        return reads_registers(self.machine)

    def start(self, case: Array) -> tuple:
        states, *_, transitions = self.machine.entries.shape
        return self.machine.start(case), jnp.zeros((states, transitions))

    def decide(self, control: tuple, reading: Array) -> tuple[tuple, Array]:
        inner, gradient = control
        chances = jnp.diff(self.machine.choices(inner[0], reading)[1], prepend=0)
        fired = jnp.arange(len(chances)) == self.machine.fork(inner, reading)
        row = xla.fusion_barrier(arrays.at(gradient, inner[0]) + fired - chances)
        following, action = self.machine.decide(inner, reading)
        return (following, arrays.put(gradient, inner[0], row)), action


def refine(key: Array, program: Program, score: Scorer, steps: int, rate: float) -> Program:
    """Some steps of Adam on the log-weights, against the loss. Frozen weights and zeros stay as they are."""
    import optax  # Only here, since it takes a tenth of a second to load.

    first, optimiser = program.weights(), optax.adam(rate, eps=1e-6)
    free = (first > 0) & (jnp.arange(first.shape[1]) >= program.frozen[:, None])

    def moved(change: Array) -> Program:
        weights = first * jnp.exp(change)
        # Scaled and floored, so that generations of refinement cannot run out of range.
        scale = jnp.where(program.frozen > 0, 1, jnp.maximum(weights.max(1), _FAINTEST))[:, None]
        return program.with_weights(jnp.where(free, jnp.clip(weights / scale, _FAINTEST, 1 / _FAINTEST), first))

    def step(turn: Array, carry: tuple) -> tuple:
        change, state = carry
        update, state = optimiser.update(loss_gradient(random.fold_in(key, turn), moved(change), score) * free, state)
        return change + update, state

    start = jnp.zeros_like(first)
    return moved(lax.fori_loop(0, steps, step, (start, optimiser.init(start)))[0])


def loss_gradient(key: Array, program: Program, score: Scorer) -> Array:
    """An unbiased estimate of the loss's gradient by the log-weights, float32[states, transitions]."""
    task, world = score.task, score.task.world
    machine = Recording(lower(Seeded(program, random.bits(key)), world))

    def of_case(item: tuple) -> Array:
        case, number = item

        def sample(draw: Array) -> tuple[Array, Array]:
            run = run_case(world, machine, case, task.steps_allowed(case), number * DRAWS + draw)  # type: ignore[arg-type]
            return jnp.float32(task.errors(case, run.state)), run.control[1]

        errors, gradients = arrays.inner_map(sample, jnp.arange(DRAWS))
        return jnp.nan_to_num(
            ((errors - errors.mean())[:, None, None] * gradients).sum(0) / (DRAWS - 1), posinf=0, neginf=0
        )

    return jax.tree.map(
        lambda leaf: leaf.mean(0), arrays.inner_map(of_case, (score.cases, jnp.arange(arrays.count(score.cases))))
    )
