"""The contract of an algorithm."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxevo.core import arrays, random
from jaxevo.core.fitness import Fitness, ordinal
from jaxevo.core.genome import Genome, Programs

# What made a program. ELITE is one that was kept from the generation before.
RANDOM, COPY, ELITE, MUTATION, CROSSOVER, BOTH = range(6)


class Seeds(NamedTuple):
    """Programs to start from, in the genome's own shape. They are repeated to fill their part of the population."""

    programs: Programs
    members: Array  # int32[], how many members they supply; the rest are random


class Report(NamedTuple):
    """What a generation shows of itself. No later generation needs it."""

    programs: Programs  # The population.
    errors: Array  # [population, cases]
    fitness: Fitness  # [population]
    best: Any  # The best program on these cases.
    best_fitness: Fitness
    origin: Array  # int32[], of the best
    evaluations: Array  # int32[], programs that were asked to be scored
    notes: dict[str, Array]  # Further scalars to log, by tag.
    finished: Array | bool = False  # The algorithm's own stop rule has fired.
    improvements: Any = None  # Each new best within the generation, if the algorithm makes several in turn.


class Archive(NamedTuple):
    """A program for each cell of a grid over the task's descriptors, the last descriptor changing fastest."""

    programs: Programs  # [cells]
    fitness: Fitness  # [cells], on the last generation's cases; the loss is NaN where a cell is empty
    full_score: Array  # float32[], of a program without errors on those cases
    room: Array  # int32[], how many of the cells the grid uses; 0 before the first generation


class Algorithm(NamedTuple):
    """Pure functions of a key and a state. `ask` and `tell` let the caller score; `generation` is given a scorer.

    Both `ask` and `generation` take `guests=`, `Seeds` from other islands, which are scored like any other member.
    """

    init: Callable[..., Any]  # key, seeds=None -> state
    ask: Callable[..., tuple[Programs, Any]]  # key, state -> programs, state
    tell: Callable[..., tuple[Any, Report]]  # key, state, programs, errors, steps=None -> state, report
    generation: Callable[..., tuple[Any, Report]]  # key, state, scorer -> state, report
    members: Callable[[Any], Programs]  # state -> its population
    fresh_cases: bool  # Whether each generation wants new training cases.
    rounds: int = 1  # How often a generation scores the population in parts that devices can share; 0 if it cannot.
    archive: Callable[[Any], Archive] | None = None  # state -> the elites that it keeps
    serial: bool = False  # Whether it scores only a few programs at a time, which does not suit an accelerator.


def origin_of(crossed: Array, mutated: Array) -> Array:
    return jnp.where(crossed, jnp.where(mutated, BOTH, CROSSOVER), jnp.where(mutated, MUTATION, COPY))


def planted(seeds: Seeds, population: int) -> tuple[Programs, Array]:
    """A population of the seeds, and which of its members are to be kept."""
    members = jnp.arange(population)
    return arrays.take(seeds.programs, members % arrays.count(seeds.programs)), members < seeds.members


def welcomed(programs: Programs, guests: Seeds | None, turns: Array) -> Programs:
    """The guests in place of the members whose turns, counted from 0, come first."""
    if guests is None:
        return programs
    arrivals = arrays.take(guests.programs, jnp.minimum(turns, arrays.count(guests.programs) - 1))
    return arrays.choose(turns < guests.members, arrivals, programs)


def instead_of_worst(programs: Programs, guests: Seeds | None, losses: Array) -> Programs:
    return programs if guests is None else welcomed(programs, guests, jnp.argsort(jnp.argsort(~ordinal(losses))))


def instead_of_last(programs: Programs, origins: Array, guests: Seeds | None, end: int) -> tuple[Programs, Array]:
    """The guests in the places just before `end`, and everyone's origin."""
    if guests is None:
        return programs, origins
    turns = (end - 1 - jnp.arange(len(origins))) % len(origins)
    return welcomed(programs, guests, turns), jnp.where(turns < guests.members, COPY, origins)


def first_population(genome: Genome, key: Array, population: int, seeds: Seeds | None) -> Programs:
    programs = arrays.sharded_map(genome.random, random.split_array(key, population))
    if seeds is None:
        return programs
    given, kept = planted(seeds, population)
    return arrays.choose(kept, given, programs)
