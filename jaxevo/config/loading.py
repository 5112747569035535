"""From settings to the task, genome and algorithm that they name. Each is built and checked once."""

import dataclasses
import functools
import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from jaxevo.config.algorithm_contract import check_algorithm, check_selection
from jaxevo.config.contract import check_shapes
from jaxevo.config.genome_contract import checked_genome
from jaxevo.config.groups import Config
from jaxevo.config.keys import public
from jaxevo.config.makers import Maker
from jaxevo.config.settings import compose, task_search
from jaxevo.core.algorithm import Algorithm
from jaxevo.core.checks import InputError
from jaxevo.core.genome import Genome, Origin
from jaxevo.core.task import Task, Vocabulary
from jaxevo.outside.session import adopt
from jaxevo.search.complete import completed, takes
from jaxevo.search.counting import least_evaluations


def load_task(name: str | Path, max_steps: int | None = None, **settings: Any) -> Task:
    """Make a `Task`.

    Args:
        name: A bundled task, such as "switch", or the path of a .py file that defines `task`.
        max_steps: If given, it replaces the task's own budget of steps.
        settings: Those that `train` takes as `task.KEY`.

    >>> load_task("switch", symbols=2).world.actions
    ('left', 'right', 'write0', 'write1', 'write2')
    """
    config = _compose("task", name, settings, max_steps=max_steps)
    task = build_task(config)
    return task if "_maker_" in config["task"] else dataclasses.replace(task, search=task_search(str(name)))


def load_genome(name: str | Path, task: Task, **settings: Any) -> Genome:
    """Make the `Genome`, or search space, for a task. Use `_replace` on the result to change an operator.

    Args:
        name: A bundled genome, such as "fsa", or the path of a .py file that defines `genome`.
        task: The `Task` whose registers, actions or symbols the programs use.
        settings: Those that `train` takes as `genome.KEY`.
    """
    return build_genome(_compose("genome", name, settings), task)


def load_algorithm(name: str | Path, genome: Genome, population: int = 300, **settings: Any) -> Algorithm:
    """Make an `Algorithm`, to pass to `evolve` or to drive by `ask` and `tell`.

    Args:
        name: A bundled algorithm, such as "lexicase", or the path of a .py file that defines `algorithm`.
        genome: The `Genome` whose programs it searches.
        population: How many programs it keeps.
        settings: Those that `train` takes as `algorithm.KEY`. `selection` may be a function of your own.
    """
    config, genome = _compose("algorithm", name, settings, population=population), checked_genome(genome)
    return build_algorithm(config, genome)._replace(made_with={"genome": genome, "population": population})


def build_task(config: Config) -> Task:
    section, max_steps = config["task"], config["max_steps"]
    vocabulary = {key: section[key] for key in Vocabulary._fields if key in section}
    if "_maker_" in section:
        maker = _maker(section["_maker_"], "task")
        task = maker.make(section, max_steps=max_steps)
        if maker.file:
            with maker.running():
                check_shapes(task)
        task = dataclasses.replace(task, max_steps=max_steps or task.max_steps)
    else:
        task = _build({key: value for key, value in section.items() if key not in vocabulary}, max_steps=max_steps)
    adopt(task.world)  # That of a user's file was made with the config, before the session.
    return dataclasses.replace(task, vocabulary=task.vocabulary._replace(**vocabulary))


def build_genome(config: Config, task: Task) -> Genome:
    section = config["genome"]
    if "_maker_" not in section:
        return _build(section, task)._replace(origin=Origin(task))
    return checked_genome(_made(section, "genome", Genome, task), task)


def register_kinds(config: Config, task: Task) -> None:
    """Run a user's genome function, if there is one, since it may register the kind of the programs to be read."""
    if config["genome"].get("_maker_"):
        _made(config["genome"], "genome", Genome, task)


def build_algorithm(config: Config, genome: Genome, task: Task | None = None) -> Algorithm:
    """Given the task, a user's algorithm or selection is also checked on it."""
    section = innermost = config["algorithm"]
    if inner := section.get("_base_"):
        own = {key: section[key] for key in section if key in public(inner) or "selection" in key}
        base = functools.partial(_algorithm, innermost := inner | own | {"name": inner["name"]})
        section = {key: value for key, value in section.items() if key not in own} | {"base": base}
    algorithm = _algorithm(section, genome, config["population"])
    if task and "_selection_" in innermost:
        check_selection(_selection(innermost), config["population"], task.size_of(task.training))
    if task and "_maker_" in innermost:
        check_algorithm(base(genome, config["population"] // section["count"]) if inner else algorithm, genome, task)
    return completed(algorithm)


def _algorithm(section: Config, genome: Genome, population: int) -> Algorithm:
    if "_selection_" in section:
        section = {key: value for key, value in section.items() if "." not in key} | {"selection": _selection(section)}
    if "_maker_" in section:
        own, task = _made(section, "algorithm", Algorithm, genome, population), genome.origin.task
        if task and callable(own.ask) and takes(own.ask, "score") and not own.generation:
            check_algorithm(own, genome, task)
            return own._replace(least_evaluations=max(own.least_evaluations, least_evaluations(own, task)))
        return own
    return _build(section, genome, population=population)


def _selection(section: Config) -> Callable:
    maker = _maker(section["_selection_"], "algorithm.selection")
    keywords = maker.keywords({key.removeprefix("selection."): value for key, value in section.items() if "." in key})
    return functools.update_wrapper(functools.partial(maker.function, **keywords), maker.function)


def _maker(maker: Maker | None, key: str) -> Maker:
    if maker is None:
        again = {"task": "task", "algorithm.selection": f"**{{{key!r}: ...}}"}.get(key, f"{key}=...")
        raise InputError(
            f"this run's {key} was made in Python; pass it again, as in jaxevo.evolve({again}, resume=...)"
        )
    return maker


def _made(section: Config, group: str, record: type, *given: Any) -> Any:
    maker = _maker(section["_maker_"], group)
    if not isinstance(part := maker.make(section, *given), record):
        place, must = f"{maker.file}: " if maker.file else "", "be a name, a .py file, a function or"
        raise InputError(
            f"{place}{group} must {must if maker.is_value else 'return'} a jaxevo.{record.__name__}, "
            f"not {type(part).__name__}"
        )
    return part


def _compose(group: str, name: Any, settings: dict[str, Any], **top: Any) -> Config:
    return compose({group: name} | {f"{group}.{key}": value for key, value in settings.items()} | top)


def _build(section: Config, *parts: Any, **top: Any) -> Any:
    # Not `hydra.utils.instantiate`, which would resolve `${...}` in users' text and wrap their errors.
    settings = {key: value for key, value in public(section).items() if key != "name"}
    return pkgutil.resolve_name(section["_target_"])(*parts, **settings, **top)
