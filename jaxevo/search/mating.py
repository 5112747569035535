"""One mating event of the SDA paper's steady-state loop (III)."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxevo.core import arrays, random, xla
from jaxevo.core.fitness import LAST, ordinal
from jaxevo.core.genome import Genome, Programs, varied


class Draws(NamedTuple):
    """The chance in one event. It is drawn for all events of a report at once, which vectorises."""

    entrants: Array  # int32[tournament], distinct members in random order
    crossed: Array  # bool[]
    mutated: Array  # bool[2]
    keys: Array  # [3], for the crossover and each mutation


class Brood(NamedTuple):
    crossed: Programs  # The two children before mutation.
    mutated: Programs  # And after.
    losers: Array  # int32[2], the members that they replace


def draw(key: Array, events: Array, population: int, size: int, crossover: Array, mutation: Array) -> Draws:
    """The draws of the events with these numbers, int32[events], for tournaments of `size`."""
    for_entrants, for_crossed, for_mutated, for_keys = random.split(key, 4)

    def enter(turn: Array, entrants: Array) -> Array:
        # A Lehmer code: the entrant is one of those left, and the later ones move up past it.
        place = size - 1 - turn
        entrant = random.below(random.fold_in(random.fold_in(for_entrants, turn), events), population - place)
        return arrays.put(entrants + (entrants >= entrant), place, entrant)

    return Draws(
        lax.fori_loop(0, size, enter, jnp.zeros((size, len(events)), jnp.int32)).T,
        random.bernoulli(random.fold_in(for_crossed, events), crossover),
        random.bernoulli(random.fold_in(for_mutated, 2 * events[:, None] + jnp.arange(2)), mutation),
        random.fold_in(for_keys, 3 * events[:, None] + jnp.arange(3)),
    )


def mate(genome: Genome, draws: Draws, programs: Programs, losses: Array, strength: Array) -> Brood:
    """Copy the tournament's best two, cross and mutate them. Only the loss ranks; the entrants' order breaks ties."""
    size, order = len(draws.entrants), jnp.minimum(ordinal(arrays.take(losses, draws.entrants)), LAST - 1)
    places = jnp.arange(size)
    ranks = (order < order[:, None] + (places < places[:, None])).sum(1)
    chosen = jnp.where(ranks == jnp.array([0, 1, size - 2, size - 1])[:, None], draws.entrants, 0).sum(1)
    # The barrier ends all reading of the population, so that the children can be written into it in place.
    chosen = xla.fusion_barrier(chosen)
    couple = xla.fusion_barrier((arrays.at(programs, chosen[0]), arrays.at(programs, chosen[1])))
    couple = lax.cond(draws.crossed, genome.cross, lambda _, *couple: couple, draws.keys[0], *couple)
    mutants = [
        lax.cond(
            draws.mutated[index],
            lambda *a: _mutate(genome, *a),
            lambda _, child, __: child,
            draws.keys[1 + index],
            child,
            strength,
        )
        for index, child in enumerate(couple)
    ]
    return Brood(arrays.stack(*couple), arrays.stack(*mutants), chosen[2:])


def _mutate(genome: Genome, key: Array, program: Any, strength: Array) -> Any:
    """A genome without counts of its own gets from one to m_t + m_r of its mutations."""
    if genome.mutate_by:
        return genome.mutate_by(key, program, strength)
    for_times, for_changes = random.split(key, 2)
    times = jnp.minimum(random.between(for_times, 1, strength.sum()), strength.sum())
    return varied(genome.mutate, for_changes, program, times)
