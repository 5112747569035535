"""A round robot with two light sensors, on a white floor with black rectangles (the FSA paper, 4.5)."""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.core import arrays, xla
from jaxevo.worlds.plane import LONG_BK, MOVES, PlaneWorld, Pose, by_move, numbers, turning

STOP_ON, STOP_OFF = len(MOVES), len(MOVES) + 1
_NEVER = np.int32(2**31 - 1)


class FloorCase(NamedTuple):
    """One problem of a `FloorWorld`. `start` is the `Pose` in which the robot starts, headed along a wall."""

    start: Pose


class Floor(NamedTuple):
    """Every field is int32[]."""

    x: Array  # ticks
    y: Array
    facing: Array  # right angles, clockwise from up
    hits: Array
    stop: Array  # 1 if black stops a move
    free: Array  # The register.


class FloorWorld(PlaneWorld):
    """A round robot on a floor with black rectangles, with a light sensor `radius` ahead and one behind.

    It turns by right angles, and is to reach `target`, an x and y. A case is a `FloorCase`. `size`, `short` and
    `long` are those of `PlaneWorld`.

    A move ends early where the leading sensor reaches a wall, which is a hit, or, with stop on, touches black.
    `on_white` is 0 if black stopped the last move. `black` holds rectangles as x0, y0, x1, y1, edges included.
    """

    heading_step = 90

    registers = {"on_white": (0, 1)}
    actions = (*MOVES, "stopON", "stopOFF")

    def __init__(
        self,
        size: tuple[float, float],
        short: float,
        long: float,
        radius: float,
        target: tuple[float, float],
        black: Sequence[Sequence[float]],
    ) -> None:
        super().__init__(size, 90, short, long)
        self.radius, self.target, self.black = radius, target, np.reshape(black, (-1, 4))

    @cached_property
    def _boxes(self) -> Any:
        """`black` in ticks."""
        return self.ticks(self.black)

    def without_data(self) -> tuple["FloorWorld", dict[str, Any]]:
        """The rectangles are padded with copies, which change nothing."""
        bare, boxes = copy.copy(self), np.resize(self._boxes, (arrays.rounded_up(len(self.black), 2), 4))
        vars(bare).update(target=None, black=None, _boxes=None)
        return bare, {"target": self.target_of(None), "_boxes": boxes}

    def reset(self, case: FloorCase) -> Floor:
        x, y, heading = case.start
        facing = jnp.rint(heading / 90).astype(jnp.int32) & 3
        return Floor(self.ticks(x), self.ticks(y), facing, jnp.int32(0), jnp.int32(0), jnp.int32(1))

    def sense(self, state: Floor) -> Array:
        return state.free[None]

    def step(self, state: Floor, action: Array) -> Floor:
        length = xla.fusion_barrier(abs(by_move(action, self.ticks(self.short), self.ticks(self.long))))
        course = state.facing + 2 * (action & 1)
        sideways, rising = course & 1 == 1, course & 2 == 0
        # From here on, `along` is the leading sensor's coordinate in the direction of travel, whatever that is.
        width, height = self.ticks(np.array(self.size))
        sign = jnp.where(rising, 1, -1)
        along = sign * jnp.where(sideways, state.x, state.y) + self.ticks(self.radius)
        to_wall = xla.fusion_barrier(jnp.where(rising, jnp.where(sideways, width, height), 0) - along)
        to_black = xla.fusion_barrier(self._to_black(sideways, rising, along, jnp.where(sideways, state.y, state.x)))
        stopped = (state.stop == 1) & (to_black <= jnp.minimum(length, to_wall))
        way = sign * jnp.where(stopped, to_black, jnp.minimum(length, to_wall))
        return Floor(
            x=state.x + way * sideways,
            y=state.y + way * ~sideways,
            facing=state.facing + turning(action) & 3,
            hits=state.hits + (~stopped & (to_wall < length)),
            stop=(state.stop | (action == STOP_ON)) & (action != STOP_OFF),
            free=jnp.where(action <= LONG_BK, ~stopped, state.free),
        )

    def situation(self, state: Floor) -> tuple[Array, ...]:
        return state.x, state.y, state.facing, state.stop, state.free

    def heading(self, state: Floor) -> Array:
        return (state.facing * 90).astype(np.float32)

    def target_of(self, state: Floor | None) -> Any:
        return numbers(self.target).array(self.target, np.float32)

    def _to_black(self, sideways: Array, rising: Array, along: Array, across: Array) -> Array:
        """The ticks until the sensor touches black: 0 if it does already, _NEVER if there is none ahead."""
        least = jnp.asarray(_NEVER)
        for x0, y0, x1, y1 in self._boxes:
            low, high = jnp.where(sideways, x0, y0), jnp.where(sideways, x1, y1)
            near, far = jnp.where(rising, low, -high), jnp.where(rising, high, -low)
            in_line = (jnp.where(sideways, y0, x0) <= across) & (across <= jnp.where(sideways, y1, x1))
            least = jnp.minimum(least, jnp.where(in_line & (along <= far), near, _NEVER))
        return jnp.where(least == _NEVER, _NEVER, jnp.maximum(least - along, 0))
