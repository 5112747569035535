"""`genome.mutation=point`: operators for automata with long outputs, which use nearly all of their transitions."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.core import arrays, random
from jaxevo.core.checks import InputError, within
from jaxevo.genomes.sda.program import RESPONSE, SDA, TARGET, response

_NEW_START, _NEW_TARGET = 0.02, 0.5


class Responses(NamedTuple):
    """How new responses are drawn."""

    zeros: Any  # float32[], traced: the chance of symbol 0, or 0 for the same chance as any other
    shared: bool  # Whether a state has one response for all symbols.


def responses(zeros: float, shared: bool, used: bool) -> Responses:
    within("genome.zeros", zeros, 0, 1)
    if (zeros or shared) and not used:
        raise InputError("genome.zeros and genome.shared_responses need genome.mutation=point; set them to 0 and false")
    return Responses(np.float32(zeros), shared)


def random_program(rule: Responses, states: int, symbols: int, key: Array) -> SDA:
    for_targets, for_responses, for_start = random.split(key, 3)
    targets = random.below(random.split_array(for_targets, states, symbols), states)
    answers = _response(rule, random.split_array(for_responses, states, 1 if rule.shared else symbols), symbols)
    return SDA(answers | targets << TARGET, random.below(for_start, symbols), jnp.int32(states))


def mutate(rule: Responses, key: Array, program: SDA) -> SDA:
    """Change one transition's target or response, or now and then the start symbol."""
    for_kind, for_state, for_symbol, for_value = random.split(key, 4)
    symbols, kind = program.table.shape[1], random.uniform(for_kind)
    state, symbol = random.below(for_state, program.states), random.below(for_symbol, symbols)
    row, here = arrays.at(program.table, state), np.arange(symbols) == symbol
    target = _other(for_value, row >> TARGET, program.states)
    answered = jnp.where(here | rule.shared, row & ~RESPONSE | _response(rule, for_value, symbols), row)
    changed = jnp.where(
        kind < _NEW_TARGET, jnp.where(here & (row != 0), row & RESPONSE | target << TARGET, row), answered
    )
    of_start = kind < _NEW_START
    start = jnp.where(of_start, _other(for_value, program.start, symbols), program.start)
    return SDA(arrays.put(program.table, state, jnp.where(of_start, row, changed)), start, program.states)


def _other(key: Array, old: Array, bound: Array | int) -> Array:
    """A number below `bound` that differs from `old`, if there is one."""
    return (old + 1 + random.below(key, bound - 1)) % bound


def _response(rule: Responses, key: Array, symbols: int) -> Array:
    """One or two symbols, with equal probability."""

    def symbol(key: Array) -> Array:
        for_zero, for_other = random.split(key, 2)
        zero = random.bernoulli(for_zero, jnp.where(rule.zeros > 0, rule.zeros, 1 / symbols))
        return jnp.where(zero, 0, random.between(for_other, 1, symbols - 1))

    for_first, for_second, for_length = random.split(key, 3)
    return response(symbol(for_first), symbol(for_second), random.between(for_length, 1, 2))
