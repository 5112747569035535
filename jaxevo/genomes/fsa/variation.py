"""Random automata, and the crossover and mutations of the FSA paper (3.2, 3.3)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from types import MappingProxyType

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays, random
from jaxevo.core.checks import weights_of, within
from jaxevo.core.genome import MUTATIONS, Genome, first_possible
from jaxevo.core.parameters import bind
from jaxevo.core.task import Task
from jaxevo.genomes.fsa.program import ACTION, FSA, TARGET, founders, is_frozen, positions, tidy, with_targets
from jaxevo.genomes.fsa.simplifying import USUAL_RELATIONS, simplify
from jaxevo.genomes.states import MAX_TRANSITIONS
from jaxevo.genomes.syntax import Syntax, of_task

MAX_SEARCH_STATES = 256


@dataclass(frozen=True)
class Space:
    """The bounds of a search. Transitions are counted per state."""

    syntax: Syntax
    min_states: int
    states: int
    min_transitions: int
    transitions: int
    further: Callable[[Array], Array] | None  # Draws the fields that a transition has after its action.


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
    nudges = {nudge_constant: 2} if words.constants else {}
    wider = of_task(task, relation_weights, action_weights, USUAL_RELATIONS).rounding()
    return Genome(
        random=bind(random_program, space),
        mutate=_mutation(space, weights | dict.fromkeys(nudges, 2 * edit)),
        renew=bind(replace_all, space),
        cross=bind(cross, space),
        simplify=bind(simplify, wider),
    )


def random_program(space: Space, key: Array, fewest: Array | int = 1) -> FSA:
    for_states, for_counts, for_rows = random.split(key, 3)
    states = random.between(for_states, jnp.maximum(space.min_states, fewest), space.states)
    counts = random.between(random.split_array(for_counts, space.states), space.min_transitions, space.transitions)
    rows = jax.vmap(lambda key: _random_row(space, key, states))(random.split_array(for_rows, space.states))
    return tidy(FSA(rows, counts * (jnp.arange(space.states) < states), states, jnp.zeros_like(counts)))


def _mutation(space: Space, weights: Mapping) -> Callable:
    return bind(mutate, space, [*weights], random.cumulative_weights([*weights.values()]))


def mutate(space: Space, mutations: list[Callable], cumulative: Array, key: Array, program: FSA) -> FSA:
    """One mutation, drawn by cumulative weights. Each is a function of (space, key, program, state, slot)."""
    for_kind, for_place, for_change = random.split(key, 3)
    possible = _possible(space, program)
    allowed = jnp.stack([possible.get(mutation, possible[change_action]) for mutation in mutations])
    drawn, applies = first_possible(for_kind, cumulative, allowed)
    kind = jnp.where(applies, drawn, len(mutations))
    branches = [partial(mutation, space) for mutation in mutations] + [lambda key, program, *place: program]
    return lax.switch(kind, branches, for_change, program, *_random_place(for_place, program))


def _possible(space: Space, program: FSA) -> dict:
    """Which mutations can apply. One that is not listed needs a transition, as `change_action` does."""
    any_transition, room = _free(program).any(), program.states < space.states
    open_state = _states_where(program, program.counts < space.transitions).any()
    return {
        change_action: any_transition,
        replace_all: np.True_,
        split_transition: any_transition & room,
        shuffle_state: (_free(program) > 1).any(),
        exchange_states: program.states > 1,
        insert_transition: open_state,
        insert_state: room & (any_transition | open_state),
        remove_transition: _removable(space, program).any(),
        remove_state: program.states > jnp.maximum(space.min_states, founders(program)),
    }


def change_action(space: Space, key: Array, program: FSA, state: Array, slot: Array) -> FSA:
    return _set(program, (state, slot, ACTION), space.syntax.action(key))


def change_target(space: Space, key: Array, program: FSA, state: Array, slot: Array) -> FSA:
    return _set(program, (state, slot, TARGET), random.below(key, program.states))


def follow_target(space: Space, key: Array, program: FSA, state: Array, slot: Array) -> FSA:
    """Lead a transition on to where one of its target's transitions leads."""
    target = arrays.at(program.transitions, state, slot, TARGET)
    onward = arrays.at(program.counts, target)
    further = arrays.at(program.transitions, target, random.below(key, onward), TARGET)
    return _set(program, (state, slot, TARGET), jnp.where(onward > 0, further, target))


