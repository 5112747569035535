"""Deterministic automata that label words: array form, text form and minimisation."""

import re
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays, xla
from jaxevo.core.checks import InputError, at_line, quoted
from jaxevo.core.heatmap import Heatmap, transitions_shared
from jaxevo.genomes.states import States
from jaxevo.genomes.validity import check_padding, check_range
from jaxevo.worlds.reader import MAX_LABELS, MAX_SYMBOLS, Reader
from jaxevo.worlds.symbols import spelled, unspelled

_STATE = re.compile(r"(state\s*[0-9]{1,9})\s*:\s*(.+)", re.IGNORECASE)
_TRANSITION = re.compile(r"(\S+?)\s*->\s*([0-9]{1,9})")


class DFA(NamedTuple):
    """A deterministic automaton. Symbols are indices into the task's alphabet, and a word is read from state 0.

    Attributes:
        table: int32[max_states, symbols], the targets, which are below `states`. The rows from `states` on are zeros.
        labels: int32[max_states], each state's label, counted from 1. In a search they are all 0, and a state gets
            the commonest label of the training words that end in it.
        states: int32[], at least 1.
    """

    table: Array
    labels: Array
    states: Array

    def size(self) -> Array:
        """The number of transitions, int32[]."""
        return self.states * self.table.shape[1]

    def labelled(self, world: Reader) -> "DFA":
        """The same automaton, whose states get the commonest label of their training words if they have none yet."""

        def majority() -> Array:
            return world.majority(world.tally(self.table)[0]) * (jnp.arange(len(self.labels)) < self.states)

        return self._replace(labels=lax.cond(self.labels[0] > 0, lambda: self.labels, majority))

    def trim(self, world: Reader, cases: object = None) -> "DFA":
        """The smallest automaton that gives every word the same label, with its labels written in."""
        program = self.labelled(world)
        return reachable(program._replace(table=arrays.take(_equivalents(program), program.table)))

    def check(self, world: Reader) -> None:
        """Raise an `InputError` unless the arrays keep the class's rules for `world`. Not for use under `jit`."""
        table, labels, states = map(np.asarray, self)
        check_range("states", states, True, 1, len(table), "the possible numbers of states")
        used = np.arange(len(table)) < states
        check_padding("table", table, used)
        check_range("table[{}]", table, used[:, None], 0, states - 1, "this program's states")
        check_padding("labels", labels, used & (labels[0] != 0))
        check_range("labels[{}]", labels, used & (labels[0] != 0), 1, len(world.labels), "labels")

    def connections(self, world: Reader) -> Heatmap:
        """A `Heatmap` of how many members of this population have each connection.

        A connection is a state's transition on some symbol to some state.
        """
        member, state, symbol = np.nonzero(np.indices(self.table.shape)[1] < self.states[:, None, None])
        names, target = [*map(spelled, world.alphabet)], self.table[member, state, symbol]
        return transitions_shared(member, state, symbol, target, self.table.shape[1], names, "symbol")

    def text(self, world: Reader) -> str:
        """The text form, with the names of `world`. Not for use under `jit`."""
        table, labels, states = jax.device_get(self if np.asarray(self.labels)[0] else _labelled(self, world))
        lines = ["dfa"]
        for state in range(states):
            label = world.labels[labels[state] - 1]
            lines.append(f"state {state + 1}: {spelled(label, plain=_in_label(label))}")
            lines += [f"  {spelled(read)} -> {to + 1}" for read, to in zip(world.alphabet, table[state], strict=True)]
        return "\n".join(lines) + "\n"


class State(NamedTuple):
    """A state as the text has it."""

    label: str
    targets: dict[str, int]  # By symbol. They count from 0.


def reachable(program: DFA) -> DFA:
    """Without the states that no word reaches, and the others numbered in the order they are met."""
    size, symbols = program.table.shape

    def follow(search: tuple) -> tuple:
        # `numbers` is `size` for a state that has not been met.
        place, order, numbers, found = search
        target = arrays.at(program.table, arrays.at(order, lax.div(place, symbols)), lax.rem(place, symbols))
        target, number = xla.fusion_barrier((target, jnp.minimum(arrays.at(numbers, target), found)))
        return (
            place + 1,
            arrays.put(order, number, target),
            arrays.put(numbers, target, number),
            found + (number == found),
        )

    start = jnp.int32(0), jnp.zeros(size, jnp.int32), jnp.where(jnp.arange(size) > 0, size, 0), jnp.int32(1)
    _, order, numbers, found = lax.while_loop(lambda search: search[0] < search[3] * symbols, follow, start)
    (rows, labels), kept = arrays.take(program[:2], order), jnp.arange(size) < found
    return DFA(arrays.take(numbers, rows) * kept[:, None], labels * kept, found)


