"""What a search gives back, and result.json."""

import importlib
import json
import math
import platform
import statistics
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from jaxevo import __version__
from jaxevo.config import Config
from jaxevo.config.keys import BUDGETS
from jaxevo.core.checks import InputError
from jaxevo.core.files import InputFile
from jaxevo.runs.store import folder

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Validation:
    """How a program did on cases that played no part in picking it, or on the task's fixed list.

    Attributes:
        cases: How many cases it was run on.
        failed: On how many of them it made an error.
        fixed: Whether they are a fixed list, and not fresh draws.
    """

    cases: int
    failed: int
    fixed: bool


@dataclass(frozen=True)
class Generation:
    """What the `callback` of `evolve` is told after a generation of a run.

    Attributes:
        run: The run's number, from 0.
        generation: The generations done, this one included.
        evaluations: The programs scored so far.
        metrics: The measurements by their tag in TensorBoard, such as "fitness/best", for which higher is better.
        best: The best program, trimmed, as text.
    """

    run: int
    generation: int
    evaluations: int
    metrics: dict[str, float]
    best: str


@dataclass(frozen=True)
class FrontMember:
    """A program on a run's Pareto front: no other that the run ended with is as good in every objective.

    Attributes:
        objectives: Its value in each objective, by name, on validation cases that played no part in picking it.
            Lower is better.
        score: Its score on the same cases, or None if that is not finite.
        size: Its transitions or nodes.
        program: The program, trimmed, as text.
    """

    objectives: dict[str, float]
    score: float | None
    size: int
    program: str


@dataclass(frozen=True)
class RunResult:
    """How one run ended. It is an entry of `runs` in result.json.

    Attributes:
        solved: Whether its program made no error in validation.
        generations: The generations up to the first solution, or else to the end.
        evaluations: The programs that the search had scored by then, broods and rescored elites included.
        seconds: The run's own time, without start-up and compilation.
        score: The task's full score minus `loss`, so higher is better; for `sequence` it is the matches.
        loss: The program's mean errors in validation. This and `score` are None if they are not finite.
        size: The program's transitions or nodes.
        program: The program that was validated, as text.
        validation: Its `Validation`: the number of cases, and how many it failed.
        trained: The first generation whose best made no error in training, or None. The papers call that solved.
        stages: The generation at which each earlier stage ended.
        problem: Which of the task's problems it worked on, such as a FASTA record; None if the task names none.
        states: The program's states; None for a kind without states.
        total_states: Its states as it was evolved, before trimming and shrinking.
        test: Its `Validation` on the task's held-out cases, if the task has any.
        metrics: The task's own figures, from `Task.metrics`, such as the accuracy for each label.
        solvable: If false, the task has only a score, and `solved` and `validation.failed` mean nothing.
        threshold: The mean score that a solution must reach, in a task where only the mean counts; otherwise None.
        search_seconds: The part of `seconds` before its program was simplified, which the setting `seconds` bounds.
        front: With `nsga2`, a `FrontMember` for each program on its Pareto front, in the order of the first objective.
    """

    solved: bool
    generations: int
    evaluations: int
    seconds: float
    score: float | None
    loss: float | None
    size: int
    program: str
    validation: Validation
    trained: int | None
    stages: list[int]
    problem: str | None
    states: int | None
    total_states: int | None = None
    test: Validation | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    solvable: bool = True
    threshold: float | None = None
    search_seconds: float | None = field(default=None, compare=False)
    front: list[FrontMember] = field(default_factory=list)


@dataclass(frozen=True)
class Result:
    """What `evolve` returns: the outcome of every run, and the best program among them.

    Attributes:
        runs: A `RunResult` for each run, in the order of their numbers.
        folder: Where the search was written, or None.
        minimized: Whether the search was for the fewest states. They then count before the size in `best_run`.
    """

    runs: list[RunResult]
    folder: Path | None
    minimized: bool = False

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
        """A `Result` for each problem by its name, for a task that has several, such as a FASTA file."""
        problems: dict[str | None, Result] = {}
        for run in self.runs:
            problems.setdefault(run.problem, replace(self, runs=[])).runs.append(run)
        return problems

    @property
    def mean_score(self) -> float:
        """The mean `score` of all runs, in which one that is not finite counts as minus infinity."""
        return statistics.fmean(-math.inf if run.score is None else run.score for run in self.runs)

    @property
    def solved(self) -> bool:
        """Whether any run found a solution; for a task with several problems, one for each."""
        return all(any(run.solved for run in part.runs) for part in self.by_problem().values())


