"""`switch`: each zero becomes the nearest symbol to its left (the FSA paper, 4.3)."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo import Task, arrays, bind, random, tape_task, within


def switch(symbols: int, max_zeros: int, **tape: Any) -> Task:
    within("task.symbols", symbols, 1, 9)
    within("task.max_zeros", max_zeros, 0, 100_000)

    def word(most_zeros: Array, key: Array, size: int) -> Array:
        """A symbol, then up to `most_zeros` zeros, again and again."""

        def cell(zeros: Array, key: Array) -> tuple[Array, Array]:
            for_symbol, for_zeros = random.split(key, 2)
            symbol = jnp.where(zeros > 0, 0, random.between(for_symbol, 1, symbols))
            return jnp.where(zeros > 0, zeros - 1, random.between(for_zeros, 0, most_zeros)), symbol

        return arrays.scan(cell, jnp.int32(0), random.split_array(key, size))[1]

    def word_of_any_density(key: Array, size: int) -> Array:
        for_word, for_density = random.split(key, 2)
        return word((1 << random.below(for_density, size.bit_length() + 1)) - 1, for_word, size)

    return tape_task(
        symbols=symbols + 1,
        letters=range(symbols + 1),
        wanted=lambda word, length: carry_symbols(word),
        usual_word=bind(word, np.int32(max_zeros), jit=False),
        unusual_word=word_of_any_density,
        mend=lambda word: jnp.where(jnp.arange(len(word)) == 0, jnp.maximum(word, 1), word),
        **tape,
    )


def carry_symbols(word: Array) -> Array:
    def carry(last: Array, symbol: Array) -> tuple[Array, Array]:
        return (jnp.where(symbol > 0, symbol, last),) * 2

    return arrays.scan(carry, word[0], word)[1]
