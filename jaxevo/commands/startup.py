"""The global JAX settings of a command."""

import functools

import jax

from jaxevo.core import xla
from jaxevo.runs.compile import cache


@functools.cache
def configure_jax() -> None:
    """Make each core a JAX device and keep compiled code between starts, unless JAX's own variables say otherwise."""
    xla.make_cores_devices()
    jax.config.update("jax_enable_x64", False)
    jax.config.update("jax_traceback_in_locations_limit", 0)  # Lowering would note a stack for every operation.
    cache.enable()


def configure_jax_for_cpu() -> None:
    """For a command that runs a few programs, which is over before a GPU would have started."""
    configure_jax()
    jax.config.update("jax_platforms", jax.config.values["jax_platforms"] or "cpu")
