"""The part of the text form that all automata share: numbered states, and transitions that lead to them."""

import re
from typing import Any

from jaxevo.core.checks import InputError

MAX_STATES, MAX_TRANSITIONS = 4096, 256

_STATE = re.compile(r"state\s*([0-9]{1,9})\s*:?", re.IGNORECASE)


def label_in(line: str) -> int | None:
    """The number of the state that a line declares, if it declares one."""
    return int(match[1]) if (match := _STATE.fullmatch(line)) else None


class States:
    """Collects a text's states, in any order, each with its transitions as (line, target, the rest)."""

    def __init__(self, most_transitions: int = MAX_TRANSITIONS) -> None:
        self._most = most_transitions
        self._rows: dict[int, list[tuple[int, int, Any]]] = {}

    def declare(self, line: str) -> bool:
        """If the line declares a state, begin that state and say so."""
        if (label := label_in(line)) is None:
            return False
        if label in self._rows or label == 0:
            raise InputError(f"state {label} is declared twice" if label else "states count from 1")
        if len(self._rows) == MAX_STATES:
            raise InputError(f"more states than the limit of {MAX_STATES}")
        self._rows[label] = []
        return True

    def current(self) -> list[tuple[int, int, Any]]:
        if not self._rows:
            raise InputError("a transition before the first state; begin with 'state 1'")
        return self._rows[next(reversed(self._rows))]

    def add(self, number: int, target: int, rest: Any) -> None:
        if len(self.current()) == self._most:
            raise InputError(f"more transitions in one state than the limit of {self._most}")
        self.current().append((number, target, rest))

    def resolved(self, header: int) -> list[list[tuple[int, Any]]]:
        """Each state's (target, the rest), with states in order and counted from 0."""
        if 1 not in self._rows:
            raise InputError(f"line {header}: this automaton has no 'state 1', where a run starts")
        states = {label: state for state, label in enumerate(sorted(self._rows))}
        for row in self._rows.values():
            for number, target, _ in row:
                if target not in states:
                    raise InputError(f"line {number}: the target {target} is not declared; add 'state {target}'")
        return [[(states[target], rest) for _, target, rest in self._rows[label]] for label in states]
