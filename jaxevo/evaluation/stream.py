"""The interpreter of self-driving automata. Their runs have no steps to count."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxevo import kernel
from jaxevo.evaluation.interpreter import Observe, tuned
from jaxevo.genomes.sda import SDA, TARGET, response_length, unfold
from jaxevo.worlds.stream import Output, Stream

_SIDE_BY_SIDE = 2


@tuned.register
def run_streams(world: Stream, observe: Observe, programs: SDA, cases: Any, _: Array) -> tuple[Any, Array]:
    """An automaton's output does not depend on the case, so each is run once."""
    total = kernel.count(programs)

    def run_few(few: SDA, cases: Any) -> Any:
        each = [kernel.at(few, index) for index in range(kernel.count(few))]
        if kernel.is_wide():
            outputs = [_by_symbol(world, program) for program in each]
        else:
            outputs = [Output(*writer[:2]) for writer in unfold(each, cases.length.max(), world.width)]
        return kernel.stack(
            *(kernel.loop(lambda case, at=output: observe(case, _cut(at, case)), cases) for output in outputs)
        )

    observed = kernel.each(
        run_few, kernel.blocks(programs, 1 if kernel.is_wide() else min(total, _SIDE_BY_SIDE)), cases
    )
    return kernel.first(kernel.flatten(observed), total), jnp.zeros((total, kernel.count(cases)), jnp.int32)


def _cut(output: Output, case: Any) -> Output:
    return output._replace(length=jnp.minimum(output.length, case.length))


def _by_symbol(world: Stream, program: SDA) -> Output:
    """The accelerator's shape: a step writes one symbol, so all lanes write at one place and nothing is scattered."""

    def write(place: Array, carry: tuple) -> tuple:
        symbols, length, reads, entry, second = carry
        following = kernel.at(program.table, entry >> TARGET, kernel.at(symbols, reads))
        entry = jnp.where(second, entry, following)
        symbol = jnp.where(second, entry >> 8, entry).astype(jnp.int8)
        symbols = lax.dynamic_update_slice(symbols, symbol[None], (place,))
        length += (length == place) & (entry != 0)
        return symbols, length, reads + ~second, entry, ~second & (response_length(entry) == 2)

    zero = jnp.int32(0)
    start = (jnp.full(world.width, program.start, jnp.int8), jnp.int32(1), zero, zero, jnp.bool_(False))
    return Output(*jax.lax.fori_loop(1, world.length, write, start, unroll=4)[:2])
