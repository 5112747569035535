"""The automaton that a search starts from: of several learners' results, the one with the shortest description."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from jaxevo.inference.merging import Attempt, merged, prefix_tree
from jaxevo.inference.sample import Sample, entropy, errors_length, label_counts, last_states, minimised, table_length
from jaxevo.inference.substrings import by_substrings

_CLEAN, _FEW_WRONG, _NOISY = 1e-12, 1e-3, 0.1  # The shares of wrong labels that merging is tried with.
_UNLIKE, _ALIKE = 0.1, 0.5  # Of `Attempt.alike`. The first needs fewer words, the second keeps similar states apart.
_NARROW, _WIDER = 8, (32, 128)  # Beams. A wider one is tried until it gains nothing.
_LEARNED = 0.8  # Of the labels' entropy. A longer description has found little but chance.
_BEAM_CELLS = 1 << 24  # Nodes times symbols and labels, over a beam. A large tree gets a narrower one.
_TREE_CELLS = 1 << 25  # Letters times symbols and labels. Merging is given the shortest words that fit.
_LONGEST = 256  # Symbols. Merging spends a NumPy call on each, and longer words share no suffixes with others.


class Guess(NamedTuple):
    """An automaton, with its description lengths in nats."""

    table: np.ndarray  # int32[states, symbols], minimal, its states numbered breadth first
    length: float  # Of the automaton, in the shortest form that is known for it.
    as_table: float  # The same, but only as a table.
    errors: float  # Of the words that it gets wrong; 0 if there are none.

    @property
    def total(self) -> float:
        return self.length + self.errors

    @property
    def longest_exact(self) -> float:
        """The longest table without an error that is as good. A longer one has states only to fit wrong labels.

        Such a table gets the benefit of the doubt: odds of 20 to 1, and room for a few states that few words reach.
        """
        if len(self.table) == 1 or (not self.errors and self.length == self.as_table):
            return math.inf
        return 3 + 1.02 * self.as_table + self.errors if self.errors else 3 + self.length


def first_guess(sample: Sample) -> Guess:
    """It depends on the words alone. If it takes more than a moment, it shows progress on standard error."""
    guesses = [_judged(np.zeros((1, sample.symbols), int), sample)]
    if guesses[0].errors:
        with tqdm(desc="first guess", unit=" steps", delay=2, leave=False) as bar:
            table, length = by_substrings(sample, bar.update)
            guesses.append(_judged(table, sample, length))
            _add_merged(guesses, sample, bar.update)
    return _best(guesses)


def _best(guesses: list[Guess]) -> Guess:
    best = min(guesses, key=lambda guess: guess.total)
    exact = min(guesses, key=lambda guess: (guess.errors > 0, guess.total))
    return exact if not exact.errors and exact.as_table <= best._replace(table=exact.table).longest_exact else best


def _add_merged(guesses: list[Guess], sample: Sample, on_step: Callable[[], object]) -> None:
    columns, order = sample.symbols + sample.labels, np.argsort(sample.lengths, kind="stable")
    lengths = sample.lengths[order]
    if not len(words := order[(lengths <= _LONGEST) & (lengths.cumsum() * columns <= _TREE_CELLS)]):
        return
    tree, trivial = prefix_tree(sample.part(words)), guesses[0].total
    room = max(2, _BEAM_CELLS // columns // len(tree.weights))
    found: dict[Attempt, float] = {}

    def run(noise: float, alike: float, width: int, budget: float = 400 + trivial / 6) -> None:
        """A failure shows as an automaton that keeps growing, and a low budget ends it early."""
        if (attempt := Attempt(noise, alike, min(width, room))) not in found:
            table = merged(tree, attempt, min(budget, _best(guesses).total + 10), on_step)
            guesses.append(guesses[0] if table is None else _judged(table, sample))
            found[attempt] = guesses[-1].total

    def learned() -> bool:
        return _best(guesses).total <= _LEARNED * trivial

    run(_CLEAN, _UNLIKE, _NARROW)
    if min(found.values()) > trivial / 2:
        run(_NOISY, _UNLIKE, _NARROW)
    if _best(guesses).errors < trivial / 4:
        run(_FEW_WRONG, _UNLIKE, _NARROW)
    for width in _WIDER:
        for noise in (_NOISY, _CLEAN):
            if not learned():
                run(noise, _UNLIKE, width)
        if learned() and (before := _best(guesses)).total > trivial / 20:
            noise = _CLEAN if before.errors < before.length / 4 else min(found, key=found.__getitem__).noise
            run(noise, _ALIKE, width // 2)
            run(noise, _UNLIKE, width)
            if _best(guesses).total > 0.98 * before.total:
                break
    if _best(guesses).errors > trivial / 2:  # The low budget may have been too low.
        run(_CLEAN, _UNLIKE, 1, trivial / 2)


def _judged(table: np.ndarray, sample: Sample, length: float = math.inf) -> Guess:
    """Each state takes its words' commonest label, and in a tie the commonest of all."""
    counts = label_counts(last_states(table, sample), sample.answers, len(table), sample.labels)
    table = minimised(table, (counts + sample.totals() / (len(sample.answers) + 1)).argmax(1))
    # Where most transitions lead to one state, such as a dead end, it is shorter to list only the others.
    usual, states = np.bincount(table.ravel()).max(), len(table)
    sparse = entropy(np.array([usual, table.size - usual])) + np.log(table.size) - (usual - 1) * np.log(states)
    as_table = float(table_length(states, sample) + min(0, sparse))
    errors = errors_length(len(sample.answers) - counts.max(1).sum(), sample)
    return Guess(table, min(float(length), as_table), as_table, float(errors))
