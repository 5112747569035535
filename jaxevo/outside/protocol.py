"""What an outside world may say: its greeting, and its answers to `reset`, `action` and `result`."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxevo.core.checks import MAX_INT32, InputError, one_of, quoted, within
from jaxevo.core.registers import Declared, Register, described, is_real
from jaxevo.genomes.conditions import ordinal, parse_value
from jaxevo.outside.links import Link
from jaxevo.worlds.declarations import KEYWORDS, NAME, NUMBER, check_names, check_registers

HEADER = "world 1"  # With the protocol's version.
MAX_BUDGET, MAX_NUMBER = 1_000_000, 1e30

Reading = tuple[int, ...]  # The registers' values; their ordinals if any is real.
ENDED: Reading = ()

_REMEMBERED = 4096  # Lines whose reading is kept.
_WHOLE = re.compile(r"[-+]?[0-9]{1,18}")
_RESERVED = {"actions": KEYWORDS, "figures": ("case", "steps", "errors")}
_REQUIRED = ("register", "actions", "budget", "cases")
_FLAGS = ("deterministic", "restart")

Result = tuple[float, ...]  # The errors, then the figures.


class Greeting(NamedTuple):
    """What an `OutsideWorld` declares of itself before the first run.

    Attributes:
        registers: The lowest and highest value of each register.
        actions: The names of its actions.
        budget: An automaton's steps for a case.
        cases: How many cases it has. They are numbered from 0.
        figures: The names of the numbers that a result holds besides the errors.
        deterministic: Whether every answer follows from the case and the actions since its reset.
        restart: Whether a tree starts again at its root when it has finished.
    """

    registers: Declared
    actions: tuple[str, ...]
    budget: int
    cases: int
    figures: tuple[str, ...] = ()
    deterministic: bool = False
    restart: bool = False


class Dialogue:
    """One world, after its greeting. Actions are numbered as the world's own."""

    def __init__(self, link: Link) -> None:
        self.link, self.greeting = link, _greeting(link)
        self._registers = described(self.greeting.registers)
        self._requests = [f"action {name}" for name in self.greeting.actions]
        self._readings = {"ended": ENDED}  # Lines that have been understood before.

    def reset(self, case: int) -> Reading:
        return self._reading(self.link.ask(f"reset {case}"))

    def act(self, action: int) -> Reading:
        return self._reading(self.link.ask(self._requests[action]))

    def result(self) -> Result:
        line = self.link.ask("result")
        try:
            return _result(line.split(), self.greeting.figures)
        except InputError as error:
            raise _nonsense(self.link, line, error) from None

    def _reading(self, line: str) -> Reading:
        if (reading := self._readings.get(line)) is None:
            try:
                reading = _reading(line.split(), self._registers)
            except InputError as error:
                raise _nonsense(self.link, line, error) from None
            if len(self._readings) < _REMEMBERED:
                self._readings[line] = reading
        return reading


def _nonsense(link: Link, line: str, problem: object) -> InputError:
    return link.fault(f"it said {quoted(line)}: {problem}")


def _greeting(link: Link) -> Greeting:
    link.await_greeting()
    if (line := link.receive()).split() != HEADER.split():
        raise _nonsense(link, line, f"the first line must be '{HEADER}'")
    declared: dict[str, Any] = {}
    while (line := link.receive()) != "ready":
        try:
            _declare(declared, *line.split())
        except InputError as error:
            raise _nonsense(link, line, error) from None
    for word in _REQUIRED:
        if word not in declared:
            raise _nonsense(link, line, f"the greeting has no '{word}' line")
    return Greeting(declared.pop("register"), **declared)


def _declare(declared: dict[str, Any], word: str, *values: str) -> None:
    one_of("declaration", word, (*_REQUIRED, "figures", *_FLAGS, "ready"))
    if word == "register":
        declared[word] = _with_register(declared.get(word, ()), values)
    elif word in _RESERVED:
        declared[word] = _with_names(declared.get(word, ()), values, word)
    elif word in declared:
        raise InputError(f"{word} is declared twice")
    elif word in ("budget", "cases"):
        (declared[word],) = _integers(values, 1, f"'{word} N'")
        within(word, declared[word], 1, MAX_BUDGET if word == "budget" else MAX_INT32)
    elif values:
        raise InputError(f"nothing may follow '{word}'")
    else:
        declared[word] = True


def _with_register(registers: Declared, words: Sequence[str]) -> Declared:
    """They stay a tuple of ranges until one has a name."""
    name, values = (words[0], words[1:]) if words and re.fullmatch(NAME, words[0]) else ("", words)
    declared: Any = tuple(values)
    if len(values) == 2 and all(re.fullmatch(NUMBER, value) for value in values):
        declared = tuple(map(int if all(map(_WHOLE.fullmatch, values)) else float, values))
    elif not name or not values or not all(re.fullmatch(NAME, value) for value in values):
        raise InputError("expected 'register LOW HIGH', 'register NAME LOW HIGH' or 'register NAME VALUE...'")
    names = [register.name for register in described(registers)]
    if name in names:
        raise InputError(f"the name {quoted(name)} is taken")
    if not isinstance(registers, Mapping) and not name:
        registers = (*registers, declared)
    else:
        before = registers if isinstance(registers, Mapping) else dict(zip(names, registers, strict=True))
        registers = {**before, name or f"R{len(names) + 1}": declared}
    check_registers(registers)
    return registers


def _with_names(names: tuple[str, ...], new: Sequence[str], word: str) -> tuple[str, ...]:
    if not new:
        raise InputError(f"expected '{word} NAME...'")
    check_names(word, (*names, *new), _RESERVED[word])
    return (*names, *new)


def _reading(words: Sequence[str], registers: Sequence[Register]) -> Reading:
    if words[0] != "registers" or len(words) != 1 + len(registers):
        raise InputError(f"expected 'ended', or 'registers' and {len(registers)} value{'s' * (len(registers) > 1)}")
    values = [*map(_value, words[1:], registers)]
    return tuple(map(_ordinal, values) if is_real(registers) else values)


def _ordinal(value: float) -> int:
    if abs(value) < 2.0**-126:  # Within a call from XLA, a cast would turn such a number into zero.
        return round(value * 2.0**149)
    with np.errstate(over="ignore"):
        return int(ordinal(np.float32(value)))


def _value(word: str, register: Register) -> Any:
    if register.real and re.fullmatch(f"{NUMBER}|[-+]?inf(inity)?", word, re.IGNORECASE):
        return float(word)
    within(register.name, value := parse_value(word, register), register.low, register.high)
    return value


def _result(words: Sequence[str], figures: Sequence[str]) -> Result:
    try:
        numbers = tuple(map(float, words[1:]))
    except ValueError:
        numbers = ()
    if words[0] != "result" or len(numbers) != 1 + len(figures):
        raise InputError(f"expected {quoted(' '.join(['result ERRORS', *map(str.upper, figures)]))}, in numbers")
    within("ERRORS", numbers[0], 0, MAX_NUMBER)
    for name, number in zip(figures, numbers[1:], strict=True):
        within(name, number, -MAX_NUMBER, MAX_NUMBER)
    return numbers


def _integers(words: Sequence[str], count: int, form: str) -> list[int]:
    if len(words) != count or not all(map(_WHOLE.fullmatch, words)):
        raise InputError(f"expected {form}")
    return [int(word) for word in words]
