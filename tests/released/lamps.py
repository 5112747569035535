"""A task in one file: walk along a row of lamps, and switch on each one that is off."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

import jaxevo


class Row(NamedTuple):
    lit: jax.Array  # bool[lamps]
    place: jax.Array  # int32[]


class Lamps(jaxevo.World):
    registers = ((0, 1),)  # R1 is 1 at a lamp that is lit.
    actions = ("forward", "toggle")

    def reset(self, lit):
        return Row(lit, jnp.int32(0))

    def sense(self, row):
        return jnp.array([row.lit[row.place]], int)

    def step(self, row, action):
        toggled = (jnp.arange(len(row.lit)) == row.place) & (action == 1)
        return Row(row.lit ^ toggled, row.place + (action == 0))

    def ended(self, row):
        return row.place == len(row.lit)


def task(lamps=8, share_lit=0.5):
    def draw(key, index):
        return jax.random.bernoulli(key, share_lit, (lamps,))

    return jaxevo.Task(
        world=Lamps(),
        training=jaxevo.Sampler(16, draw),
        validation=jaxevo.Sampler(500, draw),
        errors=lambda lit, row: (~row.lit).sum(),
        budget=lambda lit: 3 * lamps,
        describe=lambda lit, row: {"before": lit.astype(int).tolist(), "after": row.lit.astype(int).tolist()},
        search={"population": 50, "genome.states": 2},
    )