def mean_metrics(runs: Iterable[RunResult]) -> dict[str, float]:
    """Each of the task's figures, averaged over the runs that have it."""
    values: dict[str, list[float]] = {}
    for run in runs:
        for name, value in run.metrics.items():
            values.setdefault(name, []).append(value)
    return {name: statistics.fmean(own) for name, own in values.items()}


def median_to_solution(runs: Iterable[RunResult], count: str) -> float:
    """Of "generations" or "evaluations". An unsolved run is later than any, so it is finite only if most are solved."""
    return statistics.median(getattr(run, count) if run.solved else math.inf for run in runs)


def count_text(count: float) -> str:
    """A count, or a median of counts, in full."""
    return f"{count:,.1f}".removesuffix(".0")


def metric_text(name: str, value: float) -> str:
    """A percentage if the name says that it is an accuracy or a share."""
    return percent(value, 2) if "accuracy" in name or "share" in name else f"{value:.6g}"


def percent(share: float, digits: int) -> str:
    """With more digits where rounding would make all of nearly all, or none of a few."""
    while 0 < share < 1 and round(100 * share, digits) in (0, 100) and digits < 8:
        digits += 1
    return f"{share:.{digits}%}"


def run_from(saved: dict) -> RunResult:
    test = saved["test"] and Validation(**saved["test"])
    front = [FrontMember(**member) for member in saved.get("front", ())]
    return replace(RunResult(**saved), validation=Validation(**saved["validation"]), test=test, front=front)


def _bounds(config: Config) -> dict[str, int]:
    """What a resume may raise. A result is out of date if its bounds are not those of its config.yaml."""
    return {key: config[key] for key in (*BUDGETS, "runs") if config[key] is not None}


def current(path: Path, config: Config) -> list[RunResult] | None:
    """The runs of a result.json, unless there is none or the search has been extended since."""
    bounds, runs = _read(path) if path.is_file() else (None, None)
    return runs if bounds == _bounds(config) else None


def saved_world(run: Path) -> dict | None:
    """The `registers`, `actions` and `restart` of a task that was made in Python, which no setting can make again."""
    return json.loads(path.read_bytes()).get("world") if saved_bounds(path := run / folder.RESULT) else None


def saved_bounds(path: Path) -> dict[str, int] | None:
    return _read(path)[0] if path.is_file() else None


def best_programs(run: Path) -> dict[str, InputFile]:
    """By the problem's name, if the search in a folder has several. They come from its result.json."""
    problems = Result(_read(path)[1], run).by_problem() if (path := run / folder.RESULT).is_file() else {}
    files = {name or "": folder.program_of(run, number, name or "") for number, name in enumerate(problems)}
    return {
        name: InputFile(str(files[name]), part.best.encode())
        for name, part in problems.items()
        if name and len(files) > 1
    }


def write(run: Path, result: Result, config: Config, device: str, world: dict | None = None) -> None:
    """The best programs, and then result.json, which says that the search has ended."""
    problems = result.by_problem()
    for number, (name, part) in enumerate(problems.items() if len(problems) > 1 else ()):
        folder.replace(folder.program_of(run, number, name or ""), part.best.encode())
    folder.replace(run / folder.BEST, result.best.encode())
    folder.replace(run / folder.RESULT, to_json(result, config, device, world).encode())


def _read(path: Path) -> tuple[dict[str, int], list[RunResult]]:
    try:
        saved = json.loads(path.read_bytes())
        if saved["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path} was written by a later version of jaxevo; upgrade to read it")
        return saved["bounds"], [*map(run_from, saved["runs"])]
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError):
        raise InputError(f"{path} is damaged; move it away, and resume to write it again") from None


def to_json(result: Result, config: Config, device: str, world: dict | None = None) -> str:
    versions = {"jaxevo": __version__, "python": platform.python_version()}
    versions |= {name: importlib.import_module(name).__version__ for name in ("jax", "jaxlib", "numpy")}
    content = {"format_version": FORMAT_VERSION, "versions": versions, "device": device, "bounds": _bounds(config)}
    content |= {"world": world} if world else {}
    return json.dumps(content | {"runs": [asdict(run) for run in result.runs]}, indent=2, allow_nan=False) + "\n"
