"""The interpreter of binary automata with long outputs, which reads four symbols with each look-up.

The symbols that are written but not yet read form a queue. A table gives, for a state and the head of the queue, all
that the next four reads write. A queue of fewer than four symbols has entries of its own, in which the automaton goes
on to read what it has just written. Strings of bits stand at the high end of a uint32, with zeros after them.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays, xla
from jaxevo.genomes.sda.program import SDA, TARGET, response_length
from jaxevo.worlds.stream import Output, Stream

_READS, _WORD = 4, 32
# An entry's fields: what is written, the next state from bit 5 on, and how much is written.
_WRITTEN, _STATE, _COUNT = np.uint32(0xFF000000), np.uint32(0x00FFFFE0), 31


class Writer(NamedTuple):
    """An automaton part of the way through its output. All are uint32."""

    words: Array  # The output.
    last: Array  # The word that is being filled.
    written: Array
    read: Array
    entry: Array  # The last that was looked up.


def run(world: Stream, observe: Callable, programs: SDA, cases: Any, _: Array) -> tuple[Any, Array]:
    def judge(program: SDA, cases: Any) -> Any:
        words, length = unfold(program, world)
        return arrays.inner_map(lambda case: observe(case, Output(words, jnp.minimum(length, case.length))), cases)

    return arrays.batch_map(judge, programs, cases), jnp.zeros((arrays.count(programs), arrays.count(cases)), jnp.int32)


def unfold(program: SDA, world: Stream) -> Output:
    """At least `world.length` symbols, or all that the automaton can write."""
    table = arrays.widened(_doubled(_doubled(_single_reads(program), 1), 2).ravel())

    def entry_after(entry: Array, column: Array) -> Array:
        return xla.fusion_barrier(arrays.at(table, arrays.masked(entry & _STATE | column, len(table))))

    def queue_of(writer: Writer) -> Array:
        return arrays.at(writer.words, writer.read >> 5 & len(writer.words) - 1) << (writer.read & 31)

    def look_up_once(writer: Writer) -> Writer:
        entry = entry_after(writer.entry, _column(queue_of(writer), writer.written - writer.read, _READS))
        return _appended(writer, [entry])._replace(read=writer.read + _READS)

    def read_word(writer: Writer) -> Writer:
        word, entries = xla.fusion_barrier(queue_of(writer)), [writer.entry]
        for read in range(0, _WORD, _READS):
            entries.append(entry_after(entries[-1], word << read >> _WORD - _READS << 1 | 1))
        return _appended(_appended(writer, entries[1:5]), entries[5:])._replace(read=writer.read + _WORD)

    def unfinished(writer: Writer) -> Array:
        return (writer.written < world.length) & (writer.read < writer.written)

    def is_short(writer: Writer) -> Array:
        return unfinished(writer) & ((writer.written - writer.read < _WORD) | (writer.read % _WORD > 0))

    zero, start = jnp.uint32(0), program.start.astype(jnp.uint32) << 31
    words = arrays.widened(start[None], arrays.padded(world.width // _WORD + 4))
    writer = Writer(words, start, zero + 1, zero, zero)
    if xla.is_vectorised():  # Every look-up writes at least four symbols.
        turns = -(-world.length // _READS)
        writer = arrays.scan(lambda writer, _: (look_up_once(writer), None), writer, jnp.arange(turns))[0]
    else:  # The queue never shrinks, so once it has a whole word it always has.
        writer = lax.while_loop(unfinished, read_word, lax.while_loop(is_short, look_up_once, writer))
    return Output(writer.words[: world.width // _WORD], writer.written.astype(jnp.int32))


def _appended(writer: Writer, entries: list[Array]) -> Writer:
    """After writing what up to four entries say. What goes past the end of `words` falls on their last two."""
    bits, count = entries[0] & _WRITTEN, entries[0] & _COUNT
    for entry in entries[1:]:
        bits, count = bits | (entry & _WRITTEN) >> (count & 31), count + (entry & _COUNT)
    bits, count, offset = xla.fusion_barrier(bits), xla.fusion_barrier(count), writer.written & 31
    filled, begun = map(xla.fusion_barrier, (writer.last | bits >> offset, bits << 1 << 31 - offset))
    words = lax.dynamic_update_slice(writer.words, arrays.concatenate(filled, begun), (writer.written >> 5,))
    last = jnp.where(offset + count < _WORD, filled, begun)
    return Writer(words, last, writer.written + count, writer.read, entries[-1])


def _column(queue: Any, size: Any, reads: int) -> Any:
    """The column for a queue in a table of `reads` reads: its first symbols, a one to mark their end, and zeros."""
    return queue >> _WORD - reads << 1 | np.uint32(1 << reads) >> size.clip(0, reads)


def _single_reads(program: SDA) -> Array:
    """uint32[states + 1, 4]. A missing transition leads to the last row, which writes nothing and is never left."""
    entries = jnp.pad(program.table, ((0, 1), (0, 0))).astype(jnp.uint32)
    state = jnp.where(entries == 0, len(program.table), entries >> TARGET)
    return jnp.repeat(entries << 31 | (entries >> 8 & 1) << 30 | state << 5 | response_length(entries), 2, axis=1)


def _doubled(table: Array, reads: int) -> Array:
    """From the table of `reads` reads, that of twice as many."""
    table, columns = xla.fusion_barrier(table), np.arange(2 << 2 * reads, dtype=np.uint32)
    queue = (columns & columns - 1) << 31 - 2 * reads
    size = np.uint32(2 * reads) - np.bitwise_count(columns - 1 & ~columns).clip(0, 2 * reads)
    first = xla.fusion_barrier(table[:, _column(queue, size, reads)])
    rest = _column((queue | (first & _WRITTEN) >> size) << reads, size + (first & _COUNT) - reads, reads)
    places = xla.fusion_barrier(((first & _STATE) >> 5 << reads + 1 | rest).ravel())
    second = xla.fusion_barrier(arrays.look_up(arrays.widened(table.ravel()), places)).reshape(first.shape)
    return first & _WRITTEN | (second & _WRITTEN) >> (first & _COUNT) | (second & ~_WRITTEN) + (first & _COUNT)
