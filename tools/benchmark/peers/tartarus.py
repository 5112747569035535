"""Mealy machines and starts as the arrays of tartarus.c. Both come as text."""

from collections.abc import Callable, Sequence

import numpy as np

from tools.benchmark import native

VALUES, ACTIONS, HEADINGS = ("empty", "box", "wall"), ("forward", "left", "right"), "^>v<"  # As in tartarus.c.


def pack_machines(texts: Sequence[str], readings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Tables, uint8[programs, states, readings, 2], and the column of each reading in base 3.

    Every state must have an entry for every reading, with any `otherwise` last.
    """
    places = {" ".join(VALUES[value] for value in reading): column for column, reading in enumerate(readings)}
    tables = np.zeros((len(texts), max(text.count("state") for text in texts), len(readings), 2), np.uint8)
    for table, text in zip(tables, texts, strict=True):
        for state, block in enumerate(text.split("state")[1:]):
            for row in block.splitlines()[:0:-1]:
                reading, target, action = row.strip().replace("-> ", "").rsplit(" ", 2)
                table[state, places.get(reading, slice(None))] = int(target) - 1, ACTIONS.index(action)
    columns = np.zeros(3**8, np.int16)
    columns[readings @ 3 ** np.arange(8)[::-1]] = np.arange(len(readings))
    return tables, columns


def pack_starts(texts: Sequence[str]) -> np.ndarray:
    """uint8[cases, 66]: the cells with their walls, the robot's place and its heading."""

    def room(text: str) -> list[int]:
        marks = "#" * 9 + text.replace("/", "##") + "#" * 9
        place = next(place for place, mark in enumerate(marks) if mark in HEADINGS)
        return [*({"o": 1, "#": 2}.get(mark, 0) for mark in marks), place, HEADINGS.index(marks[place])]

    return np.array([*map(room, texts)], np.uint8)


def in_c(machines: tuple[np.ndarray, np.ndarray], starts: np.ndarray, threads: int) -> Callable[[], np.ndarray]:
    """A call that gives the errors, int32[programs, cases]."""
    errors = np.zeros((len(machines[0]), len(starts)), np.int32)
    call = native.bind(
        "tartarus.c", "evaluate", *machines, starts, *machines[0].shape[:3], len(starts), threads, errors
    )

    def evaluate() -> np.ndarray:
        call()
        return errors

    return evaluate
