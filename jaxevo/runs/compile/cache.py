"""Traced and compiled code, kept between starts.

JAX's compilation cache spares a second start the compiler, but not the tracing, which takes seconds. So a search's
functions are also kept there as `jax.export` modules, under a digest of all that tracing them depends on.
"""

import atexit
import dataclasses
import os
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax
import jaxlib

from jaxevo.core import memo, xla

MOST_BYTES = 1 << 30
_SETTINGS: Any = jax.config  # Its attributes are made at run time.


def enable() -> None:
    """For a command: cache in a folder that no other program uses, and trim that at exit."""
    shared, limit = _SETTINGS.jax_compilation_cache_dir, _SETTINGS.jax_compilation_cache_max_size
    home = memo.home(shared)
    jax.config.update("jax_compilation_cache_dir", str(home))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    # JAX's own limit would not count traces, and makes processes wait for a lock.
    jax.config.update("jax_compilation_cache_max_size", -1)
    atexit.register(_trim, home, ("-cache", "-atime", memo.ENDING), MOST_BYTES if limit < 0 else limit)
    _forget_damaged_entries(home)


def remembered(identity: Any | None, compute: Callable[[], memo.T]) -> memo.T:
    """What `compute` gives, from the cache if it can be.

    `identity` is JSON that, with the source of jaxevo and JAX's settings, determines the value; None if nothing does.
    """
    if identity is None or not (directory := _directory()):
        return compute()

    def with_room() -> memo.T:
        _trim(Path(directory), (memo.ENDING,), MOST_BYTES)
        return compute()

    form = [xla.platform(), xla.is_vectorised(), xla.native_loops.value, _jax_settings()]
    return memo.remembered(directory, [identity, form, code_digest()], with_room)


def traced(function: Callable, arguments: Any, results: Any, identity: Any | None) -> Callable:
    """`function`, for arguments shaped like these, from the cache if it can be. `identity` is as for `remembered`.

    `results` is a pytree above the results: each of its leaves stands for an array, or for a dict of them.
    """
    if identity is None or not _directory():
        return function
    structure: Any = jax.tree.structure(arguments)
    outline: Any = jax.tree.structure(results)
    avals = map(jax.typeof, jax.tree.leaves(arguments))
    shapes = [jax.ShapeDtypeStruct(one.shape, one.dtype, weak_type=one.weak_type) for one in avals]
    flat = jax.jit(lambda *leaves: outline.flatten_up_to(function(*structure.unflatten(leaves))))

    def stored() -> bytearray | None:
        flat.trace(*shapes)  # A mistake in the function shows here, and JAX keeps the trace.
        with suppress(Exception):  # Not all can be stored: a call back into Python, say, or a key of another generator.
            return jax.export.export(flat, platforms=["cpu"] if xla.platform() == "cpu" else None)(*shapes).serialize()
        return None

    # Always through the stored form, so that the first start and the second compile the same module.
    module = remembered([identity, str(shapes)], stored)
    call = _callable(module) if module else flat
    return lambda *arguments: outline.unflatten(call(*jax.tree.leaves(arguments)))


def _callable(module: bytearray) -> Callable:
    """JAX imports SciPy's LAPACK for any module that is marked as a CPU's, which takes a fifth of JAX's own start."""
    exported = jax.export.deserialize(module)
    if exported.platforms == ("cpu",) and b"lapack" not in module:
        unchecked = (jax.export.DisabledSafetyCheck.platform(),)
        exported = dataclasses.replace(exported, platforms=("host",), disabled_safety_checks=unchecked)
    return exported.call


def code_digest() -> str:
    """Of the versions of JAX, and of every file of jaxevo."""
    return f"{memo.files_digest('jaxevo', 'jaxevo.tasks')} {jax.__version__} {jaxlib.__version__}"


def _directory() -> str | None:
    return _SETTINGS.jax_compilation_cache_dir if _SETTINGS.jax_enable_compilation_cache else None


def _jax_settings() -> list:
    variables = sorted(item for item in os.environ.items() if item[0].startswith("JAX_") and "CACHE" not in item[0])
    return [_SETTINGS.jax_default_prng_impl, _SETTINGS.jax_enable_x64, _SETTINGS.jax_threefry_partitionable, variables]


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
