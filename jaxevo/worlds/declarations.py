"""What a world may declare as its registers and its actions, whether it is written in Python or lives outside."""

import re
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from jaxevo.core.checks import InputError, prefixed, quoted, within
from jaxevo.core.registers import MAX_READINGS, Register, described, is_real

MAX_REGISTERS, MAX_NAMES = 256, 1024
MAX_WHOLE, MAX_WHOLE_AS_FLOAT, MAX_REAL = 10**9, 2**24 - 1, 1e30
KEYWORDS = ("nop", "done", "seq", "if", "while", "repeat")

NAME = r"[A-Za-z][A-Za-z0-9_-]*"
NUMBER = r"[-+]?(?:[0-9]{1,99}(?:\.[0-9]{0,199})?|\.[0-9]{1,199})(?:[eE][-+]?[0-9]{1,4})?"
_IN_CONDITIONS = ("always", "otherwise")
_FORMS = 'its lowest and highest value, as in (0, 1) or (-0.2, 0.2), or the names of its values, as in ["off", "on"]'


def limit_of(registers: Sequence[Register]) -> int:
    """How far from zero a whole register may go. Beside a real one, its values are float32 too."""
    return MAX_WHOLE_AS_FLOAT if is_real(registers) else MAX_WHOLE


def check_registers(declared: Any) -> None:
    """Raise an `InputError` unless this is one of the forms of `World.registers`."""
    if not isinstance(declared, Mapping) and not _is_list(declared, object):
        raise InputError(f"registers must be a dict by name, or a list, which gives for each {_FORMS}")
    within("the number of registers", len(declared), 1, MAX_REGISTERS)
    named = declared if isinstance(declared, Mapping) else {f"R{n}": one for n, one in enumerate(declared, 1)}
    for number, (name, values) in enumerate(named.items(), 1):
        if not isinstance(name, str):
            raise InputError(f"the name of a register must be a string, not {name!r:.60}")
        if re.fullmatch("[Rr][0-9]+", name) and name.upper() != f"R{number}":
            raise InputError(f"register number {number} cannot be called {quoted(name)}, which is that of another")
        if not _is_list(values, str) and not (_is_list(values, Real) and len(values) == 2):
            raise InputError(f"among the registers, {name} is {values!r:.60}, but each must be {_FORMS}")
    with prefixed("among the registers, "):
        check_names("registers", [*named], _IN_CONDITIONS)
    for values, register in zip(named.values(), registers := described(declared), strict=True):
        if _is_list(values, str):
            with prefixed(f"in the register {register.name}, "):
                check_names("values", values, _IN_CONDITIONS)
        limit = MAX_REAL if register.real else limit_of(registers)
        within(f"{register.name}'s lowest value", register.low, -limit, limit)
        within(f"{register.name}'s highest value", register.high, register.low, limit)


def check_readings(listed: Any, registers: Sequence[Register]) -> None:
    """Raise an `InputError` unless this can be `World.readings`."""
    if is_real(registers):
        raise InputError("a world with a real register cannot list its readings")
    even = not isinstance(listed, Sequence) or len({np.shape(row) for row in listed}) == 1
    if not even or (rows := np.asarray(listed)).dtype.kind not in "biu" or rows.shape[1:] != (len(registers),):
        raise InputError(f"readings must be rows of {len(registers)} whole numbers, one for each register")
    within("the number of readings", len(rows), 1, MAX_READINGS)
    for values, register in zip(rows.T, registers, strict=True):
        for value in (values.min(), values.max()):
            within(f"among the readings, {register.name}", int(value), register.low, register.high)
    distinct, counts = np.unique(rows, axis=0, return_counts=True)
    if counts.max() > 1:
        raise InputError(f"the reading {distinct[counts.argmax()].tolist()} is listed twice")


def check_names(what: str, names: Sequence[str], reserved: Sequence[str] = KEYWORDS) -> None:
    """Each must be one word in a program's text, which ignores case."""
    within(f"the number of {what}", len(names), 1, MAX_NAMES)
    taken = set(reserved)
    for name in names:
        if len(name) > 32 or not re.fullmatch(NAME, name):
            raise InputError(f"{quoted(name)} must be a letter and up to 31 more letters, digits, '_' or '-'")
        if name.lower() in taken:
            raise InputError(f"the name {quoted(name)} is taken")
        taken.add(name.lower())


def _is_list(items: Any, of: type) -> bool:
    return isinstance(items, Sequence) and not isinstance(items, str) and all(isinstance(item, of) for item in items)
