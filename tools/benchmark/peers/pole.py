"""Automata and trees as the rows of pole.c. Programs come as text."""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from tools.benchmark import native

# Each in the order of pole.c.
_REGISTERS, _ACTIONS = ("position", "velocity", "angle", "spin"), ("nop", "done", "left", "right")
_RELATIONS, _NODES = ("always", "==", "!=", "<", ">", "<=", ">="), ("leaf", "seq", "if", "while")
_ROW = np.dtype("i4, i4, i4, f4, i4, i4")


def pack(texts: Sequence[str]) -> np.ndarray:
    """Rows by [program, state, slot]. A tree is one state."""
    programs = [
        [_subtree(iter(re.findall(r"[^\s()]+", text)[1:]))]
        if text.startswith("tree")
        else [[*map(_transition, state.splitlines()[1:])] for state in text.split("state")[1:]]
        for text in texts
    ]
    slots = 1 + max(len(rows) for program in programs for rows in program)
    packed = np.zeros((len(texts), max(map(len, programs)), slots), _ROW)
    for number, program in enumerate(programs):
        for state, rows in enumerate(program):
            packed[number, state, : len(rows)] = rows
    return packed


def in_c(rows: np.ndarray, trees: bool, starts: np.ndarray, limit: int, budget: int, threads: int) -> Callable:
    """A call that gives errors and steps, from `starts: float32[cases, 4]`, for runs of at most `limit` actions."""
    results = tuple(np.zeros((len(rows), len(starts)), np.int32) for _ in range(2))
    sizes = len(rows), rows[0].size, 0 if trees else rows.shape[2], len(starts), limit, budget, threads
    call = native.bind("pole.c", "evaluate", rows, np.ascontiguousarray(starts), *sizes, *results)

    def evaluate() -> tuple[np.ndarray, ...]:
        call()
        return results

    return evaluate


def _condition(words: Iterator[str]) -> tuple[int, int, float]:
    if (name := next(words)) == "always":
        return 0, 0, 0
    return _REGISTERS.index(name), _RELATIONS.index(next(words)), float(next(words))


def _transition(line: str) -> tuple:
    *condition, _, target, action = line.split()
    return 1, *_condition(iter(condition)), int(target) - 1, _ACTIONS.index(action)


def _subtree(words: Iterator[str]) -> list[tuple]:
    if (word := next(words)) in _ACTIONS:
        return [(0, 0, 0, 0, 0, _ACTIONS.index(word))]
    condition = (0, 0, 0) if word == "seq" else _condition(words)
    first, second = _subtree(words), _subtree(words)
    return [(_NODES.index(word), *condition, 1 + len(first), 0), *first, *second]
