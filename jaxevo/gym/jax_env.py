"""An environment with the interface of gymnax."""

import hashlib
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays, random
from jaxevo.gym.sensors import SURVEYED, Survey
from jaxevo.gym.spaces import flattened


class JaxEnvironment:
    """The `Environment` of `env` with its `params`. Episode n starts as `env.reset(jax.random.key(n), params)` does."""

    digest = ""

    def __init__(self, env: Any, params: Any, values: np.ndarray) -> None:
        self._env, self._params, self.values = env, params, values
        # `env.step` draws a new start every time, which with JAX's own generator takes longer than most dynamics.
        self._key = random.key
        try:
            jax.eval_shape(lambda seed: self.step(self.reset(seed)[0], seed, seed, seed), np.int32(0))
        except (NotImplementedError, TypeError, ValueError):  # It keeps a key in its state, or insists on threefry.
            self._key = jax.random.key

    def reset(self, seed: Array) -> tuple[Any, Array]:
        observation, inner = self._env.reset(jax.random.key(seed), self._params)
        return _like(inner, inner), flattened(observation, jnp)

    def step(self, inner: Any, seed: Array, time: Array, action: Array) -> tuple[Any, Array, Array, Array]:
        key, value = jax.random.fold_in(self._key(~seed), time), arrays.at(self.values, action)
        # Early versions of gymnax have one flag for the end, and later ones two.
        observation, following, reward, *flags, _ = self._env.step(key, inner, value, self._params)
        return (
            _like(following, inner),
            flattened(observation, jnp),
            jnp.float32(reward).reshape(()),
            jnp.array(flags).any(),
        )

    def survey(self, longest: int) -> Survey:
        def episode(seed: Array) -> Survey:
            def advance(carry: tuple[Any, Survey, Array]) -> tuple[Any, Survey, Array]:
                inner, (low, high, total, time), _ = carry
                drawn = random.below(random.fold_in(random.key(seed), time // (1 + seed**2 // 8)), len(self.values))
                inner, seen, reward, over = self.step(inner, seed, jnp.int32(time), drawn * (seed > 0))
                return inner, Survey(jnp.minimum(low, seen), jnp.maximum(high, seen), total + reward, time + 1), over  # type: ignore[arg-type]

            inner, first = self.reset(seed)
            start = inner, Survey(first, first, jnp.float32(0), jnp.int32(0)), jnp.bool_(False)  # type: ignore[arg-type]
            return lax.while_loop(lambda carry: ~carry[2] & (carry[1].lengths < longest), advance, start)[1]

        seeds = np.arange(SURVEYED, dtype=np.int32)
        lowered = jax.jit(lambda seeds: arrays.batch_map(episode, seeds)).lower(seeds)
        self.digest = hashlib.sha256(lowered.as_text().encode()).hexdigest()
        found = jax.device_get(lowered.compile()(seeds))
        return found._replace(low=found.low.min(0), high=found.high.max(0))


def _like(state: Any, model: Any) -> Any:
    """With the dtypes of `model`, and none of them weak, since a state may begin with Python's numbers."""

    def converted(new: Any, old: Any) -> Array:
        dtype = jax.typeof(old).dtype
        return new if jnp.issubdtype(dtype, jax.dtypes.prng_key) else lax.convert_element_type(new, dtype)

    return jax.tree.map(converted, state, model)
