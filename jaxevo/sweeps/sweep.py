"""A sweep's folder: sweep.json, and an ordinary run folder for each setting."""

import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from jaxevo.config import Config, compose, declared, flattened, paths, recalled
from jaxevo.config.keys import BUDGETS
from jaxevo.core.checks import InputError, prefixed
from jaxevo.core.files import read_text
from jaxevo.runs.evolve import changeable, continued, reopened, save, undone_if_refused
from jaxevo.runs.store import folder, results
from jaxevo.runs.store.results import Result
from jaxevo.sweeps import grid

FORMAT_VERSION = 1


class Setting(NamedTuple):
    path: Path
    varied: dict[str, str]  # What sets it apart in its sweep, as typed.
    config: Config

    def result(self) -> Result | None:
        """None until all its runs have ended."""
        runs = results.current(self.path / folder.RESULT, self.config)
        return Result(runs, self.path) if runs else None

    def for_job(self) -> tuple:
        """What `from_folders` takes. A job may start long after its files have changed, so it reads the folder."""
        return self.path.absolute(), self.varied, places_of(self.config)


def from_folders(sent: Iterable[tuple]) -> Iterator[Setting]:
    """The settings that a job has yet to finish. Users' files are run only when the first is asked for."""
    files: paths.Files = {}
    for path, varied, places in sent:
        if not (setting := Setting(path, varied, compose(reopened(path, files) | places, files))).result():
            yield setting


@contextmanager
def started(path: Path, settings: Mapping[str, str], composed: Callable[[dict], Config]) -> Iterator[list[Setting]]:
    """Hold a new sweep's folder, or that of the same sweep, to go on with it. Mistyped settings change nothing."""
    common, cells = grid.expand(settings)
    configs = [composed(common | cell.settings) for cell in cells]
    free = changeable(configs[0])
    fixed = {key: value for key, value in common.items() if key not in free}
    record = {"format_version": FORMAT_VERSION, "settings": fixed, "cells": [cell._asdict() for cell in cells]}
    with folder.made(path, folder.SWEEP):
        if is_new := not (path / folder.SWEEP).exists():
            folder.refuse_taken(path, [cell.folder for cell in cells])
            folder.replace(path / folder.SWEEP, json.dumps(record, indent=2).encode())
        elif _record(path) != record:
            raise InputError(
                f"{path} already holds another sweep. Continue it with resume={path}, or choose another out"
            )
        changed = {key: value for key, value in common.items() if key in free}
        files: paths.Files = {}
        sweep = [
            Setting(home, cell.settings, _repeated(home, changed, files) if (home / folder.CONFIG).exists() else config)
            for cell, config in zip(cells, configs, strict=True)
            for home in [path / cell.folder]
        ]
        for setting, config in zip(sweep, configs, strict=True):  # `config=` and `initial=` are read from files.
            old, new = _by_content(setting.config), _by_content(config)
            if other := [key for key in new if key not in free and new[key] != old.get(key)]:
                raise InputError(f"{path} already holds a sweep with another {other[0]}; choose another out")
        try:
            with _saved(sweep):
                yield sweep
        except InputError:
            if is_new and not any((setting.path / folder.CHECKPOINTS).exists() for setting in sweep):
                _discard(path, sweep)
            raise


@contextmanager
def resumed(path: Path, settings: Mapping[str, str]) -> Iterator[list[Setting]]:
    with folder.hold(path):
        cells = [grid.Cell(**cell) for cell in _record(path)["cells"]]
        if swept := [key for key in settings if key in cells[0].settings]:
            raise InputError(f"{swept[0]} is what this sweep varies; resume one of its folders to change it there")
        if missing := [cell.folder for cell in cells if not (path / cell.folder / folder.CONFIG).exists()]:
            raise InputError(f"{path} lacks {missing[0]}; repeat the sweep's first command, with out={path}")
        files: paths.Files = {}
        sweep = [
            Setting(path / one.folder, one.settings, continued(path / one.folder, settings, files)) for one in cells
        ]
        with _saved(sweep):
            yield sweep


def places_of(config: Config) -> dict[str, str]:
    """Where its outside world is, if it has one. That is never read back from a file."""
    return {key: value for key in declared(config, "_unsaved_") if (value := flattened(config)[key])}


def _by_content(config: Config) -> dict[str, Any]:
    """Its settings, with a digest in place of each file's path, which changes when a project moves."""
    return {key: getattr(value, "digest", value) for key, value in flattened(config).items()}


def _repeated(path: Path, settings: Mapping[str, str], files: paths.Files) -> Config:
    """A sweep's first command, repeated after it has been extended, does not cut it short again."""
    config, saved = continued(path, settings, files), recalled(folder.saved_settings(path))
    config |= {key: max(config[key], saved[key]) for key in BUDGETS if config[key] and saved[key]}
    lifted = saved["generations"] is None and (config["evaluations"] or config["seconds"])
    return config | {"generations": None} if lifted else config


@contextmanager
def _saved(sweep: list[Setting]) -> Iterator[None]:
    with undone_if_refused([setting.path for setting in sweep if (setting.path / folder.CONFIG).exists()]):
        for setting in sweep:
            save(setting.path, setting.config)
        yield


def _record(path: Path) -> dict:
    with prefixed(f"{path / folder.SWEEP} "):
        try:
            record = json.loads(read_text(path / folder.SWEEP))
            if record["format_version"] > FORMAT_VERSION:
                raise InputError("was written by a later version of jaxevo; upgrade to resume it")
            if all(Path(cell["folder"]).name == cell["folder"] != ".." and len(cell) == 2 for cell in record["cells"]):
                return record
        except (json.JSONDecodeError, KeyError, TypeError):
            pass
        raise InputError("is damaged; its folders can still be resumed one by one")


def _discard(path: Path, sweep: list[Setting]) -> None:
    """Nothing ran, so the same `out` is free for a corrected command."""
    with suppress(OSError):
        for setting in sweep:
            shutil.rmtree(setting.path)
        (path / folder.SWEEP).unlink()
