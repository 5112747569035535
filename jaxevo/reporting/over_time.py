"""The figures that show all of a section's settings together, against evaluations."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from jaxevo.reporting import across, effort
from jaxevo.reporting.details import CURVES, Progress
from jaxevo.reporting.figures import CaptionedFigure, Style, captioned, csv_of
from jaxevo.reporting.measures import EVALUATIONS, SCORE
from jaxevo.reporting.settings import Section, Setting
from jaxevo.reporting.stats import Curve

MOST_NAMED = 12  # Curves with a colour and a label of their own. The others are grey.
_NOTHING = Curve(np.zeros(0, int), *np.zeros((3, 0)))
_MEAN = "The mean over runs, with its 95% interval. A run that has ended keeps its last value."
_CAPTIONS = {
    "fitness": f"The best program's fitness on training cases. {_MEAN}",
    "size": f"The transitions or nodes of the best program, as the search holds it. {_MEAN}",
    "mean-size": f"The mean size of the population's programs. {_MEAN}",
    "genomes": f"The share of the population's programs that are distinct. {_MEAN}",
    "behaviours": f"The share that are distinct by their errors on the training cases. {_MEAN}",
    "solved": "The share of runs solved, with its 95% Wilson interval. A line ends where its unsolved runs stopped.",
    "effort": "Koza's computational effort: the evaluations that find a solution with a chance of 99%, if runs are "
    "repeated and each is given up at the cut-off. The least of each setting is marked.",
}


def figures(name: str, section: Section, progress: Mapping[str, Progress], style: Style) -> Iterator[CaptionedFigure]:
    """`progress` is by the setting's number."""
    if not (settings := [setting for setting in section.settings if setting.runs]):
        return
    named = {setting.number for setting in sorted(settings, key=_rank)[:MOST_NAMED]}
    labels = [_label(section, setting) * (setting.number in named) for setting in settings]
    spent = [max(run.evaluations for run in setting.runs.values()) for setting in settings]
    unlike = max(spent) > 10 * min(np.median([run.evaluations for run in one.runs.values()]) for one in settings)

    def drawn(what: str, y: str, curves: Mapping[str, Curve], note: str = "", **options: Any) -> CaptionedFigure:
        own = [curves.get(setting.number, _NOTHING) for setting in settings]
        figure = across.curves(own, labels, y, **{"x": "evaluations", "shaded": True, "log": unlike} | options)
        numbers = np.repeat([setting.number for setting in settings], [len(curve.value) for curve in own])
        columns = dict(zip(Curve._fields, map(np.concatenate, zip(*own, strict=True)), strict=True))
        caption = _CAPTIONS[what] + note + f" The best {MOST_NAMED} settings are named." * (not all(labels))
        data = {f"{name}-{what}.csv": csv_of({"setting": numbers} | columns)}
        return captioned(f"{name}-{what}", caption, figure, style, data)

    solvable = [setting for setting in settings if setting.complete and setting.solvable]
    if any(np.isfinite(EVALUATIONS.sample(setting)).any() for setting in solvable):
        shares = _solved_curves(solvable, max(spent), unlike)
        yield drawn("solved", "runs solved", shares, shares=True, steps=True)
        efforts = {setting.number: effort.effort_curve(EVALUATIONS.sample(setting)) for setting in solvable}
        yield drawn("effort", "computational effort", efforts, x="cut-off in evaluations", shaded=False, least=True)
    for what, (_, y) in CURVES.items():
        found = {one.number: progress[one.number].curves for one in settings if one.number in progress}
        if curves := {number: own[what] for number, own in found.items() if what in own}:
            warning = " These settings train on different cases." * (what == "fitness" and not section.trained_alike)
            yield drawn(what, y, curves, warning * (len(curves) > 1), shares="distinct" in y)


def _solved_curves(settings: list[Setting], end: int, log: bool) -> dict[str, Curve]:
    """Nothing is known beyond where a setting's unsolved runs stopped. One that has none goes on to the `end`."""
    samples = {setting.number: EVALUATIONS.sample(setting) for setting in settings}
    first = int(min(min(one.budget, samples[one.number].min()) for one in settings) // 2) * log
    return {one.number: effort.solved_curve(samples[one.number], first, int(min(one.budget, end))) for one in settings}


def _rank(setting: Setting) -> tuple[float, float]:
    return float(np.median(EVALUATIONS.sample(setting))) if setting.solvable else 0, -SCORE.sample(setting).mean()


def _label(section: Section, setting: Setting) -> str:
    text = section.label(setting) if "label" in setting.values else f"{setting.number}: {section.label(setting)}"
    return text + " (interrupted)" * (not setting.complete)
