"""The mutations of automata (the FSA paper, 3.3).

A mutation only draws an `Edit`, which is a few numbers, and one function carries it out. An accelerator computes every
mutation for every automaton, so this saves it a pass over the population for each kind.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxevo.core import arrays, random, xla
from jaxevo.core.genome import first_possible
from jaxevo.genomes.fsa.program import ACTION, FSA, TARGET, founders, is_frozen, tidy, with_targets
from jaxevo.genomes.fsa.space import Space, random_row, random_transition, ranks, renew, states_where

NOWHERE = -1  # In place of a slot or a state.


class Edit(NamedTuple):
    """A change to an automaton. Fields are int32[] unless they say otherwise.

    The list of `state` becomes the first `count` transitions of `source` in this `order`, with `transition` in `slot`.
    """

    state: Any
    source: Any
    count: Any
    order: Any  # int32[max_transitions]
    slot: Any
    transition: Any  # A row of `FSA.transitions`.
    key: Any  # uint32[], the bits of the key for what follows
    added: Any = 0  # The transitions of a new, random state; with none there is no new state.
    onward: Any = NOWHERE  # The target of the first of them, if that is not random.
    one: Any = NOWHERE  # What led to this state now leads to `other`,
    other: Any = NOWHERE  # and the reverse.
    removes: Any = False  # bool[]. If so, `other` is the last state and goes, and what led to `one` leads anywhere.
    renewed: Any = False  # bool[], whether all that is not frozen is drawn anew


# (space, key, program, an edit that changes nothing, at a random transition that is not frozen) -> edit
Mutation = Callable[[Space, Array, FSA, Edit], Edit]


def mutate(space: Space, mutations: list[Mutation], cumulative: Array, key: Array, program: FSA) -> FSA:
    """One mutation, drawn by cumulative weights."""
    for_kind, for_place, for_change = random.split(key, 3)
    possible = _possible(space, program)
    allowed = [possible.get(mutation, possible[change_action]) for mutation in mutations]
    drawn, applies = first_possible(for_kind, cumulative, allowed)
    branches = [partial(mutation, space) for mutation in mutations] + [lambda key, program, edit: edit]
    unchanged = _at(program, *_random_place(for_place, program), for_change)
    edit = lax.switch(jnp.where(applies, drawn, len(mutations)), branches, for_change, program, unchanged)
    return _applied(space, program, xla.kernel_barrier(edit))


def _applied(space: Space, parent: FSA, edit: Edit) -> FSA:
    key, slots = random.from_bits(edit.key), jnp.arange(space.transitions)

    def add_state(program: FSA) -> FSA:
        row = random_row(space, key, program.states + 1)
        row = with_targets(row, jnp.where((slots == 0) & (edit.onward != NOWHERE), edit.onward, row[:, TARGET]))
        return _with_list(program, program.states, row, edit.added)._replace(states=program.states + 1)

    def retarget(program: FSA) -> FSA:
        old, states = program.transitions[..., TARGET], program.states - edit.removes
        one_to = jnp.where(edit.removes, random.below(random.split_array(key, *old.shape), states), edit.other)
        new = jnp.where(old == edit.one, one_to, jnp.where(old == edit.other, edit.one, old))
        targets = xla.kernel_barrier(jnp.where(is_frozen(program), old, new).astype(old.dtype))
        counts = program.counts * (jnp.arange(space.states) < states)
        return tidy(FSA(with_targets(program.transitions, targets), counts, states, program.frozen))

    def beyond_list(program: FSA) -> FSA:
        """An edit does at most one of these three."""
        which = jnp.where(edit.renewed, 2, jnp.int32(edit.one != NOWHERE))
        return lax.switch(which, [add_state, retarget, lambda _: renew(space, key, parent)], program)

    row = arrays.take(arrays.at(parent.transitions, edit.source), edit.order)
    program = _with_list(parent, edit.state, arrays.choose(slots == edit.slot, edit.transition[None], row), edit.count)
    return lax.cond((edit.added > 0) | (edit.one != NOWHERE) | edit.renewed, beyond_list, lambda same: same, program)


def _with_list(program: FSA, state: Array, row: Array, count: Array) -> FSA:
    row = xla.kernel_barrier(arrays.choose(jnp.arange(len(row)) < count, row, jnp.zeros_like(row)))
    return FSA(*arrays.put(program[:2], state, (row, count)), *program[2:])


def _at(program: FSA, state: Array, slot: Array, key: Array) -> Edit:
    """The edit that changes nothing, with this transition for a mutation to change."""
    count, order = arrays.at(program.counts, state), jnp.arange(program.transitions.shape[1])
    transition = arrays.at(program.transitions, state, slot)
    return Edit(state, state, count, order, slot, transition, random.bits(key))


def _of_list(edit: Edit, program: FSA, state: Array) -> Edit:
    """An edit that changes nothing, at another state's list."""
    return edit._replace(state=state, source=state, count=arrays.at(program.counts, state), slot=NOWHERE)


def _possible(space: Space, program: FSA) -> dict:
    """Which mutations can apply. One that is not listed needs a transition, as `change_action` does."""
    any_transition, room = _any(_free(program) > 0), program.states < space.states
    open_state = _any(_roomy(space, program))
    return {
        change_action: any_transition,
        replace_all: True,
        split_transition: any_transition & room,
        shuffle_state: _any(_free(program) > 1),
        exchange_states: program.states > 1,
        insert_transition: open_state,
        insert_state: room & (any_transition | open_state),
        remove_transition: _any(_removable(space, program)),
        remove_state: program.states > jnp.maximum(space.min_states, founders(program)),
    }


