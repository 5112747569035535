"""The room of `tartarus`. It is a set of bits, so that a step is a few integer operations without a branch.

The room and its walls make 8 x 8 cells, numbered row by row from the top left.
"""

from functools import cache
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo import LockstepWorld, arrays

SIDE, BOXES, MOVES = 6, 6, 80
HEADINGS = "^>v<"  # Clockwise from north.
EMPTY, BOX, WALL = range(3)
FORWARD, LEFT, RIGHT = range(3)

_NEIGHBOURS = ("ahead", "ahead_right", "right_side", "behind_right", "behind", "behind_left", "left_side", "ahead_left")
_WIDTH = SIDE + 2
_AROUND = np.array([-8, -7, 1, 9, 8, 7, -1, -9])  # From a cell to its neighbours, clockwise from north.
_FLOOR = np.pad(np.ones((SIDE, SIDE), bool), 1).ravel()
_ROW, _COLUMN = np.divmod(np.arange(_WIDTH**2), _WIDTH)
_HEADING, _MOVES = 6, 8  # Their lowest bits in `Room.robot`.


class Room(NamedTuple):
    """One moment. The cells without a box or wall are the set bits of two words."""

    north: Array  # uint32[], cells 0 to 31
    south: Array  # uint32[], cells 32 to 63
    robot: Array  # int32[]: its cell, its heading and its moves so far

    def cell(self) -> Array:
        return self.robot & (1 << _HEADING) - 1

    def row(self) -> Array:
        return self.cell() // _WIDTH - 1

    def column(self) -> Array:
        return self.cell() % _WIDTH - 1

    def heading(self) -> Array:
        return self.robot >> _HEADING & 3


def cell(row: int, column: int) -> int:
    """The number of a cell, from its row and column within the walls, which count from 0."""
    return (row + 1) * _WIDTH + column + 1


def room_of(boxes: Array, robot: Array, heading: Array) -> Room:
    """A start, from the cells of the boxes and of the robot."""
    words = zip(_words(_FLOOR), _bit(boxes), strict=True)
    north, south = (floor ^ arrays.reduce(jnp.bitwise_or, bits) for floor, bits in words)
    return Room(north, south, jnp.int32(robot) | heading << _HEADING)


def score(room: Room) -> Array:
    """One point for each wall that each box touches, int32[]."""
    edges = (_words(_FLOOR & ((line == 1) | (line == SIDE))) for line in (_ROW, _COLUMN))
    return jnp.int32(sum(lax.population_count(edge[half] & ~room[half]) for edge in edges for half in (0, 1)))


def boxes_in(room: Room) -> np.ndarray:
    """bool[SIDE, SIDE]. Not for use under `jit`."""
    free = np.unpackbits(np.array(room[:2], "<u4").view(np.uint8), bitorder="little")
    return free[_FLOOR].reshape(SIDE, SIDE) == 0


@cache
def _readings() -> tuple[np.ndarray, np.ndarray]:
    """The readings that can occur, and the number of that for each place, heading and set of free neighbours."""
    places = [cell(row, column) for column in (1, 0, SIDE - 1) for row in (1, 0, SIDE - 1)]
    # In the order of `TartarusWorld.reading_number`, the neighbours' bits go by the numbers of their cells.
    free = np.arange(256)[:, None] >> _AROUND.argsort().argsort() & 1
    around = np.where(_FLOOR[np.add.outer(places, _AROUND)][:, None], np.where(free, EMPTY, BOX), WALL)
    seen = np.stack([np.roll(around, -2 * heading, -1) for heading in range(4)], 1).reshape(-1, len(_AROUND))
    # Beside a wall, the cell that the robot came from is empty.
    sides = seen[:, ::2]
    occurs = ((seen == BOX).sum(1) <= BOXES) & ((sides == EMPTY).any(1) | (sides != WALL).all(1))
    digits = seen @ 3 ** np.arange(len(_AROUND))[::-1]
    listed, first = np.unique(digits[occurs], return_index=True)
    numbers = np.searchsorted(listed, digits) * occurs
    return seen[occurs][first].astype(np.int32), np.pad(numbers, (0, arrays.padded(len(seen)) - len(seen))).astype(
        np.int16
    )


