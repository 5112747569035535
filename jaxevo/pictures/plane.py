"""Robots in the arena and on the floor."""

from collections.abc import Sequence
from functools import singledispatch
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.markers import MarkerStyle
from matplotlib.patches import Circle, Rectangle
from matplotlib.transforms import Affine2D

from jaxevo.core.task import Task
from jaxevo.core.world import State
from jaxevo.pictures.painter import Painter, Stroke, register, sample
from jaxevo.pictures.palette import GREY, INK, YELLOW
from jaxevo.worlds.arena import ArenaWorld
from jaxevo.worlds.floor import FloorWorld
from jaxevo.worlds.plane import PlaneWorld

_WATER = "#BFDFF2"
_DART = [(0, 1), (0.7, -0.9), (0, -0.4), (-0.7, -0.9), (0, 1)]
_TARGET: dict[str, Any] = {"markersize": 15, "markeredgecolor": INK, "markeredgewidth": 0.8}


@register
def _painter(world: PlaneWorld) -> Painter:
    return Painter(_keep, _draw, float(np.clip(world.size[1] / world.size[0], 0.3, 1.5)), True, world.one_scene)


def scenery(axes: Axes, world: PlaneWorld, state: State) -> list[Artist]:
    """All that stands still, and its legend."""
    axes.set(xlim=(0, world.size[0]), ylim=(0, world.size[1]), aspect="equal")
    axes.plot(*world.target_of(state), "*", color=YELLOW, zorder=6, clip_on=False, **_TARGET)
    return [sample("target", "*", YELLOW, **_TARGET), *_obstacles(world, axes, state)]


def robot(axes: Axes, x: float, y: float, heading: float, colour: Any) -> None:
    dart = MarkerStyle(_DART, transform=Affine2D().rotate_deg(-heading))  # type: ignore[arg-type]
    axes.plot(x, y, marker=dart, markersize=11, color=colour, markeredgecolor=INK, mew=0.6, zorder=5, clip_on=False)


@singledispatch
def _obstacles(world: PlaneWorld, axes: Axes, state: State) -> list[Artist]:
    return []


@_obstacles.register
def _ponds(world: ArenaWorld, axes: Axes, state: State) -> list[Artist]:
    ponds = [Circle((x, y), radius) for x, y, radius in np.transpose(world.layout_of(state).ponds)]
    axes.add_collection(PatchCollection(ponds, facecolor=_WATER, edgecolor=GREY, linewidth=0.5, zorder=2))
    return [sample("pond", "o", _WATER, markersize=10, markeredgecolor=GREY, markeredgewidth=0.5)]


@_obstacles.register
def _black(world: FloorWorld, axes: Axes, state: State) -> list[Artist]:
    boxes = [Rectangle((x0, y0), x1 - x0, y1 - y0) for x0, y0, x1, y1 in world.black]
    axes.add_collection(PatchCollection(boxes, color=INK, linewidth=0.5, zorder=2))
    return []


def _keep(world: PlaneWorld, state: State) -> tuple:
    return world.pose(state), state.hits


def _draw(axes: Axes, task: Task, strokes: Sequence[Stroke]) -> Sequence[Artist]:
    legend = scenery(axes, task.world, strokes[0].whole.final)
    for _, shown, colour in strokes:
        (x, y, heading), hits = shown.moments
        hit = np.flatnonzero(np.diff(hits))
        axes.plot(x, y, "o-", markevery=[0], color=colour, markerfacecolor="white", lw=1.3, zorder=3, clip_on=False)
        if len(hit):
            axes.plot((x[hit] + x[hit + 1]) / 2, (y[hit] + y[hit + 1]) / 2, "x", color=INK, zorder=4, clip_on=False)
        if radius := task.world.radius:
            axes.add_patch(Circle((x[-1], y[-1]), radius, fill=False, color=colour, linewidth=0.8, zorder=3))
        robot(axes, x[-1], y[-1], heading[-1], colour)
    legend += [sample("start", "o", GREY, markerfacecolor="white"), sample("robot", _DART, GREY, markersize=10)]  # type: ignore[arg-type]
    return legend + [sample("hit", "x", INK)] * any(stroke.whole.final.hits for stroke in strokes)
