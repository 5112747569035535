"""Self-driving automata (the SDA paper, II-A): array form, text form and trimming."""

import functools
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays
from jaxevo.core.checks import InputError, at_line, quoted
from jaxevo.core.heatmap import Heatmap, transitions_shared
from jaxevo.genomes.states import States
from jaxevo.genomes.validity import check_padding, check_range
from jaxevo.worlds.stream import MAX_SYMBOLS, Stream

# The transition table and the response table share an int32 a transition, so that a step is one look-up.
LENGTH, TARGET = 16, 18
RESPONSE = (1 << TARGET) - 1

_START = re.compile(r"start\s+(\S)", re.IGNORECASE)
_TRANSITION = re.compile(r"(\S)\s*->\s*([0-9]{1,9})\s+(\S+)")


class SDA(NamedTuple):
    """A self-driving automaton. Symbols are indices into the task's alphabet, and a run starts in state 0.

    Attributes:
        table: int32[max_states, symbols], a transition for each state and symbol read, or 0 for none. It is
            `response(first, second, length) | target << TARGET`; so `entry >> TARGET` is its target, which is below
            `states`, and `entry & RESPONSE` its response. The rows from `states` on are zeros.
        start: int32[], the first symbol of the output.
        states: int32[], at least 1.
    """

    table: Array
    start: Array
    states: Array

    def size(self) -> Array:
        """The number of transitions that it has, int32[]; once it is trimmed, of those that it uses."""
        return arrays.reduce(jnp.add, (self.table.ravel() != 0).astype(jnp.int32))

    def trim(self, world: Stream, cases: Any) -> "SDA":
        """Keep the transitions that write the cases' output, and number the states in the order they are met."""
        first, never, size = first_reads(self, cases.length.max(), world.width), world.width, len(self.table)
        used = (first < never) & (self.table != 0)
        met = jnp.where(jnp.arange(size) == 0, -1, first.min(1))
        # A state that is entered but never read from needs no number: the output is complete by then.
        numbers = jnp.where(met < never, (met < met[:, None]).sum(1), 0)
        kept = jnp.where(used, self.table & RESPONSE | arrays.take(numbers, self.table >> TARGET) << TARGET, 0)
        states, places = (met < never).sum(dtype=jnp.int32), jnp.arange(size)
        rows = arrays.take(kept, jnp.argmax(numbers == places[:, None], axis=1))
        return SDA(jnp.where(places[:, None] < states, rows, 0), self.start, states)

    def check(self, world: Stream) -> None:
        """Raise an `InputError` unless the arrays keep the class's rules for `world`. Not for use under `jit`."""
        table, start, states = map(np.asarray, self)
        used, length, last = table != 0, response_length(table), len(world.alphabet) - 1
        check_range("states", states, True, 1, len(table), "the possible numbers of states")
        check_range("start", start, True, 0, last, "symbols")
        check_padding("table", table, np.arange(len(table)) < states)
        check_range("the target of table[{}]", table >> TARGET, used, 0, states - 1, "this program's states")
        check_range("the response's length in table[{}]", length, used, 1, 2, "lengths")
        check_range("the first symbol of table[{}]", table & 0xFF, used, 0, last, "symbols")
        check_range("the second symbol of table[{}]", table >> 8 & 0xFF, length == 2, 0, last, "symbols")
        check_range("the second symbol of table[{}]", table >> 8 & 0xFF, length == 1, 0, 0, "unused symbols")

    def connections(self, world: Stream) -> Heatmap:
        """A `Heatmap` of how many members of this population have each connection.

        A connection is a state's transition on some symbol to some state (the SDA paper's figure 5).
        """
        member, state, symbol = np.nonzero(self.table)
        target = self.table[member, state, symbol] >> TARGET
        return transitions_shared(member, state, symbol, target, self.table.shape[1], world.alphabet, "symbol")

    def text(self, world: Stream) -> str:
        """The text form, with the names of `world`. Not for use under `jit`."""
        letters = world.alphabet
        lines = [f"sda {letters}", f"start {letters[int(self.start)]}"]
        for state, row in enumerate(np.asarray(self.table)[: int(self.states)].tolist()):
            lines.append(f"state {state + 1}")
            for letter, entry in zip(letters, row, strict=True):
                response = response_text(entry, letters)
                lines += [f"  {letter} -> {(entry >> TARGET) + 1} {response}"] * bool(response)
        return "\n".join(lines) + "\n"


class Writer(NamedTuple):
    """An automaton part of the way through its output."""

    symbols: Array  # int8[width]
    written: Array  # int32[]
    place: Array  # int32[], in the flat table, of the transition that is read next


def response_length(entry: Any) -> Any:
    return entry >> LENGTH & 3


def response_text(entry: int, alphabet: str) -> str:
    return (alphabet[entry & 0xFF] + alphabet[entry >> 8 & 0xFF])[: response_length(entry)]


def response(first: Any, second: Any, length: Any) -> Any:
    """The bits of a response of `length` 1 or 2: from the lowest, its first symbol (8), second (8) and length (2)."""
    return first | second * (length - 1) << 8 | length << LENGTH


