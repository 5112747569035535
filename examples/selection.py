"""A selection of your own: tournaments that are each decided on a few random cases.

python -m jaxevo.train task=fill algorithm.selection=examples/selection.py algorithm.selection.entrants=12
"""

import jax


def selection(key, errors, count, entrants=8, cases=4):
    """The indices of `count` parents, from `errors` of the shape [programs, cases]."""

    def winner(key):
        for_entrants, for_cases = jax.random.split(key)
        rivals = jax.random.randint(for_entrants, (entrants,), 0, errors.shape[0])
        chosen = jax.random.randint(for_cases, (cases,), 0, errors.shape[1])
        return rivals[errors[rivals[:, None], chosen].sum(1).argmin()]

    return jax.vmap(winner)(jax.random.split(key, count))
