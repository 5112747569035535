"""An environment as a `World`, in which an episode always runs to its own end."""

from typing import Any, NamedTuple, Protocol

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.core.registers import readings_of, registers_of
from jaxevo.core.world import FIRST_OWN, NOP, Additions, World
from jaxevo.gym import export
from jaxevo.gym.sensors import MAX_EPISODE, Sensors, Survey

PATIENCE = 256  # The steps that a program has for each action, unless `max_steps` says otherwise.


class Environment(Protocol):
    """One environment of either library, behind JAX functions. An observation is flat, and an action a number."""

    values: np.ndarray  # What the library's `step` takes for each action.
    digest: str

    def reset(self, seed: Array) -> tuple[Any, Array]:
        """Its own state, and the first observation."""

    def step(self, inner: Any, seed: Array, time: Array, action: Array) -> tuple[Any, Array, Array, Array]:
        """Its own state, the observation, the reward, and whether the episode is over."""

    def survey(self, longest: int) -> Survey:
        """Run some episodes of up to `longest` actions, the same ones in every call."""


class Episode(NamedTuple):
    """The state of an `EpisodeWorld`."""

    inner: Any  # The environment's own.
    registers: Array  # float32[registers], the last reading that an action was chosen on, or is about to be
    seed: Array  # int32[], the case
    length: Array  # int32[], actions so far
    total: Array  # float32[], rewards so far; NaN after a faulty reading, or if the episode does not end
    action: Array  # int32[], the last one
    waited: Array  # int32[], the program's steps since then
    halted: Array  # bool[], the program
    over: Array  # bool[], the episode


class EpisodeWorld(World):
    """A case is the seed of an episode, int32[]. Once a program halts, the environment gets action 0.

    So it does once the program has taken `patience` steps without an action. Such steps take no time in the episode.
    """

    restart = True
    pictured_at_end = False
    patience = PATIENCE

    def __init__(self, env: Environment, sensors: Sensors, actions: tuple[str, ...], time_limit: int | None) -> None:
        self.env, self.sensors, self.time_limit = env, sensors, time_limit
        self.registers, self.actions, self.library_digest = sensors.registers, actions, env.digest
        ends = [(-np.inf, np.inf) if one.real else (one.low, one.high) for one in registers_of(self)]
        self._low, self._high = np.array(ends, np.float32).T

    @property
    def cost_of_run(self) -> float:
        return 16  # Hundreds of steps, each with some trigonometry.

    def reset(self, case: Array) -> Episode:
        inner, observation = self.env.reset(case)
        zero, no = jnp.int32(0), jnp.bool_(False)
        first = Episode(inner, self.shown(observation), jnp.int32(case), zero, jnp.float32(0), zero, zero, no, no)
        return self._checked(first)

    def sense(self, state: Episode) -> Array:
        return state.registers.astype(readings_of(self).dtype)

    def intercept(self, state: Episode, action: Array) -> tuple[Episode, Array]:
        halted = state.halted | (action < FIRST_OWN) & (action != NOP) | (state.waited >= self.patience)
        action = jnp.where(halted, FIRST_OWN, action)
        return state._replace(halted=halted, waited=jnp.where(action == NOP, state.waited + 1, 0)), action

    def step(self, state: Episode, action: Array) -> Episode:
        inner, observation, reward, over = self.env.step(state.inner, state.seed, state.length, action)
        length = state.length + 1
        over = over | (length >= self.time_limit) if self.time_limit else over
        # At the end, gymnax gives the first observation of another episode.
        registers = jnp.where(over, state.registers, self.shown(observation))
        following = Episode(inner, registers, state.seed, length, state.total + reward, action, *state[6:8], over)
        return self._checked(following)

    def ended(self, state: Episode) -> Array:
        return state.over

    def shown(self, observation: Any) -> Any:
        """The registers among a flat observation."""
        return (
            observation if len(self.sensors.places) == self.sensors.size else observation[np.array(self.sensors.places)]
        )

    def is_sound(self, registers: Any) -> Any:
        """Which of these values are not NaN, and if whole then within their range."""
        return (self._low <= registers) & (registers <= self._high)

    def _checked(self, state: Episode) -> Episode:
        """Compiled code cannot raise an error, so a fault ends the episode with a return that ranks last."""
        fault = ~self.is_sound(state.registers).all() | (state.length >= MAX_EPISODE) & ~state.over
        return state._replace(total=jnp.where(fault, jnp.nan, state.total), over=state.over | fault)

    def export_additions(self, place: str, draws: bool) -> Additions:
        real = readings_of(self).dtype == np.float32
        return export.additions(self.sensors, real, self.env.values, self.patience, place, draws)

    def draw(self, axes: Any, case: Array, states: Episode) -> None:  # type: ignore[override]
        """Over the episode's time, a band for each register, from its least value to its greatest, and the action."""
        times, firsts = np.unique(states.length, return_index=True)
        bands = [*zip(self.registers, states.registers[firsts].T, strict=True)][:12]  # More would be unreadable.
        for row, (_, values) in enumerate(bands):
            axes.plot(times, 0.8 * (values - values.min()) / (np.ptp(values) or 1) - row - 1.4, linewidth=1)
        used, rows = np.unique(states.action[firsts[1:]], return_inverse=True)
        axes.plot(times[:-1], rows * 0.5, "|", color="black", markersize=5)
        labels = [f"{name}\n{values.min():.3g} to {values.max():.3g}" for name, values in bands]
        ticks = [*range(-1, -len(bands) - 1, -1), *np.arange(len(used)) * 0.5]
        axes.set_yticks(ticks, [*labels, *(self.actions[action] for action in used)])
        axes.set(xlabel=f"time in episode {case}", ylim=(-len(bands) - 0.6, len(used) * 0.5))
