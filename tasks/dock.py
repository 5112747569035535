"""`dock`: park in a black frame on the floor, with light sensors alone (the FSA paper, 4.5)."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo import FloorCase, FloorWorld, Pose, Task, bind, within

from . import robots
from .arena_file import ArenaFile

_KEYS = ("size", "radius", "turn", "short", "long", "target", "starts", "start_area", "black")
_BOX = "x0, y0, x1, y1"
_UNORDERED = f"must be [{_BOX}], with x0 <= x1 and y0 <= y1"
_MOST_BLACK = 256  # Every move is tested against each rectangle.


def dock(arena: str, wall_penalty: float, tolerance: float, **cases: Any) -> Task:
    within("task.wall_penalty", wall_penalty, 0)
    within("task.tolerance", tolerance, 0)
    file = ArenaFile(arena, ("dock",), _KEYS, optional=(), also=())
    world = _read_floor(file)
    nearest, furthest = np.full(2, world.radius), np.array(world.size) - world.radius

    def objection(start: np.ndarray) -> str | None:
        if start[2] % 90:
            return f"has the heading {start[2]:g}, but this robot's must be a multiple of 90"
        complaint = robots.outside(start, nearest, furthest)
        return complaint and f"{complaint}, for the robot to fit between the walls"

    listed = robots.read_starts(file, objection)
    low, high = file.row("start_area", _BOX).reshape(2, 2)
    file.require((low <= high).all(), "start_area", _UNORDERED)
    corners = robots.corners(low, high, (0,))
    for complaint in map(objection, corners):
        file.require(not complaint, "start_area", f"has a corner that {complaint}")

    draw = bind(_drawn, np.float32(low), np.float32(high), jit=False)
    source = robots.Starts(listed, np.concatenate([corners, listed]), draw, lambda at, _: FloorCase(at), objection)
    return robots.robot_task(world, source, hit_penalty=wall_penalty, tolerance=tolerance, **cases)


def _drawn(low: Array, high: Array, key: Array) -> FloorCase:
    return FloorCase(Pose(*robots.anywhere(key, low, high), jnp.float32(0)))


def _read_floor(file: ArenaFile) -> FloorWorld:
    size, target = robots.read_rectangle(file)
    radius, turn, short, long = (file.positive(key) for key in ("radius", "turn", "short", "long"))
    file.require(turn == 90, "turn", f"is {turn:g}, but this robot turns by 90 degrees")
    file.require(2 * radius <= min(size), "radius", f"is {radius:g}, but only {min(size) / 2:g} fits between the walls")
    black = file.rows("black", _BOX, _MOST_BLACK)
    file.check_rows("black", [None if (box[:2] <= box[2:]).all() else _UNORDERED for box in black])
    # No sensor passes a wall, so what lies beyond one is cut off.
    inside = black[((black[:, :2] <= size) & (black[:, 2:] >= 0)).all(1)].clip(0, size * 2)
    return FloorWorld(size, short, long, radius, target, inside.tolist())
