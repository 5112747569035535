"""One program on a user's inputs, as records to print."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import jax

from jaxevo import kernel, loading
from jaxevo.checks import InputError, numbered_lines, prefixed
from jaxevo.config import Config, override
from jaxevo.evaluation.population import finish
from jaxevo.genomes.base import Programs, kind_of, parse
from jaxevo.task import Task
from jaxevo.worlds.base import Case, World

_BATCH_CHARACTERS = 1 << 22  # Inputs are padded to the longest of their batch; this bounds the batch's memory.


def task_for(config: Config, source: str, text: str) -> Task:
    """The task, with the settings that the program implies."""
    with prefixed(f"{source}, "):
        lines = numbered_lines(text)
        implied = getattr(kind_of(lines), "implied_settings", lambda _: {})(lines)
    known = {key: value for key, value in implied.items() if key.removeprefix("task.") in config["task"]}
    return loading.build_task(override(config, known))


def play(
    config: Config, source: str, text: str, inputs: Sequence[tuple[str, str]]
) -> tuple[Task, list[dict[str, Any]]]:
    """The task, and a record for each of `inputs`, which are (place, text); with none, for the task's training cases."""
    task, key = task_for(config, source, text), jax.random.key(config["seed"])
    with prefixed(f"{source}, "):
        program = parse([text], task)
    if not inputs:
        return task, _records(task, program, jax.jit(task.training.sample)(key), key)
    records: dict[int, dict[str, Any]] = {}
    for batch in _batches([text for _, text in inputs]):
        records |= zip(
            batch, _records(task, program, _cases(task, [inputs[index] for index in batch]), key), strict=True
        )
    return task, [records[index] for index in range(len(inputs))]


def _batches(texts: Sequence[str]) -> Iterator[list[int]]:
    """Indices, longest inputs first, so that one long input does not widen all the short ones."""
    order = iter(sorted(range(len(texts)), key=lambda index: -len(texts[index])))
    for longest in order:
        yield sorted([longest, *itertools.islice(order, _BATCH_CHARACTERS // max(64, len(texts[longest])))])


def _cases(task: Task, inputs: Sequence[tuple[str, str]]) -> Case:
    try:
        return task.cases_from([text for _, text in inputs])
    except InputError as error:
        raise InputError(f"{inputs[error.item][0]}{error}") from None


def _records(task: Task, program: Programs, cases: Case, key: jax.Array) -> list[dict[str, Any]]:
    cases, (outcome, states) = jax.device_get((cases, finish(task, program, cases, key)))
    leaves, structure = jax.tree.flatten((cases, jax.tree.map(lambda leaf: leaf[0], states)))
    figures = ("steps", "errors") if isinstance(task.world, World) else ("errors",)
    return [
        task.describe(*structure.unflatten([leaf[index] for leaf in leaves]))
        | {name: getattr(outcome, name)[0, index].item() for name in figures}
        for index in range(kernel.count(cases))
    ]