def unfold(programs: Sequence[SDA], length: Array, width: int) -> list[Writer]:
    """Run a few automata, a transition at a time, until each has written `length` symbols or has no transition.

    Side by side, each one's look-ups fill the time that the others wait for theirs.
    """
    tables, symbols = [program.table.ravel() for program in programs], programs[0].table.shape[1]
    # One that is done may write on at twice the pace of the slowest. Masks and unsigned places spare bounds checks.
    room = arrays.padded(width * min(2, len(programs)))

    def read(table: Array, reads: Array, writer: Writer) -> Writer:
        entry = lax.dynamic_index_in_dim(table, writer.place.astype(jnp.uint32), keepdims=False)
        pair = lax.bitcast_convert_type(entry.astype(jnp.int16), jnp.int8)
        output = lax.dynamic_update_slice(
            writer.symbols, pair, (writer.written & room - 1,), allow_negative_indices=False
        )
        following = (entry >> TARGET) * symbols + arrays.at(output, reads + 1 & room - 1)
        return Writer(output, writer.written + response_length(entry), jnp.where(entry == 0, writer.place, following))

    def step(carry: tuple[Array, list[Writer]]) -> tuple[Array, list[Writer]]:
        return carry[0] + 1, [read(table, carry[0], writer) for table, writer in zip(tables, carry[1], strict=True)]

    def unfinished(carry: tuple[Array, list[Writer]]) -> Array:
        # Every read writes a symbol, unless it finds no transition.
        least = functools.reduce(jnp.minimum, [writer.written for writer in carry[1]])
        return (least < length) & (carry[0] < length)

    start = [Writer(jnp.full(room + 32, program.start, jnp.int8), jnp.int32(1), program.start) for program in programs]
    writers = lax.while_loop(unfinished, step, (jnp.int32(0), start))[1]
    return [writer._replace(symbols=writer.symbols[:width]) for writer in writers]


def first_reads(program: SDA, length: Any, width: int) -> Array:
    """For each transition, how many reads come before its first on the way to `length` symbols; `width` for never."""
    output, table = unfold([program], length, width)[0].symbols, program.table.ravel()

    def read(carry: tuple) -> tuple:
        reads, written, place, first = carry
        entry = arrays.at(table, place)
        first = arrays.put(first, place, jnp.minimum(arrays.at(first, place), reads))
        following = (entry >> TARGET) * program.table.shape[1] + arrays.at(output, reads + 1)
        return reads + 1, jnp.where(entry == 0, length, written + response_length(entry)), following, first

    start = (jnp.int32(0), jnp.int32(1), program.start, jnp.full(len(table), width))
    return lax.while_loop(lambda carry: carry[1] < length, read, start)[3].reshape(program.table.shape)


def implied_settings(lines: list[tuple[int, str]]) -> dict[str, str]:
    """A replayed automaton brings its own alphabet."""
    return {"task.program_alphabet": alphabet_in(*lines[0])}


def parse(lines: list[tuple[int, str]], world: Stream) -> SDA:
    """An automaton in NumPy arrays from the numbered lines of its text."""
    own, states, start = alphabet_in(*lines[0]), States(), None
    with at_line(lines[0][0]):
        if not isinstance(world, Stream):
            raise InputError("an sda writes a string, which this task does not score; it needs fsa, weighted or tree")
        if foreign := [letter for letter in own if letter not in world.alphabet]:
            raise InputError(f"the symbol {foreign[0]!r} is not in the task's alphabet, {world.alphabet}")

    def symbol(letter: str) -> int:
        if letter not in own:
            raise InputError(f"the symbol {letter!r} is not in the alphabet {own}")
        return world.alphabet.index(letter)

    for number, line in lines[1:]:
        with at_line(number):
            if match := _START.fullmatch(line):
                if start is not None:
                    raise InputError("the start symbol is given twice")
                start = symbol(match[1])
            elif match := _TRANSITION.fullmatch(line):
                if len(match[3]) > 2:
                    raise InputError(f"the response {quoted(match[3])} must have one or two symbols")
                if any(read == symbol(match[1]) for _, _, (read, _) in states.current()):
                    raise InputError(f"this state already has a transition for {match[1]!r}")
                packed = response(symbol(match[3][0]), symbol(match[3][-1]), len(match[3]))
                states.add(number, int(match[2]), (symbol(match[1]), packed))
            elif not states.declare(line):
                raise InputError(f"cannot read {quoted(line)}; write 'start A', 'state 1' or 'A -> 2 CA'")
    if start is None:
        raise InputError(f"line {lines[0][0]}: this automaton has no start symbol; add 'start {own[0]}'")
    rows = states.resolved(lines[0][0])
    table = np.zeros((-(-len(rows) // 4) * 4, len(world.alphabet)), np.int32)
    for state, row in enumerate(rows):
        for target, (read, packed) in row:
            table[state, read] = packed | target << TARGET
    return SDA(table, np.int32(start), np.int32(len(rows)))  # type: ignore[arg-type]


def alphabet_in(number: int, header: str) -> str:
    words = header.split()
    if len(words) != 2 or not 2 <= len(set(words[1])) == len(words[1]) <= MAX_SYMBOLS:
        raise InputError(f"line {number}: write 'sda' and 2 to {MAX_SYMBOLS} different symbols, as in 'sda ACGT'")
    return words[1]
