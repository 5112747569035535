"""Figures of one setting. Each takes columns as `load_run` gives them, and returns a matplotlib figure."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from jaxevo.core.heatmap import Heatmap
from jaxevo.pictures.palette import BLUE, GREEN, GREY, INK, ORANGE, PALE_BLUE, PURPLE, SKY, VERMILION
from jaxevo.pictures.sampling import evenly
from jaxevo.reporting import canvas
from jaxevo.reporting.stats import Band

Columns = Mapping[str, np.ndarray]

EVENTS = {"steady_state/culled": ("culling", "-"), "generational/restarted": ("restart", "--")}
MOST_PARENTS = 25  # Violins in a panel.
_OPERATORS = {"mutation": ("o", VERMILION), "crossover": ("^", GREEN), "both": ("s", PURPLE), "random": ("D", ORANGE)}
_OPERATORS |= {"unknown": ("o", GREY)}
_SIZE = (4.0, 2.2)
_LEVELS = 48  # Of a violin's outline.


def where(columns: Columns, chosen: np.ndarray) -> dict[str, np.ndarray]:
    """The chosen rows."""
    return {name: column[chosen] for name, column in columns.items()}


@canvas.styled()
def convergence(history: Columns, improvements: Columns) -> Figure:
    """One run's best and mean fitness, its improvements by operator, and a line at each culling or restart."""
    figure, (axes,) = canvas.grid((1, 1), _SIZE, (0.85, 0.25, 0.5, 0.5))
    generation, best, mean = (history[name] for name in ("generation", "fitness/best", "fitness/mean"))
    steps = generation, best
    if inside := bool((improvements["generation"] % 1).any()):  # A steady state, whose gains come very early.
        times = np.r_[improvements["generation"], generation]
        order = np.argsort(times, kind="stable")
        steps = times[order], np.r_[improvements["score"], best][order]
    entries: list[Artist] = [
        *axes.plot(*steps, color=INK, linewidth=1, drawstyle="steps-post", label="best", marker=_dot(steps[0])),
        *axes.plot(generation, mean, "--", color=BLUE, linewidth=1, label="mean", marker=_dot(generation)),
        *_improvements(axes, improvements),
        *_events(axes, history),
    ]
    if inside:
        first = improvements["generation"][improvements["generation"] > 0].min()
        axes.set_xscale("symlog", linthresh=10 ** math.ceil(math.log10(first)), linscale=0.5)
    canvas.numbered(axes.xaxis, whole=True)
    canvas.fit_scale(axes.yaxis, np.r_[best, mean, improvements["score"]])
    canvas.name_axes(axes, "generation", "fitness")
    canvas.legend(figure, entries, fontsize=8)
    return figure


@canvas.styled()
def ranges(band: Band, name: str = "best fitness") -> Figure:
    """A mean over runs, between their least and greatest."""
    figure, (axes,) = canvas.grid((1, 1), _SIZE, (0.85, 0.25, 0.5, 0.5))
    spread = axes.fill_between(band.generation, band.low, band.high, facecolor=PALE_BLUE, edgecolor=SKY, label="range")
    mean = axes.plot(band.generation, band.mean, color=BLUE, label="mean over runs", marker=_dot(band.mean))
    canvas.numbered(axes.xaxis, whole=True)
    canvas.fit_scale(axes.yaxis, np.r_[band.low, band.high])
    canvas.name_axes(axes, "generation", name)
    canvas.legend(figure, [*mean, spread], fontsize=8)
    return figure


