"""A robot's starts, as people type them and as tables hold them."""

import csv
import re

import numpy as np

from jaxevo import InputError, at_line, quoted

from .arena_file import number

_COLUMNS = ("x", "y", "heading")
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]).*")  # But not a spreadsheet's failed cell.
_EMPTY = re.compile(r'[,;"\s]*|"?sep=."?', re.IGNORECASE)  # A spreadsheet's empty row, or its hint at the separator.
_SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average")
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2},[0-9]{3}")
_UNIT = re.compile(r"\s*(\(\w*°?\)|\[\w*°?\])")


def parse_start(text: str) -> np.ndarray | None:
    """x, y and heading, if `text` is three numbers. Where commas do not part them, they are decimal commas."""
    row = text.strip().strip("[]()").strip(",;\t")
    values = [number(part.strip().strip('"').replace(",", ".")) for part in row.split(_separator(row), 3)]
    return np.array(values) if len(values) == 3 and None not in values else None


def start_lines(text: str) -> list[tuple[int, str]]:
    """The line number and text of each start in a file.

    Below a header that names x, y and heading, those columns are read, in whatever order and among whatever others.
    """
    header = ""
    starts: list[tuple[int, str]] = []
    for place, line in enumerate((line.strip(" ") for line in text.split("\n")), 1):
        with at_line(place):
            if _is_header(line):
                # What stands above the first header is a title, unless it is a start.
                starts = starts if header else [start for start in starts if parse_start(start[1]) is not None]
                header = line
            elif not _EMPTY.fullmatch(row := _COMMENT.sub("", line).strip()):
                starts.append((place, _by_header(header, line) if header else row))
    return starts


def _is_header(line: str) -> bool:
    """A comment is one too, as NumPy writes it, unless it reads as a sentence."""
    if "heading" not in line.lower():
        return False
    names = _names(line)
    if line.startswith("#") and _separator(line) is None and len(names) > len(_COLUMNS):
        return False
    return all(column in names for column in _COLUMNS)


def _by_header(header: str, line: str) -> str:
    names = _names(header)
    cells = _cells(line, _separator(line if header.startswith("#") else header))
    if twice := [column for column in _COLUMNS if names.count(column) > 1]:
        raise InputError(f"the header has two columns named {twice[0]}; keep one")
    places = [names.index(column) for column in _COLUMNS]
    beyond = _COMMENT.sub("", "".join(cells[len(names) :]))
    if beyond or max(places) >= len(cells) or (_separator(line) is None and len(cells) < len(names)):
        hint = "; a quoted cell must end on its own line" * (line.count('"') % 2)
        raise InputError(f"{quoted(line)} has {len(cells)} cells, but the header has {len(names)}{hint}")
    if any(cell.lower().rstrip(":") in _SUMMARIES for cell in cells):
        raise InputError(f"{quoted(line)} sums up other rows, and is no start; remove it")
    picked = [_COMMENT.sub("", cells[place]).strip() for place in places]
    if _separator(header) != ";" and (unclear := next(filter(_THOUSANDS.fullmatch, picked), None)):
        raise InputError(f"the comma in {quoted(unclear)} may mark thousands or decimals; write it as in 1234.5")
    return (";" if "," in "".join(picked) else ",").join(picked)


def _names(header: str) -> list[str]:
    bare = _UNIT.sub("", re.sub(r"^#+(?![,;\t])\s*", "", header))
    return [name.lower() for name in _cells(bare, _separator(header))]


def _cells(line: str, separator: str | None) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=separator or " ", skipinitialspace=True), [])
    except csv.Error as error:
        raise InputError(f"{quoted(line)} is no row of a table: {error}") from None
    return [cell.strip().strip("[]()") for cell in cells]


def _separator(row: str) -> str | None:
    return next((separator for separator in ";\t," if separator in row), None)