def _equivalents(program: DFA) -> Array:
    """For each state the first that no word tells apart from it (Moore's refinement)."""
    places = jnp.arange(len(program.labels))

    def refine(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        classes = carry[0]
        marks = jnp.concatenate([classes[None], program.labels[None], arrays.take(classes, program.table.T)])

        def place(state: Array, finer: Array) -> Array:
            same = arrays.reduce(jnp.logical_and, marks == lax.dynamic_slice_in_dim(marks, state, 1, axis=1))
            return arrays.put(finer, state, arrays.reduce(jnp.minimum, jnp.where(same, places, state)))

        finer = lax.fori_loop(0, program.states, place, classes)
        return finer, (finer != classes).any()

    return lax.while_loop(lambda carry: carry[1], refine, (jnp.zeros_like(places), jnp.bool_(True)))[0]


_labelled = jax.jit(DFA.labelled, static_argnums=1)


def _in_label(label: str) -> str:
    """A label ends its line, so more may stand in it unescaped."""
    return "'()@" + " " * (label == label.strip())


def implied_settings(lines: list[tuple[int, str]]) -> dict[str, str]:
    """A replayed automaton brings its own symbols and labels, so it needs no file of words."""
    states = read(lines)
    names = {"task.known_symbols": states[0].targets, "task.known_labels": {state.label for state in states}}
    return {key: " ".join(map(spelled, sorted(words))) for key, words in names.items()}


def parse(lines: list[tuple[int, str]], world: Reader) -> DFA:
    """An automaton in NumPy arrays from the numbered lines of its text."""
    with at_line(lines[0][0]):
        if not isinstance(world, Reader):
            raise InputError("a dfa gives words a label, which this task does not score; it needs task=classify")
    states = read(lines)
    if lacking := [symbol for symbol in world.alphabet if symbol not in states[0].targets]:
        raise InputError(f"line {lines[0][0]}: no transition reads {quoted(lacking[0])}, which the task's words have")
    size = -(-len(states) // 4) * 4
    table, labels = np.zeros((size, len(world.alphabet)), np.int32), np.zeros(size, np.int32)
    for number, (label, targets) in enumerate(states):
        if label not in world.labels:
            raise InputError(f"line {lines[0][0]}: no word of the task has this automaton's label {quoted(label)}")
        table[number], labels[number] = [targets[symbol] for symbol in world.alphabet], 1 + world.labels.index(label)
    return DFA(table, labels, np.int32(len(states)))  # type: ignore[arg-type]


def read(lines: list[tuple[int, str]]) -> list[State]:
    """The states of a text, each of which has a transition for every symbol."""
    states, heads = States(), {}
    with at_line(lines[0][0]):
        if len(lines[0][1].split()) > 1:
            raise InputError("'dfa' must stand alone on its line")
    for number, line in lines[1:]:
        with at_line(number):
            if (match := _STATE.fullmatch(line)) and states.declare(match[1]):
                heads[int(match[1][len("state") :])] = number, unspelled(match[2])
            elif match := _TRANSITION.fullmatch(line):
                if unspelled(match[1]) in (symbol for _, _, symbol in states.current()):
                    raise InputError(f"this state already has a transition for {quoted(match[1])}")
                states.add(number, int(match[2]), unspelled(match[1]))
            else:
                raise InputError(
                    f"cannot read {quoted(line)}; write 'state 1: LABEL', or a transition such as 'a -> 2'"
                )
    rows = [{symbol: target for target, symbol in row} for row in states.resolved(lines[0][0])]
    alphabet = {symbol for row in rows for symbol in row}
    found = []
    for (_, (number, label)), row in zip(sorted(heads.items()), rows, strict=True):
        if len(row) < len(alphabet):
            raise InputError(f"line {number}: this state has no transition for {quoted(min(alphabet - set(row)))}")
        found.append(State(label, dict(sorted(row.items()))))
    if not 0 < len(alphabet) <= MAX_SYMBOLS or len({state.label for state in found}) > MAX_LABELS:
        raise InputError(f"line {lines[0][0]}: a dfa has 1 to {MAX_SYMBOLS} symbols, and up to {MAX_LABELS} labels")
    return found
