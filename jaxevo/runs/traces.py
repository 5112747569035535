"""Traced functions, kept beside JAX's compilation cache.

That cache spares a second start the compiler, but not the tracing, which takes seconds. So a search's functions are
also kept as `jax.export` modules, under a digest of all that tracing them depends on.
"""

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import jax
import jaxlib

from jaxevo.config.contract import check_shapes
from jaxevo.core import xla
from jaxevo.core.checks import InputError
from jaxevo.core.task import Task
from jaxevo.runs import folder

_KEPT = 512  # Modules, of about 200 kB each.
_SETTINGS: Any = jax.config  # Its attributes are made at run time.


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
    described = json.dumps([identity, str(shapes), xla.platform(), _environment()], sort_keys=True)
    path = Path(directory, "traces", hashlib.sha256(described.encode()).hexdigest())
    if (module := _load(path)) is None:
        flat = jax.jit(lambda *leaves: outline.flatten_up_to(function(*structure.unflatten(leaves))))
        module = jax.export.export(flat, platforms=["cpu"] if xla.platform() == "cpu" else None)(*shapes).serialize()
        _keep(path, module)
    # Always through the stored form, so that the first start and the second compile the same module.
    call = jax.export.deserialize(module).call
    return lambda *arguments: outline.unflatten(call(*jax.tree.leaves(arguments)))


def task_digest(task: Task) -> str:
    """A digest of what a user's task computes. It changes with any code or data behind that, wherever they lie."""
    text = check_shapes(task).lower(lowering_platforms=("cpu",)).as_text()
    sizes = [sampler and (sampler.size, sampler.fixed) for sampler in (task.training, task.validation, task.test)]
    world = [getattr(task.world, name, None) for name in ("registers", "actions", "restart", "alphabet")]
    ranges = [(*descriptor[:3], descriptor.bins) for descriptor in task.descriptors]
    rest = [sizes, world, ranges, task.max_steps, task.solvable, task.minimize, task.problems]
    return hashlib.sha256(f"{text}{rest}".encode()).hexdigest()


def _load(path: Path) -> bytearray | None:
    try:
        content = path.read_bytes()
    except OSError:
        return None
    return bytearray(content[32:]) if content[:32] == hashlib.sha256(content[32:]).digest() else None


def _keep(path: Path, module: bytearray) -> None:
    with suppress(OSError, InputError):  # A cache that cannot be written costs only time.
        folder.replace(path, hashlib.sha256(module).digest() + module)
        for old in sorted(path.parent.iterdir(), key=lambda entry: entry.stat().st_mtime)[:-_KEPT]:
            old.unlink()


@cache
def _environment() -> str:
    digest = hashlib.sha256(f"{jax.__version__} {jaxlib.__version__}".encode())
    digest.update(f"{_SETTINGS.jax_default_prng_impl} {_SETTINGS.jax_enable_x64}".encode())
    digest.update(str(sorted(item for item in os.environ.items() if item[0].startswith("JAX_"))).encode())
    for package in ("jaxevo", "jaxevo.tasks"):
        for file in sorted(Path(str(resources.files(package))).rglob("*")):
            if file.is_file() and file.suffix != ".pyc":
                digest.update(file.read_bytes())
    return digest.hexdigest()
