"""Figures across settings. Each takes plain numbers and labels, and returns a matplotlib figure."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike

from jaxevo.pictures.palette import BLUE, GREY, INK, PALE_BLUE, VERMILION, line_colour
from jaxevo.reporting import canvas
from jaxevo.reporting.stats import LEVEL, Band, Comparison, Interval, quantiles

_LETTER, _LINE, _ROW = 0.071, 0.135, 0.2  # Inches of a label's letter and line, and of a setting's row.
_MONO: dict[str, Any] = {"family": "monospace", "size": 8}
_MOST_LETTERS = 22  # Of one value in a label.


def tabulated(keys: Sequence[str], rows: Sequence[Sequence[str]]) -> tuple[str, list[str]]:
    """A heading and a label for each row, in aligned columns.

    >>> tabulated(["algorithm.cull_every", "genome"], [["1", "fsa"], ["5", "tree"]])
    ('cull         \\nevery  genome', ['1      fsa   ', '5      tree  '])
    """
    ends = [key.rpartition(".")[2] for key in keys]
    titles = [re.split("[._]", end if ends.count(end) == 1 else key) for key, end in zip(keys, ends, strict=True)]
    depth = max(map(len, titles))
    lines = [*zip(*([""] * (depth - len(title)) + title for title in titles), strict=True), *rows]
    cells = [[canvas.short(cell, _MOST_LETTERS) for cell in line] for line in lines]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    texts = ["  ".join(map(str.ljust, line, widths)) for line in cells]
    return "\n".join(texts[:depth]), texts[depth:]


@canvas.styled()
def boxes(
    panels: Mapping[str, Sequence[ArrayLike]],
    labels: Sequence[str],
    heading: str = "",
    infinite: str = "not finite",
    rows: slice = slice(None),
) -> Figure:
    """A panel for each measure, with a box for each label's sample. `rows` picks a page; all share their scales.

    Infinite values count in the quartiles, so a box may run off the panel, and their number is written beside it.
    """
    samples = {name: [np.asarray(sample, float) for sample in found] for name, found in panels.items()}
    noted = any(np.isinf(sample).any() for found in samples.values() for sample in found)
    figure, places = _rows(labels[rows], heading, len(panels), 0.9 * noted)
    for axes, (name, found) in zip(places, samples.items(), strict=True):
        canvas.fit_scale(axes.xaxis, np.concatenate(found))
        _boxes(axes, found[rows])
        canvas.name_axes(axes, name)
        if any(np.isinf(sample).any() for sample in found):
            _beside(axes, infinite, [f"{np.isinf(one).sum()} of {len(one)}" * bool(len(one)) for one in found[rows]])
    return figure


@canvas.styled()
def rates(intervals: Sequence[Interval], labels: Sequence[str], heading: str = "", name: str = "runs solved") -> Figure:
    """Shares, each with its confidence interval."""
    figure, (axes,) = _rows(labels, heading, 1, 0)
    value, low, high = np.array(intervals, float).T
    axes.hlines(range(len(labels)), low, high, BLUE, linewidth=1.5)
    axes.plot(value, range(len(labels)), "o", color=INK, markersize=5)
    axes.set_xlim(-0.03, 1.03)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    canvas.name_axes(axes, name)
    return figure


@canvas.styled()
def effects(comparisons: Sequence[Comparison], names: Sequence[str], measure: str) -> Figure:
    """The effect size of each pair, with a sign where its corrected test is significant."""
    count, (first, second, effect, _, corrected) = len(names), np.array(comparisons).T
    table, told = np.full((count, count), math.nan), np.zeros((count, count), bool)
    pairs = first.astype(int), second.astype(int)
    table[pairs], table[pairs[::-1]] = effect, 1 - effect
    told[pairs] = told[pairs[::-1]] = corrected < LEVEL
    side = min(7.5, max(2.5, count * 0.2))
    figure, (axes,) = canvas.grid((1, 1), (side, side), (0.85, 1.1, 0.35, 0.55))
    image = axes.imshow(table, "PuOr", vmin=-0.1, vmax=1.1, interpolation="nearest")
    size, dark = min(8, 45 * side / count), abs(table - 0.5) > 0.3
    for marker, wins in (("+", table > 0.5), ("_", table < 0.5)):
        for colour, cells in (("white", dark), (INK, ~dark)):
            row, column = np.nonzero(told & wins & cells)
            axes.plot(column, row, marker, color=colour, markersize=size, markeredgewidth=size / 6)
    ticks = range(0, count, math.ceil(count * 0.25 / side))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ticks, [names[tick] for tick in ticks])
    axes.set_title(measure)
    canvas.name_axes(axes, "against setting", "setting")
    bar = canvas.panel(figure, side + 1, 0.55, 0.13, 2.5)
    figure.colorbar(image, bar, label="chance of doing better (A)").ax.set_ylim(0, 1)
    return figure


@canvas.styled()
def curves(bands: Sequence[Band], labels: Sequence[str], name: str = "mean best fitness") -> Figure:
    """A few settings' means, one over the other."""
    figure, (axes,) = canvas.grid((1, 1), (6.2, 2.8), (0.85, 0.3, 0.2 + 0.18 * len(labels), 0.5))
    for place, (band, label) in enumerate(zip(bands, labels, strict=True)):
        style: dict[str, Any] = {"marker": canvas.MARKERS[place % 8], "linestyle": canvas.DASHES[place % 4]}
        marked = np.linspace(0, len(band.mean) - 1, 6).astype(int).tolist()
        axes.plot(band.generation, band.mean, color=line_colour(place), markevery=marked, markersize=5, **style)
        axes.lines[-1].set_label(canvas.short(label, 100))
    canvas.numbered(axes.xaxis, whole=True)
    canvas.fit_scale(axes.yaxis, np.concatenate([band.mean for band in bands]))
    canvas.name_axes(axes, "generation", name)
    canvas.legend(figure, axes.lines, 1, fontsize=8, handlelength=3.5)
    return figure


