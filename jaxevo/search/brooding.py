"""Brooding crossover (the FSA paper, 3.2): of several pairs of children, only the best two go on."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from jaxevo.core import arrays
from jaxevo.core.fitness import Fitness, best_of, fitness_of
from jaxevo.core.genome import Programs
from jaxevo.evaluation.population import Outcome


def best_of_broods(
    score: Callable[[Programs], Outcome], children: Programs, parents: Programs | None, brooded: Array
) -> tuple[Programs, Array]:
    """Two children a couple, and how many programs were scored to choose them.

    `children` holds each couple's brood in turn. A couple that is not `brooded: bool[couples]` keeps its first two.
    Given `parents`, two a couple, brooding is strict: a child with a parent's loss is taken only for want of others.
    """
    couples, total = len(brooded), arrays.count(children)
    size = total // couples
    scored = children if parents is None else arrays.join(children, parents)
    fitness = fitness_of(scored, *score(scored))
    broods = arrays.blocks(arrays.first(fitness, total), size)
    inherited = fitness.loss[total:].reshape(couples, 1, 0 if parents is None else 2)
    novel = (broods.loss[..., None] != inherited).all(-1)
    kept = jnp.where(brooded[:, None], jax.vmap(_best_two)(broods, novel), jnp.arange(2))
    chosen = arrays.take(children, (kept + size * jnp.arange(couples)[:, None]).ravel())
    return chosen, brooded.sum(dtype=jnp.int32) * (arrays.count(scored) // couples)


def _best_two(brood: Fitness, novel: Array) -> Array:
    def best(among: Array) -> Array:
        return best_of(brood, among & (novel | ~(among & novel).any()))

    first = best(jnp.ones_like(novel))
    return jnp.stack([first, best(jnp.arange(len(novel)) != first)])
