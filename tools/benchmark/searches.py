"""jaxevo's searches inside this process, without start-up, validation or files, to time their generations."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh

import jaxevo
from jaxevo.config import loading
from jaxevo.core.algorithm import Algorithm
from jaxevo.core.genome import Genome
from jaxevo.search import loop


def parts(config: Mapping[str, Any]) -> tuple[jaxevo.Task, Genome, Algorithm]:
    task = loading.build_task(config)
    genome = loading.build_genome(config, task)
    return task, genome, loading.build_algorithm(config, genome)


def compiled(config: Mapping[str, Any], mesh: Mesh | None = None) -> Callable[[int], loop.Progress]:
    """From a run's number to its end: its first program without an error, its own stop rule, or `generations`.

    These are the calls that `train` makes, with all the measurements for its logs. A `mesh` shares them out.
    """
    (task, _, algorithm), zero = parts(config), np.int32(0)
    start, advance = jax.jit(partial(loop.start, algorithm)), jax.jit(partial(loop.advance, task, algorithm))
    key_of = jax.jit(loop.run_key)

    def search(run: int) -> loop.Progress:
        with jax.set_mesh(mesh):
            key = key_of(config["seed"], run)
            now = start(key)
            while (done := int(now.generation)) < config["generations"]:
                now = advance(key, now, np.int32(min(done + loop.BLOCK, config["generations"])), zero, zero).progress
                if now.finished or (task.solvable and float(now.best_fitness.loss) <= 0):
                    break
        return now

    search(0)
    return search
