"""A tape of symbols and a head that reads, writes and moves (the FSA paper, 4.1)."""

import copy
from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxevo.core.arrays import at, put
from jaxevo.core.world import World, with_arguments
from jaxevo.worlds.symbols import BLANK, spelled

MARKER = -1
VOID = -2  # Off the tape. At least one such cell lies beyond each end.
LEFT, RIGHT, WRITE = 0, 1, 2  # `WRITE + s` writes the symbol s.
_ANY_LETTER = ord("À")


class TapeCase(NamedTuple):
    """One problem on a `TapeWorld`: the tape at the start, and the tape that is wanted at the end.

    Attributes:
        cells: int8[width]: `TapeWorld.void`, marker, padding, word, padding, marker, and then void to the end.
        wanted: int8[width], laid out like `cells`.
        start: int32[], the index of the word's first cell.
        length: int32[], the word's length.
    """

    cells: Array
    wanted: Array
    start: Array
    length: Array


class Tape(NamedTuple):
    """The state of a `TapeWorld`.

    Attributes:
        cells: int8[width]. They hold symbols from 0, a marker as -1, and `TapeWorld.void` off the tape.
        head: int32[], the index of the cell under the head.
        symbol: int8[], `cells[head]`. It is kept apart, since reading it just before a write would copy the tape.
    """

    cells: Array
    head: Array
    symbol: Array


class TapeWorld(World):
    """A tape and a head that does `left`, `right`, `write0`, `write1`, ... `cell` is the symbol under the head.

    Moving off either end ends the run. A case is a `TapeCase`, or anything with its `cells` and `start`; a state is a
    `Tape`. `tape_task` builds a whole task on this world.

    Args:
        symbols: How many there are. They are numbered from 0.
        markers: Whether the tape has a marker at each end, which reads as -1 and cannot be overwritten.
    """

    pictured_at_end = False
    void = VOID  # What the cells beyond the ends hold. A case has at least one at each end.
    max_letters = 100  # Of an alphabet for `of`. A cell is an int8.

    def __init__(self, symbols: int, markers: bool) -> None:
        self.symbols, self.markers = symbols, markers
        self.registers = {"cell": (MARKER if markers else 0, symbols - 1)}
        self.actions = ("left", "right", *with_arguments("write", range(symbols)))

    @classmethod
    def of(cls, alphabet: str) -> Self:
        """A tape without markers, whose symbols are a blank and then a user's own characters, in their order."""
        world = cls(1 + len(alphabet), markers=False)
        world.tape_alphabet = alphabet
        world.actions = ("left", "right", *(f"write_{name}" for name in (BLANK, *map(spelled, alphabet))))
        return world

    def without_data(self) -> tuple[Self, dict]:
        """A search does not depend on which characters the symbols are."""
        letters = "".join(chr(_ANY_LETTER + number) for number in range(len(self.tape_alphabet)))
        if not letters:
            return self, {}
        world = copy.copy(self)
        world.tape_alphabet, world.actions = letters, TapeWorld.of(letters).actions
        return world, {}

    def word(self, cells: ArrayLike) -> str:
        """`cells`, int[n], as text. A blank is `_`, or if that is in the alphabet another character that is not."""
        blank = next(
            letter for letter in map(chr, (ord("_"), *range(0x2423, 0x2500))) if letter not in self.tape_alphabet
        )
        return np.asarray(cells, np.uint8).tobytes().decode().translate(dict(enumerate(blank + self.tape_alphabet)))

    def reset(self, case: TapeCase) -> Tape:
        return Tape(case.cells, case.start, at(case.cells, case.start))

    def sense(self, state: Tape) -> Array:
        return state.symbol.astype(jnp.int32)[None]

    def step(self, state: Tape, action: Array) -> Tape:
        written, move = effect(state.symbol, action)
        cells, head = put(state.cells, state.head, written), state.head + move
        return Tape(cells, head, at(cells, head))

    def ended(self, state: Tape) -> Array:
        return state.symbol == VOID

    def lay(self, word: Array, length: Array, padding: ArrayLike, most_padding: int) -> tuple[Array, Array]:
        """Lay `word[:length]` on a tape, with `padding` zeros on either side; the int `most_padding` bounds that.

        Returns:
            The `cells` and the `start` of a `TapeCase`.
        """
        border = 1 + self.markers
        start = jnp.int32(border) + padding
        width = len(word) + 2 * (border + most_padding)
        place = jnp.arange(width) - start
        beyond = jnp.maximum(-place, place - length + 1) - padding  # How far outside the padding.
        around = jnp.where(beyond <= 0, 0, jnp.where(beyond < border, MARKER, VOID))
        inside = (place >= 0) & (place < length)
        return jnp.where(inside, word[jnp.clip(place, 0, len(word) - 1)], around).astype(jnp.int8), start


def effect(symbol: ArrayLike, action: Array) -> tuple[Array, Array]:
    """What an action leaves in the head's cell, and how far it moves the head. A negative action does nothing."""
    written = jnp.where((action >= WRITE) & (symbol != MARKER), action - WRITE, symbol)
    return written, (action == RIGHT).astype(jnp.int32) - (action == LEFT)


def output(cells: ArrayLike) -> str:
    """The tape without its markers, a digit a cell."""
    symbols = np.asarray(cells)
    return (symbols[symbols >= 0] + ord("0")).astype(np.uint8).tobytes().decode()
