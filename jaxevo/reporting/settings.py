"""What a report is about: its settings, what each is called, and which of them can be compared."""

import hashlib
import math
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from jaxevo import config as configs
from jaxevo.core.checks import InputError
from jaxevo.reporting import naming
from jaxevo.runs import saved
from jaxevo.runs.store import inputs
from jaxevo.runs.store.folder import RESULT
from jaxevo.runs.store.results import Result, RunResult

MOST_SETTINGS = 1000  # Rank tests grow with the square of this.
_MOST_KEYS = 6  # In a label. Of more keys that differ, it has those that tell settings apart.
_LIKE_COSTS, _LIKE_BUDGETS = 1.05, 1.1  # Up to these ratios, evaluations a generation and a run count as equal.
_UNTOLD = ("runs", "checkpoint_seconds", "study.", *configs.unsaved_keys())  # These change no run.
_SEARCH_KEYS = ("cases", "minimize", *configs.VOCABULARY)
_UNKNOWNS = (configs.OWN, "outside")  # Their settings do not say what they are.


@dataclass(frozen=True)
class Setting:
    """The runs of one folder, or of one of its task's problems."""

    folder: Path
    values: Mapping[str, str] = field(default_factory=dict)  # By dotted key; with its `problem` and `label`, if any.
    runs: Mapping[int, RunResult] = field(default_factory=dict)  # Those that have ended, by number.
    planned: int = 0
    error: str | None = None
    number: str = ""  # In the report; see `naming.numbers`.
    digests: Mapping[str, str] = field(default_factory=dict)  # Of the files that its task read, by path.

    @property
    def complete(self) -> bool:
        return 0 < self.planned <= len(self.runs) and not self.error

    @property
    def solvable(self) -> bool:
        """False if its task has only a score."""
        return all(run.solvable for run in self.runs.values())

    @property
    def budget(self) -> float:
        """The evaluations at which its unsolved runs had all stopped; infinite if it has none."""
        unsolved = (run.evaluations for run in self.runs.values() if not (run.solved and run.solvable))
        return max(unsolved, default=math.inf)

    @property
    def status(self) -> str:
        """Empty if all is well."""
        if self.complete:
            return ""
        return "failed" if self.error else f"interrupted: {len(self.runs)} of {self.planned} runs ended"

    @property
    def best(self) -> int:
        """The number of the run that gave best.txt."""
        best = Result(list(self.runs.values()), None, self.values.get("task.minimize") == "true").best_run
        return next(number for number, run in self.runs.items() if run is best)


class Section(NamedTuple):
    """Settings that share tables and figures."""

    title: str
    settings: list[Setting]
    keys: list[str]  # What they are labelled by.
    comparable: bool  # Whether all were judged on the same task.

    @property
    def trained_alike(self) -> bool:
        """Whether their fitness, which is on training cases, can be compared too."""
        tasks = {key.removeprefix("task.") for key in differing(self.settings) if key.startswith("task.")}
        return self.comparable and tasks <= set(_SEARCH_KEYS)

    @property
    def solvable(self) -> bool:
        """False if all its runs are on tasks that have only a score."""
        return any(setting.solvable for setting in self.settings if setting.runs)

    @property
    def generations_alike(self) -> bool:
        """Whether a generation costs the same evaluations in every setting, so that generations can be compared."""
        costs = [
            sum(run.evaluations for run in runs) / max(1, sum(run.generations for run in runs))
            for setting in self.settings
            if (runs := setting.runs.values())
        ]
        return max(costs, default=0) <= _LIKE_COSTS * min(costs, default=0)

    @property
    def least_budget(self) -> int | None:
        """The least `budget` of a complete setting, if another went on for longer. Final scores are then unfair."""
        complete = [setting for setting in self.settings if setting.complete]
        least = min((setting.budget for setting in complete), default=math.inf)
        longer = any(run.evaluations > _LIKE_BUDGETS * least for setting in complete for run in setting.runs.values())
        return int(least) if longer else None

    def label(self, setting: Setting) -> str:
        if "label" in setting.values:
            return setting.values["label"]
        told = (f"{key}={setting.values[key]}" for key in self.keys if key in setting.values)
        return ", ".join(told) or setting.values["folder"]


def gather(paths: Sequence[Path]) -> list[Setting]:
    """Every setting at or below the paths, once."""
    folders: dict[Path, Path] = {}
    for path in paths:
        if not (found := saved.find(path)):
            raise InputError(f"{path} holds no run; give a folder that `train` wrote, or one above it")
        for folder in found:
            folders.setdefault(folder.resolve(), folder)
    _limit(len(folders))
    root = Path(os.path.commonpath([folder.parent for folder in folders]))
    settings = [one for full, folder in folders.items() for one in _read(folder, str(full.relative_to(root)))]
    _limit(len(settings))
    if not any(setting.planned for setting in settings):
        raise InputError(str(settings[0].error))
    return _told_apart_by_contents(settings)


