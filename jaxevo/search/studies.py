"""What the operators would make of a population (the SDA paper, III-C). A study changes nothing in the search.

The other study, of shared connections, needs no program to run: it is the `connections(world)` method of a kind of
program, called on a population in NumPy arrays, and returns a `Heatmap`.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays, random
from jaxevo.core.fitness import ordinal
from jaxevo.core.genome import Genome, Programs
from jaxevo.search.scoring import Scorer


class Offspring(NamedTuple):
    """Scores. The parents are in order from worst to best."""

    parents: Array  # float32[parents]
    crossed: Array  # float32[pairs, 2 * children], with the pairs in the order of `couples`
    mutated: Array  # float32[parents, children]


def couples(parents: int) -> np.ndarray:
    """Every parent with every other, int[pairs, 2]."""
    return np.transpose(np.triu_indices(parents, 1))


def offspring(genome: Genome, key: Array, members: Programs, score: Scorer, most: int, children: int) -> Offspring:
    """Cross each pair of at most `most` parents `children` times, and mutate each parent as often."""
    full_score = score.full_score()

    def scores(key: Array, programs: Programs) -> Array:
        return full_score - score.anew(random.bits(key))(programs).errors.astype(jnp.float32).mean(1)

    def crossed(item: tuple[Array, Array]) -> Array:
        couple = arrays.at(parents, item[1][0]), arrays.at(parents, item[1][1])
        return scores(
            item[0], arrays.join(*arrays.batch_map(genome.cross, random.split_array(item[0], children), *couple))
        )

    def mutated(item: tuple[Array, Programs]) -> Array:
        return scores(item[0], arrays.batch_map(genome.mutate, random.split_array(item[0], children), item[1]))

    for_parents, for_crossing, for_mutating = random.split(key, 3)
    own, total = scores(for_parents, members), arrays.count(members)
    count = min(most, total)
    ranks = np.linspace(total - 1, 0, count).round().astype(int)
    parents, own = arrays.take((members, own), jnp.argsort(ordinal(-own))[ranks])
    pairs = couples(count)
    return Offspring(
        own,
        lax.map(crossed, (random.split_array(for_crossing, len(pairs)), pairs))
        if len(pairs)
        else jnp.zeros((0, 2 * children)),
        lax.map(mutated, (random.split_array(for_mutating, count), parents)),
    )
