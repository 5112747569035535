"""The genome of automata: which mutations it uses, and the crossover of the FSA paper (3.2)."""

from collections.abc import Callable, Mapping
from types import MappingProxyType

import jax
import jax.numpy as jnp
from jax import Array

from jaxevo.core import arrays, random
from jaxevo.core.checks import weights_of, within
from jaxevo.core.genome import MUTATIONS, Genome
from jaxevo.core.parameters import bind
from jaxevo.core.task import Task
from jaxevo.genomes.fsa.mutation import (
    change_action,
    change_condition,
    change_target,
    exchange_states,
    follow_target,
    insert_state,
    insert_transition,
    mutate,
    nudge_constant,
    remove_state,
    remove_transition,
    replace_all,
    shuffle_state,
    split_transition,
)
from jaxevo.genomes.fsa.program import FSA, TARGET, founders, positions, tidy, with_targets
from jaxevo.genomes.fsa.simplifying import USUAL_RELATIONS, simplify
from jaxevo.genomes.fsa.space import Space, random_program, ranks, renew, states_where
from jaxevo.genomes.states import MAX_TRANSITIONS
from jaxevo.genomes.syntax import of_task

MAX_SEARCH_STATES = 256


def fsa(
    task: Task,
    *,
    min_states: int = 1,
    states: int = 8,
    min_transitions: int = 1,
    transitions: int = 8,
    mutation_weights: Mapping[str, float] = MappingProxyType(
        {"change": 8, "exchange": 0.2, "insert": 2, "remove": 0.5, "replace": 0.05}
    ),
    shuffle: float = 0.1,
    relation_weights: Mapping[str, float] = MappingProxyType({}),
    action_weights: Mapping[str, float] = MappingProxyType({}),
    further: Callable[[Array], Array] | None = None,
    alter: tuple[Callable | None, float] = (None, 0),
) -> Genome:
    """The operators of automata for a task. configs/genome/fsa.yaml explains the settings.

    For a kind whose transitions have more columns, `further` draws those, and `alter` is their mutation and its share.
    """
    within("genome.min_states", min_states, 1, MAX_SEARCH_STATES)
    within("genome.states", states, min_states, MAX_SEARCH_STATES)
    within("genome.min_transitions", min_transitions, 0, MAX_TRANSITIONS)
    within("genome.transitions", transitions, max(1, min_transitions), MAX_TRANSITIONS)
    within("genome.shuffle", shuffle, 0, 1)
    words = of_task(task, relation_weights, action_weights, usual={"eq": 1})
    space = Space(words, min_states, states, min_transitions, transitions, further)
    change, exchange, insert, remove, replace = weights_of("genome.mutation_weights", mutation_weights, MUTATIONS)
    altering, change = change * alter[1], change * (1 - alter[1])
    edit = change * (1 - shuffle) / 4
    weights = {
        change_action: edit,
        change_target: edit / 2,
        follow_target: edit / 2,
        change_condition: edit,
        split_transition: edit,
        shuffle_state: change * shuffle,
        exchange_states: exchange,
        insert_transition: insert / 2,
        insert_state: insert / 2,
        remove_transition: remove / 2,
        remove_state: remove / 2,
        replace_all: replace,
    } | ({alter[0]: altering} if alter[0] else {})
    weights |= {nudge_constant: 2 * edit} if words.constants else {}
    wider = of_task(task, relation_weights, action_weights, USUAL_RELATIONS).rounding()
    return Genome(
        random=bind(random_program, space),
        mutate=bind(mutate, space, [*weights], random.cumulative_weights([*weights.values()])),
        renew=bind(renew, space),
        cross=bind(cross, space),
        simplify=bind(simplify, wider),
    )


def cross(space: Space, key: Array, mother: FSA, father: FSA) -> tuple[FSA, FSA]:
    """Topological crossover: the parents trade random sets of states, and each keeps its start and what is frozen."""
    for_number, for_return, for_sets, for_children = random.split(key, 4)
    parents, states = arrays.stack(mother, father), jnp.arange(space.states)
    spare = parents.states - jax.vmap(founders)(parents)
    given = random.between(for_number, jnp.minimum(1, spare[0]), spare[0])
    # The number that comes back must leave both children within bounds; `given` itself may be too many.
    fewest = given - jnp.minimum(mother.states - space.min_states, space.states - father.states)
    most = given + jnp.minimum(space.states - mother.states, father.states - space.min_states)
    returned = random.between(for_return, jnp.maximum(fewest, 0), jnp.minimum(most, spare[1]))

    def traded(key: Array, parent: FSA, number: Array) -> Array:
        free = states_where(parent, states >= founders(parent))
        return free & (ranks(key, free) < number)

    sets = jax.vmap(traded)(random.split_array(for_sets, 2), parents, jnp.stack([given, returned]))
    others = jax.tree.map(lambda pair: pair[::-1], (parents, sets))
    children = jax.vmap(_graft)(random.split_array(for_children, 2), parents, sets, *others)
    return arrays.at(children, 0), arrays.at(children, 1)


def _graft(key: Array, host: FSA, given: Array, donor: FSA, taken: Array) -> FSA:
    """The host's remaining states, then those taken from the donor.

    A target that did not come along is projected at random: one of the host's onto the donor's states that came,
    and one of the donor's onto the host's that stayed.
    """
    size, kept = len(host.counts), states_where(host, ~given)
    stay, come = kept.sum(), taken.sum()
    present, places = jnp.concatenate([kept, taken]), jnp.arange(2 * size)
    keys = random.split_array(key, 2 * size)
    projected = jnp.where((places < size) & (come > 0), stay + random.below(keys, come), random.below(keys, stay))
    numbers = jnp.where(present, (present & (places < places[:, None])).sum(1), projected)
    sources = positions(present, size)
    rows, counts = arrays.take(arrays.join(host[:2], donor[:2]), sources)
    targets = arrays.take(numbers, rows[..., TARGET] + size * (sources >= size)[:, None])
    return tidy(FSA(with_targets(rows, targets), counts * (jnp.arange(size) < stay + come), stay + come, host.frozen))
