"""Copies of the files that a search has read, kept in its folder, so that it outlives a move or an edit of them.

Each file has a folder of its own, in which a Python file has the modules and data that it read beside it. An index
gives the original path of each, and the digest of every copy.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from jaxevo.config import Config, paths, user_files
from jaxevo.config.user_files import UserFile
from jaxevo.config.values import stages_of
from jaxevo.core.checks import InputError
from jaxevo.core.files import InputFile, read_bytes, read_text
from jaxevo.runs.store import folder

_INDEX = "index.json"

# What to do about a file that has changed: take the copy, take the new file, or refuse.
IfChanged = Literal["copy", "new", "refuse"]


def keep(run: Path, config: Config) -> None:
    """Write the copies that are missing, and the index."""
    index = {}
    for file in paths.files_in(config):
        files = {Path(file).name: file} | (file.companions if isinstance(file, UserFile) else {})
        index[str(file)] = digests = {name: one.digest for name, one in files.items()}
        for name, one in files.items():
            _write(_home(run, digests) / name, one)
    content = json.dumps(index, indent=2).encode()
    if index and not ((path := run / folder.INPUTS / _INDEX).exists() and path.read_bytes() == content):
        folder.replace(path, content)


def reopened(run: Path, settings: Mapping[str, Any], if_changed: IfChanged, read: dict | None = None) -> dict[str, Any]:
    """A run's saved settings, with an `InputFile` for each file that it read. The runs of a sweep share `read`."""
    index, read = _index(run, settings), {} if read is None else read

    def found(path: str) -> str:
        if (key := (path, if_changed, *index[path].values())) not in read:
            read[key] = _found(run, path, index[path], if_changed)
        return read[key]

    def resolved(values: Mapping[str, Any]) -> dict[str, Any]:
        return {
            key: found(value) if isinstance(value, str) and value in index else value for key, value in values.items()
        }

    stages = {"stages": [*map(resolved, stages_of(settings["stages"]))]} if "stages" in settings else {}
    return resolved(settings) | stages


def renamed(run: Path, old: str, new: UserFile) -> UserFile:
    """A Python file that is named in place of the one at `old`, with the same files beside it as that one had."""
    beside = _beside(Path(new), _index(run, {}).get(old, ()))
    new.companions |= {name: file for name, file in beside.items() if file}
    return new


def originals(run: Path) -> dict[str, dict[str, str]]:
    """For each file that a run's settings name: its own path and those of what it read, each with a digest."""
    index = _index(run, {})
    return {path: {str(Path(path).parent / name): one for name, one in files.items()} for path, files in index.items()}


def _home(run: Path, digests: Mapping[str, str]) -> Path:
    return run / folder.INPUTS / hashlib.sha256(json.dumps(digests, sort_keys=True).encode()).hexdigest()[:12]


def _write(path: Path, file: InputFile) -> None:
    """The settings of a sweep share their copies where the file system has hard links."""
    if not path.exists() and (first := vars(file).get("copy")):
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            os.link(first, path)
    if not path.exists():
        folder.replace(path, file.content)
    vars(file).setdefault("copy", path)


def _index(run: Path, settings: Mapping[str, Any]) -> dict[str, dict[str, str]]:
    if not (path := run / folder.INPUTS / _INDEX).exists():
        return _index_of_first_format(run, settings)
    with suppress(json.JSONDecodeError, AttributeError, TypeError):
        index = json.loads(read_text(path))
        if all(Path(name).name in digests and not _escapes(digests) for name, digests in index.items()):
            return index
    raise InputError(f"{path} is damaged; move it away to use the files that {folder.CONFIG} names")


def _escapes(digests: Mapping[str, str]) -> bool:
    return any(Path(name).is_absolute() or ".." in Path(name).parts for name in digests)


def _index_of_first_format(run: Path, settings: Mapping[str, Any]) -> dict[str, dict[str, str]]:
    """Release 0.1.0 kept no copies. A file that has moved with its run is known by a digest in a checkpoint."""
    named = [value for value in settings.values() if isinstance(value, str) and value.startswith("/")]
    if not (missing := [path for path in named if not os.path.exists(path)]):  # noqa: PTH110
        return {}
    from jaxevo.runs.store import checkpoint

    records = [checkpoint.load(file, ())[1] for file in [*checkpoint.paths_in(run).values()][:1]]
    known = {digest for record in records for digest in record["inputs"]["files"]}
    found = ((path, _read(place)) for path in missing for place in _places(run, path))
    return {path: {Path(path).name: file.digest} for path, file in found if file and file.digest in known}


def _places(run: Path, path: str) -> Iterator[Path]:
    """Where a file may be: at its path, or at the end of that path below a folder that holds the run."""
    yield Path(path)
    parts = Path(path).parts
    yield from (above.joinpath(*parts[cut:]) for above in run.resolve().parents for cut in range(1, len(parts)))


def _read(path: Path) -> InputFile | None:
    with suppress(InputError, OSError):
        return InputFile(str(path), read_bytes(path)) if path.is_file() else None
    return None


def _beside(place: Path, names: Iterable[str]) -> dict[str, InputFile | None]:
    return {name: _read(place.resolve().parent / name) for name in names if name != place.name}


def _found(run: Path, path: str, digests: Mapping[str, str], if_changed: IfChanged) -> str:
    """The file with these digests, by choice in its project's folder, where Python code finds all that it may need."""

    def intact(place: Path) -> InputFile | None:
        if not (own := _read(place)) or own.digest != digests[place.name]:
            return None
        beside = _beside(place, digests)
        if not all(file and file.digest == digests[name] for name, file in beside.items()):
            return None
        file = (UserFile if user_files.is_named(path) else InputFile)(path, own.content, str(place))
        vars(file)["companions"] = beside  # In a sweep, it has also read what only the other settings need.
        return file

    copy, exists = _home(run, digests).absolute() / Path(path).name, Path(path).is_file()
    if exists and if_changed == "new":
        return path
    if file := next(filter(None, map(intact, _places(run, path))), None):
        return file
    if exists and if_changed == "refuse":
        raise InputError(
            f"{path}, or a file that it reads, has changed since the run in {run} began. Undo that, start a new run, "
            f"or go on with the copy by naming {copy} in its place"
        )
    if file := intact(copy):
        return file
    raise InputError(f"{path} has moved or changed, and its copy {copy} is missing or damaged")
