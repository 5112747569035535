"""Worlds made of cells: the tape, the ant's grid, and an SDA's output."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.ticker import MaxNLocator

from jaxevo.core.task import Task
from jaxevo.pictures.painter import Painter, Stroke, keep_all, register, sample
from jaxevo.pictures.palette import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, SKY, VERMILION, YELLOW
from jaxevo.pictures.plane import robot
from jaxevo.pictures.recording import Trace, item
from jaxevo.worlds.gridworld import NO_FOOD, Grid, GridWorld
from jaxevo.worlds.stream import Stream
from jaxevo.worlds.symbols import BLANK, spelled
from jaxevo.worlds.tape import MARKER, VOID, Tape, TapeWorld

_FILLS = ("#F0F0F0", SKY, ORANGE, GREEN, YELLOW, PURPLE, BLUE, VERMILION)
_EATEN = "#D9D9D9"
_MOST_COLUMNS = 2048  # A wider tape is sampled evenly.
_MOST_LETTERS, _MOST_NAMED = 600, 32  # Symbols written in their cells, and named in the legend.
_SQUARE: dict[str, Any] = {"markersize": 9, "markeredgecolor": GREY, "markeredgewidth": 0.5}


@register
def _tape_painter(world: TapeWorld) -> Painter:
    return Painter(_keep_tape, _space_time, 0.85)


@register
def _grid_painter(world: GridWorld) -> Painter:
    return Painter(_keep_grid, _trail, float(np.clip(world.rows / world.columns, 0.3, 1.5)))


@register
def _stream_painter(world: Stream) -> Painter:
    return Painter(keep_all, _output, 0.45)


def _keep_tape(_: TapeWorld, state: Tape) -> tuple:
    return state.cells, state.head


def _space_time(axes: Axes, task: Task, strokes: Sequence[Stroke]) -> Sequence[Artist]:
    """The tape at each step, from the top down, and the way of the head."""
    whole, shown, _ = strokes[0]
    (cells, heads), (low, high), start = shown.moments, _window(whole), whole.case.start
    fills = np.concatenate([to_rgba_array(["white", GREY]), _fills(task.world.symbols)])
    half = (whole.steps[1] if len(whole.steps) > 1 else 1) / 2
    sides = low - start + 0.5, high - start + 0.5
    image = fills[cells[:, low : high : -((low - high) // _MOST_COLUMNS)].astype(int) - VOID]
    _image(axes, image, (*sides, shown.steps[-1] + half, -half))
    axes.plot(heads - start + 1, shown.steps, ".-" if len(whole.steps) < 80 else "-", color=INK, linewidth=1)
    letters = task.world.tape_alphabet  # With a user's own, the output may stand anywhere, so no cell is wrong as such.
    wrong = np.flatnonzero(whole.final.cells != whole.case.wanted) if whole.errors and not letters else np.zeros(0, int)
    if len(wrong) and len(shown.steps) == len(whole.steps):
        axes.plot(wrong - start + 1, np.full(len(wrong), whole.steps[-1]), "x", color=INK, clip_on=False)
    axes.set(xlabel="cell", ylabel="step", xlim=sides, ylim=(whole.steps[-1] + half, -half))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    symbols = range(MARKER if task.world.markers else 0, min(task.world.symbols, _MOST_NAMED))
    names = {MARKER: "marker"} | dict(enumerate([BLANK, *(f"'{spelled(s)}'" for s in letters)] if letters else []))
    legend = [sample(names.get(s, str(s)), "s", fills[s - VOID], **_SQUARE) for s in symbols]
    return [*legend, sample("head", ".", INK), *[sample("wrong", "x", INK)] * bool(len(wrong))]


def _window(trace: Trace) -> tuple[int, int]:
    """The cells of the word and those that the head visits, with a few around them."""
    heads, start, tape = trace.moments[1], int(trace.case.start), np.flatnonzero(trace.case.cells != VOID)
    low, high = min(heads.min(), start) - 4, max(heads.max() + 1, start + trace.case.length) + 4
    return int(min(max(low, tape[0]), heads.min())), int(max(min(high, tape[-1] + 1), heads.max() + 1))


def _keep_grid(_: GridWorld, state: Grid) -> Grid:
    return state._replace(cells=None)  # type: ignore[arg-type]


def _trail(axes: Axes, task: Task, strokes: Sequence[Stroke]) -> Sequence[Artist]:
    world, (_, shown, colour) = task.world, strokes[0]
    cells, ant = shown.case.cells, shown.moments
    left = world.food(item(ant, -1)._replace(cells=shown.final.cells))
    image = to_rgba_array(["white", _EATEN, ORANGE])[(cells != NO_FOOD).astype(int) + left]
    _image(axes, image, (-0.5, world.columns - 0.5, world.rows - 0.5, -0.5))
    places, size = np.stack([ant.column, ant.row], 1), np.array([world.columns, world.rows])
    moves = (np.diff(places, axis=0) + size // 2) % size - size // 2  # The short way round the torus.
    # Each move is drawn from both ends, so one over the border leaves at one side and enters at the other.
    ways = np.concatenate(
        [np.stack([places[:-1], places[:-1] + moves], 1), np.stack([places[1:] - moves, places[1:]], 1)]
    )
    axes.add_collection(LineCollection(list(np.unique(ways, axis=0)), color=colour, linewidth=1.3), autolim=False)
    axes.plot(*places[0], "o", color=colour, markerfacecolor="white", clip_on=False)
    robot(axes, places[-1, 0], places[-1, 1], 90 * ant.facing[-1], colour)
    axes.set(aspect="equal", xticks=[], yticks=[])
    start = sample("start", "o", GREY, markerfacecolor="white")
    return [sample("food", "s", ORANGE, **_SQUARE), sample("eaten", "s", _EATEN, **_SQUARE), start]


def _output(axes: Axes, task: Task, strokes: Sequence[Stroke]) -> Sequence[Artist]:
    """The output in rows, with a frame around each symbol that its task calls a mismatch."""
    trace, alphabet = strokes[0].whole, task.world.alphabet
    symbols, length = trace.final.symbols[: trace.final.length], int(trace.case.length)
    columns = min(length, 10 * int(np.ceil(np.sqrt(length * 2) / 10)))
    cells = np.pad(symbols + 1, (0, -(-length // columns) * columns - len(symbols))).reshape(-1, columns)
    fills = np.concatenate([to_rgba_array("white"), _fills(len(alphabet) + 1)[1:]])
    _image(axes, fills[cells], (0.5, columns + 0.5, len(cells) - 0.5, -0.5))
    if length <= _MOST_LETTERS:
        style: dict[str, Any] = {"ha": "center", "va": "center", "size": min(9, 0.7 * axes.bbox.width / columns)}
        for place, symbol in enumerate(symbols):
            ink = INK if fills[symbol + 1, :3] @ (0.3, 0.6, 0.1) > 0.4 else "white"
            axes.text(place % columns + 1, place // columns, alphabet[symbol], color=ink, **style)
    rows, places = np.divmod(np.array(task.describe(trace.case, trace.final).get("mismatches", []), int) - 1, columns)
    frames = np.stack([places + 1, rows], 1)[:, None] + 0.42 * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)])
    axes.add_collection(LineCollection(list(frames), color=INK, linewidth=1.5), autolim=False)
    ticks = range(0, len(cells), -(-len(cells) // 10))
    axes.set(aspect="equal", xticks=[], yticks=ticks, yticklabels=[row * columns + 1 for row in ticks])
    legend = [sample(letter, "s", fill, **_SQUARE) for letter, fill in zip(alphabet, fills[1:], strict=True)]
    return legend + [sample("mismatch", "s", INK, markersize=9, markerfacecolor="none")] * bool(len(rows))


def _fills(count: int) -> np.ndarray:
    """RGBA for each of `count` symbols; the first is pale."""
    return to_rgba_array(_FILLS[:count]) if count <= len(_FILLS) else colormaps["viridis"](np.linspace(1, 0.2, count))


def _image(axes: Axes, colours: np.ndarray, extent: Any) -> None:
    axes.imshow((colours * 255).astype(np.uint8), extent=extent, aspect="auto", interpolation="nearest")