@canvas.styled()
def violins(offspring: Columns) -> Figure:
    """Children's scores beside their parent's: a row for each generation, and a column for each operator."""
    generations, operators = np.unique(offspring["generation"]), np.unique(offspring["operator"])
    figure, places = canvas.grid((len(generations), len(operators)), (4.1, 1.4), (0.85, 0.2, 0.6, 0.35), (0.15, 0.35))
    scores = np.r_[offspring["score"], offspring["parent_score"]]
    for place, axes in enumerate(places):
        generation, operator = generations[place // len(operators)], operators[place % len(operators)]
        canvas.fit_scale(axes.yaxis, scores)
        chosen = (offspring["generation"] == generation) & (offspring["operator"] == operator)
        _violins(axes, where(offspring, chosen))
        axes.set_title(f"{operator}, generation {generation:,}")
        canvas.name_axes(axes, "", "fitness")
        axes.xaxis.set_visible(False)
        axes.yaxis.set_visible(place % len(operators) == 0)
    figure.text(0.54, 0.1 / figure.get_figheight(), "parents, from the worst to the best", ha="center")
    children = Line2D([], [], marker="s", linestyle="", color=BLUE, markerfacecolor=SKY, label="children")
    canvas.legend(figure, [places[0].lines[0], children], fontsize=8)
    return figure


@canvas.styled()
def heatmaps(maps: Mapping[str, Heatmap], name: str, scores: bool = False) -> Figure:
    """Maps of one shape side by side under their titles, on one colour scale. A NaN is left white.

    With `scores`, rows go upwards as in a graph, and those far below the rest share the darkest colour.
    """
    first, width = next(iter(maps.values())), min(4, 7.8 / len(maps))
    rows, columns = ([canvas.short(str(label), 16) for label in own] for own in (first.rows, first.columns))
    beside, below = (0.15 + 0.07 * max(map(len, labels)) for labels in (rows, columns))
    turned = below > 0.5  # Names, of which each one matters, and not numbers.
    room = below if turned else 0.27, beside
    figure, places = canvas.grid((1, len(maps)), (width, 2.6), (beside + 0.25, 1.1, 0.3, room[0] + 0.25), (0.12, 0))
    values = np.concatenate([np.ravel(one.values) for one in maps.values()])
    finite = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
    low, high = np.quantile(finite, [0.25, 0.75])
    floor = max(finite.min(), low - 3 * (high - low)) if scores and high > low else finite.min()
    style: dict[str, Any] = {"vmin": floor, "vmax": finite.max(), "origin": "lower" if scores else "upper"}
    crowded = len(rows) > 2.6 * canvas.DPI or len(columns) > width * canvas.DPI  # Then `nearest` would drop cells.
    for axes, (title, one) in zip(places, maps.items(), strict=True):
        image = axes.imshow(
            one.values, "viridis", aspect="auto", interpolation="hanning" if crowded else "nearest", **style
        )
        _ticks(axes.xaxis, columns, int(width / (0.13 if turned else below + 0.5)), 90 * turned)
        axes.yaxis.set_visible(axes is places[0])
        axes.set_title(title)
        canvas.name_axes(axes, one.column_title, one.row_title, room)
    _ticks(places[0].yaxis, rows, 16 if len(rows) <= 16 else 8)
    place = canvas.panel(figure, figure.get_figwidth() - 1, room[0] + 0.25, 0.13, 2.6)
    bar = figure.colorbar(image, place, label=name, extend="min" if floor > finite.min() else "neither")
    canvas.numbered(bar.ax.yaxis, bool((finite % 1 == 0).all()))
    return figure


def _dot(points: np.ndarray) -> str:
    """A line of one point would not show."""
    return "." * (len(points) == 1)


def _improvements(axes: Axes, improvements: Columns) -> list[Artist]:
    entries: list[Artist] = []
    for operator, (marker, colour) in _OPERATORS.items():
        if count := (chosen := improvements["operator"] == operator).sum():
            points = improvements["generation"][chosen], improvements["score"][chosen]
            style: dict[str, Any] = {"markersize": 4.5, "markeredgecolor": "white", "markeredgewidth": 0.3}
            entries += axes.plot(*points, marker, color=colour, label=f"{operator} ({count:,})", **style)
    return entries


def _events(axes: Axes, history: Columns) -> list[Artist]:
    entries: list[Artist] = []
    for tag, (name, dashes) in EVENTS.items():
        if tag in history and len(times := history["generation"][history[tag] > 0]):
            style: dict[str, Any] = {"color": GREY if len(times) < 10 else "#DDDDDD", "linestyle": dashes, "lw": 0.6}
            axes.vlines(times, 0, 1, transform=axes.get_xaxis_transform(), zorder=0, **style)
            entries.append(Line2D([], [], label=f"{name} ({len(times):,})", **style))
    return entries


def _violins(axes: Axes, offspring: Columns) -> None:
    scale = axes.yaxis.get_transform()  # Densities are of places on the panel, whatever its scale.
    width = np.ptp(scale.transform(np.array(axes.get_ylim()))) / 40
    parents, firsts = np.unique(offspring["parent"], return_index=True)
    shown = evenly(np.argsort(offspring["parent_score"][firsts], kind="stable"), MOST_PARENTS)
    outlines = []
    for place, index in enumerate(shown):
        if (own := (offspring["parent"] == parents[index]) & np.isfinite(offspring["score"])).any():
            heights, widths = _outline(scale.transform(offspring["score"][own]), offspring["count"][own], width)
            ups = scale.inverted().transform(heights)
            outlines.append(np.c_[np.r_[place - widths, place + widths[::-1]], np.r_[ups, ups[::-1]]])
    axes.add_collection(PolyCollection(outlines, facecolor=SKY, edgecolor=BLUE, linewidth=0.5), autolim=False)
    axes.plot(offspring["parent_score"][firsts[shown]], "D", color=INK, markersize=3, label="parent")
    axes.set_xlim(-0.7, len(shown) - 0.3)


def _outline(scores: np.ndarray, counts: np.ndarray, width: float) -> tuple[np.ndarray, np.ndarray]:
    """Heights and half-widths of a kernel density, cut at the extremes so that it shows no child that was not."""
    heights = np.linspace(scores.min() - width / 4, scores.max() + width / 4, _LEVELS)
    density = np.exp(-0.5 * ((heights[:, None] - scores) / width) ** 2) @ counts
    return heights, 0.45 * density / density.max()


def _ticks(axis: Any, labels: Sequence[str], most: int, rotation: float = 0) -> None:
    places = range(0, len(labels), max(1, math.ceil(len(labels) / most)))
    axis.set_ticks(places, [labels[place] for place in places], rotation=rotation)
