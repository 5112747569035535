"""A figure or a table, with the files that stand beside the page for it."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from jaxevo.reporting import canvas

# A spreadsheet runs a cell that begins so, even after spaces. A plain number such as -1 is harmless.
_FORMULA = re.compile(r"[\t\r\n]|\s*(?!-[0-9.]+(e[+-]?[0-9]+)?\Z)[=+@-]")


class CaptionedFigure(NamedTuple):
    caption: str
    files: dict[str, bytes]  # By name.
    picture: bytes = b""  # What the page shows: a PNG or an SVG.


def captioned(name: str, caption: str, figure: Figure, form: str, data: Mapping[str, bytes]) -> CaptionedFigure:
    png = canvas.render(figure)
    return CaptionedFigure(
        caption, {f"{name}.{form}": png if form == "png" else canvas.render(figure, form), **data}, png
    )


def csv_of(columns: Mapping[str, Iterable]) -> bytes:
    """Columns of one length as CSV. Text that a spreadsheet would run gets a `'` in front; NaN is an empty cell.

    >>> csv_of({"name": ["=1+1", "a,b"], "score": [-1.5, math.nan]}).decode("utf-8-sig").split()
    ['name,score', "'=1+1,-1.5", '"a,b",']
    """
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(map(_cell, columns))
    writer.writerows(zip(*map(_cells, columns.values()), strict=True))
    return file.getvalue().encode("utf-8-sig", "backslashreplace")  # Without the mark, Excel takes it for Latin-1.


def csv_of_rows(rows: Sequence[Mapping[str, Any]]) -> bytes:
    names = dict.fromkeys(name for row in rows for name in row)
    return csv_of({name: [row.get(name) for row in rows] for name in names})


def _cells(column: Iterable) -> Iterable:
    if not isinstance(column, np.ndarray):
        return map(_cell, column)
    if column.dtype.kind in "biuf" and not np.isnan(column).any():
        return column.astype(str).tolist() if column.dtype == np.float32 else column.tolist()
    return map(cache(_cell), column.tolist())


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    return None if isinstance(value, float) and math.isnan(value) else value
