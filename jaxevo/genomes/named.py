"""A stand-in for the world of a program that is shown or exported without its task."""

import re
from typing import Any, NoReturn

from jaxevo.core.checks import InputError
from jaxevo.core.kind import Lines
from jaxevo.core.world import World
from jaxevo.worlds.symbols import BLANK, unspelled

MOST_NAMES = 1024  # Of registers, and of actions, in a program without a task.

_REGISTER = re.compile(r"r([0-9]{1,9})\s*[=!<>]", re.IGNORECASE)
_SYMBOL = re.compile(rf"r[0-9]+\s*[=!<>]+\s*(?:'([^\s']+)'|{BLANK})", re.IGNORECASE)


class Named(World):
    """Stands in for the world of a program that has no task. It has names, but cannot be run."""

    def __init__(self, registers: int, actions: tuple[str, ...], tape_alphabet: str) -> None:
        self.registers, self.actions, self.tape_alphabet = ((0, 0),) * registers, actions, tape_alphabet

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise NotImplementedError

    reset = sense = step = _refuse


def named_in(lines: Lines, action: str) -> Named:
    """With the registers and symbols that a text's conditions name, and the actions that the pattern `action` finds."""
    text = "\n".join(line for _, line in lines)
    registers = max(map(int, _REGISTER.findall(text)), default=0)
    words = re.findall(action, text)
    actions = {word for word in words if word.lower() not in ("nop", "done")}
    if max(registers, len(actions)) > MOST_NAMES:
        raise InputError(f"without a task, a program may name R1 to R{MOST_NAMES}, and up to {MOST_NAMES} actions")
    # Where only the blank is named, some symbol must still show that names are in use.
    symbols = {letter for name in _SYMBOL.findall(text) for letter in unspelled(name or "0")}
    return Named(registers, tuple(sorted(actions)), "".join(sorted(symbols)))
