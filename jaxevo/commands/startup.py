"""The global JAX settings of a command. The API changes none."""

import functools
import os

import jax

from jaxevo.core import xla
from jaxevo.runs.compile import cache


@functools.cache
def configure_jax() -> None:
    """Make each core a JAX device and keep compiled code between starts, unless JAX's own variables say otherwise."""
    if jax.config.values["jax_num_cpu_devices"] < 0 and "device_count" not in os.environ.get("XLA_FLAGS", ""):
        jax.config.update("jax_num_cpu_devices", xla.cores())
    jax.config.update("jax_enable_x64", False)
    jax.config.update("jax_traceback_in_locations_limit", 0)  # Lowering would note a stack for every operation.
    cache.enable()


def configure_jax_for_cpu() -> None:
    """For a command that runs a few programs, which is over before a GPU would have started."""
    configure_jax()
    jax.config.update("jax_platforms", jax.config.values["jax_platforms"] or "cpu")
