"""Where a DFA runs: it reads a word once from left to right, and answers with the label of its last state.

A search varies only the transitions. A state without a label takes the commonest one among the training words that
end in it (Lucas and Reynolds, 2005), so the world holds those words. Labels are numbered from 1; 0 is none.
"""

import itertools
from collections.abc import Sequence
from functools import cached_property, partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays, xla
from jaxevo.core.world import BaseWorld
from jaxevo.inference.guess import Guess, first_guess
from jaxevo.inference.sample import Sample
from jaxevo.worlds.prefixes import prefixes
from jaxevo.worlds.word_lists import listed_inputs

MAX_SYMBOLS = MAX_LABELS = 256
_BLOCK, _WIDE_BLOCK = 64, 2048  # Nodes at a time.
_FEW = 12  # Nodes of one depth that are not worth a block.


class Word(NamedTuple):
    """A case that brings its own symbols."""

    symbols: Array  # uint8[width]
    length: Array  # int32[]


class Row(NamedTuple):
    """A case that is one of the world's own words."""

    start: Array  # int32[], in `Reader.text`
    length: Array  # int32[]
    label: Array  # int32[]


class Batch(NamedTuple):
    """A case that is a share of the training words. A search is spared a number for every word."""

    number: Array  # int32[]


class Answer(NamedTuple):
    """The end of a run on a `Word` or a `Row`."""

    label: Array  # int32[]


class Fit(NamedTuple):
    """The end of a run on a `Batch`."""

    wrong: Array  # int32[], words of this batch
    all_wrong: Array  # int32[], of all batches
    surprise: Array  # float32[], nats: the entropy of a training word's label given its last state, times the words
    states: Array  # int32[]
    table_length: Array  # float32[], the nats that it takes to write down those states
    is_guess: Array  # bool[], whether the automaton is `Reader.guess`


class Reader(BaseWorld):
    """Words have a byte for each symbol, its index in `alphabet`. The first `trained` of them label the states."""

    registers = actions = ()
    instead_of_actions = "this task gives words a label, which only a dfa does"
    has_picture = False

    def __init__(
        self,
        alphabet: Sequence[str],
        labels: Sequence[str],
        words: Sequence[bytes] = (),
        answers: Sequence[int] = (),
        trained: int = 0,
    ) -> None:
        self.alphabet, self.labels, self.trained = tuple(alphabet), tuple(labels), trained
        self.text = np.frombuffer(b"".join(words) + b"\0", np.uint8)
        lengths = np.array([len(word) for word in words], np.int32)
        self.rows = Row(lengths.cumsum(dtype=np.int32) - lengths, lengths, np.array(answers, np.int32))  # type: ignore[arg-type]
        self.tree = prefixes(words[:trained], answers[:trained], len(alphabet))
        self.batches = Batch(np.arange(self.tree.ends.shape[1], dtype=np.int32))  # type: ignore[arg-type]
        self.gap = " " * any(len(symbol) > 1 for symbol in alphabet)  # Between the symbols of a word's text.
        starts, _, numbers = map(np.asarray, self.rows)
        self.sample = Sample(self.text, starts, lengths, numbers - 1, len(alphabet), len(labels))
        self.training = self.sample.part(slice(trained))

    @cached_property
    def guess(self) -> Guess:
        """What the learners on the host make of the training words. It takes time, and only a search needs it."""
        return first_guess(self.training)

    @property
    def input_alphabet(self) -> Sequence[str]:
        return self.alphabet

    def listed_inputs(self, text: str) -> list[tuple[int, str]]:
        return listed_inputs(text, self.alphabet, self.gap)

    def tally(self, table: Array) -> tuple[Array, Array]:
        """How many training words of each label end in each state, int32[1 + labels, states]; and for each word its
        place in that, flattened. `table` is int32[states, symbols]. The padding is counted under label 0."""
        size, kinds = len(table), 1 + len(self.labels)
        states = self._states(table)
        places = xla.fusion_barrier(self.tree.labels.ravel() * size + arrays.look_up(states, jnp.ravel(self.tree.ends)))
        counts = jnp.zeros(arrays.padded(kinds * size), jnp.int32)
        if xla.is_vectorised():
            counts = counts.at[places].add(1)
        else:
            counts = lax.fori_loop(0, len(places), partial(_count, places), counts)
        return counts[: kinds * size].reshape(kinds, size), places.reshape(self.tree.ends.shape)

    def majority(self, counts: Array) -> Array:
        """The label of each state. A tie, and so a state where no word ends, goes to the commonest label of all."""
        totals = np.bincount(self.tree.labels.ravel(), minlength=len(counts))[1:]
        favoured = np.argsort(-totals, kind="stable").astype(np.int32)
        best = arrays.reduce(
            jnp.maximum, counts[1:] * MAX_LABELS + MAX_LABELS - 1 - np.int32(favoured.argsort()[:, None])
        )
        return 1 + arrays.take(jnp.asarray(favoured), MAX_LABELS - 1 - (best & MAX_LABELS - 1))

    def _states(self, table: Array) -> Array:
        """The state at each node. A block may run into the next depth, whose own blocks then put that right."""
        tree, most = self.tree, _WIDE_BLOCK if xla.is_vectorised() else _BLOCK
        leaps = xla.fusion_barrier(arrays.widened(_leaps(table, tree.stride)))
        edges = np.pad(tree.parents, (0, most)), np.pad(tree.chunks * len(table), (0, most))

        def block(size: int, states: Array, start: Array) -> tuple[Array, None]:
            cut = partial(lax.dynamic_slice_in_dim, start_index=start, slice_size=size, allow_negative_indices=False)
            parents, rows = jax.tree.map(cut, edges)
            reached = xla.fusion_barrier(arrays.look_up(leaps, rows + arrays.look_up(states, parents)))
            return lax.dynamic_update_slice(states, reached, (start,), allow_negative_indices=False), None

        # The tails of a few long words would leave blocks almost empty, so a CPU takes them a node at a time.
        bushy = max(np.flatnonzero(np.diff(tree.levels) > (0 if xla.is_vectorised() else _FEW)), default=-1) + 1
        depths = itertools.pairwise(tree.levels[: bushy + 1].tolist())
        blocks = [start for low, high in depths for start in range(low, high, most)]
        states = jnp.zeros(arrays.padded(len(edges[0])), jnp.int32)
        for size, starts in ((most, blocks), (1, range(tree.levels[bushy], tree.levels[-1]))):
            if starts:
                states = lax.scan(partial(block, size), states, jnp.asarray(np.array(starts, np.int32)))[0]
        return states


def _leaps(table: Array, stride: int) -> Array:
    """Where each chunk leads from each state: int32[chunks, states], flattened."""
    (size, symbols), flat = table.shape, table.ravel()
    rows = [jnp.arange(size)[None], table.T]
    for _ in range(stride - 1):
        places = rows[-1][:, None] * symbols + np.arange(symbols, dtype=np.int32)[:, None]
        rows.append(xla.fusion_barrier(arrays.look_up(flat, places.ravel())).reshape(-1, size))
    return jnp.concatenate([row.ravel() for row in rows])


def _count(places: Array, word: Array, counts: Array) -> Array:
    place = arrays.masked(arrays.at(places, word), len(counts))
    return arrays.put(counts, place, arrays.at(counts, place) + 1)
