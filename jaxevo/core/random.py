"""Cheap random draws for operators and samplers.

A draw from `jax.random` with a standard key costs about a hundred operations to run and to compile, and breeding one
child takes dozens of draws. These functions take any JAX key and hash 32 bits of it instead. The keys that they return
are JAX keys too, so `jax.random` takes them. As always, a key is either drawn from once or split, never both. Every
function also maps over an array of keys.
"""

import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend.random import define_prng_impl
from jax.typing import ArrayLike

from jaxevo.core import arrays, xla

_FEW = 32
_GOLDEN = np.uint32(0x9E3779B9)


@jax.jit
def mix(bits: Array) -> Array:
    """A bijection on uint32 in which each input bit flips half the output (MurmurHash3's finaliser)."""
    bits = (bits ^ (bits >> 16)) * np.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * np.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)


def _child(bits: Array, index: ArrayLike) -> Array:
    return mix(bits + (jnp.asarray(index).astype(jnp.uint32) + 1) * _GOLDEN)


def _children(bits: Array, shape: tuple[int, ...]) -> Array:
    return _child(bits, jnp.arange(math.prod(shape)).reshape(shape))


_HASH = define_prng_impl(
    key_shape=(1,),
    seed=lambda seed: mix(seed.astype(jnp.uint32))[None],
    split=lambda words, shape: _children(words[0], shape)[..., None],
    random_bits=lambda words, width, shape: _children(words[0], shape).astype(f"uint{width}"),
    fold_in=_child,
    name="jaxevo_hash",
    tag="hash",
)


def key(seed: ArrayLike) -> Array:
    """Make a key from a `seed` from 0 to 2³² - 1."""
    return from_bits(mix(jnp.asarray(seed, jnp.uint32)))


def bits(key: Array) -> Array:
    """Draw 32 random bits, as uint32."""
    words = jax.random.key_data(key)
    return words[..., 0] if jax.random.key_impl(key) == _HASH else _child(mix(words[..., 0]), words[..., -1])


def from_bits(bits: ArrayLike) -> Array:
    """The key that gives these `bits` again. It lets a key be kept in an ordinary array."""
    return jax.random.wrap_key_data(jnp.asarray(bits)[..., None], impl=_HASH)


def standard(key: Array) -> Array:
    """A key of JAX's own threefry generator, which a few functions such as `jax.random.poisson` insist on."""
    drawn = bits(key)
    return jax.random.wrap_key_data(jnp.stack([drawn, mix(drawn)], -1), impl="threefry2x32")


@jax.jit
def fold_in(key: Array, index: ArrayLike) -> Array:
    """The key with this index among those that follow from `key`."""
    return from_bits(_child(bits(key), index))


def split(key: Array, count: int) -> list[Array]:
    """A Python list of `count` new keys. For many keys, use `split_array`."""
    return [fold_in(key, index) for index in range(count)]


def split_array(key: Array, *shape: int) -> Array:
    """An array of new keys with this `shape`, to draw many values at once or to map over."""
    return fold_in(key, jnp.arange(math.prod(shape)).reshape(shape))


@jax.jit
def below(key: Array, bound: ArrayLike) -> Array:
    """Draw an int32 from 0 to `bound - 1`. It is 0 if `bound` is not positive."""
    return jax.lax.rem(*jnp.broadcast_arrays(bits(key), jnp.maximum(bound, 1).astype(jnp.uint32))).astype(jnp.int32)


def between(key: Array, low: ArrayLike, high: ArrayLike) -> Array:
    """Draw an int32 from `low` to `high`, both included."""
    return below(key, high - low + 1) + low  # type: ignore[operator]


def two_below(key: Array, bound: Array) -> tuple[Array, Array]:
    """Draw two different int32 from 0 to `bound - 1`. They are 0 and 1 if `bound` is below 2."""
    for_one, for_other = split(key, 2)
    one, other = below(for_one, bound), below(for_other, bound - 1)
    return one, other + (other >= one)


@jax.jit
def uniform(key: Array) -> Array:
    """Draw a float32 from [0, 1)."""
    return (bits(key) >> 8).astype(jnp.float32) * 2.0**-24


def bernoulli(key: Array, probability: ArrayLike) -> Array:
    """Draw a bool that is true with this `probability`."""
    return uniform(key) < probability


def weighted_choice(key: Array, weights: Sequence[float]) -> Array:
    """Draw an int32 index in proportion to `weights`, a short list of Python numbers."""
    edges = cumulative_weights(weights)
    return cumulative_choice(key, edges[edges < 1])


def cumulative_weights(weights: Sequence[float]) -> np.ndarray:
    """Prepare n `weights` for `cumulative_choice`: their running sums as shares of all, float32[n - 1]."""
    sums = np.cumsum(weights, dtype=float)
    return (sums[:-1] / sums[-1]).astype(np.float32)


@jax.jit
def cumulative_choice(key: Array, cumulative: ArrayLike) -> Array:
    """Draw an int32 index in proportion to the weights that gave `cumulative`, from `cumulative_weights`."""
    number, edges = uniform(key), jnp.asarray(cumulative)
    if xla.is_vectorised() and len(edges) <= _FEW:  # A reduction would give each draw several threads.
        return sum((number >= edge for edge in jnp.unstack(edges)), jnp.zeros(number.shape, jnp.int32))
    return (number[..., None] >= edges).sum(-1, dtype=jnp.int32)


@jax.jit
def masked_choice(key: Array, allowed: Array) -> Array:
    """The index of one true element of `allowed: bool[n]`, each equally likely; 0 if there is none."""
    lots = jnp.where(allowed, bits(split_array(key, len(allowed))) | 1, 0)
    if xla.is_vectorised() or len(lots) < 64:
        return jnp.argmax(lots).astype(jnp.int32)
    lots = xla.fusion_barrier(lots)  # On a CPU `argmax` takes one element at a time, and these two passes do not.
    highest = xla.fusion_barrier(arrays.reduce(jnp.maximum, lots))
    return arrays.reduce(jnp.minimum, jnp.where(lots == highest, np.arange(len(lots), dtype=np.int32), len(lots)))
