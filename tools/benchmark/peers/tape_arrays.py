"""Trees and weighted automata, from their text form to the interpreters in C."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from tools.benchmark import native
from tools.benchmark.peers import fsa
from tools.benchmark.peers.fsa_arrays import Tapes, symbol_bits
from tools.benchmark.timing import Contender

_KINDS = ("", "seq", "if", "while", "repeat")  # As tree.c numbers them; the first is a leaf.
_TRANSITION = np.dtype([("condition", "i4"), ("target", "i2"), ("action", "i2"), ("weight", "f4")])


def pack_trees(texts: Sequence[str]) -> np.ndarray:
    """int16[programs, nodes, 3], the `Node` of tree.c."""
    trees = [_subtree(iter(re.findall(r"[^\s()]+", text)[1:])) for text in texts]
    packed = np.zeros((len(trees), max(map(len, trees)), 3), np.int16)
    for program, nodes in enumerate(trees):
        packed[program, : len(nodes)] = nodes
    return packed


def pack_weighted(texts: Sequence[str]) -> np.ndarray:
    """[programs, states, slots] of the `Transition` of weighted.c. Those that can never fire are left out."""
    automata = [fsa.parse(re.sub(r"@.*", "", text)) for text in texts]
    states, slots = max(map(len, automata)), max(len(row) for automaton in automata for row in automaton)
    packed = np.zeros((len(automata), states, slots + 1), _TRANSITION)
    for program, (automaton, text) in enumerate(zip(automata, texts, strict=True)):
        weights = map(float, re.findall(r"@(.*)", text))
        for state, row in enumerate(automaton):
            listed = [(symbol_bits(*transition[:2]), *transition[2:], next(weights)) for transition in row]
            live = [transition for transition in listed if transition[0] and transition[-1]]
            packed[program, state, : len(live)] = live
    return packed


def in_c(source: str, programs: np.ndarray, tapes: Tapes, max_steps: int, threads: int) -> Contender:
    errors, steps = np.zeros((2, len(programs), len(tapes.cells)), np.int32)
    sizes = (len(programs), programs[0].nbytes, programs.shape[-1], *tapes.tapes.shape)
    call = native.bind(source, "evaluate", programs, *tapes, *sizes, max_steps, threads, errors, steps)
    return lambda: call() or (errors, steps)


def _subtree(words: Iterator[str]) -> list[tuple[int, int, int]]:
    """Every inner node has two subtrees, so the brackets say nothing."""
    word = next(words)
    if word not in _KINDS:
        return [(0, fsa.ACTIONS.index(word), 0)]
    if word in ("seq", "repeat"):
        argument = int(next(words)) if word == "repeat" else 0
    else:
        condition = (fsa.always, 0) if next(words) == "always" else (fsa.SIGNS[next(words)], int(next(words)))
        argument = symbol_bits(*condition)
    first = _subtree(words)
    return [(_KINDS.index(word), argument, 1 + len(first)), *first, *_subtree(words)]
