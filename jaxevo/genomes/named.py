"""A stand-in for the world of a program that is shown or exported without its task."""

import re
from typing import Any, NoReturn

from jaxevo.core.checks import InputError, quoted
from jaxevo.core.kind import Lines
from jaxevo.core.registers import Declared
from jaxevo.core.world import World
from jaxevo.genomes.conditions import COMPARISON, NUMBERED
from jaxevo.worlds.arena import ArenaWorld
from jaxevo.worlds.declarations import MAX_WHOLE, NAME
from jaxevo.worlds.symbols import BLANK, unspelled

MOST_NAMES = 1024  # Of registers, and of actions, in a program without a task.

# A comparison stands at the start of a line or of a bracket, and so an arrow is not taken for a relation.
_COMPARED = re.compile(rf"(?:^|(?<=\()|(?<=\band ))\s?{COMPARISON.pattern}", re.IGNORECASE | re.MULTILINE)


class Named(World):
    """Stands in for the world of a program that has no task. It has names, but cannot be run."""

    def __init__(self, registers: Declared, actions: tuple[str, ...], tape_alphabet: str = "") -> None:
        self.registers, self.actions, self.tape_alphabet = registers, actions, tape_alphabet

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise NotImplementedError

    reset = sense = step = _refuse


def named_in(lines: Lines, action: str) -> Named:
    """With the registers and values that a text's conditions name, and the actions that the pattern `action` finds."""
    text = "\n".join(line for _, line in lines)
    comparisons = _COMPARED.findall(text.replace("->", " ->"))  # Or a name would take the arrow's '-' for its own.
    actions = {word for word in re.findall(action, text) if word.lower() not in ("nop", "done")}
    numbers = [int(match[1]) for name, _, _ in comparisons if (match := NUMBERED.fullmatch(name))]
    names = _distinct([name for name, _, _ in comparisons if not NUMBERED.fullmatch(name)])
    if max([*numbers, len(names), len(actions)]) > MOST_NAMES:
        raise InputError(f"without a task, a program may name R1 to R{MOST_NAMES}, and up to {MOST_NAMES} actions")
    if names and set(names) <= set(ArenaWorld.registers):  # The one bundled world of these kinds with several.
        names = [*ArenaWorld.registers][: 1 + max(map([*ArenaWorld.registers].index, names))]
    if names and numbers:
        raise InputError(f"the program has both {quoted(names[0])} and R{numbers[0]}, which needs its task; give task=")
    tests: dict[str, list[tuple[str, str]]] = {}
    for name, sign, value in comparisons:
        tests.setdefault(f"r{int(name[1:])}" if numbers else name.lower(), []).append((sign, value))
    names = names or [f"R{number + 1}" for number in range(max(numbers, default=0))]
    values = [value for _, _, value in comparisons]
    blanks = {*tests} <= {"r1", "cell"} and all(value.lower() == BLANK for value in values)
    if blanks or "'" in "".join(values):
        # Where only the blank is named, some symbol must still show that names are in use.
        symbols = {letter for value in values for letter in (unspelled(value[1:-1]) if value[0] == "'" else "0")}
        return Named(dict.fromkeys(names, (0, 0)), tuple(sorted(actions)), "".join(sorted(symbols)))
    return Named({name: _declared(name, tests.get(name.lower(), [])) for name in names}, tuple(sorted(actions)))


def _declared(name: str, tests: list[tuple[str, str]]) -> Any:
    """A register that allows these relations and constants. Named values are numbered as they appear."""
    if not (words := [value for _, value in tests if re.fullmatch(NAME, value)]):
        return (0.0, 0.0) if any(re.search("[.eE]", value) for _, value in tests) else (-MAX_WHOLE, MAX_WHOLE)
    if len(words) < len(tests) or any(sign in ("<", ">", "<=", ">=") for sign, _ in tests):
        raise InputError(f"only its task knows the order of the values of {quoted(name)}; give task=")
    return _distinct(words)


def _distinct(names: list[str]) -> list[str]:
    """Each in its first spelling, since case does not count."""
    first: dict[str, str] = {}
    for name in names:
        first.setdefault(name.lower(), name)
    return [*first.values()]
