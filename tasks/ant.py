"""`ant`: eat a trail of food that has gaps (Koza, 1992)."""

import operator
from functools import reduce
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxevo import Descriptor, Grid, GridWorld, Sampler, Task, Trail, arrays, listed, random, trail_of, within

from .trail_file import read_trail

_STEPS, _MOVES = 1000, 600  # An automaton's budget for the usual number of moves.
_VALIDATION = 1024

# Drawn trails.
_SIDE, _PIECES, _LONGEST_GAP = 32, 89, 2
_TURN, _GAP = 0.15, 0.35  # The chance that a cell is a corner, and that it is empty, where it may be either.


def ant(trail: str, cases: int, moves: int, steps: int | None, max_steps: int | None) -> Task:
    within("task.cases", cases, 1, 100_000)
    within("task.moves", moves, 1)
    # Unless it is given, the budget grows with the moves, so that it does not end a run before they do.
    budget = min(max(_STEPS, moves * _STEPS // _MOVES), 2**31 - 1) if steps is None else steps
    within("task.steps", budget, 1, whole=True)
    if trail == "random":
        world = GridWorld(_SIDE, _SIDE, _PIECES, moves)
        training = Sampler(cases, lambda key, _: random_trail(key, world))
        validation = training._replace(size=_VALIDATION)
    else:
        food, row, column = read_trail(trail)
        world = GridWorld(len(food), len(food[0]), int(food.sum()), moves)
        training = validation = listed(arrays.stack(trail_of(food, row, column)))

    def describe(_: Trail, state: Grid) -> dict[str, int]:
        return {"eaten": world.pieces - int(state.left)}

    def errors(_: Trail, state: Grid) -> Array:
        return state.left

    ends = (
        Descriptor("end row", 0.5, world.rows + 0.5, lambda _, state: state.row + 1, world.rows),
        Descriptor("end column", 0.5, world.columns + 0.5, lambda _, state: state.column + 1, world.columns),
    )
    return Task(
        world=world,
        training=training,
        validation=validation,
        errors=errors,
        budget=lambda _: budget,
        max_steps=max_steps,
        strict_training=False,  # A run without an error has eaten all the food, which ends it.
        descriptors=ends,
        describe=describe,
    )


class _Walk(NamedTuple):
    cells: Array  # int32[rows, columns]: _FREE, _EMPTY, or a piece's number from 1
    row: Array  # int32[], the trail's end
    column: Array
    facing: Array
    gap: Array  # int32[], empty cells at the end
    pieces: Array
    trapped: Array  # bool[]


_FREE, _EMPTY = 0, -1


def random_trail(key: Array, world: GridWorld) -> Trail:
    """A trail from the top left corner that winds by right angles and never touches itself, not even diagonally.

    A gap may include a corner, but the cell after a corner has food: an ant can only see one cell to its side.
    """
    zero = jnp.int32(0)
    blank = jnp.zeros((world.rows, world.columns), jnp.int32).at[0, 0].set(_EMPTY)
    start = _Walk(blank, zero, zero, jnp.int32(world.first_facing), zero, zero, jnp.bool_(False))

    def attempt(carry: tuple[Array, _Walk]) -> tuple[Array, _Walk]:
        return lax.while_loop(
            lambda now: (now[1].pieces < world.pieces) & ~now[1].trapped,
            lambda now: (now[0] + 1, _extend(random.fold_in(key, now[0]), now[1], world)),
            (carry[0], start),
        )

    walk = lax.while_loop(lambda now: now[1].trapped, attempt, (zero, start._replace(trapped=jnp.bool_(True))))[1]
    return Trail(jnp.maximum(walk.cells, 0) - 1, zero, zero)


def _extend(key: Array, walk: _Walk, world: GridWorld) -> _Walk:
    """One more cell: straight on, or to a side by chance or need."""
    for_turn, for_side, for_gap = random.split(key, 3)
    side = 1 + 2 * random.below(for_side, 2)
    ahead, first, second = (_has_room(walk, walk.facing + turn & 3, world) for turn in (0, side, -side))
    turning = (~ahead | random.bernoulli(for_turn, _TURN)) & (first | second)
    facing = walk.facing + turning * jnp.where(first, side, -side) & 3
    empty = ~turning & (walk.gap < _LONGEST_GAP) & random.bernoulli(for_gap, _GAP)
    row, column = world.neighbour(walk.row, walk.column, facing)
    cells = arrays.put(walk.cells, (row, column), jnp.where(empty, _EMPTY, walk.pieces + 1))
    return _Walk(cells, row, column, facing, (walk.gap + 1) * empty, walk.pieces + ~empty, ~(ahead | first | second))


def _has_room(walk: _Walk, facing: Array, world: GridWorld) -> Array:
    """Whether the trail is clear of the next two cells in this direction, and of those beside them."""
    near = world.neighbour(walk.row, walk.column, facing)
    line = near, world.neighbour(*near, facing)
    places = [*line, *(world.neighbour(*place, facing + side & 3) for place in line for side in (1, 3))]
    return reduce(operator.or_, (arrays.at(walk.cells, *place) for place in places)) == _FREE
