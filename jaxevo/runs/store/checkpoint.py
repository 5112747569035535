"""One run's state on disk: a NumPy archive of named arrays and one JSON record, with no pickle."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from jaxevo.config import Config, paths
from jaxevo.core.checks import InputError
from jaxevo.runs.store import folder

FORMAT_VERSION = 2
_RECORD = "record"


def path_of(path: Path, number: int) -> Path:
    return path / folder.CHECKPOINTS / f"{folder.run_name(number)}.npz"


def paths_in(path: Path) -> dict[int, Path]:
    """The checkpoints of a folder, by the number of their run."""
    files = {file.stem.removeprefix("run-"): file for file in (path / folder.CHECKPOINTS).glob("run-*.npz")}
    return dict(sorted((int(number), file) for number, file in files.items() if number.isdecimal()))


def check_inputs(path: Path, record: dict[str, Any], config: Config, inputs: dict[str, Any] | None = None) -> None:
    """Refuse a checkpoint that was made from other files; given a stage's `inputs`, also for another task or world."""
    saved = record["inputs"]
    inputs, files = inputs or saved, saved["files"]
    if not saved["versions"] and "_maker_" in config["task"]:
        files = files[:-1]  # In the first format, the last digest is that of the traced task.
    # A task's traced code is the same only under the same versions of jaxevo and JAX.
    names = ["world", *["task"] * (inputs["versions"] == saved["versions"])]
    if not {*files} <= {*paths.digests(config)} or any(inputs[name] != saved[name] for name in names):
        raise InputError(
            f"the files, code or data of the search, or its world's greeting, have changed since {path} was written. "
            "Undo that, or start a new run, perhaps with initial= a program of this one"
        )


def misfit(path: Path, where: str) -> InputError:
    return InputError(f"{path} does not fit the settings in {folder.CONFIG} (at {where}); were they edited?")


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
    if (version := record.pop("format_version")) > FORMAT_VERSION:
        raise InputError(f"{path} was written by a later version of jaxevo; upgrade to resume it")
    return arrays, _from_first_format(record) if version == 1 else record


def _from_first_format(record: dict[str, Any]) -> dict[str, Any]:
    """Its inputs were a list: an outside world's greeting, or digests of files and then of a user's traced task."""
    listed = record.get("inputs", [])
    world = "".join(item for item in listed if item.startswith("("))
    return record | {"inputs": {"files": [] if world else listed, "world": world, "task": "", "versions": ""}}


def shaped(path: Path, arrays: dict[str, np.ndarray], like: Any) -> Any:
    """The arrays as a pytree, which must have the structure and shapes of `like`."""

    import jax

    wanted = _named(like)
    for name, leaf in wanted.items():
        if name not in arrays or (arrays[name].shape, arrays[name].dtype) != (leaf.shape, leaf.dtype):
            raise misfit(path, name)
    return jax.tree.unflatten(jax.tree.structure(like), [arrays[name] for name in wanted])


def _named(tree: Any) -> dict[str, Any]:
    import jax  # Not above, since reading a run's measurements should not wait for it.

    return {jax.tree_util.keystr(key, simple=True, separator="/"): x for key, x in jax.tree.leaves_with_path(tree)}
