"""A user's own world and task, written on the public API: walk to the door of a corridor, and knock."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

import jaxevo


class Walker(NamedTuple):
    to_go: jax.Array  # Cells to the door; negative beyond it.
    knocked: jax.Array


class Corridor(jaxevo.World):
    registers = ((3, 4), (-1, 1))  # R1 says nothing of use. R2 is the side that the door is on.
    actions = ("back", "forward", "knock")

    def reset(self, case):
        return Walker(case, jnp.bool_(False))

    def sense(self, state):
        return jnp.stack([3 + state.to_go % 2, jnp.sign(state.to_go)])

    def step(self, state, action):
        return Walker(state.to_go + (action == 0) - (action == 1), action == 2)

    def ended(self, state):
        return state.knocked


class PlainCorridor:
    """The same world, for the reference."""

    def __init__(self, length):
        self.to_go, self.ended = length, False

    def registers(self):
        return 3 + self.to_go % 2, (self.to_go > 0) - (self.to_go < 0)

    def do(self, action):
        self.to_go += {"back": 1, "forward": -1, "knock": 0}[action]
        self.ended = action == "knock"

    def errors(self):
        return abs(self.to_go) + 0.5 * (not self.ended)


def distance(length, state):
    return abs(state.to_go) + 0.5 * ~state.knocked


def corridor(errors=distance):
    return jaxevo.Task(
        world=Corridor(),
        training=jaxevo.Sampler(8, lambda key, index: jax.random.randint(key, (), -9, 10)),
        validation=jaxevo.listed(jnp.arange(-20, 21)),
        errors=errors,
        budget=lambda length: abs(length) + 5,
    )
