"""Start a search, or resume one. Its folder is settled before JAX loads, so an early crash can be resumed too."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxevo import config as configs
from jaxevo.config import Config, paths, user_files
from jaxevo.config.keys import BASE, BUDGETS, SELECTION
from jaxevo.core.checks import InputError
from jaxevo.core.files import InputFile
from jaxevo.runs.store import folder, inputs, results
from jaxevo.runs.store.results import Generation, Result

if TYPE_CHECKING:
    from jaxevo.core.algorithm import Algorithm
    from jaxevo.core.genome import Genome
    from jaxevo.core.task import Task

Runner = Callable[[Config, Path | None], Result]

_BOUNDS = (*BUDGETS, "runs", "checkpoint_seconds")  # A change of these leaves what is done as it was.


def evolve(
    task: "str | Path | Task | Callable[..., Task] | None" = None,
    *,
    genome: "str | Path | Genome | Callable[..., Genome] | None" = None,
    algorithm: "str | Path | Algorithm | Callable[..., Algorithm] | None" = None,
    out: str | Path | None = None,
    resume: str | Path | None = None,
    progress: bool = False,
    callback: Callable[[Generation], Any] | None = None,
    **settings: Any,
) -> Result:
    """Search for a program, and return the `Result` of all runs.

    Args:
        task: A bundled name, the path of a .py file, a `Task`, or a function `task(...)` that makes one. The further
            arguments of such a function are settings, here and in the next two.
        genome: Likewise a name, a file, a `Genome`, or a function `genome(task, ...)`. By default the task chooses.
        algorithm: Likewise a name, a file, an `Algorithm`, or a function `algorithm(genome, population, ...)`.
        out: The folder for a new search. Without this or `resume`, nothing is written.
        resume: The folder of a search to go on with. Parts that were made in Python must be passed again.
        progress: Whether to show a bar on standard error.
        callback: It is called with a `Generation` after each generation of each run, one call at a time. If it
            returns a true value, that run ends there, with a result as usual.
        settings: Those of `train`, such as `runs=10`. A dotted key is passed as `**{"task.symbols": 3}`.
            `algorithm.selection` may be a function `selection(key, errors, count)`.

    >>> evolve("fill", seed=0).solved
    True
    """
    if user_files.running:
        raise InputError('this file must not start a search; put that under `if __name__ == "__main__":`')
    if callback is not None and not callable(callback):
        raise InputError(f"callback must be a function of one argument, not {type(callback).__name__}")
    parts = {"task": task, "genome": genome, "algorithm": algorithm}
    made_with = getattr(algorithm, "made_with", None) or {}
    if made_with and str(settings.get("population", made_with["population"])) != str(made_with["population"]):
        raise InputError("population has no effect on an Algorithm that is already made; give it to load_algorithm")
    settings = {**made_with, **{group: part for group, part in parts.items() if part is not None}, **settings}

    def runner(config: Config, path: Path | None) -> Result:
        return search(config, path, progress, callback=callback)

    if resume is not None:
        return resumed(Path(resume), settings | ({} if out is None else {"out": out}), runner)
    config = configs.compose(settings)
    return runner(config, None) if out is None else started(Path(out), config, runner)


def search(config: Config, path: Path | None, progress: bool, **hooks: Any) -> Result:
    """Take every run of a config to its end. `hooks` are those of `Search`."""
    from jaxevo.core import xla
    from jaxevo.outside.links import WorldError
    from jaxevo.runs.schedule import scheduler
    from jaxevo.runs.schedule.search import Search

    xla.make_cores_devices()
    scheduler.run([one := Search(config, path, **hooks)], Path(config["task"]["name"]).stem if progress else None)
    if isinstance(one.error, WorldError):
        one.error.resumable = bool(path and (path / folder.CHECKPOINTS).exists())
    if one.result is None:
        raise one.error or AssertionError
    return one.result


def started(path: Path, config: Config, runner: Runner) -> Result:
    with folder.claim(path):
        save(path, config)
        return runner(config, path)


def resumed(path: Path, settings: Mapping[str, Any], runner: Runner) -> Result:
    config = continued(path, settings)
    with folder.hold(path), undone_if_refused([path]):
        save(path, config)
        return runner(config, path)


def save(path: Path, config: Config) -> None:
    """All that a resume needs, the config last."""
    inputs.keep(path, config)
    folder.save_config(path, config)


@contextmanager
def undone_if_refused(runs: Sequence[Path]) -> Iterator[None]:
    """If a mistake is found within before any run has moved on, the folders get their old settings back."""

    def outcomes() -> dict[Path, int]:
        patterns = (f"{folder.CHECKPOINTS}/*.npz", folder.RESULT)
        return {file: file.stat().st_mtime_ns for run in runs for one in patterns for file in run.glob(one)}

    before, errors = outcomes(), [run / folder.ERROR for run in runs if (run / folder.RESULT).exists()]
    restore = folder.restorable([*errors, *(run / name for run in runs for name in (folder.CONFIG, folder.INPUTS))])
    try:
        yield
    except InputError:
        if outcomes() == before:
            restore()
        raise


def changeable(config: Config) -> list[str]:
    """The keys that may change on resume."""
    return [*_BOUNDS, *configs.declared(config, "_resumable_")]


def reopened(path: Path, files: paths.Files | None = None) -> dict[str, Any]:
    """The settings of the run in a folder, with the files that it read."""
    return inputs.reopened(path, folder.saved_settings(path), "copy", files)


def continued(path: Path, settings: Mapping[str, Any], files: paths.Files | None = None) -> Config:
    """The config to go on with in `path`. Settings may repeat its own, name files that have moved, or be changeable."""
    given = {key: value for key, value in settings.items() if key not in ("experiment", "out")}  # A preset is saved.
    if Path(settings.get("out", path)) != path:
        raise InputError(_unchangeable("out"))
    found, files = folder.saved_settings(path), {} if files is None else files
    parts = {key: given.pop(key) for key in (*configs.GROUPS, BASE, SELECTION) if key in given}
    if other := [key for key, part in parts.items() if not configs.is_same(part, found.get(key))]:
        raise InputError(_unchangeable(other[0]))
    moved = {key: given.pop(key) for key in [*given] if os.path.isabs(str(found.get(key))) and _is_file(given[key])}  # noqa: PTH117
    rest = {key: value for key, value in found.items() if key not in parts | moved}
    for key in [key for key, part in parts.items() if user_files.is_named(part)]:
        parts[key] = inputs.renamed(path, found[key], paths.user_file(parts[key], files))
    unstarted = (path / folder.ERROR).exists() and not (path / folder.CHECKPOINTS).exists()  # It may have been mended.
    saved = configs.compose(inputs.reopened(path, rest, "new" if unstarted else "refuse", files) | parts | moved, files)
    config = paths.with_files(configs.override(saved, given), files)
    old, new = configs.flattened(saved), configs.flattened(config)
    if changed := [key for key in new if new[key] != old[key] and key not in changeable(config)]:
        raise InputError(_unchangeable(changed[0]))
    if (unsaved := configs.declared(config, "_unsaved_")) and not given.keys() & unsaved:
        raise InputError(f"give {' or '.join(unsaved)} again; for safety, a saved one is never used")
    if config["runs"] < saved["runs"] and config["runs"] < (least := _runs_done(path)):
        raise InputError(f"runs is {config['runs']}, but on resume must be at least the {least} that {path} holds")
    _check_files(path, config)
    return config


def _check_files(path: Path, config: Config) -> None:
    """Before anything is written, since a sweep skips the settings that are done."""
    from jaxevo.runs.store import checkpoint

    for file in [*checkpoint.paths_in(path).values()][:1]:
        try:
            record = checkpoint.load(file, ())[1]
        except InputError:  # Its run says so, which does not stop a sweep's other settings.
            return
        checkpoint.check_inputs(file, record, config)


def _is_file(value: Any) -> bool:
    return isinstance(value, InputFile) or os.path.isfile(os.path.expanduser(str(value)))  # noqa: PTH111, PTH113


def _runs_done(path: Path) -> int:
    """The runs of the last result that was written, or else those that have a checkpoint."""
    from jaxevo.runs.store import checkpoint

    if bounds := results.saved_bounds(path / folder.RESULT):
        return bounds["runs"]
    last = [*checkpoint.paths_in(path).items()][-1:]
    return max((number // checkpoint.load(file, ())[1]["problems"] + 1 for number, file in last), default=1)


def _unchangeable(key: str) -> str:
    return f"{key} cannot change on resume; only generations, evaluations, seconds, runs and checkpoint_seconds can"
