"""The artificial ant's trails, in the formats of DEAP and of ECJ."""

import re

import numpy as np

from jaxevo import InputError, read_text

_MOST_CELLS = 1 << 20
_SIZE = re.compile(r"\s*([0-9]{1,9})\s+([0-9]{1,9})(\s|$)")

Lines = list[tuple[int, str]]  # Each with its number.


def read_trail(path: str) -> tuple[np.ndarray, int, int]:
    """Where the food is, bool[rows, columns], and the row and column of the start."""
    lines = list(enumerate(read_text(path).split("\n"), 1))
    first = next((number for number, line in lines if line.strip()), 1)
    if size := _SIZE.match(lines[first - 1][1]):
        cells, row, column = _ecj_cells(path, lines[first:], int(size[1]), int(size[2])), 0, 0
    else:
        cells = _deap_cells(path, lines)
        row, column = np.argwhere(cells == "S")[0]
    if not (food := cells == "#").any():
        raise InputError(f"{path} has no food; mark it with '#'")
    return food, row, column


def _ecj_cells(path: str, lines: Lines, width: int, height: int) -> np.ndarray:
    """The rows below the width and height. Rows may be short or missing, and ECJ reads no line after the last."""
    _check_size(path, max(width, 1) * max(height, 1))
    cells = np.full((height, width), " ")
    for row, (number, line) in zip(cells, lines, strict=False):
        _check_cells(path, number, line := line.rstrip(), "#. ", "'#' (food), or '.' or a space (empty)")
        if len(line) > width:
            raise InputError(f"{path}, line {number}: {len(line)} cells, but the first line gives a width of {width}")
        row[: len(line)] = list(line)
    return cells


def _deap_cells(path: str, lines: Lines) -> np.ndarray:
    """Rows of one length, with one start. A space is no cell: DEAP's own Santa Fe trail has a stray one."""
    rows = [(number, row) for number, line in lines if (row := "".join(line.split()))]
    widths = [len(row) for _, row in rows]
    _check_size(path, sum(widths))
    starts = 0
    for number, row in rows:
        _check_cells(path, number, row, "#.S", "'#' (food), '.' (empty) or 'S' (the start)")
        if (starts := starts + row.count("S")) > 1:
            raise InputError(f"{path}, line {number}, cell {row.rindex('S') + 1}: a second 'S', but a trail has one")
    if not starts:
        raise InputError(f"{path} has no start; mark it with 'S', or begin with the width and height as ECJ does")
    usual = max(dict.fromkeys(widths), key=widths.count)
    for number, row in rows:
        if len(row) != usual:
            raise InputError(f"{path}, line {number}: {len(row)} cells, but other rows have {usual}; all must match")
    return np.array([list(row) for _, row in rows])


def _check_size(path: str, cells: int) -> None:
    if cells > _MOST_CELLS:
        raise InputError(f"{path} has more cells than the limit of {_MOST_CELLS:,}")


def _check_cells(path: str, number: int, row: str, allowed: str, meanings: str) -> None:
    if rest := row.lstrip(allowed):
        raise InputError(f"{path}, line {number}, cell {len(row) - len(rest) + 1}: {rest[0]!r} must be {meanings}")
