"""The files that `replay`, `show`, `simplify` and `export` read and write. Importing this does not load JAX."""

import os
import sys
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from jaxevo import config as configs
from jaxevo.commands import shell
from jaxevo.config import paths
from jaxevo.core.checks import InputError, one_of, prefixed
from jaxevo.core.files import InputFile, numbered_lines, read_text
from jaxevo.runs.evolve import reopened
from jaxevo.runs.store import folder, results, signature
from jaxevo.runs.store.inputs import originals

if TYPE_CHECKING:
    from jaxevo.core.listing import Listing
    from jaxevo.core.task import Task


class Source(NamedTuple):
    """A program's file, and the settings of its task if it has one."""

    path: Path
    text: str
    config: configs.Config | None
    world: dict | None = None  # In place of the settings of a task that was made in Python.


class Inputs(NamedTuple):
    """What `replay` was given to run. How a file's text is read depends on the task."""

    one: str | None
    file: Path | None
    text: str


def source_from(settings: dict[str, str], own_keys: Iterable[str], runs_task: bool = True) -> Source:
    """For a command that needs no task. It has taken `own_keys` out of the settings.

    Without `runs_task`, a run gives only its program, unless settings of a task are given too.
    """
    run, program = (shell.path_from(settings, key) for key in ("run", "program"))
    for key in settings:
        one_of("setting", key.partition(".")[0], ("program", "run", *own_keys, "task", "genome", "experiment"))
    config = config_of(run, settings) if settings or (run and runs_task) else None
    world = None
    if run and config and config["task"]["name"] == configs.OWN:
        config, world = None, results.saved_world(run)
    if run and not program and (own := results.best_programs(run)):
        return _of_one_problem(run, own, config)._replace(world=world)
    path = program or best_of(run)
    return Source(path, read_text(path), config, world)


def _of_one_problem(run: Path, programs: dict[str, InputFile], config: configs.Config | None) -> Source:
    """Of a run's programs for several problems, that for the one to which the settings narrow its task."""
    problems: Sequence[str] = ()
    if config:
        from jaxevo.config.loading import build_task

        problems = build_task(config).problems
    if len(problems) == 1 and (file := programs.get(problems[0])):
        return Source(Path(file), read_text(file), config)
    text = read_text(best := best_of(run))
    name = next((name for name, file in programs.items() if read_text(file) == text), "one of them")
    print(
        f"{run / folder.PROGRAMS} has a program for each of {len(programs)} problems; this is that of {name}",
        file=sys.stderr,
    )
    return Source(best, text, config)


def task_for(config: configs.Config, source: str, text: str) -> "Task":
    """The task, with the settings that the program implies."""
    from jaxevo.config.loading import build_task, register_kinds
    from jaxevo.core.kind import kind_in

    if config["genome"].get("_maker_"):  # It may register the program's kind.
        register_kinds(config, build_task(config))
    with prefixed(f"{source}, "):
        lines = numbered_lines(text)
        implied = kind_in(lines).implied_settings(lines)
    known = {key: value for key, value in implied.items() if key.removeprefix("task.") in config["task"]}
    return build_task(configs.override(config, known))


def listing_of(source: Source) -> "Listing":
    """The program of a file, in its task's world if it has a task."""
    from jaxevo.exporting.listing import listing

    world = None
    if source.world:
        from jaxevo.config.plain_task import declared_world

        world = declared_world(source.world)
    if source.config:
        from jaxevo.outside.session import session

        with session():
            world = task_for(source.config, str(source.path), source.text).world
    with prefixed(f"{source.path}, "):
        return listing(source.text, world)


def config_of(run: Path | None, settings: dict[str, str]) -> configs.Config:
    """With the files as the run read them."""
    return configs.compose(settings_of(run, settings))


def settings_of(run: Path | None, settings: dict[str, str]) -> dict[str, Any]:
    """A run's, under those given. No search follows, so a user's algorithm is left out, and is not run."""
    saved = reopened(run) if run else {}
    return configs.layered({k: v for k, v in saved.items() if not k.startswith(("algorithm", "stages"))}, settings)


def require_task(source: Source, is_named: object, instead: str = "") -> None:
    """For a command that runs the program, and must not take the default task for the program's own."""
    if not is_named:
        raise InputError("this needs the program's task: give task=NAME, or run=DIR")
    if not source.config:
        use = f", or use {instead} there" * bool(instead)
        raise InputError(f"the run's task was made in Python; give its file as task=FILE.py{use}")


def best_of(run: Path | None) -> Path:
    if run is None:
        raise InputError("no program: give program=FILE, or run=DIR")
    if not (run / folder.BEST).exists():
        folder.saved_settings(run)  # Refuses a folder that holds no run.
        raise InputError(
            f"{run} has no {folder.BEST} yet; `train resume={run}` finishes it, at once with generations=1"
        )
    return run / folder.BEST


def inputs_of(run: Path | None) -> list[Path]:
    """The files that a run has read, whether or not this command needs them."""
    return [Path(path) for files in originals(run).values() for path in files] if run else []


def format_of(target: Path, formats: Collection[str], *inputs: Path | None) -> str:
    """The format that `to=target` asks for. A file that is there must be from jaxevo, and none of the `inputs`."""
    if (suffix := target.suffix.lower().removeprefix(".")) not in formats:
        raise InputError(f"to={target} must end in {' or '.join(f'.{name}' for name in formats)}")
    _refuse_inputs(target, inputs)
    signature.check_replaceable(target)
    return suffix


def write(target: Path, content: bytes, config: configs.Config | None, sign: bool = True) -> None:
    """Write `to=target` and say so. Even an earlier export is kept if the task of `config` names or imports it."""
    if config:
        modules = (getattr(module, "__dict__", {}).get("__file__") for module in [*sys.modules.values()])
        _refuse_inputs(
            target, [*(name for file in paths.files_read(config) for name in (file, file.location)), *modules]
        )
    signature.write(target, content, sign)
    print(f"wrote {target}", file=sys.stderr)


def _refuse_inputs(target: Path, inputs: Iterable[object]) -> None:
    """Of `inputs`, only paths of files count. Unlike pathlib, os.path takes any text."""
    paths = (path for path in inputs if isinstance(path, str | os.PathLike) and os.path.isfile(path))  # noqa: PTH113
    if os.path.isfile(target) and any(map(target.samefile, paths)):  # noqa: PTH113
        raise InputError(f"to={target} would overwrite an input; choose another file")
