"""Machines that test the registers at every step, for worlds with too many readings for a table.

Their `reading` is the registers themselves. Their size does not depend on the registers' ranges.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays
from jaxevo.genomes.conditions import ALWAYS, EQUAL, GREATER, INFINITY, LESS, ordinal, value_in
from jaxevo.genomes.table import STUCK, Counting, Drawing, Table, pack

EVERY = -1  # The span of a test that always holds.
_UNROLLED = 16  # Transitions whose weights are summed without a loop.


class Tests(NamedTuple):
    """Conditions as intervals of ordinals, so that each takes one subtraction and one comparison.

    An interval wraps around, as an unsigned number does. That of `!=` so holds all but the constant, NaNs included.
    """

    register: Array  # int32[...]
    low: Array  # int32[...]
    span: Array  # int32[...], read as unsigned: how many numbers follow `low`

    def hold(self, registers: Array) -> Array:
        """Whether each holds for these values, int32 or float32[registers]."""
        return self.contain(ordinal(value_in(registers[None], self.register)[..., 0]))

    def contain(self, ordinals: Any) -> Array:
        return (ordinals - self.low).astype(jnp.uint32) <= self.span.astype(jnp.uint32)


def tests_of(rows: Array) -> Tests:
    """The `Tests` of the conditions that the rows begin with."""
    register, relation, constant = (rows[..., field].astype(jnp.int32) for field in range(3))
    past = (relation & EQUAL == 0).astype(jnp.int32)
    low = jnp.where((relation & LESS > 0) & (relation & GREATER == 0), -INFINITY, constant + past)
    high = jnp.where((relation & GREATER > 0) & (relation & LESS == 0), INFINITY, constant - past)
    span = jnp.where(relation == ALWAYS, EVERY, (high - low) * (relation > 0))
    return Tests(register, jnp.where(relation > 0, low, np.int32(-(2**31))), span)  # No value has that ordinal.


class Conditional(NamedTuple):
    """A table whose column is that of the state's first test that holds, or else its last."""

    tests: Tests  # [states, columns - 1]
    table: Table | Counting

    @property
    def reads_registers(self) -> bool:
        return True

    def start(self, case: Array) -> Any:
        return self.table.start(case)

    def decide(self, control: Any, registers: Array) -> tuple[Any, Array]:
        holds = arrays.at(self.tests, control if isinstance(self.table, Table) else control[0]).hold(registers)
        return self.table.decide(
            control, arrays.reduce(jnp.minimum, jnp.where(holds, jnp.arange(len(holds)), len(holds)))
        )


class Weighing(NamedTuple):
    """The `Drawing` machine of these transitions, with the chances worked out at each step."""

    tests: Tests  # [states, transitions], as are the next two
    entries: Array  # int32
    weights: Array  # float32
    seed: Array  # uint32[]

    @property
    def reads_registers(self) -> bool:
        return True

    def start(self, case: Array) -> Any:
        return Drawing.start(self, case)  # type: ignore[arg-type]

    def fork(self, control: Any, registers: Array) -> Array:
        return Drawing.fork(self, control, registers)  # type: ignore[arg-type]

    def decide(self, control: Any, registers: Array) -> tuple[Any, Array]:
        return Drawing.decide(self, control, registers)  # type: ignore[arg-type]

    def choices(self, state: Array, registers: Array) -> tuple[Array, Array]:
        tests, entries, weights = arrays.at((self.tests, self.entries, self.weights), state)
        return choices_of(entries, tests.hold(registers) * weights, unroll=_UNROLLED)

    def entry(self, state: Array, registers: Array, fork: Array) -> Array:
        return arrays.at(self.choices(state, registers)[0], fork)


def choices_of(entries: Array, shares: Array, unroll: int = 1) -> tuple[Array, Array]:
    """The entries and edges of a `Drawing`, from each transition's weight, or zero where it does not hold.

    The transitions are the first axis of `shares`, and the last of `entries` and of the results.
    """
    total, sums = lax.scan(lambda total, share: (total + share,) * 2, jnp.zeros_like(shares[0]), shares, unroll=unroll)
    # From the last transition that can fire, the edge is exactly 1, which no draw reaches.
    edges = jnp.moveaxis(jnp.where(sums == total, 1, sums / total), 0, -1)
    return jnp.where(total[..., None] > 0, entries, pack(0, STUCK)), edges
