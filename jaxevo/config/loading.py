"""From settings to the task, genome and algorithm that they name."""

import dataclasses
import functools
import pkgutil
from pathlib import Path
from typing import Any

from jaxevo.config import task_file
from jaxevo.config.settings import OWN_TASK, PRIVATE, Config, compose, task_search
from jaxevo.core.algorithm import Algorithm
from jaxevo.core.checks import InputError
from jaxevo.core.genome import Genome
from jaxevo.core.task import Task, Vocabulary


def load_task(name: str | Path, max_steps: int | None = None, **settings: Any) -> Task:
    """A bundled task, or that of a .py file. `settings` are those that `train` takes as `task.KEY`.

    >>> load_task("switch", symbols=2).world.actions
    ('left', 'right', 'write0', 'write1', 'write2')
    """
    task = build_task(_compose("task", str(name), settings, max_steps=max_steps))
    return task if task_file.is_named(name) else dataclasses.replace(task, search=task_search(str(name)))


def load_genome(name: str, task: Task, **settings: Any) -> Genome:
    """A search space for a task. `settings` are the keys of its file in configs/genome."""
    return build_genome(_compose("genome", name, settings), task)


def load_algorithm(name: str, genome: Genome, population: int = 300, **settings: Any) -> Algorithm:
    """An algorithm over a genome. `settings` are the keys of its file in configs/algorithm."""
    return build_algorithm(_compose("algorithm", name, settings, population=population), genome)


def build_task(config: Config) -> Task:
    if config["task"]["name"] == OWN_TASK:
        raise InputError("this run's task was made in Python; pass it again, as in jaxevo.evolve(task, resume=...)")
    own = {key: value for key, value in config["task"].items() if key not in Vocabulary._fields}
    vocabulary = Vocabulary(*(config["task"][key] for key in Vocabulary._fields))
    if task_file.is_named(own["name"]):
        task = task_file.TaskFile(own["name"]).task(own, config["max_steps"], checked=True)
        return dataclasses.replace(task, vocabulary=vocabulary, max_steps=config["max_steps"] or task.max_steps)
    return dataclasses.replace(_build(own, max_steps=config["max_steps"]), vocabulary=vocabulary)


def build_genome(config: Config, task: Task) -> Genome:
    return _build(config["genome"], task)


def build_algorithm(config: Config, genome: Genome) -> Algorithm:
    section = config["algorithm"]
    if inner := section.get("_base_"):
        base = functools.partial(_build, inner | {key: section[key] for key in inner if key not in PRIVATE})
        section = {key: value for key, value in section.items() if key in PRIVATE or key not in inner} | {"base": base}
    return _build(section, genome, population=config["population"])


def _compose(group: str, name: str, settings: dict[str, Any], **top: Any) -> Config:
    return compose({group: name} | {f"{group}.{key}": value for key, value in settings.items()} | top)


def _build(section: Config, *parts: Any, **top: Any) -> Any:
    # Not `hydra.utils.instantiate`, which would resolve `${...}` in users' text and wrap their errors.
    settings = {key: value for key, value in section.items() if key not in ("name", *PRIVATE)}
    return pkgutil.resolve_name(section["_target_"])(*parts, **settings, **top)
