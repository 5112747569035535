"""The picture of a search's current best, for TensorBoard."""

from functools import partial
from typing import Any

import jax
import numpy as np
from jax import Array

from jaxevo.core.task import Task
from jaxevo.core.world import Case


def portrait(task: Task, program: Any, problem: int = 0) -> bytes | None:
    """A PNG of one program, not a population, on training cases; None if its world has no picture of its own.

    The cases are the same in every call, so that pictures compare. Programs of one shape share a compilation.
    """
    from jaxevo.pictures import views
    from jaxevo.pictures.painters import painter_of

    painter, key = painter_of(task.world), jax.random.key(0)
    if painter.generic:
        return None
    count = min(task.size_of(task.training), 6 if painter.one_scene else 1)
    cases = first_cases(task, count, key, np.int32(problem % task.problem_count))
    return views.trajectories(task, jax.tree.map(lambda leaf: np.asarray(leaf)[None], program), cases, key, "png")


@partial(jax.jit, static_argnums=(0, 1))
def first_cases(task: Task, count: int, key: Array, problem: Array) -> Case:
    return task.cases_of(task.training, key, problem, jax.numpy.arange(count))
