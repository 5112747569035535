"""A run's folder, read back. Only `task` and `population` need JAX, and nothing is written."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxevo import config as configs
from jaxevo.config import Config
from jaxevo.config.keys import BUDGETS
from jaxevo.core.checks import InputError
from jaxevo.core.files import read_text
from jaxevo.core.heatmap import Heatmap
from jaxevo.runs.evolve import reopened
from jaxevo.runs.schedule.state import Budget, RunState
from jaxevo.runs.store import checkpoint, folder, results
from jaxevo.runs.store.journal import PREFIX
from jaxevo.runs.store.results import RunResult

if TYPE_CHECKING:
    from jaxevo.core.task import Task

Columns = dict[str, np.ndarray]  # Of equal length, so `pandas.DataFrame(columns)` is a tidy table.

_FINISHED = "progress/finished"
_OPERATORS = np.array(["random", "copy", "copy", "mutation", "crossover", "both", "unknown"])  # By origin.


def load_run(path: str | Path, task: "Task | None" = None, **parts: Any) -> "SavedRun":
    """Read the folder of a search, finished or not, as a `SavedRun`.

    Args:
        path: The folder, as it was given to `out`. Of a sweep, give the folder of one setting.
        task: The task, if it was made in Python. Only `SavedRun.task` and `SavedRun.population` need it.
        parts: Likewise a `genome` or `algorithm` that was made in Python.
    """
    if (Path(path) / folder.SWEEP).is_file():
        raise InputError(f"{path} holds a sweep; load one of the folders in it")
    parts |= {"task": task} if task else {}
    return SavedRun(Path(path), configs.recalled(folder.saved_settings(Path(path))), parts)


def find(path: Path) -> list[Path]:
    """The run folders at or below a path, in the order of their names, which is a sweep's own."""
    signs = [path / name for name in (folder.CHECKPOINTS, folder.RESULT, folder.EVENTS, folder.ERROR)]
    signs.append(path.parent / folder.SWEEP)
    if (path / folder.CONFIG).is_file() and any(sign.exists() for sign in signs):  # Others use that name too.
        return [path]
    inner = (
        sorted(entry for entry in path.iterdir() if entry.is_dir() and not entry.is_symlink()) if path.is_dir() else []
    )
    return [found for entry in inner for found in find(entry)]