def change_condition(space: Space, key: Array, program: FSA, state: Array, slot: Array) -> FSA:
    old = arrays.at(program.transitions, state, slot)
    return _set(program, (state, slot), arrays.concatenate(space.syntax.condition(key), old[TARGET:]))


def nudge_constant(space: Space, key: Array, program: FSA, state: Array, slot: Array) -> FSA:
    return _set(program, (state, slot), space.syntax.nudged(key, arrays.at(program.transitions, state, slot)))


def split_transition(space: Space, key: Array, program: FSA, state: Array, slot: Array) -> FSA:
    """Put a new state in the middle of a transition."""
    row = _random_row(space, key, program.states + 1)
    row = arrays.put(row, (0, TARGET), arrays.at(program.transitions, state, slot, TARGET))
    return _set(_add_state(program, row, max(1, space.min_transitions)), (state, slot, TARGET), program.states)


def shuffle_state(space: Space, key: Array, program: FSA, *_: Array) -> FSA:
    for_state, for_order = random.split(key, 2)
    state, slots = random.masked_choice(for_state, _free(program) > 1), jnp.arange(space.transitions)
    frozen, count = arrays.at((program.frozen, program.counts), state)
    moving = (slots >= frozen) & (slots < count)
    order = jnp.where(moving, frozen + _ranks(for_order, moving), slots)
    return _set(program, state, arrays.take(arrays.at(program.transitions, state), order))


def exchange_states(space: Space, key: Array, program: FSA, *_: Array) -> FSA:
    """What led to one state now leads to another, and the reverse."""
    one, other = random.two_below(key, program.states)
    targets = program.transitions[..., TARGET]
    return _retarget(program, jnp.where(targets == one, other, jnp.where(targets == other, one, targets)))


def insert_transition(space: Space, key: Array, program: FSA, *_: Array) -> FSA:
    for_place, for_transition = random.split(key, 2)
    return _insert(space, for_place, program, _random_transition(space, for_transition, program.states))[0]


def insert_state(space: Space, key: Array, program: FSA, state: Array, slot: Array) -> FSA:
    """Add a random state and a transition into it. Where every list is full, an old transition leads there."""
    for_row, for_count, for_place, for_entry = random.split(key, 4)
    entry = arrays.put(_random_transition(space, for_entry, program.states), TARGET, program.states)
    entered, fitted = _insert(space, for_place, program, entry)
    entered = arrays.choose(fitted, entered, _set(program, (state, slot, TARGET), program.states))
    count = random.between(for_count, max(1, space.min_transitions), space.transitions)
    return _add_state(entered, _random_row(space, for_row, program.states + 1), count)


def remove_transition(space: Space, key: Array, program: FSA, *_: Array) -> FSA:
    for_state, for_slot = random.split(key, 2)
    state, slots = random.masked_choice(for_state, _removable(space, program)), jnp.arange(space.transitions)
    row, count = arrays.at((program.transitions, program.counts), state)
    closed = arrays.take(
        row,
        jnp.minimum(
            slots + (slots >= random.between(for_slot, arrays.at(program.frozen, state), count - 1)), slots[-1]
        ),
    )
    return _set_state(program, state, closed, count - 1)


def remove_state(space: Space, key: Array, program: FSA, *_: Array) -> FSA:
    """Remove a state, never the start. What led to it leads to random states; the last state takes its number."""
    for_state, for_targets = random.split(key, 2)
    last = program.states - 1
    gone = random.between(for_state, founders(program), last)
    moved = _set_state(program, gone, *arrays.at((program.transitions, program.counts), last))
    moved = moved._replace(counts=arrays.put(moved.counts, last, 0), states=last)
    targets = moved.transitions[..., TARGET]
    anywhere = random.below(random.split_array(for_targets, *targets.shape), last)
    return _retarget(moved, jnp.where(targets == gone, anywhere, jnp.where(targets == last, gone, targets)))


def replace_all(space: Space, key: Array, program: FSA, *_: Array) -> FSA:
    """A random automaton, with what is frozen in this one laid over it."""
    return program.keep_frozen(random_program(space, key, founders(program)))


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
        free = _states_where(parent, states >= founders(parent))
        return free & (_ranks(key, free) < number)

    sets = jax.vmap(traded)(random.split_array(for_sets, 2), parents, jnp.stack([given, returned]))
    others = jax.tree.map(lambda pair: pair[::-1], (parents, sets))
    children = jax.vmap(_graft)(random.split_array(for_children, 2), parents, sets, *others)
    return arrays.at(children, 0), arrays.at(children, 1)


