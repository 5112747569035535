"""Cheap random draws for operators and samplers.

A *seed* is 32 random bits, `uint32[]`. Like a JAX key it is either drawn from once or split, never both. A draw
from `jax.random` costs about a hundred operations to run and to compile; breeding one child takes dozens of
draws, so they come from an integer hash of one such draw instead. Every function also maps over arrays of seeds.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

_GOLDEN = np.uint32(0x9E3779B9)


@jax.jit
def mix(bits: Array) -> Array:
    """A bijection on uint32 in which each input bit flips half the output (MurmurHash3's finaliser)."""
    bits = (bits ^ (bits >> 16)) * np.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * np.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)


@jax.jit
def fold(seed: Array, index: ArrayLike) -> Array:
    """The `index`-th child of a seed."""
    return mix(seed + (jnp.asarray(index).astype(jnp.uint32) + 1) * _GOLDEN)


def seed_of(key: Array) -> Array:
    """Use up a JAX key for a seed."""
    words = jax.random.key_data(key)
    return fold(mix(words[0]), words[-1])


def split(seed: Array, count: int) -> list[Array]:
    return [fold(seed, index) for index in range(count)]


def many(seed: Array, *shape: int) -> Array:
    """An array of seeds."""
    return fold(seed, jnp.arange(np.prod(shape, dtype=int)).reshape(shape))


@jax.jit
def below(seed: Array, bound: ArrayLike) -> Array:
    """An int32 in [0, bound), or 0 if that is empty."""
    return jax.lax.rem(*jnp.broadcast_arrays(seed, jnp.maximum(bound, 1).astype(jnp.uint32))).astype(jnp.int32)


def between(seed: Array, low: ArrayLike, high: ArrayLike) -> Array:
    """An int32 in [low, high]."""
    return below(seed, high - low + 1) + low  # type: ignore[operator]


def two_below(seed: Array, bound: Array) -> tuple[Array, Array]:
    """Two different int32 in [0, bound); 0 and 1 if there are not two."""
    for_one, for_other = split(seed, 2)
    one, other = below(for_one, bound), below(for_other, bound - 1)
    return one, other + (other >= one)


@jax.jit
def uniform(seed: Array) -> Array:
    """A float32 in [0, 1)."""
    return (seed >> 8).astype(jnp.float32) * 2.0**-24


def chance(seed: Array, probability: ArrayLike) -> Array:
    return uniform(seed) < probability


def weighted(seed: Array, weights: Sequence[float]) -> Array:
    """An index drawn in proportion to a short list of weights."""
    return passed(seed, wheel(weights))


def wheel(weights: Sequence[Any]) -> Any:
    """The inner edges of a roulette wheel, float32[weights - 1]. For dials, make it once, outside the loops."""
    if not any(isinstance(weight, Array) for weight in weights):
        edges = np.cumsum(weights, dtype=float)
        return (edges[:-1] / edges[-1]).astype(np.float32)
    sums = jnp.array([*itertools.accumulate(weights)])
    return jnp.where(sums[:-1] < sums[-1], sums[:-1] / sums[-1], 1)  # XLA's x / x may fall short of 1.


@jax.jit
def passed(seed: Array, edges: Array) -> Array:
    """An index drawn on a `wheel`."""
    return (uniform(seed)[..., None] >= edges).sum(-1, dtype=jnp.int32)


@jax.jit
def among(seed: Array, allowed: Array) -> Array:
    """The index of one true element of `allowed: bool[n]`, each equally likely; 0 if there is none."""
    return jnp.argmax(jnp.where(allowed, many(seed, len(allowed)) | 1, 0)).astype(jnp.int32)
