"""Automata on a tape in plain Python: lists of tuples, their text form, and an interpreter."""

import operator
from collections.abc import Callable

Relation = Callable[[int, int], bool]
Transition = tuple[Relation, int, int, int]  # relation, constant, target, action
Automaton = list[list[Transition]]  # The transitions of each state.

MARKER = -1
NOP, DONE, LEFT, RIGHT, WRITE = range(5)  # `WRITE + s` writes the symbol s. fsa.c has the same numbers.
ACTIONS = ("nop", "done", "left", "right", *(f"write{symbol}" for symbol in range(10)))


def always(symbol: int, constant: int) -> bool:
    return True


SIGNS: dict[str, Relation] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}


def run(automaton: Automaton, tape: list[int], max_steps: int) -> int:
    """Change the tape in place, from the cell after its first marker, and return the steps taken."""
    state, head = 0, 1
    for steps in range(max_steps):
        symbol = tape[head]
        for transition in automaton[state]:
            if transition[0](symbol, transition[1]):
                break
        else:
            return steps
        _, _, state, action = transition
        if action >= WRITE:
            if symbol != MARKER:
                tape[head] = action - WRITE
        elif action >= LEFT:
            head += 1 if action == RIGHT else -1
            if not 0 <= head < len(tape):
                return steps + 1
        elif action == DONE:
            return steps + 1
    return max_steps


def parse(text: str) -> Automaton:
    """Read an automaton as jaxevo prints it."""
    automaton: Automaton = []
    for line in text.splitlines()[1:]:
        match line.split():
            case ["state", _]:
                automaton.append([])
            case ["always", "->", target, action]:
                automaton[-1].append((always, 0, int(target) - 1, ACTIONS.index(action)))
            case ["cell" | "R1", sign, constant, "->", target, action]:
                automaton[-1].append((SIGNS[sign], int(constant), int(target) - 1, ACTIONS.index(action)))
            case _:
                raise ValueError(f"cannot read {line!r}")
    return automaton


def text(automaton: Automaton) -> str:
    lines, signs = ["fsa"], {relation: sign for sign, relation in SIGNS.items()}
    for number, transitions in enumerate(automaton, 1):
        lines.append(f"state {number}")
        for relation, constant, target, action in transitions:
            condition = "always" if relation is always else f"R1 {signs[relation]} {constant}"
            lines.append(f"  {condition} -> {target + 1} {ACTIONS[action]}")
    return "\n".join(lines) + "\n"
