"""The mutations `point` and `used`, for automata with long outputs, and the biased responses that go with them."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.core import arrays, random
from jaxevo.core.checks import InputError, within
from jaxevo.genomes.sda.program import RESPONSE, SDA, TARGET, first_reads, response
from jaxevo.worlds.stream import Stream

MUTATIONS = ("point", "used")
_NEW_START, _NEW_TARGET = 0.02, 0.5
_WATCHED = 32  # Symbols of output for each transition, within which a transition counts as used.
_DRIFT = 2  # Changes that would fall on a table if none of it were used.


class Responses(NamedTuple):
    """How new responses are drawn."""

    cumulative: Any  # float32[3], traced: for a symbol to be the first, the last, the one read, or else any
    shared: bool  # Whether a state has one response for all symbols.


def responses(first: float, last: float, echo: float, shared: bool, mutation: str) -> Responses:
    chances = {"genome.first_symbol": first, "genome.last_symbol": last, "genome.echo": echo}
    for name, chance in chances.items():
        within(name, chance, 0, 1)
    within(" + ".join(chances), total := round(first + last + echo, 9), 0, 1)
    if (total or shared) and mutation not in MUTATIONS:
        names = [name for name, value in (chances | {"genome.shared_responses": shared}).items() if value]
        raise InputError(
            f"genome.mutation={mutation} has no use for {', '.join(names)}; turn that off, or choose `used`"
        )
    return Responses(random.cumulative_weights([first, last, echo, 1 - total]), shared)


def random_program(rule: Responses, states: int, symbols: int, key: Array) -> SDA:
    for_targets, for_responses, for_start = random.split(key, 3)
    targets = random.below(random.split_array(for_targets, states, symbols), states)
    table = _responses(rule, for_responses, states, symbols) | targets << TARGET
    return SDA(table, random.below(for_start, symbols), jnp.int32(states))


def anywhere(rule: Responses, key: Array, program: SDA) -> SDA:
    """Change one transition's target or response, or now and then the start symbol."""
    for_place, for_change = random.split(key, 2)
    place = random.below(for_place, program.states * program.table.shape[1])
    return _changed(rule, for_change, program, np.arange(program.table.size) == place)


def used(rule: Responses, world: Stream, key: Array, program: SDA) -> SDA:
    """Change one transition that the output begins with, so that no evaluation goes to the same output again.

    The other transitions change now and then as well, so that one which comes into use is seldom the same twice.
    """
    for_place, for_drift, for_change = random.split(key, 3)
    size = program.table.size
    watched = Stream(world.alphabet, min(world.length, _WATCHED * size))
    in_use = first_reads(program, watched.length, watched.width).ravel() < watched.width
    drifts = ~in_use & random.bernoulli(random.split_array(for_drift, size), _DRIFT / size)
    return _changed(rule, for_change, program, drifts | (np.arange(size) == random.masked_choice(for_place, in_use)))


def _changed(rule: Responses, key: Array, program: SDA, places: Array) -> SDA:
    """With new targets, or else new responses, at `places`: bool[transitions]."""
    for_kind, for_value, for_second = random.split(key, 3)
    (table, start, states), kind = program, random.uniform(for_kind)
    places = places.reshape(table.shape) & (table != 0) & (kind >= _NEW_START)
    target = _other(random.split_array(for_value, *table.shape), table >> TARGET, states)
    first, second = (_responses(rule, key, *table.shape) for key in (for_value, for_second))
    answer = jnp.where(first == table & RESPONSE, second, first)  # It seldom repeats the old one twice.
    answered = jnp.where(places.any(1, keepdims=True) if rule.shared else places, table & ~RESPONSE | answer, table)
    table = jnp.where(kind < _NEW_TARGET, jnp.where(places, table & RESPONSE | target << TARGET, table), answered)
    return SDA(
        arrays.once(table), jnp.where(kind < _NEW_START, _other(for_value, start, table.shape[1]), start), states
    )


def _other(key: Array, old: Array, bound: Array | int) -> Array:
    """A number below `bound` that differs from `old`, if there is one."""
    return (old + 1 + random.below(key, bound - 1)) % bound


def _responses(rule: Responses, key: Array, states: int, symbols: int) -> Array:
    """One for each transition, of one or two symbols with equal probability."""
    columns = 1 if rule.shared else symbols
    for_kinds, for_symbols, for_lengths = random.split(key, 3)
    kinds = random.cumulative_choice(random.split_array(for_kinds, 2, states, columns), rule.cumulative)
    drawn = random.below(random.split_array(for_symbols, 2, states, columns), symbols)
    pair = jnp.select([kinds == 0, kinds == 1, kinds == 2], [0, symbols - 1, np.arange(columns, dtype=np.int32)], drawn)
    return response(pair[0], pair[1], random.between(random.split_array(for_lengths, states, columns), 1, 2))