def sections(settings: Sequence[Setting], labels: Mapping[str, str] | None = None) -> list[Section]:
    """One for each task that several settings share, and one for the rest of each task's name.

    This numbers the settings, and gives them the user's `labels`, which `naming.labels` describes.
    """
    alike = _grouped((task_key(setting), setting) for setting in settings)
    groups = _grouped((key if len(group) > 1 else key[:1], one) for key, group in alike.items() for one in group)
    ordered = [setting for group in groups.values() for setting in group]
    numbers = dict(zip(map(id, ordered), naming.numbers([setting.folder for setting in ordered]), strict=True))
    chosen, found = naming.labels(labels or {}, {numbers[id(one)]: one.values for one in settings}), []
    for key, group in groups.items():
        tasks = [dict(other[1:]) for other in alike if other[0] == key[0]]
        telling = [f"{name}={value}" for name, value in key[1:] if len({task.get(name, value) for task in tasks}) > 1]
        numbered = [replace(setting, number=numbers[id(setting)]) for setting in group]
        comparable = len({task_key(setting) for setting in group}) == 1
        found.append(Section(", ".join([Path(key[0]).name, *telling]), numbered, _label_keys(group), comparable))
    return [_labelled(section, chosen) for section in found]


def task_key(setting: Setting) -> tuple:
    """Equal for settings whose programs were judged alike: the task's name, then the items that define it."""
    name = setting.values.get("task", "unreadable")
    if name in _UNKNOWNS or not setting.planned:
        return name, ("folder", setting.values["folder"]), ("problem", setting.values.get("problem", ""))
    own = {key: value for key, value in setting.values.items() if key.startswith("task.") or key == "problem"}
    return name, *sorted(item for item in own.items() if item[0] not in _search_keys(name))


def differing(settings: Sequence[Setting]) -> list[str]:
    """The keys that have several values, the choices of task, genome and algorithm first."""
    values = _grouped(item for setting in settings for item in setting.values.items())
    keys = [key for key, found in values.items() if len(set(found)) > 1 and key != "folder"]
    return sorted(keys, key=lambda key: key not in configs.GROUPS)


def _labelled(section: Section, labels: Mapping[str, str]) -> Section:
    """Once one setting has the user's label, the others' keys become their labels."""
    if not any(setting.number in labels for setting in section.settings):
        return section
    own = [(setting, labels.get(setting.number) or section.label(setting)) for setting in section.settings]
    settings = [replace(setting, values={"label": label, **setting.values}) for setting, label in own]
    return section._replace(settings=settings, keys=["label"])


def _told_apart_by_contents(settings: Sequence[Setting]) -> list[Setting]:
    """A task's file that was edited between two runs makes two tasks. These get a digest of it as `task.contents`."""
    versions = _grouped(item for setting in settings for item in setting.digests.items())
    edited = {path for path, digests in versions.items() if len(set(digests)) > 1}

    def marked(setting: Setting) -> Setting:
        own = "".join(digest for path, digest in setting.digests.items() if path in edited)
        mark = {"task.contents": hashlib.sha256(own.encode()).hexdigest()[:8]} if own else {}
        return replace(setting, values={**setting.values, **mark})

    return list(map(marked, settings))


def _label_keys(settings: Sequence[Setting]) -> list[str]:
    def distinct(keys: Sequence[str]) -> int:
        return len({tuple(map(setting.values.get, keys)) for setting in settings})

    keys = differing(settings)
    if len(keys) > _MOST_KEYS:  # As when each genome has brought a preset of its own.
        keys = [
            key
            for at, key in enumerate(keys)
            if key in configs.GROUPS or distinct(keys[: at + 1]) > distinct(keys[:at])
        ]
    return keys if keys and distinct(keys) == len(settings) else [*keys, "folder"]


@cache
def _search_keys(task: str) -> set[str]:
    """A task's keys that shape the search and not the verdict, which include all that its presets set."""

    def keys(preset: Mapping[str, Any]) -> set[str]:
        return set(preset).union(*(keys(inner) for inner in preset.values() if isinstance(inner, dict)))

    if task not in configs.options("task"):  # A user's file gives its own meaning to its keys.
        return {f"task.{key}" for key in configs.VOCABULARY}
    return keys(configs.task_search(task)) | {f"task.{key}" for key in _SEARCH_KEYS}


def _read(path: Path, name: str) -> list[Setting]:
    """One damaged folder does not lose the others."""
    try:
        run = saved.load_run(path)
        values = {key: _text(value) for key, value in run.settings.items() if not key.startswith(_UNTOLD)}
        named = {value for key, value in values.items() if key.partition(".")[0] == "task"}
        read = [item for file, own in inputs.originals(path).items() if file in named for item in own.items()]
        whole = Setting(path, values | {"folder": name}, {}, run.config["runs"], run.error, digests=dict(read))
        problems = _grouped((result.problem, (number, result)) for number, result in run.results.items())
        # `run.planned` reads every checkpoint, which a search that has ended can spare.
        ended = (path / RESULT).exists() and {*map(len, problems.values())} == {whole.planned}
        planned = len(run.results) if ended else run.planned
        if planned == whole.planned:
            return [replace(whole, runs=run.results)]
        found = [
            replace(whole, values={**whole.values, "problem": key}, runs=dict(own)) for key, own in problems.items()
        ]
        waiting = planned - whole.planned * len(found)
        return found + [replace(whole, planned=waiting)] * (waiting > 0)  # The problems without a result yet.
    except InputError as error:
        return [Setting(path, {"folder": name}, error=str(error))]


def _text(value: Any) -> str:
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def _grouped(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, list]:
    groups = defaultdict(list)
    for key, item in pairs:
        groups[key].append(item)
    return groups


def _limit(count: int) -> None:
    if count > MOST_SETTINGS:
        raise InputError(f"there are {count:,} settings, but a report takes {MOST_SETTINGS:,}; give fewer folders")
