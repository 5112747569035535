"""Labelled words as a prefix tree, so that an automaton reads them all in one pass, and each shared beginning once.

An edge holds a *chunk* of up to `stride` symbols. Chunks are numbered as the nodes of a heap: the empty one is 0,
and chunk c followed by the symbol a is 1 + c * symbols + a.
"""

from collections.abc import Sequence
from functools import cache, reduce
from typing import NamedTuple

import numpy as np

BATCHES = 32
_MOST_CHUNKS = 32  # Of the full stride. Every evaluation works out where each chunk leads from each state.


class Prefixes(NamedTuple):
    """Node 0 is the empty word, and nodes are in order of depth."""

    stride: int
    parents: np.ndarray  # int32[nodes]
    chunks: np.ndarray  # int32[nodes], on the edge from the parent
    levels: np.ndarray  # int32[depths + 1], where each depth from 1 on begins, and where the last ends
    ends: np.ndarray  # int32[words of a batch, batches], each word's node; the first batch has the shortest words
    labels: np.ndarray  # int32, the same shape, from 1; 0 is padding


def prefixes(words: Sequence[bytes], labels: Sequence[int], symbols: int) -> Prefixes:
    """A word has a byte for each symbol."""
    stride = max(n for n in range(1, 5) if n == 1 or symbols**n <= _MOST_CHUNKS)
    number = cache(lambda chunk: reduce(lambda before, symbol: 1 + before * symbols + symbol, chunk, 0))
    order = sorted(range(len(words)), key=lambda index: (len(words[index]), words[index]))
    ordered, ends = [words[index] for index in order], [0] * len(words)
    parents, chunks, levels, done = [0], [0], [1], 0
    for place in range(0, max(map(len, words), default=0), stride):
        while len(ordered[done]) <= place:
            done += 1
        level: dict[tuple[int, int], int] = {}
        for index in range(done, len(words)):
            edge = ends[index], number(ordered[index][place : place + stride])
            ends[index] = level.setdefault(edge, levels[-1] + len(level))
        parents += [parent for parent, _ in level]
        chunks += [chunk for _, chunk in level]
        levels.append(len(parents))
    tree = (np.array(column, np.int32) for column in (parents, chunks, levels))
    return Prefixes(stride, *tree, _batched(ends), _batched([labels[index] for index in order]))  # type: ignore[call-arg]


def _batched(values: Sequence[int]) -> np.ndarray:
    batches = np.array_split(np.array(values or [0], np.int32), max(1, min(BATCHES, len(values))))
    return np.stack([np.pad(batch, (0, len(batches[0]) - len(batch))) for batch in batches], 1)
