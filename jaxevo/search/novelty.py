"""Novelty search (Lehman and Stanley, 2011): breed the programs that behave least like others, present and past."""

from functools import reduce
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays, random, xla
from jaxevo.core.algorithm import Algorithm
from jaxevo.core.checks import within
from jaxevo.core.fitness import LAST
from jaxevo.core.genome import Genome
from jaxevo.core.parameters import bind
from jaxevo.evaluation.descriptors import MOST_DESCRIPTORS
from jaxevo.search.archiving import ArchiveState, Policy, archiving, elite_tournaments

# Neighbours are sought among this many of the generation and of the past, so that time is linear in the population.
PEERS, REMEMBERED = 64, 64
_BLOCK = 64  # Programs whose neighbours are sought side by side.


class Memory(NamedTuple):
    novelty: Array  # float32[population], of the last generation; -1 for a program with a NaN loss or descriptor
    past: Array  # float32[REMEMBERED, MOST_DESCRIPTORS], padded with zeros; NaN where nothing is remembered yet
    generations: Array  # int32[]


def novelty(
    genome: Genome,
    population: int,
    *,
    cells: int = 144,
    tournament_size: int = 12,
    crossover: float = 0.1,
    mutations: int = 4,
    neighbours: int = 8,
    quality: float = 0.7,
    fresh_cases: bool = True,
) -> Algorithm:
    """Make the `Algorithm` of novelty search, which prefers unusual behaviour and keeps the grid of `map_elites`.

    Args:
        genome: The `Genome` whose programs are searched.
        population: The number of children in a generation.
        cells: The most cells of the grid, which are shared evenly among the descriptors.
        tournament_size: A parent is the most novel of this many random members.
        crossover: The chance that a child comes from a crossover.
        mutations: Every child gets from 1 to this many mutations.
        neighbours: Novelty is the mean distance to this many nearest behaviours.
        quality: The share of parents that are instead the best of as many elites; 0 is pure novelty search.
        fresh_cases: Whether each generation gets new training cases, on which the elites are scored again.
    """
    within("algorithm.neighbours", neighbours, 1, PEERS)
    within("algorithm.tournament_size", tournament_size, 1, 256)
    within("algorithm.quality", quality, 0, 1)
    parents = bind(_parents, tournament_size, np.float32(quality), jit=False)
    policy = Policy(parents, bind(_learn, neighbours, jit=False), _first_memory)
    return archiving(genome, population, policy, cells, crossover, mutations, fresh_cases)


def _first_memory(population: int) -> Memory:
    return Memory(jnp.zeros(population), jnp.full((REMEMBERED, MOST_DESCRIPTORS), jnp.nan, jnp.float32), jnp.int32(0))


def _parents(tournament_size: int, quality: Array, key: Array, state: ArchiveState, count: int) -> Array:
    """Winners of tournaments of novelty, but for a share `quality` that win theirs among the elites by loss."""
    for_kind, for_elites, for_entrants = random.split(key, 3)

    def contest(key: Array, novelty: Array) -> Array:
        entrants = random.below(random.split_array(key, tournament_size), len(novelty))
        return arrays.at(entrants, jnp.argmax(arrays.take(novelty, entrants)))

    novel = len(state.fitness.loss) + arrays.batch_map(
        contest, random.split_array(for_entrants, count), state.memory.novelty
    )
    good = elite_tournaments(tournament_size, for_elites, state, count)
    return jnp.where(random.bernoulli(random.split_array(for_kind, count), quality), good, novel)


def _learn(neighbours: int, key: Array, memory: Memory, places: Array, losses: Array) -> Memory:
    """Find the novelty of a generation from its descriptors, `places`, and remember one of them."""
    population = len(losses)
    for_peers, for_past, for_place = random.split(key, 3)
    places = jnp.where(jnp.isnan(losses)[:, None], jnp.nan, jnp.clip(places, 0, 1))
    # Children come in no order, so any stretch of them is a fair sample.
    peers = (random.below(for_peers, population) + jnp.arange(min(PEERS, population))) % population
    others = jnp.concatenate([arrays.take(places, peers), memory.past[:, : places.shape[1]]])
    found = sparseness(places, others, jnp.pad(peers, (0, REMEMBERED), constant_values=-1), neighbours)
    # Reservoir sampling of one program a generation: every generation so far is as likely to be remembered.
    place = jnp.where(
        memory.generations < REMEMBERED, memory.generations, random.below(for_place, memory.generations + 1)
    )
    newest = jnp.pad(arrays.at(places, random.below(for_past, population)), (0, MOST_DESCRIPTORS - places.shape[1]))
    past = jnp.where((jnp.arange(REMEMBERED) == place)[:, None], newest, memory.past)
    return Memory(found, past, memory.generations + 1)


def sparseness(places: Array, others: Array, owners: Array, neighbours: int) -> Array:
    """Each place's mean distance to its nearest `neighbours` among `others`, or -1 if it has none.

    `owners` says which of the places each of the others is, since nothing is its own neighbour. NaN is near nothing.
    """

    def block(item: tuple[Array, Array], others: Array, owners: Array) -> Array:
        places, numbers = xla.fusion_barrier(item[0].T), item[1]

        def meet(nearest: Array, other: tuple[Array, Array]) -> tuple[Array, None]:
            """One step of an insertion sort, on the bits of squared distances, which are in the same order."""
            squared = reduce(jnp.add, [(row - other[0][axis]) ** 2 for axis, row in enumerate(places)])
            key = xla.fusion_barrier(jnp.where((squared >= 0) & (numbers != other[1]), squared.view(jnp.int32), LAST))
            return jnp.minimum(nearest, jnp.concatenate([key[None], jnp.maximum(nearest[:-1], key)])), None

        nearest = lax.scan(meet, jnp.full((neighbours, len(numbers)), LAST), (others, owners))[0]
        found = (nearest < LAST).sum(0)
        return jnp.where(
            found > 0, jnp.where(nearest < LAST, jnp.sqrt(nearest.view(jnp.float32)), 0).sum(0) / found, -1
        )

    blocks = arrays.blocks((places, jnp.arange(len(places))), _BLOCK)
    return arrays.sharded_map(block, blocks, others, owners).ravel()[: len(places)]
