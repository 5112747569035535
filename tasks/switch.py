"""`switch`: each zero becomes the nearest symbol to its left (the FSA paper, 4.3)."""

from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from jaxevo import Task, dice, kernel, tape_task, within

_UNROLL = 15  # On an accelerator each turn of a loop is a few kernels.


def switch(symbols: int, max_zeros: int, **tape: Any) -> Task:
    within("task.symbols", symbols, 1, 9)
    within("task.max_zeros", max_zeros, 0, 100_000)

    def word(seed: Array, size: int, most_zeros: Array | int) -> Array:
        """A symbol, then up to `most_zeros` zeros, again and again."""

        def cell(zeros: Array, seed: Array) -> tuple[Array, Array]:
            for_symbol, for_zeros = dice.split(seed, 2)
            symbol = jnp.where(zeros > 0, 0, dice.between(for_symbol, 1, symbols))
            return jnp.where(zeros > 0, zeros - 1, dice.between(for_zeros, 0, most_zeros)), symbol

        return lax.scan(cell, jnp.int32(0), dice.many(seed, size), unroll=_UNROLL if kernel.is_wide() else 1)[1]

    def word_of_any_density(seed: Array, size: int) -> Array:
        for_word, for_density = dice.split(seed, 2)
        return word(for_word, size, (1 << dice.below(for_density, size.bit_length() + 1)) - 1)

    return tape_task(
        symbols=symbols + 1,
        letters=range(symbols + 1),
        wanted=carry_symbols,
        usual_word=lambda seed, size: word(seed, size, max_zeros),
        unusual_word=word_of_any_density,
        mend=lambda word: jnp.where(jnp.arange(len(word)) == 0, jnp.maximum(word, 1), word),
        budget=lambda length: 5 * length + 20,
        **tape,
    )


def carry_symbols(word: Array) -> Array:
    def carry(last: Array, symbol: Array) -> tuple[Array, Array]:
        return (jnp.where(symbol > 0, symbol, last),) * 2

    return lax.scan(carry, word[0], word, unroll=_UNROLL if kernel.is_wide() else 1)[1]
