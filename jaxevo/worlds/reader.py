"""Where a DFA runs: it reads a word once from left to right, and answers with the label of its last state.

A search varies only the transitions. A state without a label takes the commonest one among the training words that
end in it (Lucas and Reynolds, 2005), so the world holds those words. Labels are numbered from 1; 0 is none.
"""

import itertools
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays, xla
from jaxevo.core.world import BaseWorld
from jaxevo.inference.guess import Guess, first_guess
from jaxevo.inference.sample import Sample, entropy, errors_length
from jaxevo.worlds.prefixes import prefixes
from jaxevo.worlds.word_lists import listed_inputs

MAX_SYMBOLS = MAX_LABELS = 256
_BLOCK, _WIDE_BLOCK = 64, 2048  # Nodes at a time.
_LEAST_ROWS = 128  # Of the table of a `Rival`.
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


class Words(NamedTuple):
    """All that compiled code reads of a world's words. Each array is padded with zeros to a power of two."""

    text: Any  # uint8[]
    parents: Any  # int32[nodes], as in `Prefixes`; so are the next three
    chunks: Any
    ends: Any
    labels: Any
    filled: Any  # int32[], the elements of `ends` before its padding
    blocks: dict[int, Any]  # By the size of a block: their first nodes, their number, and the nodes left over
    favoured: Any  # int32[labels], the commonest first
    ranks: Any  # int32[labels], each one's place in `favoured`
    errors_lengths: Any  # float32[], the nats that it takes to say which words are wrong, by their number
    entropy: Any  # float32[], of all the labels; at least 1


class Rival(NamedTuple):
    """A `Guess`, as compiled code reads it."""

    table: Any  # int32[rows, symbols], padded with -1
    states: Any  # int32[]
    length: Any  # float32[]
    longest_exact: Any  # float32[]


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

    @cached_property
    def rival(self) -> Rival:
        states = len(table := self.guess.table)
        table = np.pad(table, ((0, arrays.padded(max(states, _LEAST_ROWS)) - states), (0, 0)), constant_values=-1)
        return Rival(table, np.int32(states), np.float32(self.guess.length), np.float32(self.guess.longest_exact))

    @cached_property
    def words(self) -> Words:
        tree, totals = self.tree, self.training.totals()
        nodes, rows = arrays.padded(len(tree.parents) + _BLOCK), arrays.padded(len(tree.ends))
        # The tails of a few long words would leave blocks almost empty, so a CPU takes them a node at a time.
        blocks = {size: _blocks(tree.levels, size, few, nodes) for size, few in ((_BLOCK, _FEW), (_WIDE_BLOCK, 0))}
        favoured = np.argsort(-totals, kind="stable").astype(np.int32)
        lengths = errors_length(np.arange(self.trained + 1), self.training).astype(np.float32)
        return Words(
            text=_padded(self.text, arrays.padded(len(self.text))),
            parents=_padded(tree.parents, nodes),
            chunks=_padded(tree.chunks, nodes),
            ends=_padded(tree.ends, rows),
            labels=_padded(tree.labels, rows),
            filled=np.int32(tree.ends.size),
            blocks=blocks,
            favoured=favoured,
            ranks=favoured.argsort().astype(np.int32),
            errors_lengths=_padded(lengths, rows * tree.ends.shape[1] + 1),
            entropy=np.float32(np.maximum(1, entropy(totals))),
        )

    def without_data(self) -> tuple["Reader", dict[str, Any]]:
        """A search does not depend on the names of the symbols and labels either."""
        alphabet, labels = ([*map(str, range(len(names)))] for names in (self.alphabet, self.labels))
        return Reader(alphabet, labels), {"words": self.words, "rival": self.rival, "batches": self.batches}

    @property
    def input_alphabet(self) -> Sequence[str]:
        return self.alphabet

    def listed_inputs(self, text: str) -> list[tuple[int, str]]:
        return listed_inputs(text, self.alphabet, self.gap)

    def tally(self, table: Array) -> tuple[Array, Array]:
        """How many training words of each label end in each state, int32[1 + labels, states]; and for each word its
        place in that, flattened. `table` is int32[states, symbols]. Label 0 is the padding's."""
        size, kinds, words = len(table), 1 + len(self.labels), self.words
        states = self._states(table)
        places = xla.fusion_barrier(words.labels.ravel() * size + arrays.look_up(states, jnp.ravel(words.ends)))
        counts = jnp.zeros(arrays.padded(kinds * size), jnp.int32)
        if xla.is_vectorised():
            counts = counts.at[places].add(1)
        else:
            counts = lax.fori_loop(0, words.filled, partial(_count, places), counts)
        return counts[: kinds * size].reshape(kinds, size), places.reshape(words.ends.shape)

    def majority(self, counts: Array) -> Array:
        """The label of each state. A tie, and so a state where no word ends, goes to the commonest label of all."""
        best = arrays.reduce(jnp.maximum, counts[1:] * MAX_LABELS + MAX_LABELS - 1 - self.words.ranks[:, None])
        return 1 + arrays.take(jnp.asarray(self.words.favoured), MAX_LABELS - 1 - (best & MAX_LABELS - 1))

    def _states(self, table: Array) -> Array:
        """The state at each node. A block may run into the next depth, whose own blocks then put that right."""
        words, most = self.words, _WIDE_BLOCK if xla.is_vectorised() else _BLOCK
        leaps = xla.fusion_barrier(arrays.widened(_leaps(table, self.tree.stride)))
        edges = words.parents, words.chunks
        edges = jax.tree.map(lambda column: jnp.pad(column, (0, most)), edges) if most > _BLOCK else edges

        def block(size: int, start: Array, states: Array) -> Array:
            cut = partial(lax.dynamic_slice_in_dim, start_index=start, slice_size=size, allow_negative_indices=False)
            parents, chunks = jax.tree.map(cut, edges)
            reached = xla.fusion_barrier(arrays.look_up(leaps, chunks * len(table) + arrays.look_up(states, parents)))
            return lax.dynamic_update_slice(states, reached, (start,), allow_negative_indices=False)

        starts, count, (first, end) = words.blocks[most]
        states = jnp.zeros(arrays.padded(len(edges[0])), jnp.int32)
        states = lax.fori_loop(0, count, lambda number, now: block(most, arrays.at(starts, number), now), states)
        return lax.fori_loop(first, end, partial(block, 1), states)


def _blocks(levels: np.ndarray, size: int, few: int, room: int) -> tuple:
    """Blocks cover the depths up to the last that has more than a `few` nodes."""
    bushy = max(np.flatnonzero(np.diff(levels) > few), default=-1) + 1
    depths = itertools.pairwise(levels[: bushy + 1].tolist())
    starts = [start for low, high in depths for start in range(low, high, size)]
    return _padded(np.array(starts, np.int32), room), np.int32(len(starts)), (levels[bushy], levels[-1])


def _padded(array: np.ndarray, size: int) -> np.ndarray:
    return np.pad(array, [(0, size - len(array)), *[(0, 0)] * (array.ndim - 1)])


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