def _rows(labels: Sequence[str], heading: str, panels: int, beside: float) -> tuple[Figure, list[Axes]]:
    """Panels side by side, with a row for each label."""
    left = 0.25 + _LETTER * max(map(len, [*labels, *heading.splitlines()]))
    margins = left, 0.35 + beside, 0.15 + _LINE * (heading.count("\n") + 1), 0.5
    height = len(labels) * (_ROW if len(labels) > 12 else 1.6 * _ROW)
    width = (4.6 - 0.3 * panels) / panels
    figure, places = canvas.grid((1, panels), (width, height), margins, (0.3 + beside, 0))
    for axes in places:
        axes.set(ylim=(len(labels) - 0.5, -0.5), yticks=[])
        axes.grid(axis="x")
        for row in range(1, len(labels), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="#F4F4F4", linewidth=0, zorder=0)
    _column(places[0], (0.1 - left) / width, heading, labels)
    return figure, places


def _beside(axes: Axes, heading: str, texts: Sequence[str]) -> None:
    _column(axes, 1 + 0.12 * canvas.DPI / axes.bbox.width, heading, texts)


def _column(axes: Axes, x: float, heading: str, texts: Sequence[str]) -> None:
    style: dict[str, Any] = _MONO | {"transform": axes.get_yaxis_transform()}
    axes.text(x, -0.5, heading, va="bottom", weight="bold", **style)
    for row, text in enumerate(texts):
        axes.text(x, row, text, va="center", **style)


def _boxes(axes: Axes, samples: Sequence[np.ndarray]) -> None:
    """Quartiles, whiskers to the extremes, and a dot for each run."""
    (left, right), frames, whiskers, medians, dots = axes.get_xlim(), [], [], [], []
    for row, sample in enumerate(samples):
        if np.isfinite(sample).any():
            five = quantiles(sample, [0, 0.25, 0.5, 0.75, 1])
            least, low, median, high, most = five.clip(left, right)
            frames.append([(low, row - 0.33), (high, row - 0.33), (high, row + 0.33), (low, row + 0.33)])
            whiskers.append([(least, row), (most, row)])
            medians += [[(median, row - 0.42), (median, row + 0.42)]] * bool(np.isfinite(five[2]))
            jitter = (np.arange(len(sample)) * 0.618 + 0.5) % 1 - 0.5
            dots.append((np.sort(sample), row + 0.5 * jitter))
    axes.add_collection(LineCollection(whiskers, color=GREY, linewidth=0.7, zorder=1), autolim=False)
    axes.add_collection(PolyCollection(frames, facecolor=PALE_BLUE, edgecolor=BLUE, linewidth=0.8), autolim=False)
    axes.add_collection(LineCollection(medians, color=VERMILION, linewidth=2.2, zorder=3), autolim=False)
    if dots:
        size = 2.2 if len(samples) > 12 else 3.2
        axes.plot(*np.concatenate(dots, axis=1), "o", color=GREY, alpha=0.7, markersize=size, markeredgewidth=0)
