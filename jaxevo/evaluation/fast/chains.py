"""Programs that test the registers, as chains of single tests that many runs can walk side by side.

Each link of a chain has one test and two entries. A state of an automaton has a link for each transition, and passing
on to the next takes no step. All runs take the same few links at a time, whatever their programs, so the walk has no
branch. A run that has not reached an action by then waits, and goes on from its link. That is exact, since waiting
changes no register.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxevo.core import arrays, xla
from jaxevo.core.world import NOP, State, World, sensed
from jaxevo.genomes.conditions import SELECTED, ordinal
from jaxevo.genomes.direct import EVERY, Conditional, Tests
from jaxevo.genomes.table import Table, unpack

# From an entry's lowest bit: the next link (15 bits), the steps up to and with the action (5), and the action (12).
# A link is its place in the chain and then the register that it tests, which saves a look-up.
_STEPS, _ACTION = 15, 20
_LINK_BITS, _STEP_BITS = (1 << _STEPS) - 1, (1 << _ACTION) - (1 << _STEPS)
_LINKS = 3  # Taken at a time.
_DOUBLINGS = 3


class Chain(NamedTuple):
    first: Array  # int32[], the link where a run starts
    low: Array  # int32[links], as in `Tests`, as is the next
    span: Array
    entries: Array  # int32[links, 2]: where the test fails, and where it holds


class Walker(NamedTuple):
    """The machine of one run: where its chain begins among those of all programs."""

    origin: Array  # int32[]
    first: Array  # int32[]

    def start(self, case: Array) -> tuple[Array, Array]:
        """Its link, and how many it has passed since its last action."""
        return self.first, jnp.int32(0)


def is_chained(machine: Any, world: World) -> bool:
    """Whether a machine has a `Chain`."""
    plain = type(machine) is Conditional and type(machine.table) is Table
    return plain and machine.tests.low.size << _register_bits(world) <= 1 << _STEPS


def intercepts(world: World) -> bool:
    """Whether a world must see every step, so that none may be joined with another or skipped."""
    return type(world).intercept is not World.intercept


def chain_of(machine: Conditional, world: World) -> Chain:
    states, slots = machine.tests.low.shape
    target, action = unpack(machine.table.entries)
    entries = action << _ACTION | 1 << _STEPS | target * slots
    onward = jnp.arange(1, states * slots + 1).reshape(states, slots)[:, :-1] | NOP << _ACTION
    yes, no = entries[:, :-1].ravel(), jnp.concatenate([onward, entries[:, -1:]], 1).ravel()
    tests = Tests(*(field.ravel() for field in machine.tests))
    no = jnp.where(tests.span == EVERY, yes, no)

    def double(_: Array, entries: Array) -> Array:
        """Join a wait with the link after it, if that tests nothing. A world that intercepts gets one step an entry."""
        one, other = arrays.take(tuple(entries.T), entries & _LINK_BITS)
        joins = (entries >> _ACTION == NOP) & (one == other) & ((entries & _STEP_BITS == 0) | (not intercepts(world)))
        return jnp.where(joins, one + (entries & _STEP_BITS), entries)

    entries = lax.fori_loop(0, _DOUBLINGS if slots == 1 else 1, double, jnp.stack([no, yes], 1))
    links = jnp.arange(states * slots) << _register_bits(world) | tests.register * (tests.span != EVERY)
    return Chain(links[0], tests.low, tests.span, entries & ~_LINK_BITS | arrays.take(links, entries & _LINK_BITS))


def end_to_end(chains: Chain) -> Chain:
    """The chains of a population as one, with flat arrays."""
    return Chain(*(arrays.widened(field.ravel()) for field in chains))


def walk(
    world: World, chains: Chain, links: int, walker: Walker, control: tuple[Array, Array], state: State, room: Array
) -> tuple[Any, Array, Array, State]:
    """A run's control and action after some links, the steps before that action, and its state as intercepted.

    `chains` lie `end_to_end` and have `links` each. The run has `room` steps left. If it has only passed on within a
    state, its action is a `nop` after -1 steps.
    """
    value_of = _ordinals(sensed(world, state))
    (entry, idle), bits = control, _register_bits(world)
    for _ in range(_LINKS):
        place = xla.fusion_barrier(walker.origin + ((entry & _LINK_BITS) >> bits))
        low, span = xla.fusion_barrier((arrays.look_up(chains.low, place), arrays.look_up(chains.span, place)))
        tests = Tests(entry & (1 << bits) - 1, low, span)
        place = xla.fusion_barrier(2 * place + tests.contain(value_of(tests.register)))
        taken = xla.fusion_barrier(arrays.look_up(chains.entries, place))
        waiting = entry >> _ACTION == NOP
        if intercepts(world):
            seen, action = world.intercept(state, taken >> _ACTION)
            counts = waiting & (taken & _STEP_BITS > 0) & ((entry & _STEP_BITS) >> _STEPS < room)
            state = arrays.choose(counts, seen, state)
            taken = jnp.where(counts, action << _ACTION | taken & (_STEP_BITS | _LINK_BITS), taken)
        entry = xla.fusion_barrier(jnp.where(waiting, taken + (entry & _STEP_BITS), entry))
    action, waits = entry >> _ACTION, ((entry & _STEP_BITS) >> _STEPS) - 1
    if not intercepts(world):  # A run that has passed more links than there are goes round without an action for ever.
        idle = (idle + _LINKS) * (action == NOP)
        waits = jnp.where(idle > links, room, waits)
    return (entry & _LINK_BITS, idle), action, waits, state


def _register_bits(world: World) -> int:
    return (len(world.registers) - 1).bit_length()


def _ordinals(registers: Array) -> Callable[[Array], Array]:
    """A function from a register's number to its ordinal. A few are kept apart, so that each is a vector of lanes."""
    if len(registers) > SELECTED:
        return partial(arrays.at, xla.fusion_barrier(ordinal(registers)))
    values = xla.fusion_barrier([*map(ordinal, registers)])
    return lambda number: lax.select_n(number, *values)
