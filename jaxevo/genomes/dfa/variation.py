"""Random DFAs, their mutations and their crossover. All are without labels, and have only states that are reached."""

import logging
from collections.abc import Mapping
from types import MappingProxyType

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.core import arrays, random, xla
from jaxevo.core.checks import InputError, weights_of, within
from jaxevo.core.genome import Genome
from jaxevo.core.parameters import bind
from jaxevo.core.task import Task
from jaxevo.genomes.dfa.program import DFA, reachable
from jaxevo.genomes.states import MAX_STATES
from jaxevo.worlds.reader import Reader

MUTATIONS = ("change", "split", "merge")
_CHANGE, _SPLIT, _MERGE = range(3)
_LEAST_ROOM = 128  # For states, unless `genome.states` is given.
_SHRINKABLE = 40  # States. Among more, a random merge almost never keeps an automaton right.
_GUESSES = 2  # Members of the first population that are the guess.
_FIRST_STATES = 8  # At most, in a random automaton. It grows by splitting.


def dfa(
    task: Task,
    *,
    states: int | None = None,
    merging: bool = True,
    mutation_weights: Mapping[str, float] = MappingProxyType({"change": 6, "split": 3, "merge": 1}),
) -> Genome:
    """The genome of configs/genome/dfa.yaml."""
    if not isinstance(task.world, Reader):
        raise InputError("genome=dfa gives words a label, which this task does not score; it needs task=classify")
    weights = random.cumulative_weights(weights_of("genome.mutation_weights", mutation_weights, MUTATIONS))
    if states is not None:
        within("genome.states", states, 1, MAX_STATES)
    guess = task.world.guess.table
    size = states or min(MAX_STATES, max(_LEAST_ROOM, arrays.padded(len(guess) * 5 // 4)))
    if len(guess) > size:
        if states is None:
            raise InputError(f"these words need {len(guess):,} states, more than the limit of {MAX_STATES:,}")
        message = "genome.states is %d, but an automaton of %d states fits the words best; leave it out to get that one"
        logging.getLogger(__name__).warning(message, size, len(guess))
    return Genome(
        random=bind(random_program, (size, len(task.world.alphabet))),
        mutate=bind(_mutate, weights),
        cross=bind(cross),
        adopt=_adopt,
        simplify=bind(_mutate, random.cumulative_weights((1, 0, 1))) if len(guess) <= _SHRINKABLE else None,
        initial=bind(_copies, _padded(guess, size), jit=False) if merging and 1 < len(guess) <= size else None,
    )


def _mutate(cumulative: Array, key: Array, program: DFA) -> DFA:
    return _of(changed(cumulative, key, program))


def _padded(table: np.ndarray, size: int) -> tuple:
    return np.pad(table, ((0, size - len(table)), (0, 0))), np.zeros(size, np.int32), np.int32(len(table))


def _copies(one: tuple) -> DFA:
    return DFA(*(np.stack([leaf] * _GUESSES) for leaf in one))  # type: ignore[arg-type]


def _adopt(programs: DFA) -> DFA:
    return jax.device_get(jax.jit(jax.vmap(_of))(programs.table))


def random_program(shape: tuple[int, int], key: Array) -> DFA:
    return _of(random.below(random.split_array(key, *shape), min(shape[0], _FIRST_STATES)))


def changed(cumulative: Array, key: Array, program: DFA) -> Array:
    """The table with one transition led to another state or to a copy of its target, or all into a state to another.

    A copy has its own label, so it shows at once whether the words that take this transition differ from the others.
    Half of the copies differ in a transition too. Where there is no room for a copy, the transition is changed.
    """
    for_kind, for_place, for_targets, for_symbol, for_twist = random.split(key, 5)
    (size, symbols), table, states = program.table.shape, program.table.ravel(), program.states
    kind, place = random.cumulative_choice(for_kind, cumulative), random.below(for_place, states * symbols)
    split, old = (kind == _SPLIT) & (states < size), arrays.at(table, place)
    new = jnp.where(split, states, random.below(for_targets, states - 1))
    new += (new >= old) & ~split & (states > 1)
    place, old, new, split, merge = xla.fusion_barrier((place, old, new, split, kind == _MERGE))
    table = jnp.where((jnp.arange(len(table)) == place) | merge & (table == old), new, table).reshape(size, symbols)
    twisted = jnp.arange(symbols) == random.below(for_symbol, 2 * symbols)
    copy = jnp.where(twisted, random.below(for_twist, states + 1), arrays.at(program.table, old))
    return jnp.where(split & (jnp.arange(size) == states)[:, None], copy, table)


def cross(key: Array, mother: DFA, father: DFA) -> tuple[DFA, DFA]:
    """The parents swap a range of states, which their numbering lines up. A target that a child lacks is not taken."""
    parents, rows = arrays.stack(mother, father), jnp.arange(len(mother.table))[:, None]
    one, other = random.two_below(key, parents.states.min() + 1)
    swapped = ((rows < one) != (rows < other)) & (parents.table[::-1] < parents.states[:, None, None])
    children = arrays.inner_map(_of, jnp.where(swapped, parents.table[::-1], parents.table))
    return arrays.at(children, 0), arrays.at(children, 1)


def _of(table: Array) -> DFA:
    return reachable(DFA(xla.fusion_barrier(table), jnp.zeros(len(table), jnp.int32), jnp.int32(len(table))))
