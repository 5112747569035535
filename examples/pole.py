"""Real-valued sensors: keep a pole upright on a cart by pushing the cart left or right (Barto, Sutton and Anderson).

python -m jaxevo.train task=examples/pole.py
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

import jaxevo

TICK, FORCE, GRAVITY = 0.02, 10.0, 9.8
MASS, POLE_MASS, HALF_LENGTH = 1.1, 0.1, 0.5


class Cart(NamedTuple):
    position: jax.Array  # float32[], as are the next three
    velocity: jax.Array
    angle: jax.Array
    spin: jax.Array
    time: jax.Array  # int32[], the pushes so far


class Pole(jaxevo.World):
    registers = {"position": (-2.4, 2.4), "velocity": (-2.0, 2.0), "angle": (-0.2, 0.2), "spin": (-2.0, 2.0)}
    actions = ("left", "right")
    restart = True

    def __init__(self, pushes):
        self.pushes = pushes

    def reset(self, start):
        return Cart(*start, jnp.int32(0))

    def sense(self, cart):
        return jnp.array(cart[:4])

    def step(self, cart, action):
        sine, cosine, share = jnp.sin(cart.angle), jnp.cos(cart.angle), POLE_MASS / MASS
        push = (jnp.where(action == 1, FORCE, -FORCE) + POLE_MASS * HALF_LENGTH * cart.spin**2 * sine) / MASS
        turn = (GRAVITY * sine - cosine * push) / (HALF_LENGTH * (4 / 3 - share * cosine**2))
        rates = cart.velocity, push - share * HALF_LENGTH * turn * cosine, cart.spin, turn
        return Cart(*(value + TICK * rate for value, rate in zip(cart[:4], rates, strict=True)), cart.time + 1)

    def ended(self, cart):
        return (abs(cart.position) > 2.4) | (abs(cart.angle) > 0.21) | (cart.time == self.pushes)


def task(pushes=500):
    """A case is a start near the middle, and its errors are the pushes that are missing when the run ends."""

    def start(key, index):
        return jax.random.uniform(key, (4,), minval=-0.05, maxval=0.05)

    return jaxevo.Task(
        Pole(pushes),
        training=jaxevo.Sampler(10, start),
        validation=jaxevo.Sampler(200, start),
        errors=lambda start, cart: pushes - cart.time,
        budget=lambda start: 4 * pushes,  # A program may spend steps on tests between two pushes.
    )
