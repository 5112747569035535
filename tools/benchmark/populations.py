"""Populations to time, from real searches: random and evolved programs halt very differently."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import jax
import numpy as np
from jax import Array

import jaxevo
from jaxevo.config import compose
from jaxevo.core import arrays, random
from jaxevo.core.genome import Programs
from jaxevo.search import loop
from tools.benchmark.searches import parts

STAGES = ("random", "evolved part-way", "evolved to the end")


def searched(settings: Mapping[str, Any], seed: int, size: int) -> dict[str, Programs]:
    """At least `size` programs at each stage, as NumPy arrays: the populations of as many searches as that takes.

    The searches are those of `train` with these settings. Part-way is half-way from the last restart to the end.
    """
    config = compose(settings)
    task, _, algorithm = parts(config)
    for_validation, for_searches = jax.random.split(jax.random.key(seed))
    validation = jax.jit(task.validation.sample)(for_validation)
    generation = jax.jit(partial(_generation, task, algorithm))

    def solves(program: Any) -> bool:
        alone = jax.tree.map(lambda leaf: leaf[None], program)
        return not np.any(jaxevo.evaluate(task, alone, validation).errors)

    def search(key: Array) -> list[Programs]:
        state, history, start = algorithm.init(key), [], 0
        for number in range(config["generations"]):
            start = number if state.fresh else start
            state, report = generation(key, number, state)
            report = jax.device_get(report)
            history.append(report.programs)
            if report.best_fitness.loss <= 0 and solves(report.best):
                break
        return [history[0], history[(start + len(history)) // 2], history[-1]]

    searches = [search(jax.random.fold_in(for_searches, run)) for run in range(-(-size // config["population"]))]
    return dict(zip(STAGES, jax.tree.map(lambda *leaves: np.concatenate(leaves), *searches), strict=True))


def visited(settings: Mapping[str, Any], seed: int, size: int) -> dict[str, Programs]:
    """At least `size` random programs, and as many evolved ones: one search's generations, the latest first."""
    config, key = compose(settings), jax.random.key(seed)
    task, genome, algorithm = parts(config)
    generation = jax.jit(partial(loop.generation, task, algorithm, key))
    progress, history = loop.start(algorithm, key), []
    for _ in range(-(-size // config["population"])):
        progress, report, _ = generation(progress, np.int32(0))
        history.append(report.programs)
    drawn = jax.jit(jax.vmap(genome.random))(random.split_array(key, size))
    return jax.device_get({"random": drawn, "evolved": arrays.join(*reversed(history))})


def first(programs: Programs, size: int) -> Programs:
    """The first `size` programs, on the device; too few are repeated."""
    return jax.device_put(jax.tree.map(lambda leaf: leaf[np.arange(size) % len(leaf)], programs))


def _generation(task: jaxevo.Task, algorithm: Any, key: Array, number: Array, state: Any) -> tuple[Any, Any]:
    for_cases, for_ask, for_tell = jax.random.split(jax.random.fold_in(key, number), 3)
    programs, state = algorithm.ask(for_ask, state)
    return algorithm.tell(for_tell, state, programs, *jaxevo.evaluate(task, programs, task.training.sample(for_cases)))
