"""The `switch` task in plain Python: each zero becomes the nearest symbol to its left."""

import itertools
import operator
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tools.benchmark.peers.fsa import MARKER, Automaton, run

_RANDOM_WORDS, _PATTERNS = 1024, 800  # In validation, as in jaxevo's: so many words, and at most so many patterns.


class Case(NamedTuple):
    tape: list[int]  # The word between two markers.
    wanted: list[int]
    max_steps: int


def case_of(word: Sequence[int], max_steps: int | None = None) -> Case:
    wanted = itertools.accumulate(word, lambda last, symbol: symbol or last)
    return Case([MARKER, *word, MARKER], [MARKER, *wanted, MARKER], max_steps or 5 * len(word) + 20)


def errors_and_steps(automaton: Automaton, case: Case) -> tuple[int, int]:
    tape = list(case.tape)
    steps = run(automaton, tape, case.max_steps)
    return sum(map(operator.ne, tape, case.wanted)), steps


@dataclass(frozen=True)
class Words:
    """The settings of configs/task/switch.yaml, and the cases that they describe."""

    symbols: int
    max_zeros: int
    cases: int
    min_length: int
    max_length: int
    short: float
    unusual: float
    validation_length: int

    def training(self) -> list[Case]:
        lengths = (_length(self.min_length, self.max_length, self.short) for _ in range(self.cases))
        return [case_of(self._word(length, self._most_zeros())) for length in lengths]

    def validation(self) -> Iterator[Case]:
        """Random words of any density, in turn with every short pattern, alone and repeated."""
        lengths = (_length(1, self.validation_length, 0.5) for _ in range(_RANDOM_WORDS))
        words = (self._word(length, _any_density(self.validation_length)) for length in lengths)
        for word in itertools.chain.from_iterable(itertools.zip_longest(words, self._edge_words())):
            if word:
                yield case_of([word[0] or 1, *word[1:]])

    def _most_zeros(self) -> int:
        return _any_density(self.max_length) if random.random() < self.unusual else self.max_zeros

    def _word(self, length: int, most_zeros: int) -> list[int]:
        word: list[int] = []
        while len(word) < length:
            word += [random.randint(1, self.symbols)] + [0] * random.randint(0, most_zeros)
        return word[:length]

    def _edge_words(self) -> Iterator[Sequence[int]]:
        letters, total = range(self.symbols + 1), 0
        for period in itertools.count(1):
            if (total := total + len(letters) ** period) > _PATTERNS:
                return
            for pattern in itertools.product(letters, repeat=period):
                length = max(1, self.validation_length - random.randrange(2 * period))
                yield pattern
                yield list(itertools.islice(itertools.cycle(pattern), length))


def _any_density(length: int) -> int:
    return 2 ** random.randint(0, length.bit_length()) - 1


def _length(low: int, high: int, short: float) -> int:
    return random.randint(low, low + ((high - low) >> random.randint(1, 4)) if random.random() < short else high)
