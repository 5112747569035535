"""A Gymnasium environment, which runs in Python, in callbacks from compiled code."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import jax
import numpy as np
from jax import Array

from jaxevo.core.checks import InputError
from jaxevo.core.user_errors import explaining
from jaxevo.gym.sensors import MAX_EPISODE, SURVEYED, Survey
from jaxevo.gym.spaces import flattened
from jaxevo.outside.links import StoppedError, WorldError


class HostEnvironment:
    """The `Environment` of a Gymnasium `env`, in which episode n begins with `env.reset(seed=n)`.

    It holds one episode at a time, so runs must follow one another.
    """

    digest = ""

    def __init__(self, env: Any, values: np.ndarray) -> None:
        self._env, self.values = env, values
        self.failure: BaseException | None = None  # Kept here, since JAX hands on only its text.
        self._lock, self._stop = threading.RLock(), threading.Event()
        self._observation = jax.ShapeDtypeStruct(flattened(env.reset(seed=0)[0], np).shape, np.float32)

    def begin(self, seed: int) -> np.ndarray:
        """Start an episode, and return its first observation."""
        return self._flat(self._env.reset(seed=seed)[0])

    def act(self, action: int) -> tuple[np.ndarray, np.float32, bool]:
        """The next observation, the reward, and whether the episode is over."""
        if self._stop.is_set():
            raise StoppedError
        value = self.values[action]
        observation, reward, terminated, truncated, _ = self._env.step(value.copy() if value.ndim else value.item())
        return self._flat(observation), np.float32(reward), bool(terminated or truncated)

    @contextmanager
    def held(self) -> Iterator[None]:
        """For a callback that uses the environment. What it raises becomes the `failure`."""
        with self._lock:
            try:
                with explaining("the environment"):
                    yield
            except InputError as error:
                self.failure = StoppedError() if self._stop.is_set() else WorldError(str(error))
                raise self.failure from None

    def interrupt(self) -> None:
        """From any thread: make every action fail at once, until `close`."""
        self._stop.set()

    def close(self) -> None:
        """Stop what is running, and be ready for another session."""
        self.interrupt()
        with self._lock:
            self.failure = None
            self._stop.clear()

    def reset(self, seed: Array) -> tuple[Any, Array]:
        return (), self._called(lambda seed: self.begin(int(seed)), self._observation, seed)

    def step(self, inner: Any, seed: Array, time: Array, action: Array) -> tuple[Any, Array, Array, Array]:
        def on_host(seed: Array, time: Array, action: Array) -> tuple:
            if not int(time):  # The compiler may share one `reset` among several runs.
                self.begin(int(seed))
            return self.act(int(action))

        shapes = self._observation, jax.ShapeDtypeStruct((), np.float32), jax.ShapeDtypeStruct((), bool)
        return inner, *self._called(on_host, shapes, seed, time, action)

    def survey(self, longest: int) -> Survey:
        low = high = self.begin(0)
        returns, lengths = np.zeros(SURVEYED, np.float32), np.zeros(SURVEYED, int)
        for seed in range(SURVEYED):
            actions = np.random.default_rng(seed).integers(len(self.values), size=longest) * (seed > 0)
            seen, over = self.begin(seed), False
            while not over and lengths[seed] < longest:
                low, high = np.minimum(low, seen), np.maximum(high, seen)
                seen, reward, over = self.act(actions[lengths[seed] // (1 + seed**2 // 8)])
                returns[seed], lengths[seed] = returns[seed] + reward, lengths[seed] + 1
            if lengths[seed] >= MAX_EPISODE:  # It will be refused, and need not be waited for again.
                break
        return Survey(low, high, returns, lengths)

    def _flat(self, observation: Any) -> np.ndarray:
        if len(flat := flattened(observation, np)) != self._observation.size:
            raise InputError(f"its observation has {len(flat)} numbers, but had {self._observation.size} at first")
        return flat

    def _called(self, function: Callable, shapes: Any, *arguments: Array) -> Any:
        return jax.pure_callback(self.held()(function), shapes, *arguments)
