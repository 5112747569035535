"""One run's state on disk: a NumPy archive of named arrays and one JSON record, with no pickle."""

import hashlib
import io
import json
import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from jaxevo.core.checks import InputError
from jaxevo.runs import folder

FORMAT_VERSION = 1
_RECORD = "record"


def path_of(path: Path, number: int) -> Path:
    return path / folder.CHECKPOINTS / f"{folder.run_name(number)}.npz"


def paths_in(path: Path) -> dict[int, Path]:
    """The checkpoints of a folder, by the number of their run."""
    files = {file.stem.removeprefix("run-"): file for file in (path / folder.CHECKPOINTS).glob("run-*.npz")}
    return dict(sorted((int(number), file) for number, file in files.items() if number.isdecimal()))


def file_digests(settings: dict[str, Any]) -> list[str]:
    """A digest of each file that a setting names, since a task's data are traced into its functions.

    A bare word, such as the formula `errors`, is no path, whatever files there are.
    """
    paths = [value for value in settings.values() if isinstance(value, str) and {".", "/"} & set(value)]
    named = filter(os.path.isfile, paths)
    return [hashlib.sha256(Path(name).read_bytes()).hexdigest() for name in named]


def save(path: Path, state: Any, record: dict[str, Any]) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION} | record)
    arrays: dict[str, Any] = _named(state) | {_RECORD: np.frombuffer(text.encode(), np.uint8)}
    with folder.replacing(path) as file:
        np.savez(file, **arrays)


def load(
    path: Path, prefixes: tuple[str, ...] = ("",), content: bytes = b""
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays whose names begin so, and the record; from `content`, if the file has been read already."""
    try:
        with np.load(io.BytesIO(content) if content else path, allow_pickle=False) as archive:
            arrays = {name: archive[name] for name in archive if name.startswith(prefixes) and name != _RECORD}
            record = json.loads(archive[_RECORD].tobytes())
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        raise InputError(f"{path} is damaged; move it away, and resume to redo that run from its start") from None
    if record.pop("format_version") > FORMAT_VERSION:
        raise InputError(f"{path} was written by a later version of jaxevo; upgrade to resume it")
    return arrays, record


def shaped(path: Path, arrays: dict[str, np.ndarray], like: Any) -> Any:
    """The arrays as a pytree, which must have the structure and shapes of `like`."""
    from jaxevo.core import arrays

    wanted = _named(like)
    for name, leaf in wanted.items():
        if name not in arrays or (arrays[name].shape, arrays[name].dtype) != (leaf.shape, leaf.dtype):
            raise InputError(f"{path} does not fit the settings in {folder.CONFIG} (at {name}); were they edited?")
    return arrays.rebuilt(like, [arrays[name] for name in wanted])


def _named(tree: Any) -> dict[str, Any]:
    import jax  # Not above, since reading a run's measurements should not wait for it.

    return {jax.tree_util.keystr(key, simple=True, separator="/"): x for key, x in jax.tree.leaves_with_path(tree)}
