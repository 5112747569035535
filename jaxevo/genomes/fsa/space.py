"""The bounds of a search for automata, and random automata and parts of them within those bounds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array

from jaxevo.core import arrays, random, xla
from jaxevo.genomes.fsa.program import FSA, founders, tidy
from jaxevo.genomes.syntax import Syntax


@dataclass(frozen=True)
class Space:
    """The bounds of a search. Transitions are counted per state."""

    syntax: Syntax
    min_states: int
    states: int
    min_transitions: int
    transitions: int
    further: Callable[[Array], Array] | None  # Draws the fields that a transition has after its action.


def random_program(space: Space, key: Array, fewest: Array | int = 1) -> FSA:
    for_states, for_counts, for_rows = random.split(key, 3)
    states = random.between(for_states, jnp.maximum(space.min_states, fewest), space.states)
    states = xla.kernel_barrier(states)
    counts = random.between(random.split_array(for_counts, space.states), space.min_transitions, space.transitions)
    rows = jax.vmap(lambda key: random_row(space, key, states))(random.split_array(for_rows, space.states))
    counts = xla.kernel_barrier(counts * (jnp.arange(space.states) < states))
    return tidy(FSA(rows, counts, states, jnp.zeros_like(counts)))


def renew(space: Space, key: Array, program: FSA) -> FSA:
    """A random automaton, with what is frozen in this one laid over it."""
    return program.keep_frozen(random_program(space, key, founders(program)))


def random_transition(space: Space, key: Array, states: Array) -> Array:
    return arrays.concatenate(*_fields(space, key, states))


@partial(jax.jit, static_argnums=0)
def random_row(space: Space, key: Array, states: Array) -> Array:
    """A full list of random transitions."""
    fields = jax.vmap(lambda key: _fields(space, key, states))(random.split_array(key, space.transitions))
    return jax.vmap(arrays.concatenate)(*xla.kernel_barrier(fields))  # Or each field would draw all the others too.


def _fields(space: Space, key: Array, states: Array) -> list[Array]:
    for_condition, for_target, for_action = random.split(key, 3)
    fields = [*jnp.unstack(space.syntax.condition(for_condition))]
    fields += [random.below(for_target, states), space.syntax.action(for_action)]
    fields += jnp.unstack(space.further(random.fold_in(key, 3))) if space.further else []
    return [field.astype(space.syntax.dtype) for field in fields]


def ranks(key: Array, members: Array) -> Array:
    """A permutation that gives the members the lowest numbers at random, and the others the rest in order."""
    places = jnp.arange(len(members))
    lots = (random.bits(random.split_array(key, len(members))) >> 10).astype(jnp.int32)
    lots = xla.kernel_barrier(jnp.where(members, lots, 1 << 22) << 8 | places)
    return (lots < lots[:, None]).sum(1)


def states_where(program: FSA, flags: Array) -> Array:
    """Which of the automaton's states have their flag set; never those of the padding."""
    return flags & (jnp.arange(len(flags)) < program.states)
