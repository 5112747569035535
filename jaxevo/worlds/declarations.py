"""What a world may declare as its registers and its actions, whether it is written in Python or lives outside."""

import math
import re
from collections.abc import Sequence

from jaxevo.core.checks import InputError, quoted, within

MAX_REGISTERS, MAX_NAMES, MAX_VALUE = 32, 1024, 2**15 - 2
KEYWORDS = ("nop", "done", "seq", "if", "while", "repeat")

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,31}")


def check_registers(registers: Sequence[tuple[int, int]], most: int) -> None:
    """A program's table has a column for each combination of their values, and may have `most`."""
    within("the number of registers", len(registers), 1, MAX_REGISTERS)
    for number, (low, high) in enumerate(registers, 1):
        within(f"R{number}'s lowest value", low, -MAX_VALUE, MAX_VALUE)
        within(f"R{number}'s highest value", high, low, MAX_VALUE)
    if (count := math.prod(int(high) - int(low) + 1 for low, high in registers)) > most:
        raise InputError(f"the registers have {count} combinations of values; coarsen them to {most} at most")


def check_names(what: str, names: Sequence[str], reserved: Sequence[str] = KEYWORDS) -> None:
    """Each must be one word in a program's text, which ignores case."""
    within(f"the number of {what}", len(names), 1, MAX_NAMES)
    taken = set(reserved)
    for name in names:
        if not _NAME.fullmatch(name):
            raise InputError(f"{quoted(name)} must be a letter and up to 31 more letters, digits, '_' or '-'")
        if name.lower() in taken:
            raise InputError(f"the name {quoted(name)} is taken")
        taken.add(name.lower())
