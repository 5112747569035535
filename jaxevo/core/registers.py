"""What a program senses: the description of a world's registers, and the numbering of their readings.

A *reading* is one value for each register. In a world with a real register, every value is a float32.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from numbers import Integral
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.core import arrays

Declared = Sequence[Any] | Mapping[str, Any]  # The forms of `World.registers`.

MAX_READINGS = 1 << 16  # The most that a world may list, and the most columns of any table.
_MOST_LEVELS = 16  # With more values than this, a number is better compared with thresholds than tested for equality.
_DENSE = 1 << 18  # With no more combinations than this, a listed reading is found by one look-up.


class Register(NamedTuple):
    """One register of a world, as `registers_of` describes it.

    Attributes:
        name: As a program's text has it: the declared name, or else R1, R2, ...
        low: The lowest value: an int, or a float if the register is real.
        high: The highest value. A real register may go beyond its range, which only says where constants are drawn.
        values: The names of the values 0, 1, ..., or none.
    """

    name: str
    low: Any
    high: Any
    values: tuple[str, ...] = ()

    @property
    def real(self) -> bool:
        """Whether it holds a float32, and not a whole number."""
        return isinstance(self.low, float)

    @property
    def wide(self) -> bool:
        """Whether it is real, or has more than 16 values without names."""
        return self.real or (not self.values and self.high - self.low >= _MOST_LEVELS)


def registers_of(world: Any) -> tuple[Register, ...]:
    """A `Register` for each of R1, R2, ..., in whichever form the world declares them.

    >>> import jaxevo
    >>> task = jaxevo.plain_task({"ahead": ["empty", "box"], "angle": (-0.2, 0.2)}, ["go"])
    >>> [(one.name, one.high, one.values, one.real) for one in registers_of(task.world)]
    [('ahead', 1, ('empty', 'box'), False), ('angle', 0.2, (), True)]
    """
    return described(world.registers)


def described(declared: Declared) -> tuple[Register, ...]:
    """`registers_of` a world with these `registers`."""
    if isinstance(declared, Mapping):
        return tuple(_register(name, *values) for name, values in declared.items())
    return tuple(_register(f"R{number}", *values) for number, values in enumerate(declared, 1))


@lru_cache(maxsize=4096, typed=True)  # Reading or printing a program asks for every register at each condition.
def _register(name: str, *values: Any) -> Register:
    if all(isinstance(value, str) for value in values):
        return Register(name, 0, len(values) - 1, values)
    low, high = map(int if all(isinstance(end, Integral) for end in values) else float, values)
    return Register(name, low, high)


def is_real(registers: Sequence[Register]) -> bool:
    """Whether the values of these registers are float32, and not int32."""
    return any(register.real for register in registers)


@dataclass(frozen=True)
class Readings:
    """The readings of a world, numbered as the columns of a table."""

    registers: tuple[Register, ...]
    listed: bytes | None = None  # Those of `World.readings` as int32, in a form that can be hashed.

    @property
    def dtype(self) -> type:
        return np.float32 if is_real(self.registers) else np.int32

    @property
    def count(self) -> float:
        """How many there are, which with a real register is infinite."""
        if self.listed is not None:
            return len(self.rows)
        return math.inf if is_real(self.registers) else math.prod(self._sizes)

    @cached_property
    def rows(self) -> np.ndarray:
        """int32[readings, registers]: as listed, or else every combination, the last register changing fastest."""
        if self.listed is not None:
            return np.frombuffer(self.listed, np.int32).reshape(-1, len(self.registers))
        numbers, lows = np.arange(int(self.count))[:, None], [register.low for register in self.registers]
        return (numbers // np.array(self._strides, int) % np.array(self._sizes, int) + lows).astype(np.int32)

    def index(self, values: Any) -> Array:
        """The number of the row that holds these values, int32[]; of some row, if none does."""
        if self.listed is None:
            return self._combination(values, jnp.int32(0))
        if math.prod(self._sizes) <= _DENSE:
            numbers = np.zeros(math.prod(self._sizes), np.int32)
            numbers[self._combination(self.rows.T, 0)] = np.arange(len(self.rows))
            return arrays.at(numbers, self._combination(values, jnp.int32(0)))  # type: ignore[return-value]
        factors, hashes, order = self._hashed
        mine = sum(jnp.asarray(values[place], jnp.int32) * factor for place, factor in enumerate(factors))
        return arrays.at(order, jnp.searchsorted(hashes, mine, method="scan_unrolled"))  # type: ignore[return-value]

    def faults(self, values: Array) -> Array:
        """bool[..., registers]: which values of whole registers are not whole numbers within their ranges."""
        whole = np.array([not register.real for register in self.registers])
        lows, highs = np.array([register[1:3] for register in self.registers], self.dtype).T
        return whole & ~((lows <= values) & (values <= highs) & (values.round() == values))

    def lists(self, values: Array) -> Array:
        """bool[]: whether the world lists this reading, or lists none."""
        return jnp.bool_(True) if self.listed is None else (arrays.at(self.rows, self.index(values)) == values).all()

    def _combination(self, values: Any, zero: Any) -> Any:
        lows = [register.low for register in self.registers]
        return sum(((values[place] - lows[place]) * stride for place, stride in enumerate(self._strides)), zero)

    @cached_property
    def _hashed(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Factors under which all rows have different sums, those sums in order, and the row of each."""
        generator, distinct = np.random.default_rng(0), len(np.unique(self.rows, axis=0))
        while True:
            factors = generator.integers(-(2**31), 2**31, len(self.registers), np.int32) | 1
            hashes, order = np.unique((self.rows * factors).sum(1, dtype=np.int32), return_index=True)
            if len(hashes) == distinct:
                return factors, hashes, order.astype(np.int32)

    @property
    def _sizes(self) -> list[int]:
        return [register.high - register.low + 1 for register in self.registers]

    @property
    def _strides(self) -> list[int]:
        sizes = self._sizes
        return [math.prod(sizes[place + 1 :]) for place in range(len(sizes))]


def readings_of(world: Any) -> Readings:
    """The `Readings` of a world: how many there are, their values, and the number of each."""
    listed = None if world.readings is None else np.asarray(world.readings, np.int32).tobytes()
    return Readings(registers_of(world), listed)
