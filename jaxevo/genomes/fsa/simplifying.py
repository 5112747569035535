"""The edits that simplify an automaton.

Most take a transition, its *own*, and make a new row from its fields, from random ones, and from those of a *model*:
another transition, often one of its target's. What works in one place is far likelier than chance to work in another.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.core import arrays, random
from jaxevo.core.kind import kind_of
from jaxevo.core.world import State, World, sensed
from jaxevo.genomes.fsa.program import FSA, TARGET, positions, tidy, with_targets
from jaxevo.genomes.syntax import ALWAYS, Syntax, holds
from jaxevo.genomes.table import reading_for

USUAL_RELATIONS = {"eq": 1, "ne": 0.5, "always": 0.3}  # One `!=` or `always` often does the work of several `==`.
_OWN, _MODEL, _RANDOM, _ROUNDED, _ALWAYS = range(5)  # Where a field of the new row comes from.
_NOWHERE, _HERE, _ANYWHERE, _LAST = range(4)  # Where in the state's list it goes.
_NOTHING, _MERGE, _START = range(3)  # What happens to whole states.
# The weight; the sources of condition, target and action; whether the own transition goes; the place; the states.
_EDITS = np.array(
    [
        (8, _OWN, _OWN, _OWN, True, _NOWHERE, _NOTHING),
        (4, _OWN, _RANDOM, _OWN, True, _HERE, _NOTHING),
        (2, _OWN, _MODEL, _OWN, True, _HERE, _NOTHING),
        (3, _OWN, _OWN, _RANDOM, True, _HERE, _NOTHING),
        (2, _OWN, _RANDOM, _RANDOM, True, _HERE, _NOTHING),
        (4, _OWN, _MODEL, _MODEL, True, _HERE, _NOTHING),
        (2, _RANDOM, _OWN, _OWN, True, _ANYWHERE, _NOTHING),
        (2, _ALWAYS, _OWN, _OWN, True, _LAST, _NOTHING),
        (1, _MODEL, _MODEL, _MODEL, True, _ANYWHERE, _NOTHING),
        (1, _OWN, _OWN, _OWN, True, _ANYWHERE, _NOTHING),
        (3, _MODEL, _MODEL, _MODEL, False, _ANYWHERE, _NOTHING),
        (1, _RANDOM, _RANDOM, _RANDOM, False, _ANYWHERE, _NOTHING),
        (2, _OWN, _OWN, _OWN, False, _NOWHERE, _MERGE),
        (1, _OWN, _OWN, _OWN, False, _NOWHERE, _START),
        (6, _ROUNDED, _OWN, _OWN, True, _HERE, _NOTHING),  # Last, since only a wide register needs it.
    ],
    np.int32,
)


def simplify(syntax: Syntax, key: Array, program: FSA) -> FSA:
    """One edit, which keeps the automaton within its arrays and adds no state."""
    for_edit, for_own, for_model, for_near, for_row, for_place, for_states = random.split(key, 7)
    edits = _EDITS if syntax.constants else _EDITS[:-1]
    edit: Any = arrays.at(edits, random.weighted_choice(for_edit, edits[:, 0].tolist()))
    state, slot = _place_of(program, random.below(for_own, program.size()))
    own = arrays.once(arrays.at(program.transitions, state, slot))
    onward = arrays.at(program.counts, own[TARGET])
    place = arrays.choose(
        random.bernoulli(for_near, 0.5) & (onward > 0),
        (jnp.int32(own[TARGET]), random.below(for_model, onward)),
        _place_of(program, random.below(for_model, program.size())),
    )
    row = _mixed(syntax, for_row, edit[1:4], own, arrays.at(program.transitions, *place), program.states)
    left = arrays.at(program.counts, state) - edit[4]
    new = jnp.where(edit[5] == _HERE, slot, jnp.where(edit[5] == _LAST, left, random.below(for_place, left + 1)))
    beyond = program.transitions.shape[1]
    gone, new = jnp.where(edit[4], slot, beyond), jnp.where((edit[5] == _NOWHERE) | (left >= beyond), beyond, new)
    edited = arrays.keep(program.size() > 0, _spliced(program, state, *arrays.once((gone, new, row))), program)
    redirects = (edit[6] != _NOTHING) & (program.states > 1)
    return jax.lax.cond(redirects, lambda: _redirected(for_states, program, edit[6] == _START), lambda: edited)


def remove(program: FSA, chosen: Array) -> FSA:
    """As `Kind.remove`. The transitions are numbered in the order of the text."""
    slots = jnp.arange(program.transitions.shape[1])
    kept = (slots < program.counts[:, None]) & ~arrays.take(chosen, _firsts(program)[:, None] + slots)
    rows = jax.vmap(arrays.take)(program.transitions, positions(kept, len(slots)))
    return tidy(program._replace(transitions=rows, counts=kept.sum(1, dtype=jnp.int32)))


def fired(program: FSA, world: World, machine: Any) -> Callable[[Any, State], Array]:
    """As `Kind.fired`. A machine that draws says itself which transition it takes."""
    firsts, slots = _firsts(program), jnp.arange(program.transitions.shape[1])

    def part(control: Any, now: State) -> Array:
        state = control[0] if kind_of(program).draws else control
        holding = holds(arrays.at(program.transitions, state), sensed(world, now))
        slot = machine.fork(control, reading_for(machine, world, now)) if kind_of(program).draws else holding.argmax()
        return jnp.where((holding & (slots == slot)).any(), arrays.at(firsts, state) + slot, -1)

    return part


def _firsts(program: FSA) -> Array:
    """The number of each state's first transition."""
    states = jnp.arange(len(program.counts))
    return arrays.reduce(jnp.add, program.counts[:, None] * (states[:, None] < states))


