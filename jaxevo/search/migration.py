"""Who leaves an island, and where they land. All islands score on the same cases, so their scores can be compared."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from jaxevo.core import arrays
from jaxevo.core.algorithm import Report
from jaxevo.core.checks import one_of
from jaxevo.core.fitness import Fitness, best_few
from jaxevo.core.genome import Programs, fingerprints

# Each island's emigrants and their fitness, [islands, migrants], best first -> those that each island takes in
Route = Callable[[Programs, Fitness], Programs]


def emigrants(reports: Report, migrants: int) -> tuple[Programs, Fitness]:
    """Each island's best programs that differ, from their stacked reports. They leave as copies."""

    def best(report: Report) -> tuple[Programs, Fitness]:
        programs, fitness = arrays.join(
            arrays.stack((report.best, report.best_fitness)), (report.programs, report.fitness)
        )
        return arrays.take((programs, fitness), best_few(fitness, migrants, fingerprints(programs)))

    return arrays.batch_map(best, reports)


def ring(programs: Programs, _: Fitness) -> Programs:
    """Each island takes in those of the one before it."""
    return jax.tree.map(lambda leaf: jnp.roll(leaf, 1, 0), programs)


def full(programs: Programs, fitness: Fitness) -> Programs:
    """Each island takes in the best of all the other islands' emigrants."""
    count, migrants = fitness.loss.shape
    # At most half of these are an island's own, so no island need look at every other.
    leaders = best_few(arrays.flatten(fitness), 2 * migrants, jnp.arange(count * migrants))

    def arrivals(island: Array) -> Array:
        return arrays.take(leaders, jnp.argsort(leaders // migrants == island)[:migrants])

    return arrays.take(arrays.flatten(programs), jax.vmap(arrivals)(jnp.arange(count)))


def route(topology: str) -> Route:
    routes = {"ring": ring, "full": full}
    one_of("algorithm.topology", topology, routes)
    return routes[topology]