@dataclass
class SavedRun:
    """The results and measurements in the folder of a search, as `load_run` returns them.

    A table is a dict of NumPy columns, ready for `pandas.DataFrame`. Tables come from the checkpoints, so keep those.
    A run is named by its number. What is read once is kept, so load the folder again to follow a search that goes on.
    Only `task` and `population` import JAX.

    Attributes:
        folder: The folder's path.
        config: The settings of its config.yaml, as nested dicts.
        parts: The parts that were made in Python and passed to `load_run`, by their key.
    """

    folder: Path
    config: Config
    parts: dict[str, Any] = field(default_factory=dict)

    @property
    def settings(self) -> dict[str, Any]:
        """The settings of config.yaml by their dotted keys, such as "task.symbols"."""
        return configs.flattened(self.config)

    @property
    def planned(self) -> int:
        """How many runs there are to be. A task with several problems makes `runs` for each."""
        return max((record["problems"] for record, _ in self._checkpoints.values()), default=1) * self.config["runs"]

    @property
    def error(self) -> str | None:
        """The message with which this setting of a sweep failed, or None."""
        return read_text(path).strip() if (path := self.folder / folder.ERROR).is_file() else None

    @cached_property
    def results(self) -> dict[int, RunResult]:
        """The `RunResult` of each run that has ended, by its number."""
        if runs := results.current(self.folder / folder.RESULT, self.config):
            return dict(enumerate(runs))
        return {
            run: results.run_from(record["result"])
            for run, (record, arrays) in self._checkpoints.items()
            if record["result"] and not self._extended(record, arrays)
        }

    def _extended(self, record: dict[str, Any], arrays: Columns) -> bool:
        """Whether a run that had ended has since been given a larger budget."""
        open_ended = not record["result"]["solved"] or self.config["task"].get("minimize")
        budget = Budget(*(self.config[key] for key in BUDGETS))
        spent = budget.is_spent(RunState(**record["tally"]), len(arrays["evaluations"]))
        return bool(open_ended and not spent and not arrays[_FINISHED])

    @property
    def programs(self) -> list[str]:
        """The text of the program of each run that has ended."""
        return [result.program for result in self.results.values()]

    @cached_property
    def history(self) -> Columns:
        """A table with a row for each `run` and `generation`: the `evaluations` so far, and every logged scalar."""
        tables = [
            {"run": np.full(len(spent), run), "generation": np.arange(len(spent)) + 1, "evaluations": spent}
            | dict(zip(arrays["tags"].tolist(), arrays["history"].T, strict=True))
            for run, (_, arrays) in self._checkpoints.items()
            if len(spent := np.cumsum(arrays.get("evaluations", []), dtype=np.int64))
        ]
        return _joined(tables, "run", "generation", "evaluations")

    @cached_property
    def improvements(self) -> Columns:
        """A table with a row for each new best program: its `run`, `generation`, `score` and `operator`.

        An improvement has a lower loss than the best before it; on changing cases, than that program's loss on the new
        cases. Its operator is "random", "mutation", "crossover" or "both". In `steady_state` its generation is
        fractional, and a child that crossover alone made the best counts for "crossover". Of more than 64 in one such
        generation, the first 63 and the last are kept.
        """
        tables = [
            {"run": np.full(len(rows), run), "generation": rows[:, 0], "score": rows[:, 1]}
            | {"operator": _OPERATORS[rows[:, 2].astype(int)]}
            for run, (_, arrays) in self._checkpoints.items()
            if len(rows := arrays.get("improvements", np.zeros((0, 3))))
        ]
        return _joined(tables, "run", "generation", "score", "operator")

    def offspring(self, run: int = 0) -> Columns:
        """A table of how many children of each parent had each score in a run, if `study.offspring` was set.

        Its columns are `generation`, `operator`, `parent`, `parent_score`, `score` and `count`. Beyond 256 different
        scores among one parent's children, neighbouring scores are merged.
        """
        tables = [
            {"generation": np.full(len(rows), generation), "operator": np.where(rows[:, 0], "mutation", "crossover")}
            | {"parent": rows[:, 1].astype(int), "parent_score": rows[:, 2], "score": rows[:, 3]}
            | {"count": rows[:, 4].astype(int)}
            for generation, arrays in self._snapshots(run, "offspring")
            for rows in arrays.values()
        ]
        return _joined(tables, "generation", "operator", "parent", "parent_score", "score", "count")

    def connections(self, run: int = 0) -> dict[int, Heatmap]:
        """By generation, a `Heatmap` of how many members of a run shared each connection, with `study.connections`."""
        return {generation: Heatmap.from_arrays(arrays) for generation, arrays in self._snapshots(run, "connections")}

    def archive(self, run: int = 0) -> Heatmap | None:
        """A `Heatmap` of the scores in the archive of `map_elites` or `novelty`; None for a run without one."""
        return Heatmap.from_arrays(arrays) if (arrays := self._arrays(run, f"{PREFIX}archive/")) else None

    def task(self) -> "Task":
        """The task as the run had it. This runs the Python files that the run names."""
        from jaxevo.config import loading

        if configs.declared(self.config, "_unsaved_"):
            raise InputError("its world is an outside one, which is started only by train and replay")
        task = loading.build_task(self._composed)
        loading.register_kinds(self._composed, task)
        return task

    def population(self, run: int = 0) -> list[str]:
        """The text of each member of a run's last population, untrimmed."""
        from jaxevo.core.genome import texts
        from jaxevo.runs.schedule.stages import Shared, stages_of

        if run not in self._checkpoints:
            raise InputError(f"{self.folder} has no checkpoint of run {run}")
        self.task()
        stage = stages_of(self._composed, Shared())[len(self._checkpoints[run][0]["tally"]["stages"])]
        state = checkpoint.shaped(self.folder, self._arrays(run, ""), {"progress": stage.shapes})
        return texts(stage.members(state["progress"]), stage.task)

    @cached_property
    def _composed(self) -> Config:
        made = ("task.", "max_steps") if "task" in self.parts and not callable(self.parts["task"]) else ()
        saved = {key: value for key, value in reopened(self.folder).items() if not key.startswith(made)}
        return configs.compose(saved | self.parts)

    @cached_property
    def _checkpoints(self) -> dict[int, tuple[dict[str, Any], Columns]]:
        """Each run's record, and its journal without the snapshots."""
        wanted = tuple(PREFIX + name for name in ("tags", "history", "evaluations", "improvements"))
        found = {}
        for run, path in checkpoint.paths_in(self.folder).items():
            arrays, record = checkpoint.load(path, (*wanted, _FINISHED))
            if run < record.get("problems", 1) * self.config["runs"]:  # A higher bound may have been taken back.
                found[run] = record, _without(PREFIX, arrays)
        return found

    def _arrays(self, run: int, prefix: str) -> Columns:
        path = checkpoint.path_of(self.folder, run)
        return _without(prefix, checkpoint.load(path, (prefix,))[0]) if path.exists() else {}

    def _snapshots(self, run: int, study: str) -> Iterator[tuple[int, Columns]]:
        snapshots: dict[int, Columns] = {}
        for name, array in self._arrays(run, f"{PREFIX}{study}/").items():
            generation, _, field = name.partition("/")
            snapshots.setdefault(int(generation), {})[field] = array
        return iter(sorted(snapshots.items()))


def _without(prefix: str, arrays: Mapping[str, np.ndarray]) -> Columns:
    return {name.removeprefix(prefix): array for name, array in arrays.items()}


def _joined(tables: list[Columns], *least: str) -> Columns:
    if not tables:
        return {name: np.zeros(0) for name in least}
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
