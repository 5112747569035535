"""Start a search, or resume one. Its folder is settled before JAX loads, so an early crash can be resumed too."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxevo.config import settings as configs
from jaxevo.config import task_file
from jaxevo.config.settings import Config
from jaxevo.core.checks import InputError
from jaxevo.runs import folder
from jaxevo.runs.results import Result

if TYPE_CHECKING:
    from jaxevo.core.task import Task

Search = Callable[[Config, Path | None], Result]

# A change of these leaves what is done as it was.
CHANGEABLE = ("generations", "runs", "checkpoint_seconds", *configs.PLACES, "task.copies", "task.timeout", "task.echo")


def evolve(
    task: "str | Path | Task | None" = None,
    *,
    out: str | Path | None = None,
    resume: str | Path | None = None,
    progress: bool = False,
    **settings: Any,
) -> Result:
    """Search for a program. `settings` are those of `train`; a dotted key is passed as `**{"task.symbols": 3}`.

    `task` is a bundled task's name, the path of a .py file, or a `Task`. Nothing is written without `out`.

    >>> evolve("fill", seed=0).solved
    True
    """
    from jaxevo.config.trial import check_task
    from jaxevo.runs import driver

    if task_file.running:
        raise InputError('a task\'s file must not start a search; put that under `if __name__ == "__main__":`')
    own = None if task is None or isinstance(task, str | Path) else task
    if own is not None and not hasattr(own, "search"):
        check_task(own)  # It says what a task is.
    if own and (given := [key for key in settings if key == "max_steps" or key.startswith("task.")]):
        raise InputError(f"{given[0]} has no effect on a Task that is already made; give it to load_task")

    def search(config: Config, path: Path | None) -> Result:
        return driver.search(config, own, path, progress)

    settings = settings if own or task is None else {"task": str(task)} | settings
    if resume is not None:
        return resumed(Path(resume), settings | ({} if out is None else {"out": out}), search)
    config = configs.compose(settings | {"task": configs.OWN_TASK}, own.search) if own else configs.compose(settings)
    return search(config, None) if out is None else started(Path(out), config, search)


def started(path: Path, config: Config, search: Search) -> Result:
    with folder.claim(path, config):
        return search(config, path)


def resumed(path: Path, settings: Mapping[str, Any], search: Search) -> Result:
    config = continued(path, settings)
    with folder.hold(path):
        folder.save_config(path, config)
        return search(config, path)


def continued(path: Path, settings: Mapping[str, Any]) -> Config:
    """The config to go on with in `path`. Settings may repeat its own, change `generations` or raise `runs`."""
    found = folder.saved_settings(path)
    moved = (
        {"task": settings["task"]}
        if "task" in settings and configs.is_same(settings["task"], found.get("task"))
        else {}
    )
    saved = configs.compose(found | moved)
    settings = {key: value for key, value in settings.items() if key != "experiment"}  # Its values are saved.
    for key in ("out", *configs.GROUPS):
        if key in settings and not configs.is_same(
            str(path) if key == "out" else saved[key]["name"], str(settings[key])
        ):
            raise InputError(_unchangeable(key))
    config = saved
    for key, value in settings.items():
        changed = config if key in ("out", *configs.GROUPS) else configs.override(config, {key: value})
        if key == "runs" and changed[key] < saved[key]:
            raise InputError(f"{key} is {changed[key]}, but on resume must be at least the saved {saved[key]}")
        outside = "command" in saved["task"] or not key.startswith("task.")  # A user's task may have such keys too.
        if changed != config and not (key in CHANGEABLE and outside):
            raise InputError(_unchangeable(key))
        config = changed
    if "command" in saved["task"] and not settings.keys() & set(configs.PLACES):
        raise InputError("give task.command or task.address again; for safety, a saved one is never used")
    if "command" not in saved["task"]:
        _check_files(path, config)
    return config


def _check_files(path: Path, config: Config) -> None:
    """Before anything is written or skipped: what has been done must have been done on these files."""
    from jaxevo.runs import checkpoint

    for file in [*checkpoint.paths_in(path).values()][:1]:
        try:
            record = checkpoint.load(file, ())[1]
        except InputError:  # Its run says so, which does not stop a sweep's other settings.
            return
        for stage in configs.stage_configs(config)[len(record["tally"]["stages"]) :][:1]:
            if (digests := checkpoint.file_digests(stage["task"])) != record["inputs"][: len(digests)]:
                raise InputError(f"the task's files have changed since {file} was written. Undo that, or start anew")


def _unchangeable(key: str) -> str:
    return f"{key} cannot change on resume; only generations, runs and checkpoint_seconds can"
