"""The world of a Gymnasium environment. Programs are run on it in plain Python, as they are on an outside world.

It can also be stepped from compiled code, with a callback for each action. Pictures do so, but it is far slower.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.core.checks import MAX_INT32
from jaxevo.core.genome import Programs
from jaxevo.core.kind import kind_of
from jaxevo.core.registers import readings_of
from jaxevo.core.world import FIRST_OWN, NOP
from jaxevo.evaluation.interpreter import Observe, interpret, tuned
from jaxevo.genomes.conditions import ordinal
from jaxevo.gym.host_env import HostEnvironment
from jaxevo.gym.sensors import MAX_EPISODE
from jaxevo.gym.world import Episode, EpisodeWorld
from jaxevo.outside.protocol import ENDED, Greeting, Reading, Result
from jaxevo.outside.world import Ending, run_outside


class HostWorld(EpisodeWorld):
    """To `run_outside` it is an outside world. Its result is the return, and its figures are the rest of the state."""

    env: HostEnvironment
    driven_from_host = True

    @property
    def greeting(self) -> Greeting:
        figures = ("length", "action", "halted", *self.registers)
        return Greeting(self.registers, tuple(self.actions), MAX_INT32, MAX_INT32, figures, deterministic=True)

    @property
    def connection_pool(self) -> Any:
        return _Pool(self)


@tuned.register
def run_on_host(
    world: HostWorld, observe: Observe, programs: Programs, cases: Array, budgets: Array
) -> tuple[Any, Array]:
    def observed(seed: Array, ending: Ending) -> Any:
        length, action, halted = ending.figures[:3].astype(jnp.int32)
        ends = jnp.int32(0), halted > 0, jnp.bool_(True)
        return observe(seed, Episode((), ending.figures[3:], seed, length, ending.errors, action, *ends))

    if kind_of(programs).act:  # Only JAX can take the steps of such a kind.
        return interpret(world, observe, programs, cases, budgets)
    return run_outside(world, observed, programs, cases, budgets)  # type: ignore[arg-type]


class _Pool:
    """What `run_outside` and `session` ask of a connection pool."""

    def __init__(self, world: HostWorld) -> None:
        self._world, self.greeting = world, world.greeting
        self.interrupt, self.close = world.env.interrupt, world.env.close

    @property
    def failure(self) -> BaseException | None:
        return self._world.env.failure

    def run(self, jobs: Sequence[Callable[..., Any]]) -> list[Any]:
        partner = _Partner(self._world)
        with self._world.env.held():
            return [job(partner, intercept=partner.intercept) for job in jobs]


class _Partner:
    """The plain twin of an `EpisodeWorld`, with the fields of an `Episode`."""

    def __init__(self, world: HostWorld) -> None:
        self._world, self._dtype = world, readings_of(world).dtype

    def reset(self, case: int) -> Reading:
        self.total, self.length, self.action, self.waited, self.halted = np.float32(0), 0, 0, 0, False
        return self._reading(self._world.env.begin(case))

    def intercept(self, action: int) -> int:
        self.halted |= (action < FIRST_OWN and action != NOP) or self.waited >= self._world.patience
        self.waited = self.waited + 1 if action == NOP else 0
        return FIRST_OWN if self.halted else action

    def act(self, action: int) -> Reading:
        observation, reward, over = self._world.env.act(action)
        self.total, self.length, self.action = self.total + reward, self.length + 1, action
        return ENDED if over or self.length == self._world.time_limit else self._reading(observation)

    def result(self) -> Result:
        return float(self.total), self.length, self.action, self.halted, *self.registers.tolist()

    def _reading(self, observation: np.ndarray) -> Reading:
        self.registers = self._world.shown(observation)
        if self.length >= MAX_EPISODE or not self._world.is_sound(self.registers).all():
            self.total = np.float32(np.nan)
            return ENDED
        return tuple(ordinal(self.registers.astype(self._dtype)).tolist())