class TartarusWorld(LockstepWorld):
    """A robot that senses its eight neighbours and pushes one box at a time, for 80 moves."""

    registers = dict.fromkeys(_NEIGHBOURS, ("empty", "box", "wall"))
    readings = _readings()[0]
    actions = ("forward", "left", "right")
    restart = True

    def reset(self, case: Room) -> Room:
        return case

    def sense(self, state: Room) -> Array:
        return arrays.at(jnp.asarray(self.readings), self.reading_number(state))

    def reading_number(self, state: Room) -> Array:
        here = state.cell()
        near = _from(state, here + _AROUND.min())
        free = near & 0x07 | near >> 5 & 0x08 | near >> 6 & 0x10 | near >> 11 & 0xE0
        place = _edge(here >> 3) + 3 * _edge(here & 7)
        return jnp.int32(
            arrays.look_up(jnp.asarray(_readings()[1]), arrays.once((place * 4 + state.heading()) * 256 + free))
        )

    def step(self, state: Room, action: Array) -> Room:
        here, heading = state.cell(), state.heading()
        stride = arrays.once(jnp.where(heading & 1, 1, -_WIDTH) * (1 - (heading & 2)) * (action == FORWARD))
        is_free, has_room = (_is_free(state, here + cells * stride) for cells in (1, 2))
        # No cell beyond a wall is free, so a wall needs no rule of its own.
        move, push = arrays.once((stride * (is_free | has_room), stride * (has_room & ~is_free)))
        changed = zip(state[:2], _bit(here + push), _bit(here + 2 * push), strict=True)
        north, south = (word ^ ahead ^ beyond for word, ahead, beyond in changed)
        turn = (heading + (action == RIGHT) - (action == LEFT) & 3) - heading
        return Room(north, south, state.robot + move + (turn << _HEADING) + (1 << _MOVES))

    def ended(self, state: Room) -> Array:
        return state.robot >= MOVES << _MOVES

    def draw(self, axes: Any, case: Room, states: Room) -> None:
        now = Room(*(leaf[-1] for leaf in states))
        for room, label, colour in ((case, "box at the start", "#FCF0D5"), (now, "box", "#E69F00")):
            rows, columns = np.nonzero(boxes_in(room))
            axes.bar(columns, 0.8, 0.8, rows - 0.4, color=colour, label=label)
        # The path drifts across each cell as time passes, so that visits do not hide each other.
        drift = (states.robot >> _MOVES) / MOVES * 0.5 - 0.25
        x, y = states.column() + drift, states.row() + drift
        axes.plot(x, y, "-o", color="#0072B2", linewidth=1, markevery=[0], markerfacecolor="white", label="path")
        axes.plot(x[-1], y[-1], HEADINGS[now.heading()], color="#1A1A1A", markersize=10, label="robot")
        lines = np.arange(SIDE + 1) - 0.5
        axes.set(xticks=lines, yticks=lines, xlim=lines[[0, -1]], ylim=lines[[-1, 0]], aspect=1, axisbelow=True)
        axes.set_xlabel(f"score {score(now)}")
        axes.tick_params(length=0, labelleft=False, labelbottom=False)
        axes.grid(color="#DDDDDD")
        axes.spines[:].set(visible=True, linewidth=3)


def _edge(line: Array) -> Array:
    """0 for a row or column inside, 1 for the first and 2 for the last."""
    return (line == 1) + 2 * (line == SIDE)


def _from(room: Room, first: Array) -> Array:
    """The bits of 32 cells from the `first` on, int32[]. A shift leaves nothing if it is negative, or by 32 or more."""
    shift = jnp.uint32(first)
    return jnp.int32(room.north >> shift | room.south << 32 - shift | room.south >> shift - 32)


def _is_free(room: Room, place: Array) -> Array:
    return jnp.int32(room.north >> jnp.uint32(place) | room.south >> jnp.uint32(place - 32)) & 1


def _bit(cells: Array) -> tuple[Array, Array]:
    """The two words in which only this cell is set; none is, for a number outside the room."""
    return np.uint32(1) << jnp.uint32(cells), np.uint32(1) << jnp.uint32(cells) - 32


def _words(cells: np.ndarray) -> np.ndarray:
    return np.packbits(cells, bitorder="little").view("<u4")
