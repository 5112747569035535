"""`abcd`: overwrite a word of ones with 2345 2345 ... (the FSA paper, 4.2)."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxevo import Task, tape_task, within


def abcd(letters: int, **tape: Any) -> Task:
    within("task.letters", letters, 1, 8)

    def ones(_: Array, size: int) -> Array:
        return jnp.ones(size, jnp.int8)

    return tape_task(
        symbols=2 + letters,
        letters=(1,),
        wanted=lambda word, length: 2 + jnp.arange(len(word)) % letters,
        usual_word=ones,
        **tape,
    )
