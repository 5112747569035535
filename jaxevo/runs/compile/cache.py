"""Traced and compiled code, kept between starts.

JAX's compilation cache spares a second start the compiler, but not the tracing, which takes seconds. So a search's
functions are also kept there as `jax.export` modules, under a digest of all that tracing them depends on.
"""

import atexit
import hashlib
import json
import os
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import jax
import jaxlib
import platformdirs

from jaxevo.core import xla
from jaxevo.core.checks import InputError
from jaxevo.runs.store import folder

MOST_BYTES = 1 << 30
_OWN_FOLDER, _TRACE = "jaxevo-compiled", ".jaxevo-trace"  # JAX takes any name that ends in -cache for an entry.
_SETTINGS: Any = jax.config  # Its attributes are made at run time.


def enable() -> None:
    """For a command: cache in a folder that no other program uses, and trim that at exit."""
    shared, limit = _SETTINGS.jax_compilation_cache_dir, _SETTINGS.jax_compilation_cache_max_size
    home = Path(shared, _OWN_FOLDER) if shared else platformdirs.user_cache_path("jaxevo")
    jax.config.update("jax_compilation_cache_dir", str(home))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    # JAX's own limit would not count traces, and makes processes wait for a lock.
    jax.config.update("jax_compilation_cache_max_size", -1)
    atexit.register(_trim, home, ("-cache", "-atime", _TRACE), MOST_BYTES if limit < 0 else limit)
    _forget_damaged_entries(home)


def traced(function: Callable, arguments: Any, results: Any, identity: Any | None) -> Callable:
    """`function`, for arguments shaped like these, from the cache if it can be.

    `results` is a pytree above the results: each of its leaves stands for an array, or for a dict of them.

    `identity` is JSON that, with the source of jaxevo, determines the function; None if nothing does.
    """
    directory = _SETTINGS.jax_compilation_cache_dir
    if identity is None or not directory or not _SETTINGS.jax_enable_compilation_cache:
        return function
    structure: Any = jax.tree.structure(arguments)
    outline: Any = jax.tree.structure(results)
    shapes = [jax.ShapeDtypeStruct(leaf.shape, leaf.dtype) for leaf in jax.tree.leaves(arguments)]
    form = [xla.platform(), xla.is_vectorised(), xla.native_loops.value, _jax_settings()]
    described = json.dumps([identity, str(shapes), form, code_digest()], sort_keys=True)
    path = Path(directory, hashlib.sha256(described.encode()).hexdigest() + _TRACE)
    if (module := _load(path)) is None:
        flat = jax.jit(lambda *leaves: outline.flatten_up_to(function(*structure.unflatten(leaves))))
        module = jax.export.export(flat, platforms=["cpu"] if xla.platform() == "cpu" else None)(*shapes).serialize()
        with suppress(InputError):  # A cache that cannot be written costs only time.
            folder.replace(path, hashlib.sha256(module).digest() + module)
        _trim(path.parent, (_TRACE,), MOST_BYTES)
    # Always through the stored form, so that the first start and the second compile the same module.
    call = jax.export.deserialize(module).call
    return lambda *arguments: outline.unflatten(call(*jax.tree.leaves(arguments)))


@cache
def code_digest() -> str:
    """Of the versions of JAX, and of every file of jaxevo."""
    digest = hashlib.sha256(f"{jax.__version__} {jaxlib.__version__}".encode())
    for package in ("jaxevo", "jaxevo.tasks"):
        for file in sorted(Path(str(resources.files(package))).rglob("*")):
            if file.is_file() and file.suffix != ".pyc":
                digest.update(file.read_bytes())
    return digest.hexdigest()


def _jax_settings() -> list:
    variables = sorted(item for item in os.environ.items() if item[0].startswith("JAX_"))
    return [_SETTINGS.jax_default_prng_impl, _SETTINGS.jax_enable_x64, variables]


def _load(path: Path) -> bytearray | None:
    try:
        content = path.read_bytes()
    except OSError:
        return None
    return bytearray(content[32:]) if content[:32] == hashlib.sha256(content[32:]).digest() else None


def _trim(home: Path, endings: tuple[str, ...], most: int) -> None:
    """Of the files with these endings, keep those used last that fit in `most` bytes."""
    with suppress(OSError):  # Another process may be trimming too.
        entries = [(entry.stat(), Path(entry)) for entry in os.scandir(home) if entry.name.endswith(endings)]
        for status, path in sorted(entries, key=lambda entry: -max(entry[0].st_atime, entry[0].st_mtime)):
            most -= status.st_size
            if most < 0:
                path.unlink()


def _forget_damaged_entries(home: Path) -> None:
    """A process killed while it writes an entry leaves half of one, which JAX warns of at every start and keeps."""
    show = warnings.showwarning

    def handle(message: Warning | str, *details: Any, **more: Any) -> None:
        if match := re.match(r"Error reading persistent compilation cache entry for '(\w+)'", str(message)):
            for entry in home.glob(f"{match[1]}-*-cache"):
                with suppress(OSError):
                    entry.unlink()
        elif "persistent compilation cache" not in str(message):  # A cache that cannot be written costs only time.
            show(message, *details, **more)

    warnings.showwarning = handle
