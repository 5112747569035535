"""The two interpreters that take automata as arrays: the one in C, and plain vmap(scan)."""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from tools.benchmark import native
from tools.benchmark.peers.fsa import ACTIONS, DONE, LEFT, MARKER, RIGHT, WRITE, Automaton, Relation
from tools.benchmark.peers.switch import Case
from tools.benchmark.timing import Contender


class Automata(NamedTuple):
    transitions: np.ndarray  # int16[programs, states, slots, 3], the `Transition` of fsa.c; padding is zeros
    counts: np.ndarray  # int32[programs, states]


class Tapes(NamedTuple):
    tapes: np.ndarray  # int8[cases, width]; padding is zeros
    wanted: np.ndarray  # int8[cases, width]
    cells: np.ndarray  # int32[cases], markers included


def pack_automata(automata: Sequence[Automaton]) -> Automata:
    states, slots = max(map(len, automata)), max(len(row) for automaton in automata for row in automaton)
    counts = np.zeros((len(automata), states), np.int32)
    transitions = np.zeros((*counts.shape, slots, 3), np.int16)
    for program, automaton in enumerate(automata):
        for state, row in enumerate(automaton):
            counts[program, state] = len(row)
            for slot, (relation, constant, target, action) in enumerate(row):
                transitions[program, state, slot] = symbol_bits(relation, constant), target, action
    return Automata(transitions, counts)


def pack_cases(cases: Sequence[Case]) -> Tapes:
    cells = np.array([len(case.tape) for case in cases], np.int32)
    both = np.zeros((2, len(cases), cells.max()), np.int8)
    for index, case in enumerate(cases):
        both[:, index, : cells[index]] = case.tape, case.wanted
    return Tapes(both[0], both[1], cells)


def in_c(automata: Automata, tapes: Tapes, max_steps: int, threads: int) -> Contender:
    errors, steps = np.zeros((2, len(automata.counts), len(tapes.cells)), np.int32)
    sizes = (*automata.transitions.shape[:3], *tapes.tapes.shape)
    call = native.bind("fsa.c", "evaluate", *automata, *tapes, *sizes, max_steps, threads, errors, steps)

    def evaluate() -> tuple[np.ndarray, np.ndarray]:
        call()
        return errors, steps

    return evaluate


def in_plain_jax(automata: Automata, tapes: Tapes, max_steps: int) -> Contender:
    evaluate = jax.jit(jax.vmap(jax.vmap(partial(_scan, max_steps), (None, 0)), (0, None)))
    return partial(evaluate, *jax.device_put((automata.transitions, tapes)))


def _scan(max_steps: int, transitions: Array, case: Tapes) -> tuple[Array, Array]:
    """One program on one case, for all of `max_steps` whether or not it halts: its wrong cells and its steps."""

    def step(carry: tuple[Array, ...], _: None) -> tuple[tuple[Array, ...], None]:
        tape, head, state, steps, running = carry
        symbol, row = tape[head], transitions[state].astype(jnp.int32)
        holds = row[:, 0] >> (symbol - MARKER) & 1 == 1
        _, target, action = row[jnp.argmax(holds)]
        fires = running & holds.any()
        writes = fires & (action >= WRITE) & (symbol != MARKER)
        tape = tape.at[head].set(jnp.where(writes, (action - WRITE).astype(tape.dtype), symbol))
        moved = head + (action == RIGHT) - (action == LEFT)
        running = fires & (action != DONE) & (moved >= 0) & (moved < case.cells)
        return (tape, jnp.where(running, moved, head), target, steps + fires, running), None

    start = (jnp.asarray(case.tapes), jnp.int32(1), jnp.int32(0), jnp.int32(0), jnp.bool_(True))
    tape, _, _, steps, _ = lax.scan(step, start, length=max_steps)[0]
    return (tape != case.wanted).sum(), steps


@cache
def symbol_bits(relation: Relation, constant: int) -> int:
    """A condition as a bit for each symbol that passes it, so that no relation costs a peer more than `==` does."""
    return sum(relation(symbol, constant) << (symbol - MARKER) for symbol in range(MARKER, len(ACTIONS) - WRITE))
