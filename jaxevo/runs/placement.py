"""Which device does what. On a machine with a GPU, small work is still far quicker on the CPU.

A GPU takes milliseconds for any generation, and three times as long to compile it. JAX_PLATFORMS overrides all this.
"""

from contextlib import AbstractContextManager
from typing import Any

import jax

from jaxevo import kernel
from jaxevo.runs import team

_RUNS_PER_CORE = 1 << 15  # Programs times cases at a time, which a core takes about as long for as a GPU for any.


def host() -> Any:
    """The device for all but large generations."""
    chosen = jax.config.values["jax_platforms"] or not team.alone()
    return jax.local_devices(backend=None if chosen else "cpu")[0]


def on_host() -> AbstractContextManager:
    """Holds for the calling thread only."""
    return jax.default_device(host())


def device_for(runs: int) -> Any:
    """The first device for generations with this many programs times cases, over all runs of a batch."""
    return jax.local_devices()[0] if runs >= _RUNS_PER_CORE * kernel.cores() else host()
