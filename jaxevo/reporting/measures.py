"""What is measured of each run, and a setting's summary of it."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxevo.reporting import stats
from jaxevo.reporting.settings import Section, Setting
from jaxevo.runs.store.results import RunResult


class Measure(NamedTuple):
    name: str
    of: Callable[[RunResult], float | None]  # None where the run has no such thing.
    sign: int = 1  # -1 if less is better.

    def sample(self, setting: Setting) -> np.ndarray:
        return np.array([value for value in map(self.of, setting.runs.values()) if value is not None], float)


SCORE = Measure("score", lambda run: -math.inf if run.score is None else run.score)
ACCURACY = Measure("held-out accuracy", lambda run: 1 - run.test.failed / run.test.cases if run.test else None)
GENERATIONS = Measure("generations to a solution", lambda run: run.generations if run.solved else math.inf, -1)
EVALUATIONS = Measure("evaluations to a solution", lambda run: run.evaluations if run.solved else math.inf, -1)
STATES = Measure("reachable states", lambda run: run.states, -1)
TOTAL_STATES = Measure("total states", lambda run: run.total_states, -1)
SIZE = Measure("size: transitions or nodes", lambda run: run.size, -1)


class Summary(NamedTuple):
    solved: int
    success: stats.Interval
    score: stats.Interval
    accuracy: stats.Interval
    generations: stats.Interval  # An unsolved run counts with those that it had, so with any this is a lower bound.
    median_generations: float  # Infinite unless more than half the runs were solved.
    states: stats.Interval
    size: stats.Interval

    def row(self) -> dict[str, Any]:
        row: dict[str, Any] = {}
        for name, value in self._asdict().items():
            mean = name if name == "success" else f"mean_{name}"
            interval = isinstance(value, stats.Interval)
            row |= dict(zip((mean, f"{mean}_low", f"{mean}_high"), value, strict=True)) if interval else {name: value}
        return row


class Tests(NamedTuple):
    """Every pair of settings on one measure. An effect above a half says that the first did better."""

    measure: str
    settings: list[Setting]
    comparisons: list[stats.Comparison]

    def against_leader(self) -> tuple[Setting, dict[int, stats.Comparison]]:
        """The setting with the highest mean effect, and by number each other's comparison with it."""
        turned = [stats.Comparison(pair.second, pair.first, 1 - pair.effect, *pair[3:]) for pair in self.comparisons]
        pairs = self.comparisons + turned
        leader = int(np.bincount([pair.first for pair in pairs], [pair.effect for pair in pairs]).argmax())
        return self.settings[leader], {self.settings[one.first].number: one for one in pairs if one.second == leader}


def summary(setting: Setting) -> Summary:
    runs = setting.runs.values()
    solved = sum(run.solved for run in runs)
    return Summary(
        solved,
        stats.success_interval(solved, len(runs)),
        stats.mean_interval(SCORE.sample(setting)),
        stats.mean_interval(ACCURACY.sample(setting), 0, 1),
        stats.mean_interval([run.generations for run in runs], 0),
        float(stats.quantiles(GENERATIONS.sample(setting), 0.5)),
        stats.mean_interval(STATES.sample(setting), 0),
        stats.mean_interval(SIZE.sample(setting), 0),
    )


def tests(section: Section) -> list[Tests]:
    """On each measure that varies. The runs of an interrupted setting are its quick ones, so it takes no part."""
    found = []
    for measure in (SCORE, ACCURACY, GENERATIONS, EVALUATIONS) * section.comparable:
        settings = [setting for setting in section.settings if setting.complete and len(measure.sample(setting))]
        samples = [measure.sign * measure.sample(setting) for setting in settings]
        if len(samples) > 1 and len(np.unique(np.concatenate(samples))) > 1:
            found.append(Tests(measure.name, settings, stats.rank_tests(samples)))
    return found


def identity(setting: Setting, keys: Sequence[str]) -> dict[str, Any]:
    """The columns that say whose row it is."""
    return {"setting": setting.number} | {key: setting.values.get(key) for key in (*keys, "folder")}


def run_row(number: int, run: RunResult) -> dict[str, Any]:
    fields = ("solved", "generations", "evaluations", "seconds", "score", "size", "states", "total_states", "trained")
    return (
        {"run": number}
        | {name: getattr(run, name) for name in fields}
        | {"accuracy": ACCURACY.of(run)}
        | {f"metrics.{name}": value for name, value in run.metrics.items()}
    )
