"""An algorithm of your own: (1+λ), in which the best of a parent and its λ mutants is the next parent.

python -m jaxevo.train task=fill algorithm=examples/one_plus_lambda.py algorithm.mutations=3
"""

import jax
import jax.numpy as jnp

import jaxevo
from jaxevo import arrays


def algorithm(genome, population, mutations=4):
    """λ is `population` - 1, and a mutant has from 1 to `mutations` mutations. The state is the parent."""
    jaxevo.within("population", population, 2)
    jaxevo.within("algorithm.mutations", mutations, 1)

    def mutant(key, parent):
        keys = jax.random.split(key, mutations + 1)
        times = jax.random.randint(keys[-1], (), 1, mutations + 1)
        return jax.lax.fori_loop(0, times, lambda turn, program: genome.mutate(keys[turn], program), parent)

    def ask(key, parent):
        mutants = arrays.batch_map(mutant, jax.random.split(key, population - 1), parent)
        return arrays.join(mutants, arrays.stack(parent)), parent  # The parent too, since the cases may have changed.

    def tell(key, parent, programs, errors):
        losses = jnp.nan_to_num(errors.mean(1), nan=jnp.inf)
        return arrays.at(programs, losses.argmin())  # A mutant wins a tie, so the search drifts across plateaus.

    return jaxevo.Algorithm(genome.random, ask, tell)
