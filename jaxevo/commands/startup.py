"""The global JAX settings of a command. The API changes none."""

import functools
import os
import re
import warnings
from pathlib import Path
from typing import Any

import jax
import platformdirs

from jaxevo.core import xla

_CACHE_BYTES = 1 << 30


@functools.cache
def configure_jax() -> None:
    """Make each core a JAX device and keep compiled code between starts, unless JAX's own variables say otherwise."""
    if jax.config.values["jax_num_cpu_devices"] < 0 and "device_count" not in os.environ.get("XLA_FLAGS", ""):
        jax.config.update("jax_num_cpu_devices", xla.cores())
    jax.config.update("jax_enable_x64", False)
    cache = Path(jax.config.values["jax_compilation_cache_dir"] or platformdirs.user_cache_path("jaxevo"))
    jax.config.update("jax_compilation_cache_dir", str(cache))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    jax.config.update("jax_compilation_cache_max_size", _CACHE_BYTES)
    _forget_damaged_entries(cache)


def configure_jax_for_cpu() -> None:
    """For a command that runs a few programs, which is over before a GPU would have started."""
    configure_jax()
    jax.config.update("jax_platforms", jax.config.values["jax_platforms"] or "cpu")


def _forget_damaged_entries(cache: Path) -> None:
    """A process killed while it writes an entry leaves half of one, which JAX warns of at every start and keeps."""
    show = warnings.showwarning

    def handle(message: Warning | str, *details: Any, **more: Any) -> None:
        if match := re.match(r"Error reading persistent compilation cache entry for '(\w+)'", str(message)):
            for entry in cache.glob(f"{match[1]}-*"):
                entry.unlink(missing_ok=True)
        elif "persistent compilation cache" not in str(message):  # A cache that cannot be written costs only time.
            show(message, *details, **more)

    warnings.showwarning = handle
