"""`fill` and `pack`, the easy and the hard form of the FSA paper's "bit collect" (4.1)."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo import Tape, TapeCase, Task, arrays, bind, random, tape_task, within

_PACK_VALIDATION_LENGTH = 100  # Shorter than in the other tape tasks, since the steps grow with its square.
_LONGEST_COUNTED = 23_170  # Beyond this length, 4n² + 20 does not fit 32 bits.


def fill(**settings: Any) -> Task:
    """Turn every zero into a one."""

    def flaws(case: TapeCase, tape: Tape) -> tuple[Array, Array]:
        return _count((tape.cells == 0) & (case.wanted == 1)), _surplus(case, tape)

    return _bit_task(flaws, wanted=lambda word, length: jnp.ones_like(word), **settings)


def pack(max_length: int, validation_length: int | None, **settings: Any) -> Task:
    """Gather the ones in one block, anywhere on the tape."""

    def flaws(case: TapeCase, tape: Tape) -> tuple[Array, Array]:
        ones, places = tape.cells == 1, np.arange(len(tape.cells), dtype=np.int32)
        first = arrays.reduce(jnp.minimum, jnp.where(ones, places, len(places)))
        span = arrays.reduce(jnp.maximum, ones * (places + 1)) - first
        return jnp.maximum(span, 0) - _count(ones), _surplus(case, tape)

    def errors(case: TapeCase, tape: Tape) -> Array:
        holes, surplus = flaws(case, tape)
        return holes + 2 * surplus

    def budget(length: Array) -> Array:
        return 4 * jnp.minimum(length, _LONGEST_COUNTED) ** 2 + 20

    longest = max(_PACK_VALIDATION_LENGTH, max_length) if validation_length is None else validation_length
    settings |= {"max_length": max_length, "validation_length": longest}
    return _bit_task(flaws, wanted=lambda word, length: word, budget=budget, errors=errors, **settings)


def _count(flags: Array) -> Array:
    return arrays.reduce(jnp.add, flags.astype(jnp.int32))


def _surplus(case: TapeCase, tape: Tape) -> Array:
    """Ones too many or too few."""
    return abs(_count(tape.cells == 1) - _count(case.wanted == 1))


def _bit_task(
    flaws: Callable[[TapeCase, Tape], tuple[Array, Array]],
    ones: float,
    max_zeros: int,
    holes_penalty: float,
    ones_penalty: float,
    **tape: Any,
) -> Task:
    """`flaws` counts the holes that are left, and the ones too many or too few."""
    within("task.ones", ones, 0, 1)
    within("task.max_zeros", max_zeros, 0)
    within("task.holes_penalty", holes_penalty, 1e-9)
    within("task.ones_penalty", ones_penalty, 1e-9)

    def paper_errors(holes_penalty: Array, ones_penalty: Array, case: TapeCase, tape: Tape) -> Array:
        (holes, surplus), given = flaws(case, tape), _count(case.cells == 1)
        for_holes = holes_penalty * holes / jnp.maximum(case.length - given, 1)
        return for_holes + ones_penalty * surplus / jnp.maximum(given, 1)

    def usual_word(ones: Array, key: Array, size: int) -> Array:
        bits = word(key, size, ones)
        return bits if max_zeros >= size else bits | (jnp.cumsum(bits == 0) > max_zeros)

    def word(key: Array, size: int, density: Array) -> Array:
        return random.bernoulli(random.split_array(key, size), density).astype(jnp.int8)

    def word_of_any_density(key: Array, size: int) -> Array:
        for_word, for_density = random.split(key, 2)
        return word(for_word, size, random.uniform(for_density))

    return tape_task(
        symbols=2,
        letters=(0, 1),
        paper_errors=bind(paper_errors, np.float32(holes_penalty), np.float32(ones_penalty), jit=False),
        usual_word=bind(usual_word, np.float32(ones), jit=False),
        unusual_word=word_of_any_density,
        **tape,
    )
