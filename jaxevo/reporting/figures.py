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

from jaxevo.core.escaping import printable
from jaxevo.reporting import canvas

# A spreadsheet runs a cell that begins so, even after spaces. A plain number such as -1 is harmless.
_FORMULA = re.compile(r"[\t\r\n]|\s*(?!-[0-9.]+(e[+-]?[0-9]+)?\Z)[=+@-]")


class Style(NamedTuple):
    """What the user asks of every figure."""

    formats: Sequence[str]  # Of its files: png, pdf, svg.
    axes: Mapping[str, str]  # Their own title for an axis, by the `axis_key` of ours.


class CaptionedFigure(NamedTuple):
    caption: str
    files: dict[str, bytes]  # By name.
    picture: bytes = b""  # What the page shows: a PNG or an SVG.
    axes: Sequence[str] = ()  # The `axis_key` of each axis that has a title.


def captioned(name: str, caption: str, figure: Figure, style: Style, data: Mapping[str, bytes]) -> CaptionedFigure:
    titles = [axis.label for axes in figure.axes for axis in (axes.xaxis, axes.yaxis) if axis.label.get_text()]
    keys = [axis_key(title.get_text()) for title in titles]
    for title, key in zip(titles, keys, strict=True):
        title.set_text(printable(style.axes.get(key, title.get_text())))
    png = canvas.render(figure)
    files = {f"{name}.{form}": png if form == "png" else canvas.render(figure, form) for form in style.formats}
    return CaptionedFigure(caption, {**files, **data}, png, keys)


def axis_key(title: str) -> str:
    """
    >>> axis_key("Held-out accuracy (A)")
    'held_out_accuracy_a'
    """
    return "_".join(re.findall(r"[^\W_]+", title.lower()))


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
