"""Programs on a tape, from their text form to the interpreters in C."""

import itertools
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import jax
import numpy as np

from tools.benchmark import native
from tools.benchmark.peers import fsa
from tools.benchmark.peers.switch import Case
from tools.benchmark.report import BenchmarkError
from tools.benchmark.timing import Contender

_KINDS = ("", "seq", "if", "while", "repeat", "goto")  # As tree.h numbers them; the first is a leaf.
_WEIGHTED = np.dtype([("condition", "i4"), ("target", "i2"), ("action", "i2"), ("weight", "f4")])
_BATCH = np.dtype([("arrays", np.uintp, 6), ("sizes", np.intc, 6)])  # The `Batch` of tape.h.


class Tapes(NamedTuple):
    tapes: np.ndarray  # int8[cases, width]; padding is zeros
    wanted: np.ndarray  # int8[cases, width]
    cells: np.ndarray  # int32[cases], markers included


def pack_cases(cases: Sequence[Case]) -> Tapes:
    cells = np.array([len(case.tape) for case in cases], np.int32)
    both = np.zeros((2, len(cases), cells.max()), np.int8)
    for index, case in enumerate(cases):
        both[:, index, : cells[index]] = case.tape, case.wanted
    return Tapes(both[0], both[1], cells)


def pack_trees(texts: Sequence[str]) -> np.ndarray:
    """int16[programs, nodes, 3], the `Node` of tree.h. They may be hybrids."""
    trees = [*map(_nodes, texts)]
    packed = np.zeros((len(trees), max(map(len, trees)), 3), np.int16)
    for program, nodes in enumerate(trees):
        packed[program, : len(nodes)] = nodes
    return packed


def pack_automata(texts: Sequence[str]) -> np.ndarray:
    """int16[programs, states, slots, 3], the `Transition` of fsa.c."""
    packed = pack_weighted([re.sub(r"(->.*)", r"\1 @1", text) for text in texts])
    return np.stack([packed[field] for field in _WEIGHTED.names[:3]], -1).astype(np.int16)


def pack_mealy(texts: Sequence[str]) -> np.ndarray:
    """int16[programs, states, symbols, 3], the `Entry` of mealy.c. In a text, `otherwise` is a state's last row."""
    texts = [re.sub(r"(-?\d+ ->)", r"R1 == \1", text).replace("otherwise", "always") for text in texts]
    listed, symbols = pack_automata(texts), np.arange(len(fsa.ACTIONS) - fsa.WRITE - fsa.MARKER)
    holds = listed[..., 0, None] >> symbols & 1
    return np.take_along_axis(listed, holds.argmax(2)[..., None], 2) * holds.any(2)[..., None]


def pack_weighted(texts: Sequence[str]) -> np.ndarray:
    """[programs, states, slots] of the `Transition` of weighted.c. Those that can never fire are left out."""
    automata = [fsa.parse(re.sub(r"@.*", "", text)) for text in texts]
    states, slots = max(map(len, automata)), max(len(row) for automaton in automata for row in automaton)
    packed = np.zeros((len(automata), states, slots + 1), _WEIGHTED)
    for program, (automaton, text) in enumerate(zip(automata, texts, strict=True)):
        weights = map(float, re.findall(r"@(.*)", text))
        for state, row in enumerate(automaton):
            listed = [(_symbol_bits(*transition[:2]), *transition[2:], next(weights)) for transition in row]
            live = [transition for transition in listed if transition[0] and transition[-1]]
            packed[program, state, : len(live)] = live
    return packed


def in_c(source: str, programs: np.ndarray, tapes: Tapes, max_steps: int, threads: int) -> Contender:
    arrays = _arrays(programs, tapes)
    call = native.bind(source, "evaluate", _batch(arrays, [array.ctypes.data for array in arrays], max_steps), threads)
    return lambda: call() or arrays[-2:]


def in_cuda(automata: np.ndarray, tapes: Tapes, max_steps: int) -> Contender:
    """Its arrays are JAX's, so that they start and end on the GPU, as those of the other contenders do."""
    arrays, status = jax.block_until_ready(jax.device_put(_arrays(automata, tapes))), np.zeros(1, np.int32)
    batch = _batch(arrays, [array.unsafe_buffer_pointer() for array in arrays], max_steps)
    call = native.bind("fsa.cu", "evaluate", batch, status)

    def evaluate() -> Any:
        call()
        if status[0]:
            raise BenchmarkError(f"fsa.cu ended with CUDA's error {status[0]}")
        return arrays[-2:]

    return evaluate


def _arrays(programs: np.ndarray, tapes: Tapes) -> tuple[np.ndarray, ...]:
    """Those of a `Batch`, which end with the errors and the steps."""
    return np.ascontiguousarray(programs), *tapes, *np.zeros((2, len(programs), len(tapes.cells)), np.int32)


def _batch(arrays: Sequence[Any], addresses: Sequence[int], max_steps: int) -> np.ndarray:
    programs, tapes = arrays[:2]
    slots = programs.shape[2]  # Trees have none, and ignore it.
    sizes = len(programs), programs.nbytes // len(programs), slots, *tapes.shape, max_steps
    return np.array([(addresses, sizes)], _BATCH)


def _nodes(text: str) -> list[tuple[int, int, int]]:
    """The trees of all states, end to end."""
    parts = re.split(r"state \d+", text)[1:] or [text.removeprefix("tree")]
    trees = [_subtree(iter(re.findall(r"[^\s()]+", part))) for part in parts]
    roots = [0, *itertools.accumulate(map(len, trees))]
    return [
        (kind, argument, roots[argument] - place if _KINDS[kind] == "goto" else second)
        for place, (kind, argument, second) in enumerate(itertools.chain(*trees))
    ]


def _subtree(words: Iterator[str]) -> list[tuple[int, int, int]]:
    """Every inner node has two subtrees, so the brackets say nothing."""
    word = next(words)
    if word not in _KINDS:
        return [(0, fsa.ACTIONS.index(word), 0)]
    if word == "goto":
        return [(_KINDS.index(word), int(next(words)) - 1, 0)]
    if word in ("seq", "repeat"):
        argument = int(next(words)) if word == "repeat" else 0
    else:
        condition = (fsa.always, 0) if next(words) == "always" else (fsa.SIGNS[next(words)], int(next(words)))
        argument = _symbol_bits(*condition)
    first = _subtree(words)
    return [(_KINDS.index(word), argument, 1 + len(first)), *first, *_subtree(words)]


@cache
def _symbol_bits(relation: fsa.Relation, constant: int) -> int:
    """A condition as a bit for each symbol that passes it, so that no relation costs a peer more than `==` does."""
    symbols = range(fsa.MARKER, len(fsa.ACTIONS) - fsa.WRITE)
    return sum(relation(symbol, constant) << (symbol - fsa.MARKER) for symbol in symbols)
