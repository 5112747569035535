"""What `train` prints when it is done."""

import math
import shlex
import statistics
from collections.abc import Mapping
from pathlib import Path

from jaxevo.runs.store.results import (
    Result,
    RunResult,
    count_text,
    mean_metrics,
    median_to_solution,
    metric_text,
    percent,
)


def of_search(result: Result) -> str:
    """The best program, then what is known of it in comments, so that the whole output is a program file."""
    problems, lines = result.by_problem(), []
    for name, part in problems.items():
        label = f"{name}: " * (len(problems) > 1)
        lines += [label + line for line in (*_statistics(part), _verdict(part.best_run), *_figures(part.best_run))]
    if len(result.runs) > 1:
        lines.append(f"Shown is run {result.runs.index(result.best_run)}; result.json has every run's program.")
    if front := result.best_run.front:
        lines.append(f"Its run's front has {len(front)} program{'s' * (len(front) > 1)}; front/ has them all.")
    lines.append(f"Written to {result.folder}")
    return result.best + "\n" + "\n".join(f"# {line}" for line in lines)


def of_sweep(path: Path, outcomes: Mapping[str, Result | str]) -> str:
    """A line for each setting, from its result or from why it has none. As in a report, each problem is a setting."""
    ends: dict[str, str] = {}
    for name, end in outcomes.items():
        if isinstance(end, str):
            ends[name] = f"Failed: {end}"
            continue
        for problem, part in (problems := end.by_problem()).items():
            words = _statistics(part) or [_verdict(part.best_run), *_figures(part.best_run)]
            ends[name + f" {problem}" * (len(problems) > 1)] = " ".join(words)
    width = max(map(len, ends))
    lines = [f"{name:{width}}  {text}" for name, text in ends.items()]
    return "\n".join([*lines, f"Written to {path}. For its figures: python -m jaxevo.report {shlex.quote(str(path))}"])


def _statistics(result: Result) -> list[str]:
    if len(result.runs) == 1:
        return []
    if not result.runs[0].solvable:
        scores = f"Mean score of {len(result.runs)} runs: {result.mean_score:.5g}."
        return [scores, *_metrics(mean_metrics(result.runs), "Mean ")]
    solved = sum(run.solved for run in result.runs)
    generations, evaluations = (median_to_solution(result.runs, count) for count in ("generations", "evaluations"))
    cost = f"{count_text(generations)} generation{'s' * (generations > 1)} and {count_text(evaluations)} evaluations"
    median = f", in a median of {cost}" * math.isfinite(generations)
    trained = sum(run.trained is not None for run in result.runs)
    averaged = result.runs[0].threshold is not None
    training = f"; {trained} made no error in training" if trained > solved and not averaged else ""
    tests = [1 - run.test.failed / run.test.cases for run in result.runs if run.test]
    means = f"Mean score {result.mean_score:.5g}" + (
        f", held-out accuracy {percent(statistics.mean(tests), 2)}" if tests else ""
    )
    return [
        f"{solved} of {len(result.runs)} runs solved{median}{training}. {means}.",
        *_metrics(mean_metrics(result.runs), "Mean "),
    ]


def _verdict(run: RunResult) -> str:
    cases, failed, fixed = run.validation.cases, run.validation.failed, run.validation.fixed
    checked = f"{cases:,} {'listed' if fixed else 'fresh validation'} case{'s' * (cases > 1)}"
    when = f"{run.generations} generation{'s' * (run.generations > 1)}"
    score = "not finite" if run.score is None else f"{run.score:.6g}"
    if not run.solvable:
        return f"Score {score} on {checked}, after {when}."
    if run.threshold is not None:
        outcome, margin = ("Solved", "safely above") if run.solved else ("Not solved", "not safely above")
        return f"{outcome} in {when}: mean score {score} on {checked}, {margin} the threshold of {run.threshold:.6g}."
    if run.solved:
        return f"Solved in {when}: no error on {checked}." + f" Score {score}, {run.states} states." * bool(run.score)
    trained = f" It first made no error in training in generation {run.trained}." * (run.trained is not None)
    return f"Not solved in {when}: wrong on {failed:,} of {checked}, score {score}.{trained}"


def _figures(run: RunResult) -> list[str]:
    if not (run.test and run.solvable):
        return _metrics(run.metrics)
    right, cases = run.test.cases - run.test.failed, run.test.cases
    held_out = f"Held out: right on {right:,} of {cases:,} unseen cases, an accuracy of {percent(right / cases, 2)}."
    return [held_out, *_metrics(run.metrics)]


def _metrics(metrics: Mapping[str, float], prefix: str = "") -> list[str]:
    """Those named `group: item` share a line."""
    groups: dict[str, list[str]] = {}
    for name, value in metrics.items():
        group, _, item = " ".join(name.split()).partition(": ")
        groups.setdefault(prefix + group, []).append(f"{item} {metric_text(name, value)}".lstrip())
    return [f"{group[:1].upper()}{group[1:]}: {', '.join(items)}." for group, items in groups.items()]