def _place_of(program: FSA, number: Array) -> tuple[Array, Array]:
    """The state and the slot of a transition."""
    firsts = arrays.once(_firsts(program))
    state = arrays.reduce(jnp.add, jnp.int32(firsts <= number)) - 1
    return arrays.once((state, number - arrays.at(firsts, state)))


def _mixed(syntax: Syntax, key: Array, sources: Array, own: Array, model: Array, states: Array) -> Array:
    """A row whose condition, target and action each come from their source. Any further fields stay its own."""
    for_condition, for_target, for_action = random.split(key, 3)
    drawn = syntax.condition(for_condition), random.below(for_target, states), syntax.action(for_action)
    columns, always = np.arange(len(own)), np.array([0, ALWAYS, 0])
    source = sum(sources[n] * (np.clip(columns - TARGET + 1, 0, None) == n) for n in range(3))
    choices: list[Any] = [own, model, arrays.concatenate(*drawn), syntax.nudged(for_condition, own), always]
    padded = (jnp.pad(one.astype(own.dtype), (0, len(own) - len(one))) for one in choices)
    return jax.lax.select_n(source, *padded)


def _spliced(program: FSA, state: Array, gone: Array, new: Array, row: Array) -> FSA:
    """A state loses the transition at the slot `gone`, and then gets `row` at `new`. A slot past the end is none."""
    rows, count = arrays.at((program.transitions, program.counts), state)
    slots = jnp.arange(len(rows))
    count += jnp.int32(new < len(rows)) - (gone < count)
    sources = slots - (slots > new)
    rows = arrays.take(rows, jnp.minimum(sources + (sources >= gone), len(rows) - 1))
    rows = arrays.choose(slots == new, row[None], rows) * (slots < count)[:, None]
    transitions, counts = arrays.put(program[:2], state, arrays.once((rows, count)))
    return program._replace(transitions=transitions, counts=counts, frozen=jnp.zeros_like(counts))


def _redirected(key: Array, program: FSA, starts: Array) -> FSA:
    """What led to one state leads to another; or, if it `starts`, one state changes places with the first."""
    one, other = random.two_below(key, program.states)
    states, other = jnp.arange(len(program.counts)), other * ~starts

    def renamed(numbers: Array) -> Array:
        return jnp.where(numbers == one, other, jnp.where((numbers == other) & starts, one, numbers))

    rows, counts = arrays.take(program[:2], jnp.where(starts, renamed(states), states))
    rows = with_targets(rows, renamed(rows[..., TARGET]))
    return tidy(program._replace(transitions=rows, counts=counts, frozen=jnp.zeros_like(counts)))
