"""One small environment twice: with the interface of gymnax, and in plain Python with that of Gymnasium.

A ball on a ramp is pushed to a goal, at a cost for each action. Its numbers are exact in a float32, so both agree.
"""

from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np

import jaxevo

LIMIT = 24


def box(low, high, shape, dtype=np.float32):
    return SimpleNamespace(low=low, high=high, shape=shape, dtype=dtype)


OBSERVATIONS = SimpleNamespace(spaces={"clock": SimpleNamespace(n=3), "ball": box(-np.inf, np.inf, (2,))})
NAMES = "place,speed,clock"


def moved(state, action, xp):
    place, speed, time = state
    speed = xp.clip(speed + (action - 1) / 8, -0.5, 0.5)
    return (place + speed, speed, time + 1), -0.5 - abs(place + speed) / 2, (place + speed == 0) & (abs(speed) <= 0.25)


def observed(state, xp):
    return {"clock": state[2] % 3, "ball": xp.array(state[:2], np.float32)}


class Ramp:
    """Like gymnax, it starts with Python's numbers, and begins another episode by itself."""

    default_params = LIMIT

    def observation_space(self, params):
        return OBSERVATIONS

    def action_space(self, params):
        return SimpleNamespace(n=3)

    def reset(self, key, params):
        state = (jax.random.key_data(key)[-1] % 16 / 4 - 1.875, 0.0, 0)
        return observed(state, jnp), state

    def step(self, key, state, action, params):
        state, reward, reached = moved(state, action, jnp)
        late, both = state[2] >= params, (self.reset(key, params), (observed(state, jnp), state))
        return *jax.tree.map(lambda new, old: jnp.where(reached | late, new, old), *both), reward, reached, late, {}


class PlainRamp:
    observation_space, action_space = OBSERVATIONS, SimpleNamespace(n=3)

    def reset(self, seed):
        self.state = (seed % 16 / 4 - 1.875, 0.0, 0)
        return observed(self.state, np), {}

    def step(self, action):
        self.state, reward, reached = moved(self.state, action, np)
        return observed(self.state, np), reward, reached, self.state[2] >= LIMIT, {}


def task(threshold=-16.0):
    return jaxevo.gym_task(Ramp(), names=NAMES, hide="clock", threshold=threshold, validation=200)
