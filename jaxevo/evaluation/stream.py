"""The interpreter of self-driving automata. Their runs have no steps to count.

A few automata are run a transition at a time (`sda.unfold`). Many are run side by side, a symbol at a time: then all
write at the same place, so nothing is scattered and the work is vector code, on a CPU core as on an accelerator.
"""

from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo import kernel
from jaxevo.evaluation.interpreter import Observe, tuned
from jaxevo.genomes.sda import LENGTH, SDA, TARGET, response_length, unfold
from jaxevo.worlds.stream import Output, Stream

_PAIR, _LANES = 2, 128


@tuned.register
def run_streams(world: Stream, observe: Observe, programs: SDA, cases: Any, _: Array) -> tuple[Any, Array]:
    """An automaton's output does not depend on the case, so each is run once."""
    total = kernel.count(programs)
    size = total if kernel.is_wide() else _LANES if total >= _LANES else min(total, _PAIR)
    observed = kernel.each(partial(_run_block, world, observe), kernel.blocks(programs, size), cases)
    return kernel.first(kernel.flatten(observed), total), jnp.zeros((total, kernel.count(cases)), jnp.int32)


def _run_block(world: Stream, observe: Observe, programs: SDA, cases: Any) -> Any:
    def judge(output: Output) -> Any:
        return kernel.loop(
            lambda case: observe(case, output._replace(length=jnp.minimum(output.length, case.length))), cases
        )

    size, length = kernel.count(programs), cases.length.max()
    if size <= _PAIR and not kernel.is_wide():
        writers = unfold([kernel.at(programs, index) for index in range(size)], length, world.width)
        return kernel.stack(*(judge(Output(*writer[:2])) for writer in writers))
    words, lengths = _side_by_side(programs, world.length if kernel.is_wide() else length, world.width)
    symbols = lax.bitcast_convert_type(kernel.settled(words.T), jnp.int8).reshape(size, world.width)
    return kernel.loop(judge, Output(symbols, lengths))


def _side_by_side(programs: SDA, length: Array | int, width: int) -> tuple[Array, Array]:
    """The outputs, four symbols to a word, int32[width / 4, automata], and their lengths."""
    (size, _, symbols), table = programs.table.shape, kernel.widened(programs.table.ravel())
    lanes = np.arange(size, dtype=np.int32)
    origins = lanes * programs.table[0].size

    def write(place: Array, carry: tuple) -> tuple:
        # `entry` is the last one read, less the part of its response that is written.
        words, word, lengths, reads, entry = carry
        where, shift, row = kernel.settled(
            ((reads >> 2) * size + lanes, (reads & 3) * 8, origins + (entry >> TARGET) * symbols)
        )
        following = kernel.settled(kernel.look_up(table, row + (kernel.look_up(words, where) >> shift & 0xFF)))
        spent = response_length(entry) == 0
        entry, reads = kernel.settled((entry + spent * (following - entry), reads + spent))
        word = kernel.settled(word * (place & 3 > 0) | (entry & 0xFF) << (place & 3) * 8)
        words = lax.dynamic_update_slice(words, word, ((place >> 2) * size,), allow_negative_indices=False)
        rest = (entry & ~0xFF | entry >> 8 & 0xFF) - (entry != 0) * (1 << LENGTH)
        return words, word, lengths + ((lengths == place) & (entry != 0)), reads, rest

    zeros = jnp.zeros(size, jnp.int32)
    words = kernel.widened(programs.start, width // 4 * size)
    start = (words, programs.start, zeros + 1, zeros, zeros)
    words, _, lengths, _, _ = lax.fori_loop(1, length, write, start, unroll=4 if kernel.is_wide() else None)
    return words[: width // 4 * size].reshape(width // 4, size), lengths
