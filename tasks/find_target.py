"""`find_target`: reach a target without crossing a pond (the FSA paper, 4.4)."""

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo import ArenaCase, ArenaWorld, Layout, Pose, Task, bind, random, within

from . import robots
from .arena_file import ArenaFile

BUNDLED = ("fence", "complex", "ten_around", "ten_near", "cup")
_KEYS = ("size", "turn", "short", "long", "target", "starts", "ponds")
_MOST_PONDS = 10_000
_LEAST_DRY = 10  # Places in 1,000 that must be dry for starts to be drawn by trial.

# A random arena has the size and the robot of `complex`, and ponds like its own.
_PONDS, _RADII = 40, (14, 28)
_FROM_POND, _FROM_BORDER, _FROM_TARGET = 28, 30, 45  # The least room around a pond's rim.
_TARGET_FROM_BORDER = 100
_TRIES_A_RADIUS = 256  # A pond that finds no room in this many tries gets another radius.


def find_target(arena: str, hit_penalty: float, **cases: Any) -> Task:
    within("task.hit_penalty", hit_penalty, 0)
    file = ArenaFile("complex" if arena == "random" else arena, BUNDLED, _KEYS, optional=(), also=("random",))
    size, target = robots.read_rectangle(file)
    turn, short, long = (file.positive(key) for key in ("turn", "short", "long"))
    file.require(0.01 <= turn <= 180, "turn", f"is {turn:g}, but must be from 0.01 to 180 degrees")
    layout = None if arena == "random" else _read_layout(file, target)
    world = ArenaWorld(size, turn, short, long, layout)
    source = _among_random_ponds(world) if layout is None else _in_one_arena(world, layout, file)
    return robots.robot_task(world, source, hit_penalty=hit_penalty, tolerance=short, **cases)


def random_layout(key: Array, size: tuple[float, float]) -> Layout:
    """A target, then one pond after another, each at the first place tried that has room for it."""
    for_target, for_ponds = random.split(key, 2)
    target = _inside_border(for_target, size, _TARGET_FROM_BORDER)

    def add_pond(index: Array, ponds: Array) -> Array:
        for_radius, for_place = random.split(random.fold_in(for_ponds, index), 2)

        def propose(attempt: Array) -> tuple[Array, ...]:
            radius = _RADII[0] + random.uniform(random.fold_in(for_radius, attempt // _TRIES_A_RADIUS)) * np.ptp(_RADII)
            return *_inside_border(random.fold_in(for_place, attempt), size, radius + _FROM_BORDER), radius

        def crowded(x: Array, y: Array, radius: Array) -> Array:
            near_target = _squared(x - target[0], y - target[1]) < (radius + _FROM_TARGET) ** 2
            return near_target | _within(ponds, x, y, radius + _FROM_POND).any()

        return jnp.where(jnp.arange(_PONDS) == index, jnp.stack(_first_fit(propose, crowded))[:, None], ponds)

    far_away = jnp.broadcast_to(np.array([[-1e6], [-1e6], [0]], np.float32), (3, _PONDS))
    return Layout(jnp.stack(target), lax.fori_loop(0, _PONDS, add_pond, far_away))


def _read_layout(file: ArenaFile, target: tuple[float, float]) -> Layout:
    ponds = file.rows("ponds", "x, y, radius", _MOST_PONDS)
    file.check_rows("ponds", [None if radius > 0 else "must have a positive radius" for radius in ponds[:, 2]])
    return Layout(np.float32(target), np.ascontiguousarray(ponds.T, np.float32))  # type: ignore[arg-type]


def _in_one_arena(world: ArenaWorld, layout: Layout, file: ArenaFile) -> robots.Starts:
    objection = partial(_objection, world.size, layout.ponds)
    listed = robots.read_starts(file, objection)
    places = np.random.RandomState(0).uniform((0, 0), world.size, (1000, 2))
    dry = itertools.islice((place for place in places if not _within(layout.ponds, *place).any()), _LEAST_DRY)
    flooded = len([*dry]) < _LEAST_DRY
    return robots.Starts(
        listed=listed,
        edges=np.array([start for start in (*_corners(world), *listed) if not objection(start)]),
        draw=bind(_drawn, world, jit=False),
        place=lambda start, _: ArenaCase(start),
        objection=objection,
        cannot_draw=flooded * f"{file.name}: the ponds leave too little dry ground to draw starts on; list them",
    )


def _drawn(world: ArenaWorld, key: Array) -> ArenaCase:
    return ArenaCase(_dry_start(key, world, world.layout))  # type: ignore[arg-type]


def _among_random_ponds(world: ArenaWorld) -> robots.Starts:
    def place(start: Pose, key: Array) -> ArenaCase:
        return ArenaCase(start, random_layout(random.fold_in(key, 0), world.size))

    def draw(key: Array) -> ArenaCase:
        layout = random_layout(random.fold_in(key, 0), world.size)
        return ArenaCase(_dry_start(random.fold_in(key, 1), world, layout), layout)

    return robots.Starts(None, _corners(world), draw, place, None)


def _corners(world: ArenaWorld) -> np.ndarray:
    """Each corner, with two opposite headings."""
    return robots.corners((0, 0), world.size, (0, round(180 / world.turn) * world.turn))


def _objection(size: tuple[float, float], ponds: Any, start: np.ndarray) -> str | None:
    if len(wet := np.flatnonzero(_within(ponds, *start[:2]))):
        x, y, radius = ponds[:, wet[0]]
        return f"is inside pond {wet[0] + 1}, at ({x:g}, {y:g}) with radius {radius:g}; a start must be dry"
    return robots.outside(start, (0, 0), size)


def _dry_start(key: Array, world: ArenaWorld, layout: Layout) -> Pose:
    for_place, for_heading = random.split(key, 2)
    x, y = _first_fit(
        lambda attempt: _inside_border(random.fold_in(for_place, attempt), world.size, 0),
        lambda x, y: _within(layout.ponds, x, y).any(),
    )
    return Pose(x, y, random.below(for_heading, math.ceil(360 / world.turn)) * np.float32(world.turn))


def _first_fit(propose: Callable[[Array], tuple[Array, ...]], unfit: Callable[..., Array]) -> tuple[Array, ...]:
    """The first of `propose(0)`, `propose(1)`, ... that is not unfit."""
    start = jnp.int32(0), propose(jnp.int32(0))
    return lax.while_loop(lambda now: unfit(*now[1]), lambda now: (now[0] + 1, propose(now[0] + 1)), start)[1]


def _inside_border(key: Array, size: tuple[float, float], margin: Array | float) -> tuple[Array, Array]:
    return robots.anywhere(key, (margin, margin), (size[0] - margin, size[1] - margin))


def _within(ponds: Any, x: Any, y: Any, margin: Any = 0) -> Any:
    """Whether a point is closer than `margin` to each pond's rim, or inside it."""
    return _squared(x - ponds[0], y - ponds[1]) < (margin + ponds[2]) ** 2


def _squared(x: Any, y: Any) -> Any:
    return x * x + y * y
