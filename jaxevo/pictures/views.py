"""Pictures of runs: one program on some cases, and the best programs of a search on the same cases."""

import math
from collections.abc import Sequence

import jax
import numpy as np
from jax import Array
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize

from jaxevo.core import arrays
from jaxevo.core.genome import Programs
from jaxevo.core.task import Task
from jaxevo.core.world import Case
from jaxevo.pictures import sheet
from jaxevo.pictures.painter import Painter, Stroke
from jaxevo.pictures.painters import painter_of
from jaxevo.pictures.palette import line_colour
from jaxevo.pictures.recording import Trace, record
from jaxevo.pictures.sampling import evenly
from jaxevo.pictures.sheet import Panel

_PATHS, _PANELS = 12, 6  # Cases in one scene, and cases that need a panel each.
_PATHS_A_GENERATION, _GENERATION_PANELS = 4, 9
_FRAMES = 40


def most_cases(task: Task) -> int:
    """How many cases `trajectories` draws."""
    return _PATHS if painter_of(task.world).one_scene else _PANELS


def trajectories(task: Task, program: Programs, cases: Case, key: Array, form: str) -> bytes:
    """A population of one on the first cases. In a GIF the runs unfold side by side."""
    painter = painter_of(task.world)
    (traces,) = record(task, painter.keep, program, arrays.first(jax.device_get(cases), most_cases(task)), key)
    end = max(trace.steps[-1] for trace in traces)
    with sheet.page(1 if painter.one_scene else len(traces), painter.shape) as (figure, places):
        sheet.add_legend(figure, sheet.paint(task, painter, places, _panels(task, painter, traces, end)))
        if form != "gif":
            return sheet.still(figure, form)
        steps = np.unique(np.linspace(0, end, _FRAMES).astype(int))
        frames = (sheet.paint(task, painter, places, _panels(task, painter, traces, step)) for step in steps)
        return sheet.animation(figure, frames, 120)


def generations(task: Task, programs: Programs, numbers: Sequence[int], cases: Case, key: Array, form: str) -> bytes:
    """The best program of each of the generations `numbers`: a frame each, or a colour each, or else a panel each."""
    painter = painter_of(task.world)
    cases = arrays.first(jax.device_get(cases), _PATHS_A_GENERATION if painter.one_scene else 1)
    panels = [
        Panel(f"generation {number}: {summary(task, traces)}", _strokes(traces, math.inf))
        for number, traces in zip(numbers, record(task, painter.keep, programs, cases, key), strict=True)
    ]
    if form != "gif" and painter.overlays:
        return _overlaid(task, painter, panels, numbers, form)
    shown = panels[-1:] if form == "gif" else evenly(panels, _GENERATION_PANELS)
    with sheet.page(len(shown), painter.shape) as (figure, places):
        sheet.add_legend(figure, sheet.paint(task, painter, places, shown))
        if form != "gif":
            return sheet.still(figure, form)
        return sheet.animation(figure, (sheet.paint(task, painter, places, [panel]) for panel in panels), 600)


def _overlaid(task: Task, painter: Painter, panels: Sequence[Panel], numbers: Sequence[int], form: str) -> bytes:
    colours = colormaps["viridis"](np.linspace(0, 0.9, len(panels))[::-1])
    strokes = [
        stroke._replace(colour=colour)
        for panel, colour in zip(panels, colours, strict=True)
        for stroke in panel.strokes
    ]
    with sheet.page(1, painter.shape * 0.9) as (figure, places):
        sheet.add_legend(figure, sheet.paint(task, painter, places, [Panel(f"up to {panels[-1].title}", strokes)]))
        scale = ScalarMappable(Normalize(-0.5, len(panels) - 0.5), ListedColormap(colours))
        ticks = evenly(range(len(panels)), 12)
        bar = figure.colorbar(scale, ax=places, label="generation", shrink=0.8)
        bar.set_ticks(ticks, labels=[str(numbers[tick]) for tick in ticks])
        return sheet.still(figure, form)


def _panels(task: Task, painter: Painter, traces: Sequence[Trace], step: float) -> list[Panel]:
    groups = [traces] if painter.one_scene else [[trace] for trace in traces]
    return [
        Panel(
            summary(task, group) if all(step >= trace.steps[-1] for trace in group) else f"step {step:,}",
            _strokes(group, step),
        )
        for group in groups
    ]


def _strokes(traces: Sequence[Trace], step: float) -> list[Stroke]:
    return [Stroke(trace, trace.until(step), line_colour(number)) for number, trace in enumerate(traces)]


def summary(task: Task, traces: Sequence[Trace]) -> str:
    """How the runs in one panel ended, as its title."""
    stride = max(np.diff(trace.steps).max(initial=1) for trace in traces)
    sampled = f"\ndrawn every {stride:,} steps" * int(stride > 1)
    if task.averaged_over or not task.solvable:
        return f"score {np.mean([task.full_score(trace.case) - trace.errors for trace in traces]):,.6g}{sampled}"
    if len(traces) > 1:
        return f"{sum(trace.errors == 0 for trace in traces)} of {len(traces)} cases solved{sampled}"
    steps = f"steps {traces[0].steps[-1]:,}, " * task.world.takes_actions
    return f"{steps}errors {traces[0].errors:,.6g}{sampled}"
