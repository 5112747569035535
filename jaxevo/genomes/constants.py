"""Random constants for wide and real registers: numbers with few digits, and small changes to them.

A constant is a whole multiple of a power of ten, its *unit*. A register has several *levels*: the unit of level 0 cuts
its range into 2 to 20 parts, and each later one is a tenth of that.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.core import arrays, random
from jaxevo.core.registers import Register, is_real, registers_of
from jaxevo.core.world import World
from jaxevo.genomes.conditions import CONSTANT, REGISTER, from_ordinal, ordinal

# The weight of each level. Enough of them lead from the widest whole range down to the unit 1.
_DRAWN = (35, 55, 7, 1, 1, 0.25, 0.25, 0.25, 0.25, 0.25)
_NUDGED = (10, 42, 27, 10, 5, 2, 1, 1, 1, 1)
_OFFSETS = np.array([-4, -3, -2, -1, 1, 2, 3, 4], np.int32)  # Of a nudge, in units. The smaller are the likelier.
_FINEST = 4  # The last level of a real register.
_UPPER_HALF = np.int32(-1 << 12)  # Of a float32's 24 bits. The product of two such halves is exact.


@dataclass(frozen=True)
class Constants:
    """The constants of a world's registers, as the column CONSTANT holds them."""

    ranges: tuple[Register, ...]  # Each register, with its lowest and highest constant as its range.

    def drawn(self, key: Array, register: Array) -> Array:
        """A constant for the register with this number, int32[]."""
        for_level, for_multiple = random.split(key, 2)
        low, high, *unit = arrays.at(self._levels, register, random.weighted_choice(for_level, _DRAWN))
        return self._product(random.between(for_multiple, low, high), *unit)

    def nudged(self, key: Array, register: Array, constant: Array, moves: bool) -> Array:
        """The constant rounded to a random level and, if it `moves`, then moved by a few of that level's units."""
        for_level, for_offset = random.split(key, 2)
        weights = _NUDGED if moves else _DRAWN
        low, high, *unit = arrays.at(self._levels, register, random.weighted_choice(for_level, weights))
        if is_real(self.ranges):
            nearest = jnp.rint(jnp.clip(from_ordinal(constant) / sum(unit), low, high)).astype(jnp.int32)
        else:
            nearest = (constant + unit[0] // 2) // unit[0]
        offset = arrays.at(_OFFSETS, random.weighted_choice(for_offset, [*1 / abs(_OFFSETS)])) if moves else 0
        return self._product(jnp.clip(nearest + offset, low, high), *unit)

    def _product(self, multiple: Array, upper: Array, lower: Array) -> Array:
        """Computed in halves, so that 3 times 0.01 is the float32 nearest to 0.03, and prints as that."""
        if not is_real(self.ranges):
            return multiple * upper
        whole = multiple.astype(jnp.float32)
        half = (whole.view(jnp.int32) & _UPPER_HALF).view(jnp.float32)
        return ordinal(half * upper + ((whole - half) * upper + whole * lower))

    @cached_property
    def _levels(self) -> Any:
        """By [register, level]: the lowest and the highest multiple, and the unit as a sum of two parts."""
        levels = [[_level(register, level) for level in range(len(_DRAWN))] for register in self.ranges]
        low, high, unit = np.array(levels, float).transpose(2, 0, 1)
        upper = (unit.astype(np.float32).view(np.int32) & _UPPER_HALF).view(np.float32)
        if not is_real(self.ranges):
            upper = unit.astype(np.int32)
        return low.astype(np.int32), high.astype(np.int32), upper, (unit - upper).astype(upper.dtype)


def digits_in(rows: Array, world: World) -> Array:
    """The digits of the constants that wide registers are compared with, in rows that begin with a condition."""
    registers = registers_of(world)
    if world.tape_alphabet or not any(wide := [register.wide for register in registers]):
        return jnp.int32(0)
    constants = jnp.int32(rows[..., CONSTANT]) * arrays.take(np.array(wide), rows[..., REGISTER])
    return significant_digits(from_ordinal(constants) if is_real(registers) else jnp.float32(constants))


def significant_digits(values: Array) -> Array:
    """Of all these float32s together, int32[]. Zero has none, and no number counts for more than six."""
    sizes = jnp.where(values == 0, 1, abs(values)).ravel()
    shifted = arrays.once(sizes / 10 ** jnp.floor(jnp.log10(sizes)))[:, None] * np.float32(10.0 ** np.arange(5))
    return (values != 0).sum(dtype=jnp.int32) + (abs(shifted - jnp.rint(shifted)) > 2e-6 * shifted).sum(dtype=jnp.int32)


def _level(register: Register, level: int) -> tuple[int, int, float]:
    """The lowest and the highest multiple, and the unit."""
    low, high = Fraction(str(register.low)), Fraction(str(register.high))
    if not register.wide:
        return register.low, register.high, 1
    if low < high:
        first = math.floor(math.log10((high - low) / 2))
        # A real multiple must itself be a float32, and a unit's parts must not be too small for one.
        last = max(first - _FINEST, math.ceil(math.log10(max(-low, high) / 2**23)), -25) if register.real else 0
        unit = Fraction(10) ** max(first - level, last)
        if (fewest := math.ceil(low / unit)) <= (most := math.floor(high / unit)):
            return fewest, most, float(unit)
    return (1, 1, float(np.float32(register.low))) if register.low else (0, 0, 1)
