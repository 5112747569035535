"""One table machine on one case, in plain Python: the twin of `evaluation.interpreter` for worlds that JAX cannot run.

A compiled call for each step would take longer than the world's answer. Tests hold the twins to the same steps.
"""

import itertools
from bisect import bisect_right
from collections.abc import Callable
from typing import Any, Protocol

from jaxevo.core.world import DONE, FIRST_OWN
from jaxevo.genomes.table import AFRESH, STUCK, Counting, Drawing, Table, unpack
from jaxevo.outside.protocol import ENDED, Result

Lookup = Callable[[int, int], Any]  # From a state and a reading to the entry that is taken; good for one run.

_WORD = 0xFFFFFFFF


class Partner(Protocol):
    """A world, or a memory in front of one."""

    def reset(self, case: int, /) -> int: ...
    def act(self, action: int, /) -> int: ...
    def result(self) -> Result: ...


def play(world: Partner, machine: Table | Counting | Drawing, case: int, budget: int, index: int) -> tuple[Result, int]:
    """The result and the steps of a machine in NumPy arrays. `index` is the case's place in its batch."""
    lookup, reading = _lookup(machine, index), world.reset(case)
    state: Any = 0
    steps = 0
    while reading != ENDED:
        state, action = unpack(lookup(state, reading))
        if action == STUCK:
            break
        if action >= FIRST_OWN:
            reading = world.act(action - FIRST_OWN)  # type: ignore[arg-type]
        steps += 1
        if action == DONE or steps >= budget:
            break
    return world.result(), steps


def _lookup(machine: Table | Counting | Drawing, index: int) -> Lookup:
    if isinstance(machine, Counting):
        return _counting(machine)
    return _drawing(machine, index) if isinstance(machine, Drawing) else machine.entries.item


def _counting(machine: Counting) -> Lookup:
    limits = machine.limits.tolist()
    counts = [0] * len(limits)

    def lookup(state: int, reading: int) -> int:
        limit, count = limits[state], counts[state]
        counts[state + (limit == AFRESH)] = count + 1 if count < limit else int(limit == AFRESH)
        return machine.entries.item(state, reading, int(0 < limit == count))

    return lookup


def _drawing(machine: Drawing, index: int) -> Lookup:
    seed, steps = _fold(int(machine.seed), index), itertools.count()

    def lookup(state: int, reading: int) -> int:
        draw = (_fold(seed, next(steps)) >> 8) * 2.0**-24
        return machine.entries.item(state, reading, bisect_right(machine.edges[state, reading].tolist(), draw))

    return lookup


def _fold(seed: int, index: int) -> int:
    """`random.fold_in`"""
    bits = seed + (index + 1) * 0x9E3779B9 & _WORD
    bits = (bits ^ bits >> 16) * 0x85EBCA6B & _WORD
    bits = (bits ^ bits >> 13) * 0xC2B2AE35 & _WORD
    return bits ^ bits >> 16
