"""Start a search, or resume one. Its folder is settled before JAX loads, so an early crash can be resumed too."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxevo import config as configs
from jaxevo.checks import InputError
from jaxevo.config import Config
from jaxevo.runs import folder
from jaxevo.runs.results import Result

if TYPE_CHECKING:
    from jaxevo.task import Task

Search = Callable[[Config, Path | None], Result]

# A change of these leaves what is done as it was.
CHANGEABLE = ("generations", "runs", "checkpoint_seconds", *configs.PLACES, "task.copies", "task.timeout", "task.echo")


def evolve(
    task: "str | Task | None" = None,
    *,
    out: str | Path | None = None,
    resume: str | Path | None = None,
    progress: bool = False,
    **settings: Any,
) -> Result:
    """Search for a program. `settings` are those of `train`; a dotted key is passed as `**{"task.symbols": 3}`.

    `task` is a bundled task's name, or a `Task`. Nothing is written without `out`.

    >>> evolve("fill", seed=0).solved
    True
    """
    from jaxevo.runs import driver

    own = None if task is None or isinstance(task, str) else task
    if own and (given := [key for key in settings if key == "max_steps" or key.startswith("task.")]):
        raise InputError(f"{given[0]} has no effect on a Task that is already made; give it to load_task")

    def search(config: Config, path: Path | None) -> Result:
        return driver.search(config, own, path, progress)

    settings = settings if own or task is None else {"task": task} | settings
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
    saved = configs.compose(folder.saved_settings(path))
    settings = {key: value for key, value in settings.items() if key != "experiment"}  # Its values are saved.
    for key in ("out", *configs.GROUPS):
        if key in settings and (str(path) if key == "out" else saved[key]["name"]) != str(settings[key]):
            raise InputError(_unchangeable(key))
    config = saved
    for key, value in settings.items():
        changed = config if key in ("out", *configs.GROUPS) else configs.override(config, {key: value})
        if key == "runs" and changed[key] < saved[key]:
            raise InputError(f"{key} is {changed[key]}, but on resume must be at least the saved {saved[key]}")
        if changed != config and key not in CHANGEABLE:
            raise InputError(_unchangeable(key))
        config = changed
    if "command" in saved["task"] and not settings.keys() & set(configs.PLACES):
        raise InputError("give task.command or task.address again; for safety, a saved one is never used")
    return config


def _unchangeable(key: str) -> str:
    return f"{key} cannot change on resume; only generations, runs and checkpoint_seconds can"
