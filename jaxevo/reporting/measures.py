"""What is measured of each run, and a setting's summary of it."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxevo.reporting import effort, stats
from jaxevo.reporting.settings import Section, Setting
from jaxevo.runs.store.results import RunResult, median_to_solution


class Measure(NamedTuple):
    name: str
    of: Callable[[RunResult], float | None]  # None where the run has no such thing.
    sign: int = 1  # -1 if less is better.

    def sample(self, setting: Setting) -> np.ndarray:
        return np.array([value for value in map(self.of, setting.runs.values()) if value is not None], float)


def _solvable(of: Callable[[RunResult], Any]) -> Callable[[RunResult], float | None]:
    """A measure that a task with only a score does not have."""
    return lambda run: of(run) if run.solvable else None


SCORE = Measure("score", lambda run: -math.inf if run.score is None else run.score)
ACCURACY = Measure("held-out accuracy", _solvable(lambda run: run.test and 1 - run.test.failed / run.test.cases))
GENERATIONS = Measure(
    "generations to a solution", _solvable(lambda run: run.generations if run.solved else math.inf), -1
)
EVALUATIONS = Measure(
    "evaluations to a solution", _solvable(lambda run: run.evaluations if run.solved else math.inf), -1
)
STATES = Measure("reachable states", lambda run: run.states, -1)
TOTAL_STATES = Measure("total states", lambda run: run.total_states, -1)
SIZE = Measure("size: transitions or nodes", lambda run: run.size, -1)


class Summary(NamedTuple):
    """What concerns solutions is None or NaN for a task that has only a score."""

    runs: int
    solved: int | None
    success: stats.Interval
    score: stats.Interval
    accuracy: stats.Interval
    generations: stats.Interval  # An unsolved run counts with those that it had, so with any this is a lower bound.
    median_generations: float  # Infinite unless more than half the runs were solved.
    states: stats.Interval
    size: stats.Interval
    evaluations: stats.Interval  # As for generations.
    median_evaluations: float
    effort: effort.Effort

    def row(self) -> dict[str, Any]:
        row: dict[str, Any] = {}
        koza = {
            "effort": self.effort.evaluations,
            "effort_runs": self.effort.runs,
            "effort_cut_off": self.effort.cut_off,
        }
        for name, value in (self._asdict() | koza).items():
            mean = name if name in ("success", "effort") else f"mean_{name}"
            if isinstance(value, stats.Interval):
                row |= {mean: value.value, f"{mean}_low": value.low, f"{mean}_high": value.high}
            else:
                row[name] = value
        return {"ended": row.pop("runs")} | row


class Leader(NamedTuple):
    number: str
    others: dict[str, stats.Comparison]  # By number, each other setting's comparison with it.


class Tests(NamedTuple):
    """Every pair of settings on one measure. An effect above a half says that the first did better."""

    measure: str
    settings: list[Setting]
    comparisons: list[stats.Comparison]

    def against_leader(self) -> Leader:
        """The leader is the setting with the highest mean effect."""
        turned = [stats.Comparison(pair.second, pair.first, 1 - pair.effect, *pair[3:]) for pair in self.comparisons]
        pairs = self.comparisons + turned
        leader = int(np.bincount([pair.first for pair in pairs], [pair.effect for pair in pairs]).argmax())
        others = {self.settings[one.first].number: one for one in pairs if one.second == leader}
        return Leader(self.settings[leader].number, others)


def summary(setting: Setting) -> Summary:
    runs, solvable = setting.runs.values(), setting.solvable and bool(setting.runs)
    solved = sum(run.solved for run in runs) if setting.solvable else None
    return Summary(
        len(runs),
        solved,
        stats.success_interval(solved or 0, len(runs) * solvable),
        stats.mean_interval(SCORE.sample(setting)),
        stats.mean_interval(ACCURACY.sample(setting), 0, 1),
        stats.mean_interval([run.generations for run in runs], 0),
        float(median_to_solution(runs, "generations")) if solvable else math.nan,
        stats.mean_interval(STATES.sample(setting), 0),
        stats.mean_interval(SIZE.sample(setting), 0),
        stats.mean_interval([run.evaluations for run in runs], 0),
        float(median_to_solution(runs, "evaluations")) if solvable else math.nan,
        effort.least_effort(EVALUATIONS.sample(setting)),
    )


def tests(section: Section, fitness: Mapping[str, np.ndarray]) -> list[Tests]:
    """On each measure that varies. `fitness` has, by number, that of a setting's runs within the `least_budget`.

    The runs of an interrupted setting are its quick ones, so it takes no part.
    """
    complete = [setting for setting in section.settings if setting.complete and section.comparable]
    budget = section.least_budget

    def of(measure: Measure) -> list[np.ndarray]:
        return [measure.sign * measure.sample(setting) for setting in complete]

    found = [_tested(EVALUATIONS.name, complete, of(EVALUATIONS), lambda setting: -setting.budget)]
    if section.generations_alike:
        found.append(_tested(GENERATIONS.name, complete, of(GENERATIONS), lambda setting: -_last_generation(setting)))
    if budget is not None and section.trained_alike:
        samples = [fitness.get(setting.number, np.zeros(0)) for setting in complete]
        found.append(_tested(f"fitness within {budget:,} evaluations", complete, samples))
    unfair = " at unequal evaluations" * (budget is not None)
    found += [_tested(measure.name + unfair, complete, of(measure)) for measure in (SCORE, ACCURACY)]
    return [one for one in found if one]


def _tested(
    name: str,
    settings: Sequence[Setting],
    samples: Sequence[np.ndarray],
    floor: Callable[[Setting], float] = lambda _: -math.inf,
) -> Tests | None:
    settings = [setting for setting, sample in zip(settings, samples, strict=True) if len(sample)]
    samples = [sample for sample in samples if len(sample)]
    if len(samples) < 2 or len(np.unique(np.concatenate(samples))) < 2:
        return None
    return Tests(name, settings, stats.rank_tests(samples, [*map(floor, settings)]))


def _last_generation(setting: Setting) -> float:
    return max((run.generations for run in setting.runs.values() if not run.solved), default=math.inf)


def identity(setting: Setting, keys: Sequence[str]) -> dict[str, Any]:
    """The columns that say whose row it is."""
    return {"setting": setting.number} | {key: setting.values.get(key) for key in (*keys, "folder")}


def run_row(number: int, run: RunResult) -> dict[str, Any]:
    fields = ("solved", "generations", "evaluations", "seconds", "score", "size", "states", "total_states", "trained")
    return (
        {"run": number}
        | {name: getattr(run, name) for name in fields if run.solvable or name not in ("solved", "trained")}
        | {"accuracy": ACCURACY.of(run)}
        | {f"metrics.{name}": value for name, value in run.metrics.items()}
    )
