"""Which device does what. On a machine with a GPU, small work is still far quicker on the CPU.

A GPU takes milliseconds for any generation, and three times as long to compile it. JAX_PLATFORMS overrides all this.
"""

from contextlib import AbstractContextManager
from typing import Any

import jax

from jaxevo.runs import team

_LARGE = 1 << 19  # Runs of a program on a case, in a generation. A GPU then soon makes up for its slow start.
_ROUNDS = 16  # The most that count towards that, since rounds follow one another and each must fill the GPU too.


def host() -> Any:
    """The device for all but large generations."""
    chosen = jax.config.values["jax_platforms"] or not team.alone()
    return jax.local_devices(backend=None if chosen else "cpu")[0]


def on_host() -> AbstractContextManager:
    """Holds for the calling thread only."""
    return jax.default_device(host())


def device_for(work: int, rounds: int) -> Any:
    """The first device for generations of `Algorithm.rounds` rounds, each with `work` programs times cases in all."""
    return jax.local_devices()[0] if work * min(rounds, _ROUNDS) >= _LARGE else host()
