"""`fill` and `pack`, the easy and the hard form of the FSA paper's "bit collect" (4.1)."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxevo import Tape, TapeCase, Task, dice, tape_task, within

_LONGEST_COUNTED = 23_170  # Beyond this length, 4n² + 20 does not fit 32 bits.


def fill(ones: float, **tape: Any) -> Task:
    """Turn every zero into a one."""
    return _bit_task(ones, wanted=jnp.ones_like, budget=lambda length: 5 * length + 20, **tape)


def pack(ones: float, **tape: Any) -> Task:
    """Gather the ones in one block, anywhere on the tape."""

    def budget(length: Array) -> Array:
        return 4 * jnp.minimum(length, _LONGEST_COUNTED) ** 2 + 20

    return _bit_task(ones, wanted=lambda word: word, budget=budget, errors=packing_errors, **tape)


def packing_errors(case: TapeCase, tape: Tape) -> Array:
    """Zeros between the first and the last one, plus 2 for each missing or extra one."""
    ones, places = tape.cells == 1, jnp.arange(len(tape.cells))
    span = jnp.where(ones, places + 1, 0).max() - jnp.where(ones, places, len(places)).min()
    return jnp.maximum(span, 0) - ones.sum() + 2 * abs(ones.sum() - (case.wanted == 1).sum())


def _bit_task(ones: float, wanted: Callable[[Array], Array], **tape: Any) -> Task:
    within("task.ones", ones, 0, 1)

    def word(seed: Array, size: int, density: Array | float) -> Array:
        return dice.chance(dice.many(seed, size), density).astype(jnp.int8)

    def word_of_any_density(seed: Array, size: int) -> Array:
        for_word, for_density = dice.split(seed, 2)
        return word(for_word, size, dice.uniform(for_density))

    return tape_task(
        symbols=2,
        letters=(0, 1),
        wanted=wanted,
        usual_word=lambda seed, size: word(seed, size, ones),
        unusual_word=word_of_any_density,
        **tape,
    )
