"""How a string of weights becomes a contact network, and its score for each goal."""

import math
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo import Output, arrays

from . import epidemics
from .epidemics import Epidemics


class Bounds(NamedTuple):
    """Of an admissible network."""

    min_edges: int
    max_edges: int
    min_weight: int
    max_weight: int


class Rules(NamedTuple):
    goal: str
    nodes: int
    heaviest: int
    patient_zero: int
    bounds: Bounds


class Case(NamedTuple):
    length: Array  # int32[], the pairs of nodes
    epidemics: Epidemics
    wanted: Array  # The profile with the 1 of step 0, float32[steps]; or for `match` int8[pairs]; or else nothing.


class Network(NamedTuple):
    weights: Array  # int8[pairs]
    edges: Array  # int32[]
    weight: Array  # int32[]
    excess: Array  # int32[], the edges and the weight by which it misses the bounds; 0 if it is admissible
    score: Array  # float32[]


def build(rules: Rules, case: Case, output: Output) -> Network:
    """An inadmissible network scores less than any admissible one can, by its excess. No epidemic runs on it.

    Each pair that an automaton leaves out, for lack of a transition, adds to the excess.
    """
    pairs, (min_edges, max_edges, min_weight, max_weight) = math.comb(rules.nodes, 2), rules.bounds
    weights = arrays.once(jnp.where(np.arange(len(output.symbols), dtype=np.int32) < output.length, output.symbols, 0))
    edges, weight = _sum(weights > 0), _sum(weights)
    excess = abs(edges - edges.clip(min_edges, max_edges)) + abs(weight - weight.clip(min_weight, max_weight))
    excess, weights = arrays.once(excess + pairs - output.length), weights[:pairs]
    if rules.goal == "match":
        costs = jnp.where((weights > 0) != (case.wanted > 0), rules.heaviest, abs(weights - case.wanted))
        score, least = -_sum(costs), -rules.heaviest * (max_edges + _sum(case.wanted > 0))
    else:
        contacts = epidemics.contacts_of(weights, rules.nodes, edges * (excess == 0), max_edges)
        score, least = _mean_score(rules, contacts, case), jnp.int32(-rules.nodes * (rules.goal == "profile"))
    return Network(weights, edges, weight, excess, jnp.float32(jnp.where(excess > 0, least - excess, score)))


def _mean_score(rules: Rules, contacts: epidemics.Contacts, case: Case) -> Array:
    run, count = (
        partial(epidemics.simulate, contacts, case.epidemics, rules.patient_zero),
        epidemics.total(case.epidemics.counted),
    )
    if rules.goal == "length":
        return run(rules.nodes, lambda steps, _, alive, __: steps + epidemics.total(alive), 0)[0] / count
    if rules.goal == "spread":
        return epidemics.total(run(rules.nodes, lambda *_: None, None)[1]) / count
    profile, counted = case.wanted, epidemics.bits_of(case.epidemics.counted)

    def note(squares: Array, step: Array, _: Array, infectious: Array) -> Array:
        """The squares begin as those of no epidemic at all, which is right for the steps that are not run."""
        ill = epidemics.counts(infectious)
        return squares + ill * (ill - 2 * arrays.at(profile, step))

    squares = run(len(profile), note, jnp.full(counted.shape, (profile**2).sum()))[0]
    return -arrays.reduce(jnp.add, (jnp.sqrt(jnp.maximum(squares, 0) / len(profile)) * counted).ravel()) / count


@partial(jax.jit, static_argnums=0)
def curves(rules: Rules, drawn: Epidemics, made: Network) -> Array:
    """How many are infectious at each step of each epidemic, int16[nodes, 8, bytes], as `epidemics.counts` has them."""
    contacts = epidemics.contacts_of(made.weights, rules.nodes, made.edges * (made.excess == 0), rules.bounds.max_edges)
    empty = jnp.zeros((rules.nodes, 8, len(drawn.counted)), jnp.int16)

    def note(rows: Array, step: Array, _: Array, infectious: Array) -> Array:
        return arrays.put(rows, step, epidemics.counts(infectious))

    return epidemics.simulate(contacts, drawn, rules.patient_zero, rules.nodes, note, empty)[0]


def _sum(values: Array) -> Array:
    return arrays.reduce(jnp.add, values.astype(jnp.int32))