def change_action(space: Space, key: Array, program: FSA, edit: Edit) -> Edit:
    return _with_field(edit, ACTION, space.syntax.action(key))


def change_target(space: Space, key: Array, program: FSA, edit: Edit) -> Edit:
    return _with_field(edit, TARGET, random.below(key, program.states))


def follow_target(space: Space, key: Array, program: FSA, edit: Edit) -> Edit:
    """Lead a transition on to where one of its target's transitions leads."""
    target = edit.transition[TARGET]
    onward = arrays.at(program.counts, target)
    further = arrays.at(program.transitions, target, random.below(key, onward), TARGET)
    return _with_field(edit, TARGET, jnp.where(onward > 0, further, target))


def change_condition(space: Space, key: Array, program: FSA, edit: Edit) -> Edit:
    old = edit.transition
    return edit._replace(transition=arrays.concatenate(space.syntax.condition(key), old[TARGET:]).astype(old.dtype))


def nudge_constant(space: Space, key: Array, program: FSA, edit: Edit) -> Edit:
    return edit._replace(transition=space.syntax.nudged(key, edit.transition))


def split_transition(space: Space, key: Array, program: FSA, edit: Edit) -> Edit:
    """Put a new state in the middle of a transition."""
    onward = jnp.int32(edit.transition[TARGET])
    return _with_field(edit, TARGET, program.states)._replace(added=max(1, space.min_transitions), onward=onward)


def shuffle_state(space: Space, key: Array, program: FSA, edit: Edit) -> Edit:
    for_state, for_order = random.split(key, 2)
    edit = _of_list(edit, program, random.masked_choice(for_state, _free(program) > 1))
    frozen = arrays.at(program.frozen, edit.state)
    moving = (edit.order >= frozen) & (edit.order < edit.count)
    return edit._replace(order=jnp.where(moving, frozen + ranks(for_order, moving), edit.order))


def exchange_states(space: Space, key: Array, program: FSA, edit: Edit) -> Edit:
    """What led to one state now leads to another, and the reverse."""
    one, other = random.two_below(key, program.states)
    return edit._replace(one=one, other=other)


def insert_transition(space: Space, key: Array, program: FSA, edit: Edit) -> Edit:
    for_place, for_transition = random.split(key, 2)
    return _inserted(space, for_place, program, edit, random_transition(space, for_transition, program.states))


def insert_state(space: Space, key: Array, program: FSA, edit: Edit) -> Edit:
    """Add a random state and a transition into it. Where every list is full, an old transition leads there."""
    for_row, for_count, for_place, for_entry = random.split(key, 4)
    entered = _inserted(space, for_place, program, edit, random_transition(space, for_entry, program.states))
    edit = _with_field(arrays.choose(_any(_roomy(space, program)), entered, edit), TARGET, program.states)
    added = random.between(for_count, max(1, space.min_transitions), space.transitions)
    return edit._replace(added=added, key=random.bits(for_row))


def remove_transition(space: Space, key: Array, program: FSA, edit: Edit) -> Edit:
    for_state, for_slot = random.split(key, 2)
    edit = _of_list(edit, program, random.masked_choice(for_state, _removable(space, program)))
    gone = random.between(for_slot, arrays.at(program.frozen, edit.state), edit.count - 1)
    order = jnp.minimum(edit.order + (edit.order >= gone), space.transitions - 1)
    return edit._replace(count=edit.count - 1, order=order)


def remove_state(space: Space, key: Array, program: FSA, edit: Edit) -> Edit:
    """Remove a state, never the start. What led to it leads to random states; the last state takes its number."""
    for_state, for_targets = random.split(key, 2)
    last = program.states - 1
    gone = random.between(for_state, founders(program), last)
    moved = _of_list(edit, program, last)._replace(state=gone)
    return moved._replace(one=gone, other=last, removes=True, key=random.bits(for_targets))


def replace_all(space: Space, key: Array, program: FSA, edit: Edit) -> Edit:
    return edit._replace(renewed=True)


def _with_field(edit: Edit, field: int, value: Array) -> Edit:
    return edit._replace(transition=arrays.put(edit.transition, field, value))


def _inserted(space: Space, key: Array, program: FSA, edit: Edit, transition: Array) -> Edit:
    """Put a transition at a random place of a state with room."""
    for_state, for_slot = random.split(key, 2)
    edit = _of_list(edit, program, random.masked_choice(for_state, _roomy(space, program)))
    slot = random.between(for_slot, arrays.at(program.frozen, edit.state), edit.count)
    return edit._replace(count=edit.count + 1, order=edit.order - (edit.order > slot), slot=slot, transition=transition)


def _random_place(key: Array, program: FSA) -> tuple[Array, Array]:
    """The state and slot of a transition that is not frozen, each equally likely."""
    states = jnp.arange(len(program.counts))
    ends = (_free(program) * (states <= states[:, None])).sum(1)
    number = random.below(key, ends[-1])
    state = jnp.minimum((ends <= number).sum(), states[-1])
    return state, jnp.clip(number - arrays.at(ends - program.counts, state), 0, program.transitions.shape[1] - 1)


def _any(flags: Array) -> Array:
    return arrays.reduce(jnp.logical_or, flags)


def _free(program: FSA) -> Array:
    return program.counts - program.frozen


def _roomy(space: Space, program: FSA) -> Array:
    return states_where(program, program.counts < space.transitions)


def _removable(space: Space, program: FSA) -> Array:
    return program.counts > jnp.maximum(space.min_transitions, program.frozen)
