"""Reading the files that settings name, each once. From then on a setting's value holds the file's bytes."""

import hashlib
import os
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from jaxevo.config.groups import GROUPS, Config
from jaxevo.config.keys import flattened, is_users_key, public
from jaxevo.config.user_files import UserFile
from jaxevo.core.checks import InputError
from jaxevo.core.files import MAX_FILE_BYTES, InputFile, read_bytes

Files = dict[str, InputFile]  # What one command has read, by absolute path. The settings of a sweep share it.

# os.path takes any text, such as a sequence that is too long for a file's name, where pathlib raises.
# ruff: noqa: PTH100, PTH110, PTH111, PTH112, PTH113, PTH202


class LargeFile(str):
    """The path of a file past the limit on size, which a user's own code may still read. Only its digest is kept."""

    @cached_property
    def digest(self) -> str:
        with open(self, "rb") as file:  # noqa: PTH123
            return hashlib.file_digest(file, "sha256").hexdigest()


def user_file(name: str | os.PathLike, files: Files) -> UserFile:
    if isinstance(name, UserFile):
        return name
    path = os.path.abspath(os.path.expanduser(name))
    if not isinstance(file := files.get(path), UserFile):
        file = files[path] = UserFile(path, read_bytes(file or path))
    return file


def with_files(config: Config, files: Files) -> Config:
    """The config with an `InputFile` for each setting that names a file, in its stages too."""

    def value_of(key: str, value: Any) -> Any:
        group, _, name = key.partition(".")
        if group not in GROUPS or type(value) is not str or not _may_be_path(config[group], name, value):
            return value
        return _read(value, files, required=name in config[group].get("_paths_", ()))

    sections = {
        group: config[group] | {key: value_of(f"{group}.{key}", value) for key, value in public(config[group]).items()}
        for group in GROUPS
    }
    stages = [{key: value_of(key, value) for key, value in stage.items()} for stage in config["stages"]]
    return config | sections | {"stages": stages}


def files_in(config: Config) -> Iterator[InputFile]:
    """The files that its settings name, in the order of their keys."""
    for settings in (flattened(config), *config["stages"]):
        yield from (value for value in settings.values() if isinstance(value, InputFile))


def files_read(config: Config) -> list[InputFile]:
    """Those files, and all that they have read in turn."""
    named = [*files_in(config)]
    return named + [one for file in named if isinstance(file, UserFile) for _, one in sorted(file.companions.items())]


def digests(config: Config) -> list[str]:
    large = [value for value in flattened(config).values() if isinstance(value, LargeFile)]
    return [*dict.fromkeys([file.digest for file in files_read(config)] + [file.digest for file in large])]


def _may_be_path(section: Config, key: str, value: str) -> bool:
    """A bundled part declares its paths. In a user's part, a bare word is taken for a choice."""
    if key in section.get("_paths_", ()):
        return value not in section["_paths_"][key]
    return is_users_key(section, key) and key != "name" and bool(re.search(r"[./]", value))


def _read(text: str, files: Files, required: bool) -> str:
    """Text that names no file stays as it is, for the part to take or refuse."""
    path = os.path.expanduser(text)
    if not text or not os.path.exists(path) or os.path.isdir(path):
        return text
    if not os.path.isfile(path) or path.startswith(("/dev/", "/proc/")):
        raise InputError(f"{text} is a stream, which a run could not name; save it in a file")
    path = os.path.abspath(path)
    if not required and os.path.getsize(path) > MAX_FILE_BYTES:
        return LargeFile(path)
    if path not in files:
        files[path] = InputFile(path, read_bytes(path))
    return files[path]
