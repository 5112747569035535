"""A genome of plain numbers, and a scorer for it. Searches over it compile at once, and are easy to follow."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import jaxevo
from jaxevo.core import random
from jaxevo.core.algorithm import Newcomers
from jaxevo.core.genome import Genome


class Number(NamedTuple):
    digits: jax.Array  # int32[1]

    def size(self):
        return jnp.int32(1)

    def text(self, world):
        return f"number {self.digits[0]}\n"


def _parse(lines, world):
    return Number(np.int32(lines[0][1].split()[1:]))


def _act(program, rest, registers):
    """In a world, its digits to base 3 are its actions, the lowest first."""
    return rest // 3, rest % 3


jaxevo.register_kind(jaxevo.Kind("number", Number, _parse, _act, first_memory=lambda program: program.digits[0]))


def _random(key):
    return Number(1000 + random.below(key, 1000)[None])


def _swap(key, one, other):
    return other, one


STILL = Genome(_random, lambda key, number: number, _swap)  # Nothing new ever appears.
DRIFTING = Genome(_random, lambda key, number: Number(number.digits + random.between(key, -20, 20)), _swap)


def values(programs):
    return np.asarray(programs.digits)[..., 0]


def initial(numbers):
    return Newcomers(Number(np.int32(numbers)[:, None]), np.int32(len(numbers)))


@jax.tree_util.register_static
@dataclass(frozen=True)
class Scorer:
    """A number's errors are the number, and its descriptor is its last two digits."""

    task = jaxevo.Task(None, jaxevo.listed([0]), None, None, descriptors=[jaxevo.Descriptor("end", 0, 1, "steps")])
    allowance = 2**31 - 1

    def __call__(self, programs):
        return jaxevo.Outcome(programs.digits, 0 * programs.digits)

    def guided(self, programs):
        return self(programs), jaxevo.Guide(jnp.float32(programs.digits[:, 0]), 0 * programs.digits[:, 0])

    def described(self, programs, most_states=None):
        return self(programs), (programs.digits % 100 + 0.5) / 100

    def full_score(self):
        return jnp.float32(0)

    def shared(self, parts):
        return self

    def anew(self, number):
        return self
