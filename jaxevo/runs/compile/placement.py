"""Which device does what. On a machine with a GPU, small work is still far quicker on the CPU.

A GPU takes milliseconds for any generation, and three times as long to compile it. JAX_PLATFORMS overrides all this.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh

from jaxevo.core import arrays, xla
from jaxevo.core.algorithm import Algorithm
from jaxevo.core.task import Task
from jaxevo.evaluation.population import cores_for
from jaxevo.runs.compile import distributed

_LARGE = 1 << 19  # Runs of a program on a case, in a generation. A GPU then soon makes up for its slow start.
_ROUNDS = 16  # The most that count towards that, since rounds follow one another and each must fill the GPU too.
_ACCELERATOR_RUNS = 1 << 21  # Programs times cases, over a batch of runs, that keep an accelerator busy.


class Layout(NamedTuple):
    """On a CPU each core advances a run of its own; with too few runs for that, a run is shared out over the devices.

    Accelerators, and several processes, advance a batch of runs in step. None of this changes a run's result.
    """

    device: Any
    mesh: Mesh | None
    workers: int  # Threads that each advance a batch.
    widths: list[int]  # The sizes that a batch may have, in rising order.
    assistants: int = 0  # Threads that validate, log and simplify for the runs of a batch. Without any, its own does.

    @property
    def width(self) -> int:
        return self.widths[-1]


def layout_for(task: Task, algorithm: Algorithm, population: int, runs: int, copies: Callable[[], int]) -> Layout:
    """`copies()` tells how many copies of a run fit in the memory of the default device."""
    work, outside = population * task.size_of(task.training), task.world.driven_from_host
    device = host() if algorithm.serial or outside else device_for(work * runs, algorithm.rounds)
    with jax.default_device(device):
        room, vectorised = -int(distributed.greatest(-copies())), xla.is_vectorised()
    if outside:  # It shares out each batch itself.
        return Layout(device, None, 1, [1])
    in_step, cores = vectorised or not distributed.alone(), cores_for(task, work * algorithm.rounds)
    useful = max(cores, runs) if vectorised else min(cores, room)
    devices = jax.devices(device.platform)[:useful] if distributed.alone() else jax.devices()
    shared = len(devices) > 1 and (in_step or len(devices) >= 2 * runs)
    workers = 1 if shared or in_step else min(xla.cores(), runs, room)
    places = len(devices) * (max(1, _ACCELERATOR_RUNS // work) if vectorised else 1)
    width = min(runs, places, room) if in_step and (2 * runs > len(devices) or not algorithm.rounds) else 1
    # A CPU compiles a few narrower batches for the last runs. An accelerator would lose more by that than it gains.
    widths = [width] if vectorised else sorted({min(width, arrays.padded(size)) for size in range(1, width + 1)})
    assistants = xla.cores() if width > 1 and distributed.alone() else 0  # Processes must keep in step.
    return Layout(device, Mesh(np.array(devices), "devices") if shared else None, workers, widths, assistants)


def host() -> Any:
    """The device for all but large generations."""
    chosen = jax.config.values["jax_platforms"] or not distributed.alone()
    return jax.local_devices(backend=None if chosen else "cpu")[0]


def on_host() -> AbstractContextManager:
    """Holds for the calling thread only."""
    return jax.default_device(host())


def device_for(work: int, rounds: int) -> Any:
    """The first device for generations of `Algorithm.rounds` rounds, each with `work` programs times cases in all."""
    return jax.local_devices()[0] if work * min(rounds, _ROUNDS) >= _LARGE else host()
