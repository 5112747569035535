"""The Pareto fronts of a setting's runs."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from jaxevo.pictures.palette import BLUE, GREY
from jaxevo.reporting import canvas
from jaxevo.reporting.figures import CaptionedFigure, Style, captioned, csv_of_rows
from jaxevo.reporting.settings import Setting
from jaxevo.runs.store.results import FrontMember

_ACROSS = 3  # Panels side by side.
_BEST: dict[str, Any] = {"color": BLUE, "markersize": 4, "zorder": 3}
_OTHERS: dict[str, Any] = {"color": GREY, "markersize": 2, "alpha": 0.5}


def of_setting(setting: Setting, name: str, style: Style) -> list[CaptionedFigure]:
    """One figure, with a table of every program's values; none if the best run has no front."""
    fronts = {number: run.front for number, run in setting.runs.items() if run.front}
    if setting.best not in fronts:
        return []
    rows = [
        {"run": run, "point": point, "score": member.score, "size": member.size}
        | {f"objective: {key}": value for key, value in member.objectives.items()}
        for run, front in fronts.items()
        for point, member in enumerate(front, 1)
    ]
    caption = f"The front of run {setting.best}, on validation cases. Lower is better in each objective."
    caption += " The other runs' fronts are grey." * (len(fronts) > 1)
    return [captioned(name, caption, drawn(fronts, setting.best), style, {f"{name}.csv": csv_of_rows(rows)})]


@canvas.styled()
def drawn(fronts: Mapping[int, list[FrontMember]], best: int) -> Figure:
    """The first objective against each of the others. With two, steps bound what a front dominates."""
    first, *others = fronts[best][0].objectives
    tables = {run: np.array([[*member.objectives.values()] for member in front]) for run, front in fronts.items()}
    everything, columns = np.concatenate([*tables.values()]), min(len(others), _ACROSS)
    shape, width = (math.ceil(len(others) / columns), columns), 4.3 if columns == 1 else 2.4
    figure, panels = canvas.grid(shape, (width, 2.5), (0.85, 0.3, 0.2, 0.5), (0.9, 0.7))
    for place, (axes, other) in enumerate(zip(panels, others, strict=False), 1):
        for run, table in tables.items():
            look = _BEST if run == best else _OTHERS
            line = "o-" if len(others) == 1 else "o"
            axes.plot(table[:, place], table[:, 0], line, drawstyle="steps-pre", linewidth=0.9, **look)
        canvas.fit_scale(axes.xaxis, everything[:, place])
        canvas.fit_scale(axes.yaxis, everything[:, 0])
        canvas.name_axes(axes, canvas.short(other, 40), canvas.short(first, 40))
    for spare in panels[len(others) :]:
        spare.remove()
    return figure
