"""Simplifying a program that is given as text, outside any search."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxevo import config as configs
from jaxevo.config import loading
from jaxevo.core.checks import InputError, prefixed
from jaxevo.core.files import numbered_lines
from jaxevo.core.genome import members, parse, resized
from jaxevo.core.kind import bundled, kind_in, kind_of
from jaxevo.outside.session import session
from jaxevo.runs.compile import placement
from jaxevo.runs.schedule import simplifier
from jaxevo.runs.schedule.champion import Tested, size_of
from jaxevo.runs.schedule.stages import Shared, Stage, stages_of
from jaxevo.runs.store.results import Validation

if TYPE_CHECKING:
    from jaxevo.core.genome import Genome
    from jaxevo.core.task import Task

_FIRST_ATTEMPT = 1 << 30  # Beyond those of any run, whose validation cases have had a part in picking its program.


@dataclass(frozen=True)
class Simplified:
    """What `simplified` returns.

    Attributes:
        program: The simpler program, as text.
        size: Its transitions, nodes or rows.
        score: Its mean score on validation cases that played no part in simplifying, or on the task's fixed list.
        solved: Whether it is a solution.
        validation: The `Validation` on those cases.
        size_before: That of the program given.
        score_before: That of the program given, on validation cases of its own.
    """

    program: str
    size: int
    score: float
    solved: bool
    validation: Validation
    size_before: int
    score_before: float


def simplified(
    program: str,
    task: "str | Path | Task | Callable[..., Task]",
    *,
    genome: "str | Path | Genome | Callable[..., Genome] | None" = None,
    **settings: Any,
) -> Simplified:
    """Simplify a program as a search does at its end, and return a `Simplified`.

    Args:
        program: The text form of a program of any kind.
        task: As for `evolve`.
        genome: As for `evolve`. It gives the edits, and only a kind of your own needs it.
        settings: `tolerance`, `shrink`, `seed`, `max_steps`, and those of the task, as `**{"task.symbols": 3}`.
    """
    if not isinstance(program, str):
        raise InputError(f"simplified takes the text of a program, not {type(program).__name__}")
    return of_text(program, {"task": task, **({} if genome is None else {"genome": genome}), **settings})


def of_text(text: str, settings: Mapping[str, Any], place: str = "") -> Simplified:
    """`place` begins the message of a mistake in the text."""
    world = getattr(settings.get("task"), "world", None)
    with placement.on_host(), session(world):
        stage, program = _prepared(text, settings, place)
        given = Tested(stage.trim(0, program), stage.validate(0, _FIRST_ATTEMPT, program, math.inf))
        final = simplifier.simplified(stage, 0, _FIRST_ATTEMPT + 1, given, lambda size: None)
    score, before = ((one.verdict.full_score - one.verdict.errors) / one.verdict.cases for one in (final, given))
    validation = Validation(final.verdict.cases, final.verdict.failed, stage.task.validation.fixed)
    text, sizes = final.program.text(stage.task.world), [*map(size_of, (final.program, program))]
    return Simplified(text, sizes[0], score, final.solved, validation, sizes[1], before)


def _prepared(text: str, settings: Mapping[str, Any], place: str) -> tuple[Stage, Any]:
    """A stage whose genome is of the program's kind and has room for it, and the program in that genome's arrays."""
    config = configs.compose(settings)
    if own := config["genome"].get("_maker_"):  # It may register the program's kind.
        loading.register_kinds(config, loading.build_task(config))
    with prefixed(place):
        kind = kind_in(lines := numbered_lines(text))
        implied = kind.implied_settings(lines)
    if not own and kind.name not in bundled():
        raise InputError(f"a {kind.name} program is simplified with the operators of its genome; give genome=FILE.py")
    if not own and config["genome"]["name"] != kind.name:
        config = configs.compose(configs.layered(settings, {"genome": kind.name}))
    config = configs.override(config, {k: v for k, v in implied.items() if k.removeprefix("task.") in config["task"]})
    task = loading.build_task(config)
    if task.problem_count > 1:
        how = ", with task.record=NAME" * ("record" in config["task"])
        raise InputError(f"the task has {task.problem_count} problems; name the one that the program is for{how}")
    with prefixed(place):
        programs = parse([text], task)
    if not own:
        known = configs.flattened(config)
        needed = {f"genome.{key}": value for key, value in kind_of(programs).room(members(programs)[0]).items()}
        config = configs.override(
            config, {key: value for key, value in needed.items() if value > (known.get(key) or 0)}
        )
    stage = stages_of(config | {"runs": 1, "initial": [], "stages": []}, Shared())[0]
    with prefixed(place):
        return stage, members(resized(programs, stage.blank))[0]
