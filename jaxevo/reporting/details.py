"""The figures of each setting's search: its history and its studies."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from jaxevo.core.checks import InputError
from jaxevo.core.heatmap import Heatmap
from jaxevo.pictures.sampling import evenly
from jaxevo.reporting import front, naming, stats, within
from jaxevo.reporting.figures import CaptionedFigure, Style, captioned, csv_of
from jaxevo.reporting.settings import Setting
from jaxevo.runs import saved

_RANGES = {"fitness/best": "best fitness", "archive/coverage": "coverage", "archive/qd_score": "QD-score"}
CURVES = {  # By the name of its files: the tag of a measurement, and the title of its axis.
    "fitness": ("fitness/best", "mean best fitness"),
    "size": ("size/best", "size of the best"),
    "mean-size": ("size/mean", "mean size"),
    "genomes": ("diversity/genomes", "distinct programs"),
    "behaviours": ("diversity/behaviours", "distinct behaviours"),
}


class Progress(NamedTuple):
    """What a setting's history adds to the comparison of settings."""

    curves: dict[str, stats.Curve]  # By the keys of `CURVES`.
    fitness: np.ndarray  # Each run's best within its section's `least_budget`; empty if there is none.


class Details(NamedTuple):
    figures: list[CaptionedFigure]
    notes: list[str]  # What is missing, and why.
    progress: Progress | None = None


def file_name(setting: Setting, what: str) -> str:
    return f"setting-{naming.in_file_name(setting.number)}-{what}"


def of_folder(
    settings: Sequence[Setting], style: Style, moments: int, budgets: Mapping[str, int | None]
) -> dict[str, Details]:
    """For settings that share a folder and have ended runs, by number. A study is shown at up to `moments` times.

    `budgets` has the `least_budget` of each one's section.
    """
    try:
        run = saved.load_run(settings[0].folder)
        return {one.number: _details(run, one, style, moments, budgets[one.number]) for one in settings}
    except InputError as error:
        return {setting.number: Details([], [f"No history: {error}"]) for setting in settings}


def _details(run: saved.SavedRun, setting: Setting, style: Style, moments: int, budget: int | None) -> Details:
    studies = [*front.of_setting(setting, file_name(setting, "front"), style), *_studies(run, setting, style, moments)]
    history = within.where(run.history, np.isin(run.history.get("run", []), list(setting.runs)))
    if setting.best not in history.get("run", []):
        return Details(studies, ["No history: the folder has none of the best run."])
    tags = [tag for tag in _RANGES if tag in history]
    bands = {tag: stats.band(history["run"], history["generation"], history[tag]) for tag in tags}
    ranges = [_range(setting, tag, band, style) for tag, band in bands.items()]
    return Details([_convergence(run, setting, history, style), *ranges, *studies], [], _progress(history, budget))


def _progress(history: within.Columns, budget: int | None) -> Progress:
    when = history["run"], history["evaluations"]
    curves = {name: stats.mean_curve(*when, history[tag]) for name, (tag, _) in CURVES.items() if tag in history}
    fitness = np.zeros(0) if budget is None else stats.values_at(*when, history["fitness/best"], budget)
    return Progress(curves, np.where(np.isnan(fitness), -np.inf, fitness))


def _convergence(run: saved.SavedRun, setting: Setting, history: within.Columns, style: Style) -> CaptionedFigure:
    tags = [
        tag for tag in ("generation", "evaluations", "fitness/best", "fitness/mean", *within.EVENTS) if tag in history
    ]
    own = within.where({tag: history[tag] for tag in tags}, history["run"] == setting.best)
    improvements = within.where(run.improvements, run.improvements["run"] == setting.best)
    name = file_name(setting, "convergence")
    data = {f"{name}.csv": csv_of(own), f"{file_name(setting, 'improvements')}.csv": csv_of(improvements)}
    caption = f"Run {setting.best}, the best, on its training cases. Each improvement is marked by what made it."
    return captioned(name, caption, within.convergence(own, improvements), style, data)


def _range(setting: Setting, tag: str, band: stats.Band, style: Style) -> CaptionedFigure:
    name = file_name(setting, tag.replace("/", "-"))
    caption = f"Mean {_RANGES[tag]} over the runs, and its range. A run that has ended keeps its last value."
    return captioned(name, caption, within.ranges(band, _RANGES[tag]), style, {f"{name}.csv": csv_of(band._asdict())})


def _studies(run: saved.SavedRun, setting: Setting, style: Style, moments: int) -> Iterator[CaptionedFigure]:
    number = setting.best
    if (archive := run.archive(number)) is not None:
        name, caption = file_name(setting, "archive"), f"The archive of run {number}. Empty cells are white."
        maps = {"at the end": archive}
        yield captioned(
            name, caption, within.heatmaps(maps, "score", scores=True), style, {f"{name}.csv": _cells(maps, "score")}
        )
    if len((offspring := run.offspring(number)).get("generation", [])):
        times = evenly(np.unique(offspring["generation"]), moments)
        name, shown = file_name(setting, "offspring"), within.where(offspring, np.isin(offspring["generation"], times))
        caption = f"Children beside their parents in run {number}: up to {within.MOST_PARENTS}, evenly by rank."
        yield captioned(name, caption, within.violins(shown), style, {f"{name}.csv": csv_of(shown)})
    if connections := run.connections(number):
        maps = {f"generation {time:,}": connections[time] for time in evenly(sorted(connections), moments)}
        name, caption = file_name(setting, "connections"), f"How many members share each connection, in run {number}."
        yield captioned(
            name, caption, within.heatmaps(maps, "members"), style, {f"{name}.csv": _cells(maps, "members")}
        )


def _cells(maps: Mapping[str, Heatmap], name: str) -> bytes:
    """A row for each cell that is not empty."""
    first, values = next(iter(maps.values())), np.stack([one.values for one in maps.values()])
    places = np.nonzero(~np.isnan(values))
    titles = "when", f"row: {first.row_title}", f"column: {first.column_title}"
    labels = (np.array(own)[at] for own, at in zip((list(maps), first.rows, first.columns), places, strict=True))
    return csv_of(dict(zip(titles, labels, strict=True)) | {name: values[places]})
