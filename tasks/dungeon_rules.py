"""How a string of bits becomes a dungeon: rooms and corridors on a square board, each with a door to an earlier one.

A room is one int32: from the lowest bits its x (10) and y (10), both counted from the board's margin, and its shape.
Shapes 0 to 15 are those of rooms, 16 to 31 of level corridors and 32 to 47 of upright ones. The board is a uint32 for
each tile of 8 x 4 cells, and a room touches at most five. So placing a proposal takes a few look-ups in tables.
"""

import functools
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo import Output, arrays

PROPOSAL_BITS, RECENT = 21, 256  # A proposal picks its parent from this many of the latest rooms.
MAX_SIZE, MAX_ROOMS = 512, 1 << 14
_MARGIN = 16  # As wide as the longest corridor, and filled, so that a room that leaves the board does not fit.
_Y, _SHAPE, _SHAPES, _TILES = 10, 20, 64, 5
_FIRST_SHAPE = 15


class Rules(NamedTuple):
    size: int  # Cells along each side of the board.
    rooms: int  # The most, with the first.
    proposals: int


class Dungeon(NamedTuple):
    """The rooms in the order in which they were placed. Those from `placed` on may be anything."""

    rooms: Array  # int32[n]
    doors: Array  # int32[n], from the lowest bits: the side of its parent that a room is on (2), parent (14), depth
    placed: Array  # int32[]

    def boxes(self) -> tuple[Any, Any, Any, Any]:
        """Each room's x, y, width and height."""
        return (self.rooms & 1023) - _MARGIN, (self.rooms >> _Y & 1023) - _MARGIN, *_extent(self.rooms >> _SHAPE)

    def corridors(self) -> Any:
        return self.rooms >> _SHAPE >= 16

    def links(self) -> tuple[Any, Any, Any]:
        """For each room the side of its parent that it is on, that parent, and the doors from room 0 to it."""
        return self.doors & 3, self.doors >> 2 & MAX_ROOMS - 1, self.doors >> 16

    def over_rooms(self, combine: Any, values: Array, neutral: int = 0) -> Array:
        """A value of each room, combined by a ufunc such as `jnp.add`."""
        return arrays.reduce(combine, jnp.where(np.arange(len(values), dtype=np.int32) < self.placed, values, neutral))

    def area(self) -> Array:
        return self.over_rooms(jnp.add, self.boxes()[2] * self.boxes()[3])

    def score(self) -> Array:
        x, y, width, height = self.boxes()
        across, up = (
            self.over_rooms(jnp.maximum, low + size - 1) - self.over_rooms(jnp.minimum, low, MAX_SIZE)
            for low, size in ((x, width), (y, height))
        )
        return jnp.float32(self.area()) ** 2 / (across * up)


def build(rules: Rules, _: Any, output: Output) -> Dungeon:
    """Place each proposal that fits."""
    words, given = arrays.once(arrays.widened(output.symbols)), output.length // PROPOSAL_BITS
    pitch, low = (rules.size + 7) // 8 + 5, rules.size // 2 - 2 + _MARGIN
    door_cells, corners, footprints = map(jnp.asarray, (_door_cells(), _corners(), _footprints(pitch)))

    def proposed(turn: Array, dungeon: Dungeon) -> tuple[Array, Array, Array]:
        """The proposal, its parent, and its cell behind the door."""
        proposal, count = _proposal(words, turn), dungeon.placed.astype(jnp.uint32)
        parent = lax.rem(proposal >> 13, count) + jnp.maximum(count, RECENT) - RECENT
        proposal, parent = proposal.astype(jnp.int32), parent.astype(jnp.int32)
        room = _at(dungeon.rooms, parent)
        way = _at(door_cells, room >> _SHAPE << 6 | proposal >> 7 & 48 | proposal >> 4 & 15)
        return proposal, parent, (room & (1 << _SHAPE) - 1) + way

    def tile_of(room: Array) -> tuple[Array, Array]:
        """That of the room's lowest cell, and this cell's bit in it."""
        return (room >> 3 & 127) + (room >> _Y + 2 & 255) * pitch, room & 7 | room >> _Y - 3 & 24

    def is_open(turn: Array, carry: tuple[Dungeon, Array]) -> Array:
        """Whether the cell behind the door is free. For most proposals it is not."""
        tile, bit = tile_of(proposed(turn, carry[0])[2])
        return _at(carry[1], tile) >> bit & 1 == 0

    def place(turn: Array, carry: tuple[Dungeon, Array]) -> tuple[Dungeon, Array]:
        (rooms, doors, count), board = carry
        proposal, parent, cell = map(arrays.once, proposed(turn, carry[0]))
        side, is_corridor = proposal >> 11 & 3, proposal >> 8 & 7 == 0
        room = cell + _at(corners, is_corridor * 64 | side << 4 | proposal & 15)
        room, door = map(arrays.once, (room, side | parent << 2 | (_at(doors, parent) >> 16) + 1 << 16))
        tile, bit = tile_of(room)
        tile, row = map(arrays.once, (tile, room >> _SHAPE << 9 | bit << 4))
        tiles = [tile + _at(footprints, row | 8 + part) for part in range(_TILES)]
        filled = [arrays.once(_at(board, tile)) for tile in tiles]
        cells = [_at(footprints, row | part) for part in range(_TILES)]
        taken = functools.reduce(jnp.bitwise_or, map(jnp.bitwise_and, filled, cells))
        fits = arrays.once(jnp.int32((taken == 0) & (turn < given) & (count < rules.rooms)))
        for part in reversed(range(_TILES)):  # A part that is not needed repeats the first tile, without cells.
            board = _put(board, tiles[part], filled[part] | cells[part] & -fits)
        return Dungeon(_put(rooms, count, room), _put(doors, count, door), count + fits), board

    rooms = jnp.full(arrays.padded(rules.rooms + 1), low | low << _Y | _FIRST_SHAPE << _SHAPE)
    start = Dungeon(rooms, jnp.zeros_like(rooms), jnp.int32(1)), arrays.widened(_first_board(rules.size, pitch, low))
    made = arrays.sparse_loop(rules.proposals, place, start, is_open, lambda now: now[0].placed >= rules.rooms)[0]
    return Dungeon(made.rooms[: rules.rooms], made.doors[: rules.rooms], made.placed)


