"""Figures across settings. Each takes plain numbers and labels, and returns a matplotlib figure."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike

from jaxevo.pictures.palette import BLUE, GREY, INK, PALE_BLUE, VERMILION, line_colour
from jaxevo.reporting import canvas
from jaxevo.reporting.stats import LEVEL, Band, Comparison, Curve, Interval, quantiles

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
def curves(
    bands: Sequence[Band | Curve],
    labels: Sequence[str],
    name: str = "mean best fitness",
    x: str = "generation",
    *,
    shaded: bool = False,
    log: bool = False,
    shares: bool = False,
    steps: bool = False,
    least: bool = False,
) -> Figure:
    """A line for each setting, one over the other. Those with an empty label are thin and grey.

    Args:
        bands: Each line's places, its values, and their low and high ends.
        labels: What the legend calls each.
        name: The title of the vertical axis.
        x: That of the horizontal one.
        shaded: Whether the space between the ends is filled.
        log: Whether the horizontal axis is logarithmic.
        shares: Whether the values are shares, to be shown from 0% to 100%.
        steps: Whether a value holds until the next.
        least: Whether the one marker of a line is on its least value.
    """
    named = [(band, canvas.short(label, 80)) for band, label in zip(bands, labels, strict=True) if label]
    columns = max(1, min(4, int(5.2 / (0.75 + 0.062 * max((len(label) for _, label in named), default=0)))))
    figure, (axes,) = canvas.grid((1, 1), (4.3, 2.5), (0.95, 0.3, 0.2 + 0.17 * math.ceil(len(named) / columns), 0.5))
    drawstyle, entries = "steps-post" if steps else "default", list[Artist]()
    for band in (band for band, label in zip(bands, labels, strict=True) if len(band[0]) and not label):
        axes.plot(*band[:2], color="#CCCCCC", linewidth=0.6, drawstyle=drawstyle, zorder=1)
    for place, ((times, values, low, high, *_), label) in enumerate(named):
        if not len(times):  # It keeps its colour from the others, so that figures match.
            continue
        marked = [values.argmin()] if least else _spread(np.log(times) if log else times, place / len(named))
        style: dict[str, Any] = {"marker": canvas.MARKERS[place % 8], "linestyle": canvas.DASHES[place % 4]}
        style |= {"color": line_colour(place), "linewidth": 1.3, "markersize": 4 + 3 * least, "markevery": marked}
        entries += axes.plot(times, values, label=label, drawstyle=drawstyle, **style)
        if shaded:
            fill: dict[str, Any] = {"color": line_colour(place), "alpha": 0.16 if len(named) < 7 else 0.08, "lw": 0}
            axes.fill_between(times, low, high, step="post" if steps else None, **fill)
    axes.set_xscale("log" if log else "linear")
    canvas.numbered(axes.xaxis, whole=True)
    if shares:
        axes.set_ylim(-0.03, 1.03)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    else:
        canvas.fit_scale(axes.yaxis, _in_view(bands, shaded), small=0.5 if shaded else 0.05)
    ticks = axes.yaxis.get_major_formatter().format_ticks(axes.get_yticks().tolist())
    canvas.name_axes(axes, x, name, (0.27, min(0.8, 0.15 + 0.065 * max(map(len, ticks)))))
    canvas.legend(figure, entries, columns, fontsize=8, handlelength=3.5)
    return figure


def _spread(places: np.ndarray, shift: float) -> list[int]:
    """Where a line has its markers: evenly along it, and shifted by a share of the gap so that lines hide none."""
    wanted = places[0] + np.ptp(places) * (np.arange(5) + shift) / 5
    return np.searchsorted(places, wanted).clip(max=len(places) - 1).tolist()


def _in_view(bands: Sequence[Band | Curve], shaded: bool) -> np.ndarray:
    """The values, and what is near them of their intervals, which for few runs would flatten the lines."""
    values = np.concatenate([band[1] for band in bands])
    if not (shaded and len(finite := values[np.isfinite(values)])):
        return values
    ends = np.concatenate([end for band in bands for end in band[2:4]])
    low, high, room = finite.min(), finite.max(), np.ptp(finite)
    near = (ends >= low - room) & (ends <= high + room) & ~((ends < 0) & (low >= 0)) & ~((ends > 0) & (high <= 0))
    return np.r_[values, ends[near]]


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
