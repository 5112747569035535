"""The figures of each setting's search: its history and its studies."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from jaxevo.core.checks import InputError
from jaxevo.core.heatmap import Heatmap
from jaxevo.pictures.sampling import evenly
from jaxevo.reporting import stats, within
from jaxevo.reporting.figures import CaptionedFigure, captioned, csv_of
from jaxevo.reporting.settings import Setting
from jaxevo.runs import saved

_RANGES = {"fitness/best": "best fitness", "archive/coverage": "coverage", "archive/qd_score": "QD-score"}


class Details(NamedTuple):
    figures: list[CaptionedFigure]
    notes: list[str]  # What is missing, and why.
    band: stats.Band | None = None  # Of the best fitness.


def file_name(setting: Setting, what: str) -> str:
    return f"setting-{setting.number:03d}-{what}"


def of_folder(settings: Sequence[Setting], form: str, moments: int) -> dict[int, Details]:
    """For settings that share a folder and have ended runs, by number. A study is shown at up to `moments` times."""
    try:
        run = saved.load_run(settings[0].folder)
        return {setting.number: _details(run, setting, form, moments) for setting in settings}
    except InputError as error:
        return {setting.number: Details([], [f"No history: {error}"]) for setting in settings}


def _details(run: saved.SavedRun, setting: Setting, form: str, moments: int) -> Details:
    studies = list(_studies(run, setting, form, moments))
    history = within.where(run.history, np.isin(run.history.get("run", []), list(setting.runs)))
    if setting.best not in history.get("run", []):
        return Details(studies, ["No history: the folder has none of the best run."])
    tags = [tag for tag in _RANGES if tag in history]
    bands = {tag: stats.band(history["run"], history["generation"], history[tag]) for tag in tags}
    ranges = [_range(setting, tag, band, form) for tag, band in bands.items()]
    return Details([_convergence(run, setting, history, form), *ranges, *studies], [], bands["fitness/best"])


def _convergence(run: saved.SavedRun, setting: Setting, history: within.Columns, form: str) -> CaptionedFigure:
    tags = [
        tag for tag in ("generation", "evaluations", "fitness/best", "fitness/mean", *within.EVENTS) if tag in history
    ]
    own = within.where({tag: history[tag] for tag in tags}, history["run"] == setting.best)
    improvements = within.where(run.improvements, run.improvements["run"] == setting.best)
    name = file_name(setting, "convergence")
    data = {f"{name}.csv": csv_of(own), f"{file_name(setting, 'improvements')}.csv": csv_of(improvements)}
    caption = f"Run {setting.best}, the best, on its training cases. Each improvement is marked by what made it."
    return captioned(name, caption, within.convergence(own, improvements), form, data)


def _range(setting: Setting, tag: str, band: stats.Band, form: str) -> CaptionedFigure:
    name = file_name(setting, tag.replace("/", "-"))
    caption = f"Mean {_RANGES[tag]} over the runs, and its range. A run that has ended keeps its last value."
    return captioned(name, caption, within.ranges(band, _RANGES[tag]), form, {f"{name}.csv": csv_of(band._asdict())})


def _studies(run: saved.SavedRun, setting: Setting, form: str, moments: int) -> Iterator[CaptionedFigure]:
    number = setting.best
    if (archive := run.archive(number)) is not None:
        name, caption = file_name(setting, "archive"), f"The archive of run {number}. Empty cells are white."
        maps = {"at the end": archive}
        yield captioned(
            name, caption, within.heatmaps(maps, "score", scores=True), form, {f"{name}.csv": _cells(maps, "score")}
        )
    if len((offspring := run.offspring(number)).get("generation", [])):
        times = evenly(np.unique(offspring["generation"]), moments)
        name, shown = file_name(setting, "offspring"), within.where(offspring, np.isin(offspring["generation"], times))
        caption = f"Children beside their parents in run {number}: up to {within.MOST_PARENTS}, evenly by rank."
        yield captioned(name, caption, within.violins(shown), form, {f"{name}.csv": csv_of(shown)})
    if connections := run.connections(number):
        maps = {f"generation {time:,}": connections[time] for time in evenly(sorted(connections), moments)}
        name, caption = file_name(setting, "connections"), f"How many members share each connection, in run {number}."
        yield captioned(name, caption, within.heatmaps(maps, "members"), form, {f"{name}.csv": _cells(maps, "members")})


def _cells(maps: Mapping[str, Heatmap], name: str) -> bytes:
    """A row for each cell that is not empty."""
    first, values = next(iter(maps.values())), np.stack([one.values for one in maps.values()])
    places = np.nonzero(~np.isnan(values))
    titles = "when", f"row: {first.row_title}", f"column: {first.column_title}"
    labels = (np.array(own)[at] for own, at in zip((list(maps), first.rows, first.columns), places, strict=True))
    return csv_of(dict(zip(titles, labels, strict=True)) | {name: values[places]})
