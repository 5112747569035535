"""Values that are slow to compute, kept in files between starts. Nothing here imports JAX."""

import functools
import hashlib
import json
import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from importlib import resources
from pathlib import Path
from typing import Any, TypeVar

import platformdirs

T = TypeVar("T")

ENDING = ".jaxevo-trace"  # JAX takes any name that ends in -cache for an entry of its own.
_OWN_FOLDER = "jaxevo-compiled"


def home(shared: str | None) -> Path:
    """The commands' cache: a folder that no other program uses, within the `shared` one if that is given."""
    return Path(shared, _OWN_FOLDER) if shared else platformdirs.user_cache_path("jaxevo")


def remembered(folder: str | Path | None, key: Any, compute: Callable[[], T]) -> T:
    """What `compute` gives, from a file in `folder` if it has been computed for this `key` before.

    The key is JSON that determines the value. Without a folder or a key, nothing is kept. A file begins with the hash
    of its rest, so one that is damaged or half written is only computed again.
    """
    if not folder or key is None:
        return compute()
    path = Path(folder, hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest() + ENDING)
    with suppress(OSError):
        if (content := path.read_bytes())[:32] == hashlib.sha256(content[32:]).digest():
            return pickle.loads(content[32:])
    content = pickle.dumps(value := compute())
    with suppress(OSError):  # A cache that cannot be written costs only time.
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(hashlib.sha256(content).digest() + content)
    return value


@functools.cache
def files_digest(*packages: str) -> str:
    """Of the name and the bytes of every file in these packages."""
    digest = hashlib.sha256()
    for top in (str(resources.files(package)) for package in packages):
        for place, _, names in sorted(os.walk(top)):
            for name in sorted(name for name in names if ".pyc" not in name):
                digest.update(f"{place.removeprefix(top)}/{name}".encode() + Path(place, name).read_bytes())
    return digest.hexdigest()
