"""Which readings are still possible after some conditions have held or failed. Trimming reasons with these sets.

A set is a vector of flags. In a world with few readings, or one that lists them, there is a flag for each. In any
other, conditions on one register cut its values into intervals, and tell nothing of another register. Each interval
has a value at or next to a constant, so flags for those values suffice, however wide the ranges are.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.core import arrays
from jaxevo.core.registers import Readings, is_real
from jaxevo.genomes.conditions import ALWAYS, CONSTANT, INFINITY, REGISTER, compared, from_ordinal, ordinal, satisfied
from jaxevo.genomes.table import FEW_READINGS


class Listed(NamedTuple):
    """Sets with a flag for each of these readings."""

    values: np.ndarray  # int32[readings, registers]

    def everything(self) -> Array:
        return jnp.ones(len(self.values), bool)

    def tests(self, rows: Array) -> Array:
        """For each row, its condition in the form that `split` takes."""
        return satisfied(rows, self.values)

    def split(self, possible: Array, holds: Array) -> tuple[Array, Array]:
        """The part of a set in which a condition holds, and the rest. An empty set has no flag."""
        return possible & holds, possible & ~holds


class Probed(NamedTuple):
    """Sets with a flag for each of these values of single registers. Its methods are those of `Listed`."""

    registers: Array  # int32[probes]
    values: Array  # int32[probes]
    real: bool  # Whether the values are ordinals.

    def everything(self) -> Array:
        return jnp.ones(len(self.values), bool)

    def tests(self, rows: Array) -> Array:
        return rows[:, :3].astype(jnp.int32)

    def split(self, possible: Array, condition: Array) -> tuple[Array, Array]:
        register, relation, constant = condition
        holds = compared(relation, self.values, constant, self.real)
        tested = (self.registers == register) | (relation == ALWAYS) | (relation == 0)

        def part(kept: Array) -> Array:
            return possible & (kept | ~tested) & (possible & kept & tested).any()

        return part(holds), part(~holds)


def sets_for(rows: Array, readings: Readings) -> Listed | Probed:
    """The kind of set that is exact for the conditions that these rows, int[n, columns], begin with."""
    if readings.listed is not None or readings.count <= FEW_READINGS:
        return Listed(readings.rows)
    number, constant = (rows[:, field].astype(jnp.int32) for field in (REGISTER, CONSTANT))
    ends = np.array([(0, 0, 1) if one.real else (one.low, one.high, 0) for one in readings.registers], np.int32)
    low, high, real = arrays.take(ends, number).T
    offsets = np.array([[-1], [0], [1]], np.int32)
    if not is_real(readings.registers):
        return Probed(jnp.tile(number, 3), jnp.clip(constant + offsets, low, high).ravel(), False)
    whole = ordinal(jnp.clip(from_ordinal(constant) + offsets, low, high))
    # A real register may leave its range, and may be NaN.
    reals = jnp.vstack([constant + offsets, jnp.full_like(constant, INFINITY + 1)])
    return Probed(jnp.tile(number, 4), jnp.where(real, reals, jnp.vstack([whole, whole[0]])).ravel(), True)