def _at(vector: Array, index: Array) -> Array:
    return arrays.at(vector, arrays.masked(index, len(vector)))


def _put(vector: Array, index: Array, value: Array) -> Array:
    return arrays.scatter_one(vector, arrays.masked(index, len(vector)), value)


def _proposal(words: Array, turn: Array) -> Array:
    """The bits of one proposal, from words of 32 bits."""
    start = turn.astype(jnp.uint32) * PROPOSAL_BITS
    word, offset = start >> 5, start & 31
    return (_at(words, word) << offset | _at(words, word + 1) >> 1 >> 31 - offset) >> 32 - PROPOSAL_BITS


def _extent(shape: Any) -> tuple[Any, Any]:
    """The width and the height of a shape."""
    size, kind = shape & 15, shape >> 4
    return 1 + (kind == 0) * (size & 3) + (kind == 1) * size, 1 + (kind == 0) * (size >> 2) + (kind == 2) * size


def _door_cells() -> np.ndarray:
    """[parent's shape, side, offset], flat: what to add to the parent's place to get the cell behind the door."""
    shape, side, offset = np.indices((_SHAPES, 4, 16), np.int32).reshape(3, -1)
    width, height = _extent(shape)
    x, y = np.choose(side, [width, -1, *[offset % width] * 2]), np.choose(side, [*[offset % height] * 2, height, -1])
    return x + (y << _Y)


def _corners() -> np.ndarray:
    """[is a corridor, side, size], flat: what to add to the cell behind the door to get the room."""
    is_corridor, side, size = np.indices((2, 4, 16), np.int32).reshape(3, -1)
    width, height = _extent(shape := size + is_corridor * (16 << side // 2))
    return (shape << _SHAPE) - (side == 1) * (width - 1) - ((side == 3) * (height - 1) << _Y)


@functools.cache
def _footprints(pitch: int) -> np.ndarray:
    """[shape, bit of its lowest cell, 16], flat: its cells in five tiles; and from 8 on, how much later these come."""
    table = np.zeros((_SHAPES, 32, 16), np.int32)
    for shape, bit in np.ndindex(48, 32):
        (y, x), (width, height), cells = divmod(bit, 8), _extent(shape), np.zeros((4 * _TILES, 24), bool)
        cells[y : y + height, x : x + width] = True
        tiles = _tiles(cells)
        rows, columns = np.nonzero(tiles)
        table[shape, bit, : len(rows)], table[shape, bit, 8 : 8 + len(rows)] = tiles[tiles != 0], rows * pitch + columns
    return table.ravel()


def _first_board(size: int, pitch: int, low: int) -> Any:
    """The margin and the first room, whose lowest cell is at (`low`, `low`)."""
    cells = np.ones((size // 4 * 4 + 2 * _MARGIN + 4, 8 * pitch), bool)
    cells[_MARGIN : _MARGIN + size, _MARGIN : _MARGIN + size] = False
    cells[low : low + 4, low : low + 4] = True
    return _tiles(cells).ravel()


def _tiles(cells: np.ndarray) -> np.ndarray:
    """int32[rows / 4, columns / 8], from bool[rows, columns]."""
    rows = np.packbits(cells, axis=1, bitorder="little")
    return np.ascontiguousarray(rows.reshape(-1, 4, rows.shape[1]).swapaxes(1, 2)).view("<i4")[..., 0]
