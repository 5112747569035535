"""Finite-state automata as padded transition lists (the FSA paper, 3.1): array form, text form and trimming."""

import re
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo import kernel
from jaxevo.checks import InputError, at_line, quoted
from jaxevo.genomes.states import States
from jaxevo.genomes.syntax import acting, condition_text, holds, parse_action, parse_condition
from jaxevo.genomes.table import STUCK, Table, pack
from jaxevo.worlds.base import DONE, World, action_names, readings

REGISTER, RELATION, CONSTANT, TARGET, ACTION = range(5)  # The fields of a transition.
FIELDS = 5
_SPELLED_OUT = 16  # Lists up to this length are lowered without a loop over them, in one pass of vector code.

_TRANSITION = re.compile(r"(\d{1,9})\s+(\S+)", re.ASCII)


class FSA(NamedTuple):
    transitions: Array  # int16[max_states, max_transitions, FIELDS]; padding is zeros, which never hold
    counts: Array  # int32[max_states], transitions in each state
    states: Array  # int32[]

    def size(self) -> Array:
        return self.counts.sum()

    def lower(self, world: World, values: np.ndarray) -> Table:
        @jax.jit
        def overwrite(entries: Array, slot: Array) -> Array:
            return jnp.where(_fires(slot, values), pack(slot[:, TARGET, None], slot[:, ACTION, None]), entries)

        # Last to first, so that the first transition that holds is the one that stays.
        entries, slots = jnp.full((len(self.counts), len(values)), pack(0, STUCK)), self.transitions.shape[1]
        if slots > _SPELLED_OUT:
            columns = self.transitions.swapaxes(0, 1)
            return Table(lax.scan(lambda *pair: (overwrite(*pair), None), entries, columns, reverse=True)[0])
        for slot in reversed(range(slots)):
            entries = overwrite(entries, lax.index_in_dim(self.transitions, slot, 1, keepdims=False))
        return Table(entries)

    def trim(self, world: World, cases: object = None) -> "FSA":
        """Drop shadowed transitions and unreachable states, and number the states in the order they are met."""
        rows, counts = _drop_shadowed(self.transitions, world)
        order, states = _breadth_first(rows, counts)
        reached = jnp.arange(len(counts)) < states
        numbers = jnp.argmax(order == jnp.arange(len(counts))[:, None], axis=1)
        rows = with_targets(rows, jnp.where(rows[..., ACTION] == DONE, 0, kernel.take(numbers, rows[..., TARGET])))
        return tidy(kernel.take(rows, order), kernel.take(counts, order) * reached, states)

    def text(self, world: World) -> str:
        lines, names = ["fsa"], action_names(world)
        for state, row in enumerate(np.asarray(self.transitions)[: int(self.states)].tolist()):
            lines.append(f"state {state + 1}")
            for *condition, target, action in row[: int(self.counts[state])]:
                lines.append(f"  {condition_text(*condition)} -> {target + 1} {names[action]}")
        return "\n".join(lines) + "\n"


def tidy(transitions: Array, counts: Array, states: Array) -> FSA:
    """An automaton with zeros in all its padding."""
    used = jnp.arange(transitions.shape[1]) < counts[:, None]
    return FSA(jnp.where(used[..., None], transitions, 0), counts, states)


def with_targets(transitions: Array, targets: Array) -> Array:
    return jnp.where(jnp.arange(FIELDS) == TARGET, targets[..., None].astype(transitions.dtype), transitions)


def positions(flags: Array, size: int) -> Array:
    """Where the first `size` true flags of the last axis stand; the last place for those that are missing."""
    places = jnp.arange(flags.shape[-1])
    seen = (flags[..., None, :] & (places <= places[:, None])).sum(-1)
    return jnp.minimum((seen[..., None, :] <= jnp.arange(size)[:, None]).sum(-1), places[-1])


def parse(lines: list[tuple[int, str]], world: World) -> FSA:
    """An automaton in NumPy arrays from the numbered lines of its text."""
    states = States()
    with at_line(lines[0][0]):
        acting(world)
        if len(lines[0][1].split()) > 1:
            raise InputError("the kind of program must stand alone on its line")
    for number, line in lines[1:]:
        with at_line(number):
            if not states.declare(line):
                states.add(number, *_parse_transition(line, world))
    rows = states.resolved(lines[0][0])
    # Sizes are rounded up, so that similar programs share a compilation.
    shape = [-(-max(size, 1) // 4) * 4 for size in (len(rows), max(map(len, rows)))]
    transitions, counts = np.zeros((*shape, FIELDS), np.int16), np.zeros(shape[0], np.int32)
    for state, row in enumerate(rows):
        counts[state] = len(row)
        for slot, (target, (condition, action)) in enumerate(row):
            transitions[state, slot] = *condition, target, action
    return FSA(transitions, counts, np.int32(len(rows)))  # type: ignore[arg-type]


def _parse_transition(line: str, world: World) -> tuple[int, tuple]:
    condition, _, rest = line.partition("->")
    if not (match := _TRANSITION.fullmatch(rest.strip())):
        raise InputError(f"cannot read {quoted(line)}; write 'state 1', or a transition such as 'R1 == 0 -> 1 nop'")
    return int(match[1]), (parse_condition(condition.strip(), world), parse_action(match[2], world))


def _fires(slot: Array, values: np.ndarray) -> Array:
    """Whether one transition of each state, int16[states, FIELDS], holds in each reading: bool[states, readings]."""
    sensed = jnp.asarray(values[:, 0])
    for register in range(1, values.shape[1]):
        sensed = jnp.where(slot[:, REGISTER, None] == register, values[:, register], sensed)
    return holds(slot[:, RELATION, None].astype(jnp.int32), sensed, slot[:, CONSTANT, None].astype(jnp.int32))


def _drop_shadowed(transitions: Array, world: World) -> tuple[Array, Array]:
    """The lists without the transitions that are first to hold in no reading, and their new lengths."""
    values, slots = readings(world), transitions.shape[1]

    def claim(taken: Array, slot: Array) -> tuple[Array, Array]:
        fires = _fires(slot, values)
        return taken | fires, (fires & ~taken).any(1)

    live = lax.scan(claim, jnp.zeros((len(transitions), len(values)), bool), transitions.swapaxes(0, 1))[1].T
    kept = positions(live, slots) + slots * jnp.arange(len(transitions))[:, None]
    return kernel.take(kernel.flatten(transitions), kept), live.sum(1, dtype=jnp.int32)


def _breadth_first(transitions: Array, counts: Array) -> tuple[Array, Array]:
    """The reachable states in the order they are met, then zeros; and their number. `done` leads nowhere."""

    def visit(search: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        place, order, found = search
        state = kernel.at(order, place)

        def follow(slot: Array, known: tuple[Array, Array]) -> tuple[Array, Array]:
            order, found = known
            transition = kernel.at(transitions, state, slot)
            new = (transition[ACTION] != DONE) & (order != transition[TARGET]).all()
            return jnp.where(new & (jnp.arange(len(order)) == found), transition[TARGET], order), found + new

        return place + 1, *lax.fori_loop(0, kernel.at(counts, state), follow, (order, found))

    start = (jnp.int32(0), jnp.zeros(len(counts), jnp.int32), jnp.int32(1))
    return lax.while_loop(lambda search: search[0] < search[2], visit, start)[1:]
