"""When to give up on a population. Time to a solution has a long tail, and a fresh start cuts it off."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxevo.core import arrays

_SMOOTHING = 0.2  # The weight of the newest loss: on changing cases one generation says little.
_GAIN = 0.03  # A smaller share than this is no progress.


class Stagnation(NamedTuple):
    """How long a population has gone without progress."""

    loss: Array  # float32[], the best loss, smoothed; NaN at a start
    record: Array  # float32[], its value at the last progress
    idle: Array  # int32[], generations since then
    patience: Array  # int32[]


def start(patience: Array | int) -> Stagnation:
    return Stagnation(jnp.float32(jnp.nan), jnp.float32(jnp.nan), jnp.int32(0), jnp.int32(patience))


def update(before: Stagnation, loss: Array) -> tuple[Stagnation, Array]:
    """Note a generation's best loss, and say whether to start again. Each new start is given half as long again."""
    loss = jnp.where(jnp.isfinite(before.loss), before.loss + _SMOOTHING * (loss - before.loss), loss)
    stalled = loss >= before.record - _GAIN * abs(before.record)
    now = Stagnation(loss, jnp.where(stalled, before.record, loss), (before.idle + 1) * stalled, before.patience)
    spent = now.idle >= now.patience
    again = start(now.patience + (now.patience + 1) // 2)
    return arrays.choose(spent, again, now), spent
