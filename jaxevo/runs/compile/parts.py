"""A search's task, genome and algorithm, taken apart into what is compiled in and what is passed as arguments."""

import copy
import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxevo.core.algorithm import Algorithm
from jaxevo.core.genome import Genome
from jaxevo.core.parameters import combine, partition, replaced
from jaxevo.core.task import FEW_CASES, Task

_FUNCTIONS = ("population_errors", "training", "validation", "test", "errors", "budget", "full_score", "guide")
# Compiled code has no use for these fields of a task.
_ON_HOST: dict[str, Any] = dict.fromkeys(("metrics", "read", "describe", "layout", "read_file")) | {"search": {}}


class Parts(NamedTuple):
    task: Task
    genome: Genome
    algorithm: Algorithm


class Template(NamedTuple):
    """Parts without their arguments. Tracing a search depends on nothing else."""

    bound: Any  # The rest of the world's data, the task's functions, the genome and the algorithm, from `partition`.
    task: Task  # With its other fields.

    def filled(self, data: Sequence[Any], parameters: Sequence[Any]) -> Parts:
        """The parts with these arguments, which are shaped like those that `taken_apart` gives."""
        given = [own if shared is None else shared for shared, own in zip(data, parameters, strict=True)]
        attributes, functions, genome, algorithm = combine(given, self.bound)
        world = self.task.world
        if attributes:
            vars(world := copy.copy(world)).update(attributes)
        return Parts(_in_world(dataclasses.replace(self.task, **functions), world), genome, algorithm)


def taken_apart(parts: Parts) -> tuple[Template, list[Any], list[Any]]:
    """The template, the data and the parameters. Each of the two lists has None where the other has an array.

    The data are the arrays of the world and of the task's functions, which all runs of a batch have in common. The
    parameters are the other numbers that the parts carry with `bind`, in which those runs may differ.
    """
    world = parts.task.world
    bare, attributes = world.without_data() if "without_data" in vars(type(world)) else (world, {})
    task = dataclasses.replace(_in_world(parts.task, bare), problems=[""] * len(parts.task.problems), **_ON_HOST)
    functions = {name: getattr(task, name) for name in _FUNCTIONS}
    for name, least in (("validation", 0), ("test", FEW_CASES + 1)):  # Nothing follows from the size of a test set.
        if (cases := functions[name]) and (room := task.room_of(cases._replace(size=max(cases.size, least)))):
            functions[name] = cases._replace(size=room)
    given, bound = partition((attributes, functions, *parts[1:]))
    shared = {*map(id, jax.tree.leaves(attributes)), *(id(one) for one in jax.tree.leaves(functions) if _is_table(one))}
    data, parameters = ([one if (id(one) in shared) == side else None for one in given] for side in (True, False))
    return Template(bound, dataclasses.replace(task, **dict.fromkeys(_FUNCTIONS))), data, parameters  # type: ignore[arg-type]


def _in_world(task: Task, world: Any) -> Task:
    """The task with another world, which its bound functions get too."""
    fields = {name: getattr(task, name) for name in (*_FUNCTIONS, "world", "quick_budget", "descriptors")}
    return dataclasses.replace(task, **replaced(fields, task.world, world))


def _is_table(leaf: Any) -> bool:
    return isinstance(leaf, jax.Array | np.ndarray) and leaf.ndim > 0
