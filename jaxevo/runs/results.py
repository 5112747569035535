"""What a search gives back, and result.json."""

import json
import math
import platform
import statistics
from dataclasses import asdict, dataclass, field, replace
from importlib import metadata
from pathlib import Path

from jaxevo import __version__
from jaxevo.config.settings import Config
from jaxevo.core.checks import InputError

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Validation:
    """How a program did on cases that played no part in picking it, or on the task's fixed list."""

    cases: int
    failed: int
    fixed: bool


@dataclass(frozen=True)
class RunResult:
    solved: bool
    generations: int  # Up to the first solution.
    evaluations: int  # Programs that the search asked to have scored, up to then.
    seconds: float
    score: float | None  # On validation: minus the mean errors, or for `sequence` the matches. None if not finite.
    loss: float | None  # The mean errors.
    size: int
    program: str
    validation: Validation
    trained: int | None  # The first generation whose best made no error in training, which the papers call solved.
    stages: list[int]  # The generation at which each earlier stage ended.
    problem: str | None  # Which of the task's problems, such as a FASTA record.
    states: int | None
    total_states: int | None = None  # Before trimming and shrinking.
    test: Validation | None = None  # On the task's held-out cases.
    metrics: dict[str, float] = field(default_factory=dict)  # The task's own figures; see `Task.metrics`.


@dataclass(frozen=True)
class Result:
    runs: list[RunResult]
    folder: Path | None
    minimized: bool = False  # The search was for the fewest states.

    @property
    def best_run(self) -> RunResult:
        """The run with the least loss, and so the highest score; of those, the first with the smallest program."""
        return min(
            self.runs,
            key=lambda run: (math.inf if run.loss is None else run.loss, run.states if self.minimized else 0, run.size),
        )

    @property
    def best(self) -> str:
        """The best program of all runs, as text."""
        return self.best_run.program

    def by_problem(self) -> "dict[str | None, Result]":
        """The runs of each problem, for a task that has several."""
        problems: dict[str | None, Result] = {}
        for run in self.runs:
            problems.setdefault(run.problem, replace(self, runs=[])).runs.append(run)
        return problems

    @property
    def mean_score(self) -> float:
        return statistics.fmean(-math.inf if run.score is None else run.score for run in self.runs)

    @property
    def solved(self) -> bool:
        return any(run.solved for run in self.runs)


def run_from(saved: dict) -> RunResult:
    test = saved["test"] and Validation(**saved["test"])
    return replace(RunResult(**saved), validation=Validation(**saved["validation"]), test=test)


def _bounds(config: Config) -> dict[str, int]:
    """What a resume may raise. A result is out of date if its bounds are not those of its config.yaml."""
    return {key: config[key] for key in ("generations", "runs")}


def current(path: Path, config: Config) -> list[RunResult] | None:
    """The runs of a result.json, unless there is none or the search has been extended since."""
    if not path.is_file():
        return None
    try:
        saved = json.loads(path.read_bytes())
        if saved["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path} was written by a later version of jaxevo; upgrade to read it")
        return [*map(run_from, saved["runs"])] if saved["bounds"] == _bounds(config) else None
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError):
        raise InputError(f"{path} is damaged; move it away, and resume to write it again") from None


def to_json(result: Result, config: Config, device: str) -> str:
    versions = {"jaxevo": __version__, "python": platform.python_version()}
    versions |= {name: metadata.version(name) for name in ("jax", "jaxlib", "numpy")}
    content = {"format_version": FORMAT_VERSION, "versions": versions, "device": device, "bounds": _bounds(config)}
    return json.dumps(content | {"runs": [asdict(run) for run in result.runs]}, indent=2, allow_nan=False) + "\n"
