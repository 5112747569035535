"""An automaton from a decision tree that asks which substrings a word contains, begins with or ends with.

Long words share few prefixes and suffixes, so they give state merging no evidence. A dozen words of a rare label also
leave most of an automaton's transitions open. They do settle a substring, and the transitions follow from that.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jaxevo.inference.sample import Sample, entropy, label_counts, minimised

Substring = tuple[int, ...]  # The symbol after the alphabet's last marks both ends of a word.

_WIDTH = 512  # The substrings of one length that are extended.
_PATIENCE = 8  # Lengths without a better substring that end the search for one.
_QUESTIONS = 8  # At most, since each may double the automaton.
_WORTHWHILE = 0.04  # The share of all labels' entropy that a question must explain.
_NO_ACCIDENT = 7.0  # Nats, from which it is no accident that all words with a substring go on alike.


class Question(NamedTuple):
    """A node of the tree. A leaf is a label."""

    substring: Substring
    yes: "Question | int"
    no: "Question | int"


def by_substrings(sample: Sample, on_step: Callable[[], object]) -> tuple[np.ndarray, float]:
    """The table of the tree's minimal automaton, and the description length of the tree."""
    asked: list[Substring] = []
    least = _WORTHWHILE * entropy(sample.totals())

    def grown(part: Sample) -> Question | int:
        if len(asked) == _QUESTIONS or not (found := _best_substring(part, least, on_step)):
            return int(part.totals().argmax())
        substring, having = found
        before = len(asked)
        asked.append(substring)
        yes, no = grown(part.part(having)), grown(part.part(~having))
        if yes == no:  # It only made the labels' shares less even.
            asked[before:] = _questions(yes)
            return yes
        return Question(substring, yes, no)

    tree = grown(sample)
    length = np.log(sample.labels) + sum(_length(len(substring), sample) for substring in asked)
    return _automaton(tree, asked, sample.symbols), length


def _questions(node: Question | int) -> list[Substring]:
    return [node.substring, *_questions(node.yes), *_questions(node.no)] if isinstance(node, Question) else []


def _length(symbols: int, sample: Sample) -> float:
    """The description length of a question: its symbols, their end, a label, and its place in the tree."""
    return (symbols + 1) * np.log(sample.symbols + 2) + np.log(4 * sample.labels)


def _best_substring(sample: Sample, least: float, on_step: Callable[[], object]) -> tuple[Substring, np.ndarray] | None:
    """The one that explains the labels best, by more than `least` nats, and which words have it."""
    totals, (text, owners), base = sample.totals(), _marked(sample), sample.symbols + 1
    whole, best, best_gain, best_score, idle = entropy(totals), None, np.nan, least, 0
    # Each occurrence of a substring: the substring's index in `known`, its word, and the place after it.
    known: list[Substring] = [()]
    kinds, words, places = np.zeros(len(text), int), owners, np.arange(len(text))
    while len(places) and idle < _PATIENCE and _length(len(known[0]) + 1, sample) + least < whole:
        kinds, size, idle = kinds * base + text[places], len(known) * base, idle + 1
        # Occurrences are in order of their words, which a stable sort keeps. For 16 bits it takes linear time.
        order = np.argsort(kinds.astype(np.min_scalar_type(size)), kind="stable")
        kinds, words, places = kinds[order], words[order], places[order]
        first = np.diff(kinds * len(sample.answers) + words, prepend=-1) != 0
        present, groups = np.flatnonzero(np.bincount(kinds)), np.cumsum(np.diff(kinds, prepend=-1) != 0) - 1
        counts = label_counts(groups[first], sample.answers[words[first]], len(present), sample.labels)
        gains = whole - entropy(counts) - entropy(totals - counts)
        ranked = np.argsort(-gains, kind="stable")[:_WIDTH]
        known, top = [(*known[kind // base], kind % base) for kind in present[ranked].tolist()], ranked[0]
        score = gains[top] - _length(len(known[0]), sample)
        longer = gains[top] == best_gain and counts[top].sum() * np.log(sample.symbols) > _NO_ACCIDENT
        if score > best_score or longer:
            having = np.bincount(words[groups == top], minlength=len(sample.answers)) > 0
            best, best_gain, best_score, idle = (known[0], having), gains[top], max(score, best_score), 0
        kinds = np.full(len(present), -1)
        kinds[ranked] = np.arange(len(ranked))
        going = np.flatnonzero((kinds[groups] >= 0) & (np.append(owners, -1)[places + 1] == words))
        kinds, words, places = kinds[groups[going]], words[going], places[going] + 1
        on_step()
    return best


def _marked(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """The words end to end, each between two marks, and the word that each place belongs to."""
    spans = sample.lengths + 2
    owners = np.repeat(np.arange(len(spans)), spans)
    places = np.arange(len(owners)) - (spans.cumsum() - spans)[owners] - 1
    inside = (places >= 0) & (places < sample.lengths[owners])
    symbols = sample.text.take(sample.starts[owners] + places, mode="clip").astype(np.int16)
    return np.where(inside, symbols, sample.symbols), owners


def _automaton(tree: Question | int, asked: list[Substring], mark: int) -> np.ndarray:
    """A state is the longest end of the word that begins a substring (Aho and Corasick, 1975), and those seen."""
    beginnings = {substring[:length] for substring in asked for length in range(len(substring))} | {()}

    def after(state: tuple[Substring, frozenset], symbol: int) -> tuple[Substring, frozenset]:
        ends = [(*state[0], symbol)[start:] for start in range(len(state[0]) + 2)]
        return next(end for end in ends if end in beginnings), state[1].union(set(ends).intersection(asked))

    def label(node: Question | int, seen: frozenset) -> int:
        return label(node.yes if node.substring in seen else node.no, seen) if isinstance(node, Question) else node

    states = [after(((), frozenset()), mark)]
    numbers, table = {states[0]: 0}, []
    for state in states:
        for target in (after(state, symbol) for symbol in range(mark)):
            if numbers.setdefault(target, len(states)) == len(states):
                states.append(target)
            table.append(numbers[target])
    return minimised(np.reshape(table, (-1, mark)), np.array([label(tree, after(state, mark)[1]) for state in states]))
