"""The text form of Mealy machines, to and from plain Python."""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from jaxevo.core.checks import InputError, at_line, quoted
from jaxevo.core.kind import Lines
from jaxevo.core.registers import MAX_READINGS, registers_of
from jaxevo.core.world import World, action_names
from jaxevo.genomes.conditions import CONSTANT, EQUAL, condition_text, parse_condition, parse_value
from jaxevo.genomes.states import States
from jaxevo.genomes.syntax import parse_action

OTHERWISE = ()  # In place of a reading.

Reading = tuple[int, ...]

_RESPONSE = re.compile(r"([0-9]{1,9})\s+(\S+)")


class Row(NamedTuple):
    """What a state does on one reading."""

    reading: Reading
    target: int  # From 0.
    action: int  # An index into `action_names(world)`.


def read(lines: Lines, world: World, occurs: Callable[[Reading], bool]) -> list[list[Row]]:
    """The rows of each state. `occurs` says whether the world can give a reading."""
    states, registers = States(MAX_READINGS + 1), registers_of(world)
    seen: set = set()

    @cache
    def reading_of(text: str) -> Reading:
        if text.lower() == "otherwise":
            return OTHERWISE
        if len(words := text.split()) != len(registers):
            names = ", ".join(register.name for register in registers)
            raise InputError(f"{quoted(text)} is no reading; write 'otherwise', or one value for each of: {names}")
        if world.tape_alphabet:
            reading: Reading = (parse_condition(f"R1 == {text}", world)[CONSTANT],)
        else:
            reading = tuple(map(int, map(parse_value, words, registers)))
        if not occurs(reading):
            raise InputError(f"the reading {quoted(text)} cannot occur in this task's world")
        return reading

    if len(lines[0][1].split()) > 1:
        raise InputError(f"line {lines[0][0]}: 'mealy' must stand alone on its line")
    for number, line in lines[1:]:
        with at_line(number):
            if states.declare(line):
                seen = set()
                continue
            values, _, rest = map(str.strip, line.partition("->"))
            if not (match := _RESPONSE.fullmatch(rest)):
                raise InputError(f"cannot read {quoted(line)}; write 'state 1', or a row such as 'otherwise -> 1 nop'")
            if (reading := reading_of(values)) in seen:
                raise InputError(f"this state already has a row for {quoted(values)}")
            seen.add(reading)
            states.add(number, int(match[1]), (reading, parse_action(match[2], world)))
    return [
        [Row(reading, target, action) for target, (reading, action) in rows] for rows in states.resolved(lines[0][0])
    ]


def written(states: list[list[Row]], world: World) -> str:
    """The text of a machine with these rows in each state."""
    lines, actions, words = ["mealy"], action_names(world), speller(world)
    for number, rows in enumerate(states, 1):
        lines += [
            f"state {number}",
            *(f"  {words(row.reading)} -> {row.target + 1} {actions[row.action]}" for row in rows),
        ]
    return "\n".join(lines) + "\n"


def speller(world: World) -> Callable[[Reading], str]:
    """The function that gives the text of a reading."""
    word = cache(lambda register, value: condition_text((register, EQUAL, value), world).split()[-1])
    return cache(lambda reading: " ".join(map(word, range(len(reading)), reading)) or "otherwise")
