"""Labelled words as arrays, and what an automaton makes of them.

An automaton is a table of targets, int[states, symbols], that starts in state 0. Description lengths are in nats.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np


class Sample(NamedTuple):
    """Words, each with a label. Symbols and labels count from 0."""

    text: np.ndarray  # uint8[], the symbols of all words
    starts: np.ndarray  # int[words], in `text`
    lengths: np.ndarray  # int[words]
    answers: np.ndarray  # int[words], each word's label
    symbols: int  # How many different ones there are.
    labels: int  # The same.

    def part(self, words: Any) -> "Sample":
        """The words that a NumPy index selects."""
        return self._replace(starts=self.starts[words], lengths=self.lengths[words], answers=self.answers[words])

    def totals(self) -> np.ndarray:
        """How many words have each label."""
        return np.bincount(self.answers, minlength=self.labels)

    def columns(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each place in a word, from the first: the words that are long enough, and their symbols there."""
        words = np.arange(len(self.starts))
        for place in range(self.lengths.max(initial=0)):
            words = words[self.lengths[words] > place]
            yield words, self.text[self.starts[words] + place]


def last_states(table: np.ndarray, sample: Sample) -> np.ndarray:
    """The state in which each word ends."""
    rows, text, ends = table.tolist(), sample.text.tobytes(), []
    for start, length in zip(sample.starts.tolist(), sample.lengths.tolist(), strict=True):
        state = 0
        for symbol in text[start : start + length]:
            state = rows[state][symbol]
        ends.append(state)
    return np.array(ends, int)


def label_counts(groups: np.ndarray, answers: np.ndarray, size: int, labels: int) -> np.ndarray:
    """int[size, labels]: how many words of each group have each label."""
    return np.bincount(groups * labels + answers, minlength=size * labels).reshape(size, labels)


def minimised(table: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The smallest table that gives every word the same label, its states numbered breadth first (Moore, 1956)."""
    classes, count = labels, 0
    while count < (count := len(np.unique(classes))):
        classes = np.unique(np.column_stack([classes, classes[table]]), axis=0, return_inverse=True)[1].ravel()
    states, numbers = [0], {classes[0]: 0}
    for state in states:
        for target in table[state]:
            if numbers.setdefault(classes[target], len(states)) == len(states):
                states.append(target)
    return np.array([[numbers[target] for target in row] for row in classes[table[states]]], np.int32)


def entropy(counts: np.ndarray) -> np.ndarray:
    """The description length of a sequence in which each value occurs as often as the last axis says."""
    return _times_log(counts.sum(-1)) - _times_log(counts).sum(-1)


def table_length(states: Any, sample: Sample) -> np.ndarray:
    """The description length of each state's targets and label."""
    return states * (sample.symbols * np.log(np.maximum(states, 1)) + np.log(sample.labels))


def errors_length(wrong: Any, sample: Sample) -> np.ndarray:
    """The description length of which words an automaton gets wrong, and of their labels."""
    return entropy(np.stack([wrong, len(sample.answers) - wrong], -1)) + wrong * np.log(max(1, sample.labels - 1))


def _times_log(counts: np.ndarray) -> np.ndarray:
    return counts * np.log(np.maximum(counts, 1))
