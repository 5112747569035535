"""The artificial ant: food on a torus of square cells (Koza, 1992)."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxevo import kernel
from jaxevo.worlds.base import World

MOVE, LEFT, RIGHT = range(3)
UP, EAST, DOWN, WEST = range(4)  # Row 0 is the top one.
_BITS = 32


class Trail(NamedTuple):
    food: Array  # uint32[rows, words], from `pack_food`; none at the start
    row: Array  # int32[], the start
    column: Array  # int32[]
    pieces: Array  # int32[]


class Grid(NamedTuple):
    food: Array  # As in `Trail`: what is left.
    row: Array  # int32[]
    column: Array  # int32[]
    facing: Array  # int32[], UP, EAST, DOWN or WEST
    ahead: Array  # int32[], R1; the next `move` eats this much
    left: Array  # int32[], pieces
    moves: Array  # int32[], actions still allowed


class GridWorld(World):
    """`R1` is 1 with food straight ahead. The ant starts facing right, and has at most `moves` actions."""

    registers = ((0, 1),)
    actions = ("move", "left", "right")
    restart = True

    def __init__(self, rows: int, columns: int, moves: int) -> None:
        self.rows, self.columns, self.moves = rows, columns, moves

    def reset(self, case: Trail) -> Grid:
        return self._look(Grid(*case[:3], jnp.int32(EAST), jnp.int32(0), case.pieces, jnp.int32(self.moves)))

    def sense(self, state: Grid) -> Array:
        return state.ahead[None]

    def step(self, state: Grid, action: Array) -> Grid:
        moving = action == MOVE
        row, column = self.neighbour(state.row, state.column, state.facing, moving)
        eaten, word = state.ahead * moving, (row, column >> 5)
        food = kernel.put(state.food, word, kernel.at(state.food, *word) ^ eaten.astype(jnp.uint32) << _bit(column))
        facing = state.facing + (action == RIGHT) - (action == LEFT) & 3
        return self._look(Grid(food, row, column, facing, state.ahead, state.left - eaten, state.moves - 1))

    def ended(self, state: Grid) -> Array:
        return (state.left == 0) | (state.moves == 0)

    def neighbour(self, row: Array, column: Array, facing: Array, cells: ArrayLike = 1) -> tuple[Array, Array]:
        """The row and column after a move of 0 or 1 `cells`."""
        down, east = (facing == DOWN) * 1 - (facing == UP), (facing == EAST) * 1 - (facing == WEST)
        return _wrap(row + down * cells, self.rows), _wrap(column + east * cells, self.columns)

    def unpack_food(self, food: ArrayLike) -> np.ndarray:
        """bool[rows, columns]"""
        bits = np.asarray(food)[..., None] >> np.arange(_BITS, dtype=np.uint32) & 1
        return bits.reshape(self.rows, -1)[:, : self.columns].astype(bool)

    def _look(self, state: Grid) -> Grid:
        row, column = self.neighbour(state.row, state.column, state.facing)
        return state._replace(ahead=(kernel.at(state.food, row, column >> 5) >> _bit(column) & 1).astype(jnp.int32))


def pack_food(food: ArrayLike) -> Array:
    """`bool[rows, columns]` at a bit a cell: column c is bit c % 32 of word c // 32."""
    cells = jnp.asarray(food, jnp.uint32)
    bits = jnp.pad(cells, ((0, 0), (0, -cells.shape[1] % _BITS))).reshape(len(cells), -1, _BITS)
    return (bits << np.arange(_BITS, dtype=np.uint32)).sum(-1, dtype=jnp.uint32)


def _bit(column: Array) -> Array:
    return lax.convert_element_type(column & _BITS - 1, jnp.uint32)


def _wrap(place: Array, size: int) -> Array:
    """`place % size`, for a place at most one cell outside."""
    if size & size - 1 == 0:
        return place & size - 1
    return jnp.where(place < 0, size - 1, jnp.where(place == size, 0, place))
