"""The tables and figures that set a section's settings side by side."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from jaxevo.reporting import across, measures, stats
from jaxevo.reporting.figures import CaptionedFigure, captioned, csv_of, csv_of_rows
from jaxevo.reporting.measures import ACCURACY, GENERATIONS, SCORE, SIZE, STATES, TOTAL_STATES
from jaxevo.reporting.settings import Section, Setting, differing

MOST_CURVES = 8  # In one figure.
_ROWS = 40  # Settings in one figure.
_BOX = "A box spans the quartiles, with the median in it and whiskers to the extremes; a dot is a run."
_BOXES = {
    "scores": ((SCORE,), f"The score of each run's program on validation. {_BOX}"),
    "accuracy": ((ACCURACY,), "The share of held-out cases that each run's program gets right."),
    "generations": ((GENERATIONS,), "Unsolved runs count as later than any, so a box may run off to the right."),
    "states": ((TOTAL_STATES, STATES), "The states of each run's program, before and after trimming."),
    "sizes": ((SIZE,), "The size of each run's program, after trimming."),
}


class Overview(NamedTuple):
    summaries: list[measures.Summary]
    leaders: dict[str, tuple[Setting, dict[int, stats.Comparison]]]  # By measure.
    figures: list[CaptionedFigure]
    matrices: list[CaptionedFigure]
    tables: dict[str, CaptionedFigure]  # summary, runs and, if there are any, tests.


def of_section(name: str, section: Section, form: str) -> Overview:
    summaries, tests = list(map(measures.summary, section.settings)), measures.tests(section)
    contents = {"summary": _summary_csv(section, summaries), "runs": _runs_csv(section)}
    contents |= {"tests": _tests_csv(tests)} if tests else {}
    tables = {what: CaptionedFigure("", {f"{name}-{what}.csv": content}) for what, content in contents.items()}
    figures = list(_figures(name, section, summaries, tables, form))
    matrices = [_matrix(name, one, tables["tests"].files, form) for one in tests if len(one.settings) > 2]
    return Overview(summaries, {one.measure: one.against_leader() for one in tests}, figures, matrices, tables)


def curves(name: str, section: Section, bands: Mapping[int, stats.Band], form: str) -> list[CaptionedFigure]:
    """Mean best fitness in one figure, where the settings are few and were trained on like cases."""
    shown = [setting for setting in section.settings if setting.number in bands]
    if not (section.trained_alike and 1 < len(shown) <= MOST_CURVES):
        return []
    own, name = [bands[setting.number] for setting in shown], f"{name}-fitness"
    numbers = np.repeat([setting.number for setting in shown], [len(band.mean) for band in own])
    columns = dict(zip(stats.Band._fields, map(np.concatenate, zip(*own, strict=True)), strict=True))
    figure = across.curves(own, [f"{setting.number}: {section.label(setting)}" for setting in shown])
    caption = "Mean best fitness, on training cases. A run that has ended keeps its last value."
    return [captioned(name, caption, figure, form, {f"{name}.csv": csv_of({"setting": numbers} | columns)})]


def _figures(
    name: str, section: Section, summaries: Sequence[measures.Summary], tables: Mapping[str, CaptionedFigure], form: str
) -> Iterator[CaptionedFigure]:
    heading, labels = _labels(section)
    pages = [slice(start, start + _ROWS) for start in range(0, len(labels), _ROWS)]
    suffixes = [f"-{number}" * (len(pages) > 1) for number in range(1, len(pages) + 1)]
    has_states = all(run.states is not None for setting in section.settings for run in setting.runs.values())
    if len(labels) > 1 and any(summary.solved for summary in summaries):
        for rows, suffix in zip(pages, suffixes, strict=True):
            figure = across.rates([summary.success for summary in summaries[rows]], labels[rows], heading)
            caption = "Success rates, with 95% Wilson intervals."
            yield captioned(f"{name}-success{suffix}", caption, figure, form, tables["summary"].files)
    for what, (shown, caption) in _BOXES.items():
        panels = {measure.name: list(map(measure.sample, section.settings)) for measure in shown}
        panels = {title: samples for title, samples in panels.items() if np.isfinite(np.concatenate(samples)).any()}
        infinite = "unsolved" if GENERATIONS in shown else "not finite"
        if panels and not (what == "sizes" and has_states):
            for rows, suffix in zip(pages, suffixes, strict=True):
                figure = across.boxes(panels, labels, heading, infinite, rows)
                yield captioned(f"{name}-{what}{suffix}", caption, figure, form, tables["runs"].files)


def _labels(section: Section) -> tuple[str, list[str]]:
    keys = ["#", *section.keys, *["status"] * (not all(setting.complete for setting in section.settings))]
    rows = [{"#": str(one.number), "status": one.status.partition(":")[0], **one.values} for one in section.settings]
    return across.tabulated(keys, [[row.get(key, "") for key in keys] for row in rows])


def _matrix(name: str, tests: measures.Tests, data: Mapping[str, bytes], form: str) -> CaptionedFigure:
    figure = across.effects(tests.comparisons, [str(setting.number) for setting in tests.settings], tests.measure)
    caption = f"Every pair on {tests.measure}. The row's setting is better (+) or worse (-) at a corrected p < 0.05."
    return captioned(f"{name}-tests-{tests.measure.split()[0]}", caption, figure, form, data)


def _summary_csv(section: Section, summaries: Sequence[measures.Summary]) -> bytes:
    keys = differing(section.settings)
    return csv_of_rows(
        [
            measures.identity(one, keys)
            | {"status": one.status or "complete", "error": one.error, "planned": one.planned, "ended": len(one.runs)}
            | summary.row()
            for one, summary in zip(section.settings, summaries, strict=True)
        ]
    )


def _runs_csv(section: Section) -> bytes:
    # A run's own `generations` would hide the setting of that name, which the summary has.
    keys = [key for key in differing(section.settings) if key != "generations"]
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
