"""Automata and arenas as the arrays of robots.c. Programs come as text, and arenas as their YAML."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from tools.benchmark import native
from tools.benchmark.peers.fsa import SIGNS

ACTIONS = ("nop", "done", "fd", "bk", "longfd", "longbk", "lt", "rt", "stopON", "stopOFF")  # As in robots.c.
_ALWAYS = -1


_REGISTERS = {"pond_near": 0, "pond_far": 1, "target_ahead": 2, "on_white": 0}


def pack_automata(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Transitions, int16[programs, states, slots, 4], and how many each state has, int32[programs, states]."""
    automata = [[list(map(_transition, state.splitlines()[1:])) for state in text.split("state")[1:]] for text in texts]
    states, slots = max(map(len, automata)), max(len(row) for automaton in automata for row in automaton)
    transitions, counts = np.zeros((len(texts), states, slots, 4), np.int16), np.zeros((len(texts), states), np.int32)
    for number, automaton in enumerate(automata):
        for state, row in enumerate(automaton):
            transitions[number, state, : len(row)], counts[number, state] = np.reshape(row, (-1, 4)), len(row)
    return transitions, counts


def in_c(
    automata: tuple[np.ndarray, np.ndarray],
    arena: Mapping[str, Any],
    starts: np.ndarray,
    settings: Mapping[str, Any],
    threads: int,
) -> Callable[[], tuple[np.ndarray, np.ndarray]]:
    """A call that gives errors and steps, from `starts: [cases, 3]`. `settings` are those of the task."""
    on_floor = "black" in arena
    scoring = (
        (settings["tolerance"], settings["wall_penalty"]) if on_floor else (arena["short"], settings["hit_penalty"])
    )
    moves = arena["turn"], arena["short"], arena["long"]
    plan = np.array([*arena["size"], *moves, *arena["target"], arena.get("radius", 0), *scoring], float)
    shapes, shape = np.array(arena["black" if on_floor else "ponds"], float), (len(automata[0]), len(starts))
    results = np.zeros(shape, np.float32), np.zeros(shape, np.int32)
    arrays = *automata, plan, shapes, np.ascontiguousarray(starts, float)
    sizes = *automata[0].shape[:3], len(shapes), len(starts), on_floor, settings["steps"], threads
    call = native.bind("robots.c", "evaluate", *arrays, *sizes, *results)

    def evaluate() -> tuple[np.ndarray, np.ndarray]:
        call()
        return results

    return evaluate


def _transition(line: str) -> tuple[int, int, int, int]:
    *condition, _, target, action = line.split()
    register, values = _ALWAYS, 0
    if condition != ["always"]:
        name, sign, constant = condition
        register, values = _REGISTERS[name], sum(SIGNS[sign](value, int(constant)) << value for value in (0, 1))
    return register, values, int(target) - 1, ACTIONS.index(action)
