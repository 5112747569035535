"""Figures with margins in inches. matplotlib's own layout draws each several times, which is slow for hundreds."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.figure import Figure
from matplotlib.scale import SymmetricalLogScale
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator
from PIL import Image

from jaxevo.core.escaping import printable
from jaxevo.pictures import pdf

DPI = 100
MARKERS = "o^sDvP*X"  # These and the dashes tell apart whatever colours do.
DASHES = ("-", "--", "-.", ":")
_STYLE = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.titley": 1.0,
    "axes.linewidth": 0.6,
    "axes.formatter.useoffset": False,
    "axes.axisbelow": True,
    "grid.color": "#E4E4E4",
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "legend.frameon": False,
    "svg.hashsalt": "jaxevo",  # Otherwise each file has random names in it.
    **pdf.STYLE,
}


@contextmanager
def styled() -> Iterator[None]:
    """The report's style, whatever the user's own, for a block or a function."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def grid(
    shape: tuple[int, int],
    size: tuple[float, float],
    margins: tuple[float, float, float, float] = (0.85, 0.2, 0.4, 0.5),
    gaps: tuple[float, float] = (0.6, 0.7),
) -> tuple[Figure, list[Axes]]:
    """Rows and columns of panels of a width and height, within the left, right, top and bottom margins."""
    (rows, columns), (width, height), (left, right, top, bottom) = shape, size, margins
    across, down = width + gaps[0], height + gaps[1]
    inches = left + right + columns * across - gaps[0], top + bottom + rows * down - gaps[1]
    figure = Figure((round(inches[0], 2), round(inches[1], 2)), DPI)  # Whole pixels.
    FigureCanvasAgg(figure)
    corners = [(left + column * across, bottom + row * down) for row in range(rows)[::-1] for column in range(columns)]
    return figure, [panel(figure, *corner, width, height) for corner in corners]


def panel(figure: Figure, *box: float) -> Axes:
    """Axes at a left, bottom, width and height in inches."""
    return figure.add_axes(tuple(np.array(box) / np.tile(figure.get_size_inches(), 2)))


def name_axes(axes: Axes, x: str, y: str = "", room: tuple[float, float] = (0.27, 0.65)) -> None:
    """`room` is what the ticks' labels take, in inches below the axes and to their left."""
    width, height = axes.bbox.width / DPI, axes.bbox.height / DPI
    axes.set(xlabel=x, ylabel=y)
    axes.xaxis.set_label_coords(0.5, -room[0] / height)
    axes.yaxis.set_label_coords(-room[1] / width, 0.5)


def numbered(axis: Axis, whole: bool = False) -> None:
    """A few ticks in plain numbers, on a linear or a logarithmic scale."""
    if axis.get_scale() == "linear":
        bins = 3 if axis.axis_name == "x" and axis.axes.bbox.width < 1.2 * DPI else 6  # type: ignore[attr-defined]
        axis.set_major_locator(MaxNLocator(bins, integer=whole, steps=[1, 2, 5, 10], min_n_ticks=1 if whole else 2))
    else:
        locator: Any = axis.get_major_locator()
        locator.set_params(numticks=7)
        low, high = sorted(axis.get_view_interval())
        if sum(low <= tick <= high for tick in locator()) < 4:
            locator.set_params(subs=[1, 3])
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{round(value, 10) + 0.0:,.7g}"))
    axis.set_minor_locator(NullLocator())


def fit_scale(axis: Axis, values: Any, small: float = 0.05) -> None:
    """Show these values. If of one sign and many sizes, as penalties and efforts are, on a logarithmic scale.

    The share `small` of the values, those nearest to zero, need not be told apart.
    """
    finite = np.asarray(values, float)[np.isfinite(values)]
    sizes, name = np.abs(finite[finite != 0]), "x" if isinstance(axis, XAxis) else "y"
    if len(sizes) and finite.min() * finite.max() >= 0 and sizes.max() > 50 * (least := np.quantile(sizes, small)):
        linear_below = 10 ** np.floor(np.log10(max(least, sizes.max() / 1e5)))
        scale = SymmetricalLogScale(axis, linthresh=linear_below, linscale=0.5)
        axis.axes.set(**{f"{name}scale": scale})
    forward = axis.get_transform()
    ends = forward.transform(np.array([finite.min(), finite.max()] if len(finite) else [0.0, 0.0]))
    limits = forward.inverted().transform(ends + np.array([-1, 1]) * (np.ptp(ends) * 0.06 or 1.2))
    axis.axes.set(**{f"{name}lim": limits})
    numbered(axis, bool((finite % 1 == 0).all()))
    if not np.ptp(ends):  # Other ticks might be impossible values, such as an accuracy of 2.
        axis.set_ticks(finite[:1])


def legend(figure: Figure, entries: Sequence[Artist], columns: int = 4, **style: Any) -> None:
    labels = [f" {entry.get_label()}" for entry in entries]  # matplotlib would drop one that begins with `_`.
    figure.legend(entries, labels, loc="upper center", ncols=columns, handletextpad=0.2, columnspacing=1.2, **style)


def short(text: str, most: int) -> str:
    """A user's text on one line, without its middle if it is long."""
    text = printable(text)
    return text if len(text) <= most else f"{text[: (most - 1) // 2]}…{text[-(most // 2) :]}"


@styled()
def render(figure: Figure, form: str = "png") -> bytes:
    """The bytes of a PNG, a PDF or an SVG, which are the same each time."""
    file = io.BytesIO()
    if form != "png":
        figure.savefig(file, format=form, metadata={"CreationDate" if form == "pdf" else "Date": None})
    else:
        renderer = _renderer(*map(round, figure.bbox.size))
        renderer.clear()
        figure.draw(renderer)
        picture = Image.fromarray(np.asarray(renderer.buffer_rgba())).convert("RGB")
        picture.save(file, "png", dpi=(DPI, DPI), compress_level=3)
    return file.getvalue()


@lru_cache(8)
def _renderer(width: int, height: int) -> RendererAgg:
    """matplotlib remembers the sizes of texts for each renderer, so like figures share one."""
    return RendererAgg(width, height, DPI)
