"""The paths of a robot or an ant, without axes or a legend. It takes a tenth of the time of matplotlib's picture."""

import io
from functools import singledispatch
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from PIL import Image, ImageDraw

from jaxevo.core import arrays
from jaxevo.core.world import Case, State
from jaxevo.pictures.palette import INK, ORANGE, PALE_BLUE, YELLOW, line_colour
from jaxevo.pictures.recording import moments_of
from jaxevo.runs.compile.parts import Parts
from jaxevo.runs.schedule.stages import Stage
from jaxevo.worlds.arena import ArenaWorld
from jaxevo.worlds.floor import FloorWorld
from jaxevo.worlds.gridworld import NO_FOOD, GridWorld
from jaxevo.worlds.plane import PlaneWorld

_PIXELS, _DOT, _PATHS = 480, 5, 6


def can_sketch(world: Any) -> bool:
    return _scene.dispatch(type(world)) is not _scene.__wrapped__  # type: ignore[attr-defined]


def sketch(stage: Stage, run: int, program: Any) -> bytes:
    """A PNG of one program on the first training cases. Each path begins with a ring and ends with a dot."""
    found = jax.device_get(stage.compiled.extra(_paths)(stage.run_id(run), program))
    scale = _PIXELS / float((size := found["size"]).max())
    picture = Image.new("RGB", tuple(np.ceil(size * scale).astype(int).tolist()), "white")
    pen = ImageDraw.Draw(picture)

    def pixel(x: float, y: float) -> tuple[float, float]:
        return float(x * scale), float((size[1] - y) * scale)

    def box(place: Any, radius: float) -> list[float]:
        return [middle + side * float(radius) for side in (-1, 1) for middle in pixel(*place)]

    for row, column in np.argwhere(found.get("food", [[]])):
        pen.rectangle(box((column + 0.5, size[1] - row - 0.5), 0.4 * scale), ORANGE)
    for x0, y0, x1, y1 in found.get("black", ()):
        pen.rectangle([pixel(x0, y1), pixel(x1, y0)], INK)
    for x, y, radius in (pond for pond in found.get("ponds", ()) if pond[2]):
        pen.ellipse(box((x, y), radius * scale), PALE_BLUE, line_colour(0))
    if "target" in found:
        pen.ellipse(box(found["target"], 1.5 * _DOT), YELLOW, INK)
    for number, (path, steps) in enumerate(zip(found["paths"][: found["shown"]], found["steps"], strict=False)):
        lengths, colour = abs(np.diff(path, axis=0)).sum(1), line_colour(number)
        for step in np.flatnonzero((np.diff(steps) == 1) & (lengths > 0) & (lengths <= found.get("reach", np.inf))):
            pen.line([pixel(*path[step]), pixel(*path[step + 1])], colour, 2)
        pen.ellipse(box(path[0], _DOT), "white", colour, 2)
        pen.ellipse(box(path[-1], _DOT), colour, INK)
    picture.save(file := io.BytesIO(), "png", compress_level=1)
    return file.getvalue()


def _paths(parts: Parts, _: Array, problem: Array, program: Any) -> dict[str, Array]:
    task, key = parts.task, jax.random.key(0)
    count = min(task.size_of(task.training), _PATHS)
    cases = task.cases_of(task.training, key, problem, jnp.arange(count))
    paths, steps, _, ends, *_ = moments_of(task, _place, arrays.stack(program), cases, key, jnp.ones((1, count), int))  # type: ignore[assignment]
    scene = _scene(task.world, arrays.at(cases, 0), arrays.at(ends, 0, 0))
    return {name: jnp.asarray(value) for name, value in scene.items()} | {"paths": paths[0], "steps": steps[0]}


@singledispatch
def _place(world: Any, state: State) -> Array:
    """The x and y of the robot, with y upwards."""
    return jnp.stack(world.pose(state)[:2])


@_place.register
def _cell(world: GridWorld, state: State) -> Array:
    return jnp.stack([state.column + 0.5, world.rows - state.row - 0.5])


@singledispatch
def _scene(world: Any, case: Case, state: State) -> dict[str, Any]:
    """The `size`, all that stands still, and how many cases can be `shown` in this one scene."""
    raise NotImplementedError


@_scene.register
def _trail(world: GridWorld, case: Case, _: State) -> dict[str, Any]:
    """A move beyond `reach` is one over the border of the torus, which is not drawn."""
    return {"size": (world.columns, world.rows), "food": case.cells != NO_FOOD, "reach": 1, "shown": 1}


@_scene.register
def _plane(world: PlaneWorld, _: Case, state: State) -> dict[str, Any]:
    return {"size": world.size, "target": world.target_of(state), "shown": _PATHS if world.one_scene else 1}


@_scene.register
def _arena(world: ArenaWorld, case: Case, state: State) -> dict[str, Any]:
    return _plane(world, case, state) | {"ponds": world.layout_of(state).ponds.T}


@_scene.register
def _floor(world: FloorWorld, case: Case, state: State) -> dict[str, Any]:
    return _plane(world, case, state) | {"black": world.units(world._boxes)}
