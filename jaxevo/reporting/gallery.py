"""Good programs that differ from each other, for a task that draws what its programs make, such as maps."""

import math
import re
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np
from matplotlib.figure import Figure

from jaxevo.core.checks import prefixed
from jaxevo.core.files import read_text
from jaxevo.core.genome import parse
from jaxevo.core.task import Task
from jaxevo.pictures import sheet
from jaxevo.pictures.painter import Stroke, keep_all
from jaxevo.pictures.painters import painter_of
from jaxevo.pictures.portrait import first_cases
from jaxevo.pictures.recording import Trace, record
from jaxevo.reporting import canvas
from jaxevo.reporting.details import file_name
from jaxevo.reporting.figures import CaptionedFigure, Style, captioned, csv_of_rows
from jaxevo.reporting.settings import Setting
from jaxevo.runs.store import folder

_MOST, _ACROSS = 6, 3
_GOOD = 1 / 3  # The share of the elites that may be shown.
_HEADING = re.compile(r"# (.*): score (-?[0-9]+(?:\.[0-9]+)?(?:e[-+][0-9]+)?)\n")


class Entry(NamedTuple):
    title: str
    score: float
    program: str
    source: str


def of_setting(task: Task, setting: Setting, style: Style) -> list[CaptionedFigure]:
    """One figure: of the best run's elites if it has any, or else of the best runs."""
    if task.world.takes_actions or not task.world.draw:
        return []
    caption = f"Elites of run {setting.best} from the best third, as far apart in their descriptors as can be."
    if not (shown := _elites(setting)):
        runs = (
            Entry(f"run {number}", run.score, run.program, "result.json")
            for number, run in setting.runs.items()
            if run.score is not None
        )
        caption, shown = "The programs of the best runs.", sorted(runs, key=lambda one: -one.score)[:_MOST]
    if len(shown) < 2:
        return []
    key, name = jax.random.key(0), file_name(setting, "gallery")
    with prefixed("the gallery's "):
        programs = parse([one.program for one in shown], task)
    traces = record(
        task, keep_all, programs, first_cases(task, 1, key, np.int32(setting.best % task.problem_count)), key
    )
    rows = [{"what": one.title, "score": one.score, "file": one.source} for one in shown]
    figure = _drawn(task, shown, [first for (first,) in traces])
    return [captioned(name, caption, figure, style, {f"{name}.csv": csv_of_rows(rows)})]


def _elites(setting: Setting) -> list[Entry]:
    """The best, and then each time the good one whose cell is farthest from those of the others."""
    found = []
    for path in sorted((setting.folder / folder.ELITES / folder.run_name(setting.best)).glob("cell-*.txt")):
        if heading := _HEADING.match(text := read_text(path)):
            entry = Entry(heading[1], float(heading[2]), text, path.relative_to(setting.folder).as_posix())
            found.append((entry, [*map(int, re.findall("[0-9]+", path.stem))]))
    good = sorted(found, key=lambda pair: -pair[0].score)[: math.ceil(len(found) * _GOOD)]
    chosen = good[:1]
    while len(chosen) < min(_MOST, len(good)):
        chosen.append(max(good, key=lambda pair: min(math.dist(pair[1], cell) for _, cell in chosen)))
    return sorted((entry for entry, _ in chosen), key=lambda one: -one.score)


@canvas.styled()
def _drawn(task: Task, shown: Sequence[Entry], traces: Sequence[Trace]) -> Figure:
    panels = [
        sheet.Panel(f"{textwrap.fill(one.title, 40)}\nscore {one.score:,.5g}", [Stroke(trace, trace, None)])
        for one, trace in zip(shown, traces, strict=True)
    ]
    shape = math.ceil(len(panels) / _ACROSS), min(len(panels), _ACROSS)
    figure, places = canvas.grid(shape, (3, 3), (0.35, 0.15, 0.65, 0.45), (0.35, 0.8))
    for spare in places[len(panels) :]:
        spare.remove()
    sheet.add_legend(figure, sheet.paint(task, painter_of(task.world), places[: len(panels)], panels))
    return figure
