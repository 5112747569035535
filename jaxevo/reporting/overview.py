"""The tables and figures that set a section's settings side by side."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from jaxevo.reporting import across, canvas, measures, over_time, tables
from jaxevo.reporting.details import Progress
from jaxevo.reporting.figures import CaptionedFigure, Style, captioned, csv_of, csv_of_rows
from jaxevo.reporting.measures import ACCURACY, EVALUATIONS, GENERATIONS, SCORE, SIZE, STATES, TOTAL_STATES
from jaxevo.reporting.settings import Section, differing

_ROWS = 40  # Settings in one figure.
_BOX = "A box spans the quartiles, with the median in it and whiskers to the extremes; a dot is a run."
_UNSOLVED = "Unsolved runs count as later than any, so a box may run off to the right."
_SOLVING = ("solved", "success", "median_", "effort")  # Columns that a task with only a score does not have.
_BOXES = {
    "scores": ((SCORE,), f"The score of each run's program on validation. {_BOX}"),
    "accuracy": ((ACCURACY,), "The share of held-out cases that each run's program gets right."),
    "generations": ((GENERATIONS,), _UNSOLVED),
    "evaluations": ((EVALUATIONS,), _UNSOLVED),
    "states": ((TOTAL_STATES, STATES), "The states of each run's program, before and after trimming."),
    "sizes": ((SIZE,), "The size of each run's program, after trimming."),
}


class Overview(NamedTuple):
    summaries: list[measures.Summary]
    tables: dict[str, tables.Table]  # summary and, if there are any, metrics and tests.
    files: dict[str, CaptionedFigure]  # Those of each table, and of the runs.
    figures: list[CaptionedFigure]
    matrices: list[CaptionedFigure]


def of_section(name: str, section: Section, progress: Mapping[str, Progress], style: Style) -> Overview:
    """`progress` has, by number, that of the settings with a history."""
    summaries = list(map(measures.summary, section.settings))
    tests = measures.tests(section, {number: one.fitness for number, one in progress.items()})
    shown = {"summary": tables.results(section, summaries), "metrics": tables.metrics(section)}
    shown["tests"] = tables.tests(section, {one.measure: one.against_leader() for one in tests})
    contents = {"summary": _summary_csv(section, summaries), "runs": _runs_csv(section)}
    contents |= {"tests": _tests_csv(tests)} if tests else {}
    data = {what: {f"{name}-{what}.csv": content} for what, content in contents.items()}
    latex = {what: {f"{name}-{what}.tex": tables.latex(table)} for what, table in shown.items() if table}
    files = {what: CaptionedFigure("", data.get(what, {}) | latex.get(what, {})) for what in data | latex}
    figures = [*over_time.figures(name, section, progress, style), *_figures(name, section, summaries, data, style)]
    matrices = [_matrix(name, one, data["tests"], style) for one in tests if len(one.settings) > 2]
    return Overview(summaries, shown, files, figures, matrices)


def _figures(
    name: str, section: Section, summaries: Sequence[measures.Summary], data: Mapping[str, dict], style: Style
) -> Iterator[CaptionedFigure]:
    heading, labels = _labels(section)
    pages = [slice(start, start + _ROWS) for start in range(0, len(labels), _ROWS)]
    suffixes = [f"-{number}" * (len(pages) > 1) for number in range(1, len(pages) + 1)]
    has_states = all(run.states is not None for setting in section.settings for run in setting.runs.values())
    left_out = {"sizes"} if has_states else set()
    left_out.add("evaluations" if section.generations_alike else "generations")
    if len(labels) > 1 and any(summary.solved for summary in summaries):
        for rows, suffix in zip(pages, suffixes, strict=True):
            figure = across.rates([summary.success for summary in summaries[rows]], labels[rows], heading)
            caption = "Success rates, with 95% Wilson intervals."
            yield captioned(f"{name}-success{suffix}", caption, figure, style, data["summary"])
    for what, (shown, caption) in _BOXES.items():
        panels = {measure.name: list(map(measure.sample, section.settings)) for measure in shown}
        panels = {title: samples for title, samples in panels.items() if np.isfinite(np.concatenate(samples)).any()}
        infinite = "unsolved" if caption == _UNSOLVED else "not finite"
        if panels and what not in left_out:
            for rows, suffix in zip(pages, suffixes, strict=True):
                figure = across.boxes(panels, labels, heading, infinite, rows)
                yield captioned(f"{name}-{what}{suffix}", caption, figure, style, data["runs"])


def _labels(section: Section) -> tuple[str, list[str]]:
    if section.keys == ["label"]:  # The user's own, which stand alone.
        return "", [
            canvas.short(section.label(one), 60) + " (interrupted)" * (not one.complete) for one in section.settings
        ]
    keys = ["#", *section.keys, *["status"] * (not all(setting.complete for setting in section.settings))]
    rows = [{"#": one.number, "status": one.status.partition(":")[0], **one.values} for one in section.settings]
    return across.tabulated(keys, [[row.get(key, "") for key in keys] for row in rows])


def _matrix(name: str, tests: measures.Tests, data: Mapping[str, bytes], style: Style) -> CaptionedFigure:
    figure = across.effects(tests.comparisons, [setting.number for setting in tests.settings], tests.measure)
    caption = f"Every pair on {tests.measure}. The row's setting is better (+) or worse (-) at a corrected p < 0.05."
    return captioned(f"{name}-tests-{tests.measure.split()[0]}", caption, figure, style, data)


def _summary_csv(section: Section, summaries: Sequence[measures.Summary]) -> bytes:
    keys = differing(section.settings)
    return csv_of_rows(
        [
            measures.identity(one, keys)
            | {"status": one.status or "complete", "error": one.error, "planned": one.planned}
            | {key: value for key, value in summary.row().items() if section.solvable or not key.startswith(_SOLVING)}
            for one, summary in zip(section.settings, summaries, strict=True)
        ]
    )


def _runs_csv(section: Section) -> bytes:
    # A run's own counts would hide the settings of these names, which the summary has.
    keys = [key for key in differing(section.settings) if key not in ("generations", "evaluations", "seconds")]
    rows = ((measures.identity(setting, keys), setting.runs) for setting in section.settings)
    return csv_of_rows([whose | measures.run_row(*run) for whose, runs in rows for run in runs.items()])


def _tests_csv(tests: Sequence[measures.Tests]) -> bytes:
    rows = [
        (one.measure, one.settings[pair.first].number, one.settings[pair.second].number, *pair[2:])
        for one in tests
        for pair in one.comparisons
    ]
    names = ("measure", "setting", "against", "effect", "p", "corrected_p")
    return csv_of(dict(zip(names, zip(*rows, strict=True), strict=True)))
