"""A run's folder. It is never taken from an earlier run, and its files are replaced whole or not at all."""

import os
import re
import secrets
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import filelock
import yaml

from jaxevo.config import Config, read_settings, to_text
from jaxevo.core.checks import InputError
from jaxevo.runs.store.migration import migrated

CONFIG, RESULT, BEST, CHECKPOINTS, EVENTS = "config.yaml", "result.json", "best.txt", "checkpoints", "tensorboard"
ELITES, INPUTS, PROGRAMS, SWEEP, ERROR = "elites", "input-copies", "best-programs", "sweep.json", "error.txt"
FRONTS, _LOCK = "front", ".lock"


def unused(parent: Path, name: str) -> Path:
    """A new folder's path, named for the task and the time, and unlike that of a run started in the same second."""
    return parent / f"{name}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"


@contextmanager
def claim(path: Path) -> Iterator[None]:
    """Hold `path` for a new run. If the settings turn out wrong before it starts, leave nothing behind."""
    with made(path, CONFIG):
        refuse_taken(path)
        try:
            yield
        except InputError:
            if not (path / CHECKPOINTS).exists():
                (path / CONFIG).unlink(missing_ok=True)
                for name in (EVENTS, INPUTS):
                    shutil.rmtree(path / name, ignore_errors=True)
            raise


def restorable(paths: Sequence[Path]) -> Callable[[], None]:
    """A function that makes these small files what they are now, and removes whatever these folders gain."""

    def entries() -> set[Path]:
        return {entry for path in paths if path.exists() for entry in (path, *path.rglob("*"))}

    known, files = entries(), (file for path in paths for file in (path, *path.glob("*")))
    contents = {file: file.read_bytes() for file in files if file.is_file()}

    def restore() -> None:
        for entry in sorted(entries() - known, reverse=True):
            entry.rmdir() if entry.is_dir() else entry.unlink()
        for file, content in contents.items():
            if not file.exists() or file.read_bytes() != content:
                replace(file, content)

    return restore


@contextmanager
def made(path: Path, keepsake: str) -> Iterator[None]:
    """Make and hold a folder. It is removed again if it ends up without the file `keepsake`."""
    with _explained(path):
        if path.exists() and not path.is_dir():
            raise InputError(f"out={path} is a file, but must be a folder")
        new = [folder for folder in (path, *path.parents) if not folder.exists()]
        was_held = (path / _LOCK).exists()
        path.mkdir(parents=True, exist_ok=True)
    try:
        with hold(path):
            yield
    finally:
        if not was_held and not (path / keepsake).exists():
            with suppress(OSError):
                (path / _LOCK).unlink(missing_ok=True)
                for folder in new:
                    folder.rmdir()


def refuse_taken(path: Path, also: Sequence[str] = ()) -> None:
    if (path / CONFIG).exists() or (path / SWEEP).exists():
        raise InputError(f"{path} already holds a run. Continue it with resume={path}, or choose another out")
    written = (RESULT, BEST, CHECKPOINTS, EVENTS, ELITES, FRONTS, INPUTS, PROGRAMS, ERROR, *also)
    if taken := [name for name in written if (path / name).exists()]:
        raise InputError(f"{path} already holds {taken[0]}, which a run would overwrite; choose another out")


@contextmanager
def hold(path: Path) -> Iterator[None]:
    """Keep other processes out of a run's folder. The system lets go of the lock if this one dies."""
    lock = filelock.FileLock(path / _LOCK, blocking=False)
    with _explained(path):
        try:
            lock.acquire()
        except filelock.Timeout:
            raise InputError(f"{path} is in use by a run that is still going") from None
    try:
        yield
    finally:
        lock.release()


def saved_settings(path: Path) -> dict[str, Any]:
    if not (path / CONFIG).is_file():
        raise InputError(f"{path} holds no run: it has no {CONFIG}")
    return migrated(path, read_settings(path / CONFIG))


def save_config(path: Path, config: Config) -> None:
    """A file that says the same already, if only with 8 for 8.0, is left as it is."""
    content = to_text(config).encode()
    if not (path / CONFIG).exists() or yaml.safe_load((path / CONFIG).read_bytes()) != yaml.safe_load(content):
        replace(path / CONFIG, content)


def replace(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file so that a crash at any moment leaves the old one or the new one."""
    partial = path.with_name(f".{path.name}.partial")
    with _explained(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def replace_all(path: Path, texts: Mapping[str, str]) -> None:
    """Write a text file for each stem. The checkpoint that follows holds them all, so a crash loses none."""
    with _explained(path):
        path.mkdir(parents=True, exist_ok=True)
        for stale in path.glob("*.txt"):
            if re.fullmatch(r"(cell|point)(-[0-9]+)+", stale.stem):
                stale.unlink()
        for stem, text in texts.items():
            (path / f"{stem}.txt").write_text(text, "utf-8")


def program_of(path: Path, number: int, problem: str) -> Path:
    """The file of the best program for one of a task's several problems, which are numbered from 0."""
    return path / PROGRAMS / f"{number + 1:03d}-{re.sub(r'[^A-Za-z0-9_.+-]+', '_', problem)[:100]}.txt"


def run_name(number: int) -> str:
    return f"run-{number:03d}"


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write to {path}: {error.strerror}") from None
