"""The next population of the generational algorithm: its elites, and children by crossover and mutation."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays, random
from jaxevo.core.algorithm import ELITE, origin_of
from jaxevo.core.checks import InputError, within
from jaxevo.core.genome import Genome, Programs, blank, varied
from jaxevo.core.kind import kind_of
from jaxevo.search import refinement
from jaxevo.search.brooding import best_of_broods
from jaxevo.search.scoring import Scorer


class Breeding(NamedTuple):
    """Those settings of `generational` that say how programs are made."""

    genome: Genome
    broods: int
    brood_cases: float
    strict_brooding: bool
    refine: int
    mutations: Any  # This and the rest are traced.
    crossover: Any
    mutation: Any
    brooding: Any
    refine_rate: Any


def breeding_of(
    genome: Genome,
    crossover: float,
    mutation: float,
    mutations: int,
    broods: int,
    brooding: float,
    brood_cases: float,
    strict_brooding: bool,
    refine: int,
    refine_rate: float,
) -> Breeding:
    """The settings, checked."""
    within("algorithm.mutations", mutations, 1, 256)
    within("algorithm.broods", broods, 1, 256)
    shares = {"crossover": crossover, "mutation": mutation, "brooding": brooding, "brood_cases": brood_cases}
    for name, share in shares.items():
        within(f"algorithm.{name}", share, 0, 1)
    within("algorithm.refine", refine, 0, 10_000)
    within("algorithm.refine_rate", refine_rate, 0)
    if refine and not kind_of(blank(genome)).refinable:
        raise InputError("algorithm.refine changes the weights of elites, so it needs genome=weighted")
    rates = map(np.float32, (crossover, mutation, brooding, refine_rate))
    return Breeding(genome, broods, brood_cases, strict_brooding, refine, np.int32(mutations), *rates)


def bred(
    settings: Breeding, key: Array, programs: Programs, elites: Array, parents: Array, score: Scorer | None
) -> tuple[tuple[Programs, Array], Array]:
    """The `elites: int32[elites]` and two children of each of `parents: int32[pairs, 2]`, with their origins.

    The second result is the number of programs that were scored on the way, which only brooding and refinement do.
    """
    if (settings.broods > 1 or settings.refine) and score is None:
        raise InputError(
            "brooding and refinement run programs while breeding, which `ask` cannot; set broods=1, refine=0"
        )
    *for_children, for_refining = random.split(key, 7)
    children, on_broods = _children(settings, for_children, programs, parents, score)
    survivors, on_elites = _refined(settings, for_refining, arrays.take(programs, elites), score)
    return arrays.join((survivors, jnp.full(len(elites), ELITE, jnp.int32)), children), on_broods + on_elites


def _children(
    settings: Breeding, keys: list[Array], programs: Programs, parents: Array, score: Any
) -> tuple[tuple[Programs, Array], Array]:
    genome, broods, pairs = settings.genome, settings.broods, len(parents)

    def cross(item: tuple[Array, Array, Array], programs: Programs) -> Programs:
        key, parents, crossed = item
        couple = arrays.at(programs, parents[0]), arrays.at(programs, parents[1])
        return arrays.stack(*lax.cond(crossed, genome.cross, lambda _, *couple: couple, key, *couple))

    def mutate(item: tuple[Array, Array, Any]) -> Any:
        key, times, child = item
        return varied(genome.mutate, key, child, times)

    def both(item: tuple[Any, tuple[Array, Array]], programs: Programs) -> Programs:
        return arrays.inner_map(mutate, (*item[1], cross(item[0], programs)))

    for_crossed, for_crossing, for_broods, for_mutated, for_times, for_mutating = keys
    crossed = random.bernoulli(random.split_array(for_crossed, pairs), settings.crossover)
    crossings = random.split_array(for_crossing, pairs * broods), parents.repeat(broods, 0), crossed.repeat(broods)
    mutated = random.bernoulli(random.split_array(for_mutated, 2 * pairs), settings.mutation)
    times = mutated * random.between(random.split_array(for_times, 2 * pairs), 1, settings.mutations)
    mutations, origins = (random.split_array(for_mutating, 2 * pairs), times), origin_of(crossed.repeat(2), mutated)
    if broods == 1:  # In one pass, so that devices exchange the children once.
        children = arrays.sharded_map(both, (crossings, arrays.blocks(mutations, 2)), programs)
        return (arrays.flatten(children), origins), jnp.int32(0)
    children = arrays.flatten(arrays.sharded_map(cross, crossings, programs))
    brooded = crossed & random.bernoulli(random.split_array(for_broods, pairs), settings.brooding)
    couples = arrays.take(programs, parents.ravel()) if settings.strict_brooding else None
    children, evaluations = best_of_broods(lambda few: score(few, settings.brood_cases), children, couples, brooded)
    return (arrays.sharded_map(mutate, (*mutations, children)), origins), evaluations


def _refined(settings: Breeding, key: Array, elites: Programs, score: Any) -> tuple[Programs, int]:
    def refine(item: tuple[Array, Any], score: Scorer) -> Any:
        return refinement.refine(*item, score, settings.refine, settings.refine_rate)

    if not settings.refine:
        return elites, 0
    count = arrays.count(elites)
    refined = arrays.sharded_map(refine, (random.split_array(key, count), elites), score)
    return refined, count * settings.refine * refinement.DRAWS
