"""The Pareto front that a run ends with. One set of validation cases picks its programs, and another measures them."""

import math
from functools import partial
from typing import Any

import jax
import numpy as np
from jax import Array

from jaxevo.core.checks import MAX_INT32
from jaxevo.core.genome import members
from jaxevo.core.task import Task
from jaxevo.evaluation import objectives
from jaxevo.runs.schedule.champion import size_of
from jaxevo.runs.schedule.finalists import distinct
from jaxevo.runs.schedule.stages import Stage, alone
from jaxevo.runs.store.results import FrontMember
from jaxevo.search import loop

_ATTEMPTS = (MAX_INT32, MAX_INT32 - 1)  # No other validation of a run has the cases of these numbers.


def front_of(stage: Stage, run: int, progress: loop.Progress, final: Any) -> list[FrontMember]:
    """From the algorithm's contenders and the run's `final` program, in the order of the objectives."""
    everyone, contending = jax.device_get(stage.algorithm.front(jax.device_get(progress.algorithm)))  # type: ignore[misc]
    contenders = members(jax.tree.map(lambda leaf: leaf[contending], everyone))
    programs = [*distinct([final, *(stage.trim(run, program) for program in contenders)])]
    names = objectives.names_of(stage.task, stage.algorithm.objectives)
    for attempt in _ATTEMPTS:
        measured = [_measured(stage, run, attempt, names, program) for program in programs]
        kept = _undominated(np.array([[*member.objectives.values()] for member in measured]).reshape(-1, len(names)))
        programs, front = [programs[place] for place in kept], [measured[place] for place in kept]
    return front


def files(front: list[FrontMember]) -> dict[str, str]:
    """Each program's text with its figures in a comment, under a file stem that numbers it."""
    texts = {}
    for number, member in enumerate(front, 1):
        figures = {"score": member.score, "size": member.size} | member.objectives
        comment = ", ".join(f"{name} {value:.6g}" for name, value in figures.items() if value is not None)
        texts[f"point-{number:0{len(str(len(front)))}}"] = f"# {' '.join(comment.split())}\n{member.program}"
    return texts


def _undominated(table: np.ndarray) -> list[int]:
    """The finite rows of the first front, in order and without equals. This spares compiling `pareto_ranks` anew."""
    kept: list[int] = []
    for row in np.lexsort(table.T[::-1]):
        if np.isfinite(table[row]).all() and not (table[kept] <= table[row]).all(1).any():
            kept.append(row)
    return kept


def _measured(stage: Stage, run: int, attempt: int, names: tuple[str, ...], program: Any) -> FrontMember:
    verdict, size = stage.validate(run, attempt, program, math.inf), size_of(program)
    values = {"errors": verdict.errors / verdict.cases, "size": size}
    if others := tuple(name for name in names if name not in values):
        seed, problem = stage.run_id(run).seed, run % stage.task.problem_count
        key = loop.key_for(loop.run_key(seed, run), loop.FOR_VALIDATION, attempt)
        values |= dict(zip(others, _means(stage.task, others, key, problem, alone(program)).tolist(), strict=True))
    score = (verdict.full_score - verdict.errors) / verdict.cases
    ordered = {name: values[name] for name in names}
    return FrontMember(ordered, score if math.isfinite(score) else None, size, program.text(stage.task.world))


@partial(jax.jit, static_argnums=(0, 1))
def _means(task: Task, names: tuple[str, ...], key: Array, problem: Array, programs: Any) -> Array:
    cases = task.cases_of(task.validation, key, problem)
    return objectives.table(task, names, programs, cases, *objectives.observed(task, names, programs, cases, key))[0]
