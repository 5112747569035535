"""The interpreter of self-driving automata. Their runs have no steps to count.

A few automata are run a transition at a time (`sda.unfold`). Many are run side by side, a symbol at a time: then all
write at the same place, so nothing is scattered and the work is vector code, on a CPU core as on an accelerator.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays, xla
from jaxevo.core.chunks import in_chunks
from jaxevo.genomes.sda.program import LENGTH, SDA, TARGET, response_length, unfold
from jaxevo.worlds.stream import Output, Stream

_PAIR, _LANES = 2, 128


def run(world: Stream, observe: Callable, programs: SDA, cases: Any, _: Array) -> tuple[Any, Array]:
    """An automaton's output does not depend on the case, so each is run once."""
    total = arrays.count(programs)
    size = total if xla.is_vectorised() else _LANES if total >= _LANES else min(total, _PAIR)
    observed = in_chunks(partial(_run_block, world, observe), size, programs, cases)
    return observed, jnp.zeros((total, arrays.count(cases)), jnp.int32)


def _run_block(world: Stream, observe: Callable, programs: SDA, cases: Any) -> Any:
    def judge(output: Output) -> Any:
        return arrays.inner_map(
            lambda case: observe(case, output._replace(length=jnp.minimum(output.length, case.length))), cases
        )

    size, length = arrays.count(programs), cases.length.max()
    if size <= _PAIR and not xla.is_vectorised():
        writers = unfold([arrays.at(programs, index) for index in range(size)], length, world.width)
        return arrays.stack(*(judge(Output(*writer[:2])) for writer in writers))
    words, lengths = _side_by_side(programs, world.length if xla.is_vectorised() else length, world.width)
    bits = _bits(len(world.alphabet))

    def unpack_and_judge(item: tuple[Array, Array]) -> Any:
        symbols = item[0][:, None] >> np.arange(0, 32, bits, dtype=np.uint32) & (1 << bits) - 1
        return judge(Output(xla.fusion_barrier(symbols.astype(jnp.int8)).ravel(), item[1]))

    return arrays.inner_map(unpack_and_judge, (words.T, lengths))


def _bits(symbols: int) -> int:
    return max(2, arrays.padded((symbols - 1).bit_length()))


def _side_by_side(programs: SDA, length: Array | int, width: int) -> tuple[Array, Array]:
    """The outputs, packed into uint32[words, automata] from the lowest bits up, and their lengths.

    While one word is written, at most a word's worth is read. So that much is fetched beforehand, into a window that
    also takes in the new symbols, in case reading catches up with them. A step is then one look-up.
    """
    (size, _, symbols), table = programs.table.shape, arrays.widened(xla.fusion_barrier(programs.table.ravel()))
    bits, lanes = _bits(symbols), np.arange(size, dtype=np.int32)
    each, mask, origins = 32 // bits, (1 << bits) - 1, lanes * programs.table[0].size

    def write(first: Array, turn: Array, carry: tuple) -> tuple:
        # `entry` is the last one read, less the part of its response that is written.
        word, window, lengths, reads, entry = carry
        place = xla.fusion_barrier(origins + (entry >> TARGET) * symbols + (window & mask).astype(jnp.int32))
        following, spent = xla.fusion_barrier(arrays.look_up(table, place)), response_length(entry) == 0
        entry, reads, window = xla.fusion_barrier(
            (entry + spent * (following - entry), reads + spent, window >> _bit(spent, bits))
        )
        symbol, missing = (entry & mask).astype(jnp.uint32), entry == 0
        rest = (entry & ~0xFF | entry >> 8 & 0xFF) - ~missing * (1 << LENGTH)
        window |= symbol << _bit(first + turn - reads, bits)  # A shift past the end gives zero.
        return word | symbol << _bit(turn, bits), window, lengths + ((lengths == first + turn) & ~missing), reads, rest

    def write_word(row: Array, carry: tuple) -> tuple:
        words, lengths, reads, entry = carry
        where, offset = lax.div(reads, each) * size + lanes, _bit(reads & each - 1, bits)
        window = arrays.look_up(words, where) >> offset | arrays.look_up(words, where + size) << 32 - offset
        start = (jnp.zeros(size, jnp.uint32), xla.fusion_barrier(window), lengths, reads, entry)
        turns = each if xla.is_vectorised() else jnp.minimum(each, length - row * each)
        word, _, *rest = lax.fori_loop(0, turns, partial(write, row * each), start, unroll=xla.is_vectorised())
        return lax.dynamic_update_slice(words, word, (row * size,), allow_negative_indices=False), *rest

    # The start symbol is written as if it were a response that leads to the first state.
    zeros, rows = jnp.zeros(size, jnp.int32), width // each
    start = (arrays.widened(zeros.astype(jnp.uint32), (rows + 1) * size), zeros, zeros, programs.start | 1 << LENGTH)
    words, lengths, _, _ = lax.fori_loop(0, (length + each - 1) // each, write_word, start)
    return words[: rows * size].reshape(rows, size), lengths


def _bit(symbols: Array, bits: int) -> Array:
    return (jnp.int32(symbols) * bits).astype(jnp.uint32)
