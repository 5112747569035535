"""The artificial ant: food on a torus of square cells (Koza, 1992)."""

import operator
from functools import reduce
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxevo.core import arrays, xla
from jaxevo.worlds.small import SmallWorld

MOVE, LEFT, RIGHT = range(3)
UP, EAST, DOWN, WEST = range(4)  # Row 0 is the top one.
NO_FOOD = -1
_BITS = 32
_FEW_WORDS = 8
_SPARE = 64  # Or the same cell of every lane's copy would compete for one place in the processor's cache.


class Trail(NamedTuple):
    """One problem of a `GridWorld`: where the food is, and where the ant starts. `trail_of` makes one.

    Attributes:
        cells: int32[rows, columns]: each piece's own number, from 0, or -1 for no food.
        row: int32[], the row of the start.
        column: int32[], its column.
    """

    cells: Array
    row: Array
    column: Array


class Grid(NamedTuple):
    """The state of a `GridWorld`.

    The cells never change. What is eaten is a set of bits, which is cheap to carry; `GridWorld.food` unpacks it.

    Attributes:
        cells: Those of the `Trail`, row after row in the smallest integers that hold them, and then some spare ones.
        eaten: A tuple of uint32, a few scalars or one vector. Piece p is bit p % 32 of word p // 32.
        row: int32[], the ant's row.
        column: int32[], its column.
        facing: int32[], its direction, clockwise from 0, which is up.
        ahead: int32[], the number of the piece straight ahead, or -1 if there is none left there.
        left: int32[], how many pieces are left.
        moves: int32[], how many actions have been done.
    """

    cells: Array
    eaten: tuple[Array, ...]
    row: Array
    column: Array
    facing: Array
    ahead: Array
    left: Array
    moves: Array


class GridWorld(SmallWorld):
    """The artificial ant on a torus. It does `move`, `left` and `right`, and `food_ahead` is 1 or 0.

    It starts facing right, and eats what it moves onto. A case is a `Trail`, and a state a `Grid`.

    Args:
        rows: The height of the grid.
        columns: Its width.
        pieces: Of food, in every case. The run ends when all are eaten.
        moves: The actions, turns included, after which the run ends.
    """

    registers = {"food_ahead": (0, 1)}
    actions = ("move", "left", "right")
    restart = True
    first_facing = EAST  # Directions count clockwise from 0, which is up.

    def __init__(self, rows: int, columns: int, pieces: int, moves: int) -> None:
        self.rows, self.columns, self.pieces, self.moves = rows, columns, pieces, moves
        firsts = np.arange(0, pieces, _BITS, dtype=np.int32)
        self._first_pieces = tuple(firsts) if len(firsts) <= _FEW_WORDS else (firsts,)  # Of each word of `eaten`.

    def reset(self, case: Trail) -> Grid:
        cells, zero = jnp.pad(case.cells.ravel(), (0, _SPARE)).astype(np.min_scalar_type(-self.pieces)), jnp.int32(0)
        return self._look(
            Grid(
                cells, self._set_of(zero + NO_FOOD), *case[1:], zero + self.first_facing, zero, zero + self.pieces, zero
            )
        )

    def sense(self, state: Grid) -> Array:
        return (state.ahead != NO_FOOD).astype(jnp.int32)[None]

    def step(self, state: Grid, action: Array) -> Grid:
        row, column = xla.fusion_barrier(self.neighbour(state.row, state.column, state.facing, action == MOVE))
        facing = xla.fusion_barrier(state.facing + (action == RIGHT) - (action == LEFT) & 3)
        meal = xla.fusion_barrier(jnp.where(action == MOVE, state.ahead, NO_FOOD))
        eaten, left = tuple(map(operator.or_, state.eaten, self._set_of(meal))), state.left - (meal != NO_FOOD)
        return self._look(Grid(state.cells, eaten, row, column, facing, meal, left, state.moves + 1))

    def ended(self, state: Grid) -> Array:
        return (state.left == 0) | (state.moves == self.moves)

    def situation(self, state: Grid) -> tuple[Array, ...]:
        return state.row, state.column, state.facing, state.left

    def tally(self, state: Grid) -> Array:
        return state.moves

    def add(self, state: Grid, gain: Array) -> Grid:
        return state._replace(moves=state.moves + gain)

    def room(self, state: Grid) -> Array:
        return self.moves - 1 - state.moves

    def neighbour(self, row: Array, column: Array, facing: Array, cells: ArrayLike = 1) -> tuple[Array, Array]:
        """The row and column after a move of 0 or 1 `cells` in the direction `facing`. All are int32[]."""
        down, east = (facing == DOWN) * 1 - (facing == UP), (facing == EAST) * 1 - (facing == WEST)
        return _wrap(row + down * cells, self.rows), _wrap(column + east * cells, self.columns)

    def food(self, state: Grid) -> np.ndarray:
        """Where food is left, bool[rows, columns]. Not for use under `jit`."""
        cells = np.asarray(state.cells, np.int32)[:-_SPARE].reshape(self.rows, self.columns)
        return (cells != NO_FOOD) & (np.hstack(state.eaten)[cells // _BITS] >> cells % _BITS & 1 == 0)

    def _look(self, state: Grid) -> Grid:
        row, column = self.neighbour(state.row, state.column, state.facing)
        piece = arrays.at(state.cells, xla.fusion_barrier(row * self.columns + column)).astype(jnp.int32)
        gone = reduce(operator.or_, map(operator.and_, state.eaten, self._set_of(piece))).any()
        return state._replace(ahead=jnp.where(gone, NO_FOOD, piece))

    def _set_of(self, piece: Array) -> tuple[Array, ...]:
        """The set of this piece alone; empty for NO_FOOD. A shift by 32 or more leaves nothing."""
        return tuple(np.uint32(1) << (piece - first).astype(jnp.uint32) for first in self._first_pieces)


def trail_of(food: np.ndarray, row: int, column: int) -> Trail:
    """The `Trail` with food where `food: bool[rows, columns]` is true, and the start at `row` and `column`."""
    cells = np.where(food, food.cumsum().reshape(food.shape) - 1, NO_FOOD)
    return Trail(jnp.int32(cells), jnp.int32(row), jnp.int32(column))


def _wrap(place: Array, size: int) -> Array:
    """`place % size`, for a place at most one cell outside."""
    if size & size - 1 == 0:
        return place & size - 1
    return jnp.where(place < 0, size - 1, jnp.where(place == size, 0, place))