def _graft(key: Array, host: FSA, given: Array, donor: FSA, taken: Array) -> FSA:
    """The host's remaining states, then those taken from the donor.

    A target that did not come along is projected at random: one of the host's onto the donor's states that came,
    and one of the donor's onto the host's that stayed.
    """
    size, kept = len(host.counts), _states_where(host, ~given)
    stay, come = kept.sum(), taken.sum()
    present, places = jnp.concatenate([kept, taken]), jnp.arange(2 * size)
    keys = random.split_array(key, 2 * size)
    projected = jnp.where((places < size) & (come > 0), stay + random.below(keys, come), random.below(keys, stay))
    numbers = jnp.where(present, (present & (places < places[:, None])).sum(1), projected)
    sources = positions(present, size)
    rows, counts = arrays.take(arrays.join(host[:2], donor[:2]), sources)
    targets = arrays.take(numbers, rows[..., TARGET] + size * (sources >= size)[:, None])
    return tidy(FSA(with_targets(rows, targets), counts * (jnp.arange(size) < stay + come), stay + come, host.frozen))


def _random_transition(space: Space, key: Array, states: Array) -> Array:
    for_condition, for_target, for_action = random.split(key, 3)
    rest = random.below(for_target, states), space.syntax.action(for_action)
    further = [space.further(random.fold_in(key, 3))] if space.further else []
    return arrays.concatenate(space.syntax.condition(for_condition), *rest, *further).astype(space.syntax.dtype)


@partial(jax.jit, static_argnums=0)
def _random_row(space: Space, key: Array, states: Array) -> Array:
    return jax.vmap(lambda key: _random_transition(space, key, states))(random.split_array(key, space.transitions))


def _random_place(key: Array, program: FSA) -> tuple[Array, Array]:
    """The state and slot of a transition that is not frozen, each equally likely."""
    states = jnp.arange(len(program.counts))
    ends = (_free(program) * (states <= states[:, None])).sum(1)
    number = random.below(key, ends[-1])
    state = jnp.minimum((ends <= number).sum(), states[-1])
    return state, number - arrays.at(ends - program.counts, state)


def _ranks(key: Array, members: Array) -> Array:
    """A permutation that gives the members the lowest numbers at random, and the others the rest in order."""
    places = jnp.arange(len(members))
    lots = (
        jnp.where(members, (random.bits(random.split_array(key, len(members))) >> 10).astype(jnp.int32), 1 << 22) << 8
        | places
    )
    return (lots < lots[:, None]).sum(1)


def _free(program: FSA) -> Array:
    return program.counts - program.frozen


def _removable(space: Space, program: FSA) -> Array:
    return program.counts > jnp.maximum(space.min_transitions, program.frozen)


def _states_where(program: FSA, flags: Array) -> Array:
    return flags & (jnp.arange(len(flags)) < program.states)


def _insert(space: Space, key: Array, program: FSA, transition: Array) -> tuple[FSA, Array]:
    """Put a transition at a random place of a state with room, and say whether there was one."""
    for_state, for_slot = random.split(key, 2)
    roomy, slots = _states_where(program, program.counts < space.transitions), jnp.arange(space.transitions)
    state = random.masked_choice(for_state, roomy)
    row, count = arrays.at((program.transitions, program.counts), state)
    slot = random.between(for_slot, arrays.at(program.frozen, state), count)
    opened = arrays.choose(slots == slot, transition[None], arrays.take(row, slots - (slots > slot)))
    return _set_state(program, state, opened, count + 1), roomy.any()


def _set(program: FSA, place: Array | tuple, value: Array) -> FSA:
    return program._replace(transitions=arrays.put(program.transitions, place, value))


def _set_state(program: FSA, state: Array, row: Array, count: Array | int) -> FSA:
    row = arrays.choose(jnp.arange(len(row)) < count, row, jnp.zeros_like(row))
    return FSA(*arrays.put(program[:2], state, (row, count)), *program[2:])


def _add_state(program: FSA, row: Array, count: Array | int) -> FSA:
    return _set_state(program, program.states, row, count)._replace(states=program.states + 1)


def _retarget(program: FSA, targets: Array) -> FSA:
    targets = jnp.where(is_frozen(program), program.transitions[..., TARGET], targets)
    return tidy(program._replace(transitions=with_targets(program.transitions, targets)))
