"""`gym_task`: the task of earning a high return in an environment."""

import copy
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.config.settings import task_search
from jaxevo.core import random
from jaxevo.core.checks import MAX_INT32, InputError, prefixed, quoted, within
from jaxevo.core.task import Sampler, Task
from jaxevo.core.user_errors import explaining
from jaxevo.gym.host_env import HostEnvironment
from jaxevo.gym.host_world import HostWorld
from jaxevo.gym.jax_env import JaxEnvironment
from jaxevo.gym.known import KNOWN, Known
from jaxevo.gym.sensors import MAX_EPISODE, sensors_of
from jaxevo.gym.spaces import action_values, bounds_of
from jaxevo.gym.world import PATIENCE, Episode, EpisodeWorld
from jaxevo.worlds.declarations import check_names

_TRIALS = 100  # A threshold is, by custom, for the mean of this many episodes.
_MOST_CASES, _FEWEST_VALIDATED = 100_000, 30  # Fewer episodes would say too little of their spread.


@dataclass(frozen=True, eq=False)
class _EpisodeTask(Task):
    """No budget may cut an episode short, so `max_steps` is what a program has for each action."""

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "world", copy.copy(self.world))
        self.world.patience = self.max_steps or PATIENCE

    def steps_allowed(self, case: Array, factor: int = 1) -> Array:
        return jnp.int32(MAX_INT32)


def gym_task(
    env: Any,
    params: Any = None,
    *,
    names: str | Sequence[str] = "",
    hide: str | Sequence[str] = "",
    levels: int = 3,
    threshold: float | Literal["auto"] | None = "auto",
    time_limit: int | None = None,
    cases: int = 8,
    validation: int = 1000,
    max_steps: int | None = None,
) -> Task:
    """Make a task of an environment. A case is the seed of an episode, and the score its return.

    An episode always runs to its own end. Once the program halts, the environment gets action 0.

    Args:
        env: An object with the interface of gymnax: `reset(key, params)`, `step(key, state, action, params)`,
            `action_space(params)` and `observation_space(params)`. Or a Gymnasium environment, which runs more slowly.
        params: Those of a gymnax environment; by default its `default_params`.
        names: A name for each number of the flattened observation, as a list or as text with commas.
        hide: The names of those that programs cannot read.
        levels: Into how many values each number of a continuous action is cut.
        threshold: The mean return of a solution. With "auto" it is Gymnasium's for an environment of that name, if
            there is one. Without any, a run uses all its generations.
        time_limit: If given, an episode also ends after this many actions.
        cases: Fresh episodes in each generation.
        validation: Fresh episodes on which a solution is judged.
        max_steps: The steps that a program has for each action, 256 by default. If it uses them up, it halts.

    Returns:
        A `Task` for `evolve`, `evaluate` and `as_python`, whose `Controller` then has the method `act(observation)`.
    """
    within("task.cases", cases, 1, _MOST_CASES, whole=True)
    within("task.validation", validation, _FEWEST_VALIDATED, _MOST_CASES, whole=True)
    for setting, value, most in (("task.time_limit", time_limit, MAX_EPISODE), ("max_steps", max_steps, MAX_INT32)):
        within(setting, 1 if value is None else value, 1, most, whole=True)
    if lacking := [name for name in ("reset", "step", "action_space", "observation_space") if not hasattr(env, name)]:
        raise InputError(f"gym_task takes an environment, but this {type(env).__name__} has no {lacking[0]}")
    spec = getattr(env, "spec", None)
    name = str(getattr(spec, "id", None) or getattr(env, "name", type(env).__name__))
    known = KNOWN.get(name, Known())
    threshold = getattr(spec, "reward_threshold", known.threshold) if threshold == "auto" else threshold
    if threshold is not None and (isinstance(threshold, str) or not math.isfinite(threshold)):
        raise InputError(f"task.threshold is {quoted(str(threshold))}, but must be a number, auto or none")
    with prefixed(f"{name}: "), explaining("the environment"):
        world = _world(env, params, known, names, hide, levels, time_limit)
    episodes, full = Sampler(cases, lambda key, _: (random.bits(key) >> 1).astype(jnp.int32)), float(threshold or 0)
    return _EpisodeTask(
        world,
        training=episodes,
        validation=episodes._replace(size=validation),
        errors=lambda _, episode: full - episode.total,
        max_steps=max_steps,
        full_score=lambda _: full,
        solvable=threshold is not None,
        averaged_over=_TRIALS,
        search=task_search("gym"),
        read=_read,
        describe=partial(_describe, world),
    )


def _world(
    env: Any, params: Any, known: Known, names: Any, hide: Any, levels: int, time_limit: int | None
) -> EpisodeWorld:
    if in_jax := callable(env.action_space):
        params = getattr(env, "default_params", None) if params is None else params
    spaces = [space(params) if in_jax else space for space in (env.observation_space, env.action_space)]
    declared, (actions, values) = bounds_of(spaces[0]), action_values(spaces[1], levels, known.actions)
    check_names("actions", actions)
    wrapped: Any = JaxEnvironment(env, params, values) if in_jax else HostEnvironment(env, values)
    survey = wrapped.survey(time_limit or MAX_EPISODE)
    sensors = sensors_of(declared, survey, known, names, hide)
    if np.isnan(survey.returns).any():
        raise InputError("its reward is NaN in episodes under random actions")
    if not time_limit and survey.lengths.max() >= MAX_EPISODE:
        raise InputError(f"an episode has not ended after {MAX_EPISODE:,} actions; set task.time_limit")
    return (EpisodeWorld if in_jax else HostWorld)(wrapped, sensors, actions, time_limit)


def _read(inputs: Sequence[str]) -> Array:
    for item, text in enumerate(inputs):
        if not re.fullmatch(r"[0-9]{1,10}", text) or int(text) > MAX_INT32:
            raise InputError(f"{quoted(text)} must be the seed of an episode, from 0 to {MAX_INT32}", item)
    return jnp.array([int(text) for text in inputs], jnp.int32)


def _describe(world: EpisodeWorld, seed: Array, episode: Episode) -> dict[str, Any]:
    if np.isnan(episode.total):
        raise InputError(f"in episode {seed}, after {episode.length} actions, {_fault(world, episode)}")
    total = float(str(np.float32(episode.total)))  # As short as float32 allows.
    return {"episode": int(seed), "return": total, "length": episode.length, "halted": episode.halted, "errors": None}


def _fault(world: EpisodeWorld, episode: Episode) -> str:
    for name, value, sound in zip(world.registers, episode.registers, world.is_sound(episode.registers), strict=True):
        if not sound:
            return f"the sensor {name} is {'NaN' if np.isnan(value) else f'{value:g}, outside its space'}"
    return "there is still no end; set task.time_limit" if episode.length >= MAX_EPISODE else "the return is NaN"
