"""The `switch` task in plain Python: each zero becomes the nearest symbol to its left."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from tools.benchmark.peers.fsa import MARKER


class Case(NamedTuple):
    tape: list[int]  # The word between two markers.
    wanted: list[int]
    max_steps: int


def case_of(word: Sequence[int], max_steps: int | None = None) -> Case:
    wanted = itertools.accumulate(word, lambda last, symbol: symbol or last)
    return Case([MARKER, *word, MARKER], [MARKER, *wanted, MARKER], max_steps or 5 * len(word) + 20)
