"""Panels on a page, and pages as PNG, SVG or GIF. This uses no window and leaves matplotlib's settings alone."""

import io
import math
import threading
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from jaxevo.core.task import Task
from jaxevo.pictures.painter import Painter, Stroke

_STYLE = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.linewidth": 0.6,
    "text.parse_math": False,  # A `$` in a user's name is only that.
    "svg.hashsalt": "jaxevo",  # The same picture gives the same file.
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
}
_STYLED = threading.Lock()  # A style is global while it holds.
_COLUMNS, _LAST_FRAME_MS = 3, 2000


class Panel(NamedTuple):
    title: str
    strokes: Sequence[Stroke]


@contextmanager
def page(panels: int, shape: float) -> Iterator[tuple[Figure, list[Axes]]]:
    """A figure and its axes, each `shape` times as high as wide. It must be saved within the block."""
    columns = 2 if panels == 4 else min(panels, _COLUMNS)
    rows, width = math.ceil(panels / columns), (6.4, 4.4, 3.6)[columns - 1]
    with _STYLED, matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((columns * width, rows * (width * shape + 0.3) + 0.3), layout="compressed")
        FigureCanvasAgg(figure)
        yield figure, [figure.add_subplot(rows, columns, number + 1) for number in range(panels)]


def paint(task: Task, painter: Painter, places: Sequence[Axes], panels: Sequence[Panel]) -> list[Artist]:
    """Draw each panel afresh, and return the legend of all."""
    legend: dict[object, Artist] = {}
    for axes, (title, strokes) in zip(places, panels, strict=True):
        for artist in (*axes.lines, *axes.images, *axes.collections, *axes.patches, *axes.texts, *axes.child_axes):
            artist.remove()  # `clear` would also drop the ticks, which are slow to make.
        axes.set_prop_cycle(None)
        legend |= {entry.get_label(): entry for entry in painter.draw(axes, task, strokes)}
        axes.set_title(title)
    return list(legend.values())


def add_legend(figure: Figure, entries: Sequence[Artist]) -> None:
    if entries:
        style: dict[str, Any] = {"frameon": False, "handletextpad": 0, "columnspacing": 1}
        labels = [f" {entry.get_label()}" for entry in entries]  # matplotlib would drop one that begins with `_`.
        figure.legend(entries, labels, loc="outside lower center", ncols=min(len(entries), 9), **style)


def still(figure: Figure, form: str) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=form, metadata={"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(form))
    return file.getvalue()


def animation(figure: Figure, changes: Iterable[Any], milliseconds: int) -> bytes:
    """A GIF with a frame for each time that `changes` yields. The figure as it is now sets the layout."""

    def frame() -> Image.Image:
        figure.canvas.draw()
        return Image.fromarray(np.asarray(figure.canvas.buffer_rgba())).convert("RGB")  # type: ignore[attr-defined]

    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    frames, file = [frame().quantize(method=Image.Quantize.FASTOCTREE) for _ in changes], io.BytesIO()
    durations = [milliseconds] * (len(frames) - 1) + [_LAST_FRAME_MS]
    frames[0].save(file, "gif", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    return file.getvalue()
