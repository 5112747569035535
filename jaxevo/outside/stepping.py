"""One machine on one case, in plain Python: the twin of `evaluation.interpreter` for worlds that JAX cannot run.

A compiled call for each step would take longer than the world's answer. Tests hold the twins to the same steps.
"""

import itertools
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, Protocol

import numpy as np

from jaxevo.core.registers import Readings
from jaxevo.core.world import DONE, FIRST_OWN
from jaxevo.genomes.direct import Conditional, Tests, Weighing
from jaxevo.genomes.table import AFRESH, STUCK, Counting, Drawing, unpack
from jaxevo.outside.protocol import ENDED, Reading, Result

Lookup = Callable[[int, int], Any]  # From a state and a column to the entry that is taken; good for one run.

_WORD = 0xFFFFFFFF


class Partner(Protocol):
    """A world, or a memory in front of one."""

    def reset(self, case: int, /) -> Reading: ...
    def act(self, action: int, /) -> Reading: ...
    def result(self) -> Result: ...


def play(
    world: Partner, machine: Any, readings: Readings, case: int, budget: int, index: int, intercept: Callable = int
) -> tuple[Result, int]:
    """The result and the steps of a machine in NumPy arrays.

    `index` is the case's place in its batch. `intercept` may put another action in place of each, as a `World`'s does.
    """
    lookup, reading = _lookup(machine, readings, index), world.reset(case)
    state: Any = 0
    steps = 0
    while reading != ENDED:
        state, action = unpack(lookup(state, reading))
        if (action := intercept(action)) == STUCK:
            break
        if action >= FIRST_OWN:
            reading = world.act(action - FIRST_OWN)  # type: ignore[arg-type]
        steps += 1
        if action == DONE or steps >= budget:
            break
    return world.result(), steps


def _lookup(machine: Any, readings: Readings, index: int) -> Callable[[int, Reading], Any]:
    """From a state and a reading to the entry that is taken; good for one run."""
    if isinstance(machine, Weighing):
        return _weighing(machine, _draws(machine.seed, index))
    table = machine.table if isinstance(machine, Conditional) else machine
    entry = _counting(table) if isinstance(table, Counting) else table.entries.item
    if isinstance(machine, Conditional):
        return lambda state, reading: entry(state, [*_holding(machine.tests, state, reading), True].index(True))
    if isinstance(machine, Drawing):
        entry = _drawing(machine, _draws(machine.seed, index))
    column = _columns(readings)
    return lambda state, reading: entry(state, column[reading])


@lru_cache(maxsize=8)
def _columns(readings: Readings) -> dict[Reading, int]:
    return {tuple(row): column for column, row in enumerate(readings.rows.tolist())}


def _holding(tests: Tests, state: int, reading: Reading) -> list[bool]:
    fields = zip(*(field[state].tolist() for field in tests), strict=True)
    return [reading[register] - low & _WORD <= span & _WORD for register, low, span in fields]


def _counting(machine: Counting) -> Lookup:
    limits = machine.limits.tolist()
    counts = [0] * len(limits)

    def lookup(state: int, column: int) -> int:
        limit, count = limits[state], counts[state]
        counts[state + (limit == AFRESH)] = count + 1 if count < limit else int(limit == AFRESH)
        return machine.entries.item(state, column, int(0 < limit == count))

    return lookup


def _drawing(machine: Drawing, draws: Iterator[float]) -> Lookup:
    def lookup(state: int, column: int) -> int:
        return machine.entries.item(state, column, bisect_right(machine.edges[state, column].tolist(), next(draws)))

    return lookup


def _weighing(machine: Weighing, draws: Iterator[float]) -> Callable[[int, Reading], int]:
    def lookup(state: int, reading: Reading) -> int:
        sums = np.cumsum(machine.weights[state] * np.array(_holding(machine.tests, state, reading)))
        if not sums[-1]:
            return STUCK << 16
        return machine.entries.item(state, bisect_right((sums / sums[-1]).tolist(), next(draws)))

    return lookup


def _draws(seed: Any, index: int) -> Iterator[float]:
    """`table.draw` for each step of a run."""
    of_run = _fold(int(seed), index)
    return ((_fold(of_run, step) >> 8) * 2.0**-24 for step in itertools.count())


def _fold(seed: int, index: int) -> int:
    """`random.fold_in`"""
    bits = seed + (index + 1) * 0x9E3779B9 & _WORD
    bits = (bits ^ bits >> 16) * 0x85EBCA6B & _WORD
    bits = (bits ^ bits >> 13) * 0xC2B2AE35 & _WORD
    return bits ^ bits >> 16
