"""`tartarus`: push six boxes against the walls of a small room, seeing only the cells around (Teller, 1994)."""

import itertools
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo import InputError, Sampler, Task, arrays, evaluate, quoted, random, within

from .tartarus_world import BOXES, HEADINGS, MOVES, SIDE, Room, TartarusWorld, boxes_in, cell, room_of, score

BEST_SCORE = 10  # Four boxes in corners, and two along walls.

_INNER = [cell(row, column) for row in range(1, SIDE - 1) for column in range(1, SIDE - 1)]
_POSES = (len(_INNER) - BOXES) * len(HEADINGS)  # Of the robot, in each layout.
_QUICK_STEPS = 4 * MOVES  # In training, where many programs wait for ever.
_EXAMPLE = "....../.oo.../..^o../.o..o./...o../......"


def tartarus(cases: int, validation: int, steps: int, max_steps: int | None) -> Task:
    """The task of configs/task/tartarus.yaml. A case is a `Room` before the first move."""
    within("task.cases", cases, 1, 100_000)
    within("task.validation", validation, 1, starts().size)
    within("task.steps", steps, MOVES)

    def metrics(programs: Any) -> dict[str, float]:
        every = jax.jit(starts().sample)(random.key(0))
        errors = np.asarray(evaluate(task, programs, every).errors)
        return {"score over all starts": BEST_SCORE - float(errors.mean())}

    training = Sampler(cases, lambda key, _: _start(random.below(key, starts().size)))
    task = Task(
        TartarusWorld(),
        training,
        starts() if validation == starts().size else training._replace(size=validation),
        lambda _, room: BEST_SCORE - score(room),
        lambda _: steps,
        max_steps,
        full_score=lambda _: BEST_SCORE,
        solvable=False,
        quick_budget=lambda _: min(steps, _QUICK_STEPS),
        metrics=metrics,
        read=_read,
        describe=lambda start, room: {"input": _text(start), "output": _text(room), "score": int(score(room))},
    )
    return task


def starts() -> Sampler:
    """All 297,040 starts."""
    return Sampler(len(_layouts()[0]) * _POSES, lambda _, number: _start(number), fixed=True)


@cache
def _layouts() -> tuple[np.ndarray, np.ndarray]:
    """For each layout the cells of its boxes, uint8[layouts, BOXES], and its other inner cells."""
    chosen = np.array([*itertools.combinations(_INNER, BOXES)], np.uint8)
    has_box = (chosen[..., None] == _INNER).any(1)
    grid = has_box.reshape(-1, SIDE - 2, SIDE - 2)
    allowed = ~(grid[:, 1:, 1:] & grid[:, 1:, :-1] & grid[:, :-1, 1:] & grid[:, :-1, :-1]).any((1, 2))
    free = np.array(_INNER, np.uint8)[np.nonzero(~has_box)[1]].reshape(len(chosen), -1)
    return chosen[allowed], free[allowed]


def _start(number: Array) -> Room:
    (boxes, free), (layout, pose) = map(jnp.asarray, _layouts()), jnp.divmod(number, _POSES)
    place, heading = jnp.divmod(pose, len(HEADINGS))
    return room_of(arrays.at(boxes, layout), arrays.at(free, layout, place), heading)  # type: ignore[arg-type]


def _read(inputs: Sequence[str]) -> Room:
    def parts(item: int, text: str) -> tuple[list[int], int, int]:
        rows = re.split(r"[\s/]+", text.strip().lower())
        marks = "".join(rows)
        robots = [(place, HEADINGS.index(mark)) for place, mark in enumerate(marks) if mark in HEADINGS]
        boxes = [cell(*divmod(place, SIDE)) for place, mark in enumerate(marks) if mark == "o"]
        if [*map(len, rows)] != [SIDE] * SIDE or set(marks) - {*".o", *HEADINGS}:
            fault = f"must be {SIDE} rows of {SIDE} cells, each '.', 'o' for a box, or one of {HEADINGS} for the robot"
        elif len(robots) != 1 or len(boxes) != BOXES:
            fault = f"must have one robot and {BOXES} boxes, not {len(robots)} and {len(boxes)}"
        elif {*boxes, robot := cell(*divmod(robots[0][0], SIDE))} - {*_INNER}:
            fault = "must have the robot and the boxes away from the walls"
        else:
            return boxes, robot, robots[0][1]
        raise InputError(f"the start {quoted(text)} {fault}, as in {_EXAMPLE}", item)

    return jax.jit(jax.vmap(room_of))(*map(np.array, zip(*itertools.starmap(parts, enumerate(inputs)), strict=True)))


def _text(room: Room) -> str:
    marks = np.where(boxes_in(room), "o", ".")
    marks[room.row(), room.column()] = HEADINGS[room.heading()]
    return "/".join(map("".join, marks))
