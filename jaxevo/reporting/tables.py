"""A section's tables, as the page shows them and as LaTeX."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from jaxevo.core.escaping import printable
from jaxevo.reporting.measures import Leader, Summary
from jaxevo.reporting.settings import Section, Setting
from jaxevo.reporting.stats import LEVEL, Interval
from jaxevo.runs.store.results import count_text, mean_metrics, metric_text, percent

_LATEX = {letter: f"\\{letter}" for letter in "#$%&_{}"} | {"±": r"$\pm$", "≥": r"$\geq$", "`": r"\`{}"}
_LATEX |= {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", '"': r"\texttt{\char34}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}


class Cell(NamedTuple):
    text: str = ""
    note: str = ""  # In smaller type after the text, such as its interval.
    bold: bool = False


class Column(NamedTuple):
    head: Cell
    cells: list[Cell]
    words: bool = False  # Flush left, where numbers are flush right.


Table = list[Column]  # The first has the settings' numbers.


def results(section: Section, summaries: Sequence[Summary]) -> Table:
    """Only the columns that say something of this task."""

    def column(head: str, cell: Callable[[Summary], Cell]) -> Column:
        return Column(Cell(head), [cell(summary) if summary.runs else Cell() for summary in summaries])

    columns = [column("solved" if section.solvable else "runs", _runs)]
    columns += [column("success rate", lambda one: _share(one.success, 0))]
    columns += [column("mean score", lambda one: _mean(one.score))]
    columns += [column("mean held-out accuracy", lambda one: _share(one.accuracy, 2))]
    if any(summary.solved for summary in summaries):
        columns += [column("median evaluations", lambda one: _median(one.median_evaluations))]
        columns += [column("computational effort", _effort)]
        if section.generations_alike:
            columns += [column("median generations", lambda one: _median(one.median_generations))]
            columns += [column("mean generations", lambda one: _mean(one.generations, one.solved != one.runs))]
    else:
        columns += [column("mean evaluations", lambda one: _mean(one.evaluations))]
    columns += [column("mean states", lambda one: _mean(one.states)), column("mean size", lambda one: _mean(one.size))]
    columns += [Column(Cell("status"), [Cell(setting.status, bold=True) for setting in section.settings], True)]
    return _whose(section, section.settings) + [one for one in columns if any(cell.text for cell in one.cells)]


def metrics(section: Section) -> Table:
    """The task's own figures, if it has any."""
    rows = [(one, *metric) for one in section.settings for metric in mean_metrics(one.runs.values()).items()]
    names = Column(Cell("figure"), [Cell(name) for _, name, _ in rows], True)
    means = Column(Cell("mean"), [Cell(metric_text(name, value)) for _, name, value in rows])
    return [*_whose(section, [setting for setting, *_ in rows]), names, means] if rows else []


def tests(section: Section, leaders: Mapping[str, Leader]) -> Table:
    """Each setting against the leader on each measure, if any was tested."""

    def cell(setting: Setting, leader: Leader) -> Cell:
        if pair := leader.others.get(setting.number):
            return Cell(f"A = {pair.effect:.2f}, p = {pair.corrected:.2g}", bold=pair.corrected < LEVEL)
        return Cell("leader" * (setting.number == leader.number))

    settings = [setting for setting in section.settings if setting.complete]
    columns = [
        Column(Cell(measure, f"against {leader.number}"), [cell(setting, leader) for setting in settings])
        for measure, leader in leaders.items()
    ]
    return _whose(section, settings) + columns if columns else []


def latex(table: Table) -> bytes:
    r"""A `tabular` for `\input`, with the rules of the package booktabs."""
    head, *rows = (
        " & ".join(map(_latex_cell, row)) + r" \\"
        for row in zip(*([one.head, *one.cells] for one in table), strict=True)
    )
    alignment = "".join("l" if column.words else "r" for column in table)
    lines = [r"% Needs \usepackage{booktabs}.", rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", head, r"\midrule"]
    return "\n".join([*lines, *rows, r"\bottomrule", r"\end{tabular}", ""]).encode()


def _latex_cell(cell: Cell) -> str:
    text, note = (_escaped(words) for words in cell[:2])
    return (rf"\textbf{{{text}}}" if cell.bold and text else text) + rf" {{\footnotesize {note}}}" * bool(note)


def _escaped(text: str) -> str:
    r"""TeX would also join two hyphens into a dash, and set a hyphen for a number's minus.

    >>> print(_escaped(r"50%_\x--y -1.5"))
    50\%\_\textbackslash{}x-{}-y $-$1.5
    """
    text = re.sub(r"([-',])(?=\1)", r"\1{}", printable(text).translate(str.maketrans(_LATEX)))
    return re.sub(r"(?<![^ (])-(?=[0-9])", "$-$", text)


def _whose(section: Section, settings: Sequence[Setting]) -> Table:
    keys = [Column(Cell(key), [Cell(one.values.get(key, "")) for one in settings], True) for key in section.keys]
    return [Column(Cell("#"), [Cell(setting.number) for setting in settings]), *keys]


def _runs(summary: Summary) -> Cell:
    return Cell(str(summary.runs) if summary.solved is None else f"{summary.solved} of {summary.runs}")


def _share(share: Interval, digits: int) -> Cell:
    value, low, high = (percent(number, digits) * math.isfinite(number) for number in share)
    return Cell(value, f"({low} to {high})" * bool(low))


def _mean(mean: Interval, lower_bound: bool = False) -> Cell:
    if not math.isfinite(mean.value):
        return Cell("not finite" * math.isinf(mean.value))
    half = float(f"{max(mean.high - mean.value, mean.value - mean.low):.2g}")
    return Cell("≥ " * lower_bound + _number(mean.value), f"± {_number(half)}" * math.isfinite(half))


def _median(value: float) -> Cell:
    return Cell(count_text(value) if math.isfinite(value) else "unsolved" * math.isinf(value))


def _effort(summary: Summary) -> Cell:
    value, low, high = summary.effort.evaluations
    return Cell(count_text(value), f"({low:,.0f} to {high:,.0f})") if math.isfinite(value) else _median(value)


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value + 0.0:.4g}"
