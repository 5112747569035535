"""Each setting's best program: its diagram, and its runs on a few cases. Only this part of a report needs JAX."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import jax
import numpy as np
from matplotlib.figure import Figure

from jaxevo.config import user_files
from jaxevo.core.checks import InputError
from jaxevo.core.genome import parse
from jaxevo.core.task import Task
from jaxevo.core.user_errors import explaining
from jaxevo.core.world import State, World, action_names, sensed
from jaxevo.exporting.listing import listing
from jaxevo.pictures import pdf, sheet, views
from jaxevo.pictures.diagram import diagram
from jaxevo.pictures.painter import Stroke
from jaxevo.pictures.painters import painter_of
from jaxevo.pictures.palette import line_colour
from jaxevo.pictures.portrait import first_cases
from jaxevo.pictures.recording import Trace, item, record
from jaxevo.reporting import canvas, gallery
from jaxevo.reporting.details import Details, file_name
from jaxevo.reporting.figures import CaptionedFigure, Style, captioned, csv_of, csv_of_rows
from jaxevo.reporting.settings import Setting
from jaxevo.runs import saved

_PATHS, _PANELS = 6, 2  # Cases in one scene, and cases that need a panel each.


def of_task(settings: Sequence[Setting], style: Style) -> dict[str, Details]:
    """For settings that share a task and a kind of program, by number. They share its cases and one compilation."""
    texts = [setting.runs[setting.best].program for setting in settings]
    try:
        task = saved.load_run(settings[0].folder).task()
        with explaining("the task") if user_files.is_named(settings[0].values["task"]) else nullcontext():
            world, runs = task.world, _trajectories(task, settings, texts, style)
    except InputError as error:  # A diagram can mostly do without its task.
        world, runs = None, [Details([], [f"No trajectories: {error}"])] * len(settings)
    diagrams = [_diagram(setting, text, world, style) for setting, text in zip(settings, texts, strict=True)]
    return {
        setting.number: Details(diagram.figures + run.figures, diagram.notes + run.notes)
        for setting, diagram, run in zip(settings, diagrams, runs, strict=True)
    }


def _diagram(setting: Setting, text: str, world: Any, style: Style) -> Details:
    try:
        picture = diagram(listing(text, world).graph()).encode()
    except InputError as error:
        return Details([], [f"No diagram: {error}"])
    name = file_name(setting, "program")
    files = {f"{name}.svg": picture, f"{name}.txt": text.encode()}
    files |= {f"{name}.pdf": pdf.of_diagram(picture.decode())} if "pdf" in style.formats else {}
    return Details([CaptionedFigure(f"The best program, from run {setting.best}.", files, picture)], [])


def _trajectories(task: Task, settings: Sequence[Setting], texts: Sequence[str], style: Style) -> list[Details]:
    if not task.world.has_picture:
        return [Details([], [])] * len(settings)
    programs, key, found = jax.device_get(parse(texts, task)), jax.random.key(0), []
    count = min(task.size_of(task.training), _PATHS if painter_of(task.world).one_scene else _PANELS)
    for place, setting in enumerate(settings):
        cases = first_cases(task, count, key, np.int32(setting.best % task.problem_count))
        (traces,) = record(task, _keep, jax.tree.map(lambda leaf: leaf[None], item(programs, place)), cases, key)
        name, acts = file_name(setting, "trajectories"), task.world.takes_actions
        caption = f"The best program on {count} of the task's training cases." if acts else "The best program's output."
        data = {f"{name}.csv": _steps(task, traces) if acts else _outputs(task, traces)}
        figure = _drawn(task, [trace._replace(moments=trace.moments and trace.moments[0]) for trace in traces])
        found.append(
            Details([captioned(name, caption, figure, style, data), *gallery.of_setting(task, setting, style)], [])
        )
    return found


def _keep(world: World, state: State) -> tuple:
    """What the picture needs, and for the CSV the registers and the position."""
    readable = world.readable_state(state)
    fields: dict[str, Any] = getattr(readable, "_asdict", dict)()
    numbers = {name: value for name, value in fields.items() if getattr(value, "shape", None) == ()}
    registers = {f"R{number}": value for number, value in enumerate(sensed(world, state), 1)}
    return painter_of(world).keep(world, state), numbers | registers


@canvas.styled()
def _drawn(task: Task, traces: Sequence[Trace]) -> Figure:
    painter = painter_of(task.world)
    groups = [traces] if painter.one_scene else [[trace] for trace in traces]
    panels = [
        sheet.Panel(
            views.summary(task, group),
            [Stroke(trace, trace, line_colour(number)) for number, trace in enumerate(group)],
        )
        for group in groups
    ]
    width, left = 4.4 if len(panels) == 1 else 3.2, 1.3 if painter.generic else 0.6
    figure, places = canvas.grid((1, len(panels)), (width, width * painter.shape), (left, 0.2, 0.42, 0.8), (left, 0))
    sheet.add_legend(figure, sheet.paint(task, painter, places, panels))
    return figure


def _steps(task: Task, traces: Sequence[Trace]) -> bytes:
    names = np.array([*action_names(task.world), ""])
    tables: list[dict[str, Any]] = [
        {"case": np.full(len(trace.steps), number), "step": trace.steps}
        | {"next action": names[np.r_[trace.actions[:-1], -1]]}
        | trace.moments[1]
        for number, trace in enumerate(traces, 1)
    ]
    return csv_of({name: np.concatenate([table[name] for table in tables]) for name in tables[0]})


def _outputs(task: Task, traces: Sequence[Trace]) -> bytes:
    return csv_of_rows([task.describe(trace.case, trace.final) | {"errors": trace.errors} for trace in traces])
