"""Random DFAs, their mutations and their crossover. All are without labels, and have only states that are reached."""

from collections.abc import Callable, Mapping
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo import dice, kernel
from jaxevo.checks import InputError, weights_of, within
from jaxevo.genomes.base import Genome
from jaxevo.genomes.dfa import DFA, reachable
from jaxevo.genomes.dfa_merging import merged
from jaxevo.genomes.fsa_variation import MAX_SEARCH_STATES
from jaxevo.task import Task
from jaxevo.worlds.reader import Reader

MUTATIONS = ("change", "split", "merge")
_CHANGE, _SPLIT, _MERGE = range(3)
_OFFERS = 0.002  # The share of mutations that give the guess of state merging.
_FIRST_STATES = 8  # At most, in a random automaton. It grows by splitting.


def dfa(task: Task, *, states: int, merging: bool, mutation_weights: Mapping[str, float]) -> Genome:
    """The genome of configs/genome/dfa.yaml."""
    if not isinstance(task.world, Reader):
        raise InputError("genome=dfa gives words a label, which this task does not score; it needs task=classify")
    within("genome.states", states, 1, MAX_SEARCH_STATES)
    wheel = dice.wheel(weights_of("genome.mutation_weights", mutation_weights, MUTATIONS))
    change = partial(changed, wheel)
    change = partial(offer, merged(task.world, states), change) if merging else change
    return Genome(
        random=jax.jit(partial(random, (states, len(task.world.alphabet)))),
        mutate=jax.jit(lambda seed, program: _of(change(seed, program))),
        cross=jax.jit(cross),
        adopt=lambda programs: jax.device_get(jax.jit(jax.vmap(lambda one: _of(one.table)))(programs)),
        simplify=jax.jit(lambda seed, program: _of(changed(dice.wheel((1, 0, 1)), seed, program))),
    )


def random(shape: tuple[int, int], seed: Array) -> DFA:
    return _of(dice.below(dice.many(seed, *shape), min(shape[0], _FIRST_STATES)))


def changed(wheel: Array, seed: Array, program: DFA) -> Array:
    """The table with one transition led to another state or to a copy of its target, or all into a state to another.

    A copy has its own label, so it shows at once whether the words that take this transition differ from the others.
    Half of the copies differ in a transition too. Where there is no room for a copy, the transition is changed.
    """
    for_kind, for_place, for_targets, for_symbol, for_twist = dice.split(seed, 5)
    (size, symbols), table, states = program.table.shape, program.table.ravel(), program.states
    kind, place = dice.passed(for_kind, wheel), dice.below(for_place, states * symbols)
    split, old = (kind == _SPLIT) & (states < size), kernel.at(table, place)
    new = jnp.where(split, states, dice.below(for_targets, states - 1))
    new += (new >= old) & ~split & (states > 1)
    place, old, new, split, merge = kernel.settled((place, old, new, split, kind == _MERGE))
    table = jnp.where((jnp.arange(len(table)) == place) | merge & (table == old), new, table).reshape(size, symbols)
    twisted = jnp.arange(symbols) == dice.below(for_symbol, 2 * symbols)
    copy = jnp.where(twisted, dice.below(for_twist, states + 1), kernel.at(program.table, old))
    return jnp.where(split & (jnp.arange(size) == states)[:, None], copy, table)


def offer(guess: np.ndarray, change: Callable[[Array, DFA], Array], seed: Array, program: DFA) -> Array:
    """Now and then the guess, in place of a mutation."""
    for_chance, for_change = dice.split(seed, 2)
    return kernel.keep(dice.chance(for_chance, _OFFERS), jnp.asarray(guess), change(for_change, program))


def cross(seed: Array, mother: DFA, father: DFA) -> tuple[DFA, DFA]:
    """The parents swap a range of states, which their numbering lines up. A target that a child lacks is not taken."""
    parents, rows = kernel.stack(mother, father), jnp.arange(len(mother.table))[:, None]
    one, other = dice.two_below(seed, parents.states.min() + 1)
    swapped = ((rows < one) != (rows < other)) & (parents.table[::-1] < parents.states[:, None, None])
    children = kernel.loop(_of, jnp.where(swapped, parents.table[::-1], parents.table))
    return kernel.at(children, 0), kernel.at(children, 1)


def _of(table: Array) -> DFA:
    return reachable(DFA(kernel.settled(table), jnp.zeros(len(table), jnp.int32), jnp.int32(len(table))))
