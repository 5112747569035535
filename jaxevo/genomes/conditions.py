"""Conditions as numbers and as text. `jaxevo.syntax` has the public names.

A condition is three whole numbers: REGISTER, which counts from 0, RELATION, and CONSTANT. In a world with a real
register, CONSTANT is the `ordinal` of a float32. Comparing ordinals is exact on every device, where XLA's own
comparison of floats would take the smallest numbers for zero.
"""

import re
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.core import arrays
from jaxevo.core.checks import InputError, one_of, quoted
from jaxevo.core.registers import Register, is_real, registers_of
from jaxevo.core.world import World
from jaxevo.genomes.validity import check_range
from jaxevo.worlds.declarations import NAME, NUMBER, limit_of
from jaxevo.worlds.symbols import BLANK, spelled, unspelled

REGISTER, RELATION, CONSTANT = range(3)

# A relation is the set of outcomes that it accepts, a bit each. So zero, which fills padding, never holds.
LESS, EQUAL, GREATER = 1, 2, 4
ALWAYS = LESS | EQUAL | GREATER
SIGNS = {"==": EQUAL, "!=": LESS | GREATER, "<": LESS, ">": GREATER, "<=": LESS | EQUAL, ">=": GREATER | EQUAL}
RELATIONS = dict(zip(("eq", "ne", "lt", "gt", "le", "ge", "always"), (*SIGNS.values(), ALWAYS), strict=True))
MAX_CONSTANT = 2**15 - 1  # Of int16 conditions.
INFINITY = 0x7F800000  # Its ordinal. Those of NaNs lie beyond, on either side.

COMPARISON = re.compile(rf"({NAME})\s*([=!<>]+)\s*('[^\s']+'|{NUMBER}|{NAME})", re.IGNORECASE)
NUMBERED = re.compile(r"r([0-9]{1,9})", re.IGNORECASE)
_WHOLE = re.compile(r"[-+]?[0-9]{1,99}")
_SIGN_BIT = np.int32(-(2**31))
SELECTED = 16  # With up to this many registers, a chain of selects finds a value sooner than a look-up.


def ordinal(values: Any) -> Any:
    """int32s in the order of these float32s, neighbours differing by 1. Both zeros give 0. Whole numbers stay."""
    if values.dtype != np.float32:
        return values
    bits = values.view(np.int32)
    return (bits & ~_SIGN_BIT ^ bits >> 31) - (bits >> 31)


def from_ordinal(ordinals: Any) -> Any:
    """The float32s of these ordinals, which are int32."""
    return (abs(ordinals) | ordinals & _SIGN_BIT).view(np.float32)


def dtype_of(world: World) -> type[np.signedinteger]:
    """The narrowest type that holds a world's conditions: int16, or int32 with real or very wide registers."""
    narrow = all(not one.real and max(-one.low, one.high) < MAX_CONSTANT for one in registers_of(world))
    return np.int16 if narrow else np.int32


def compared(relation: Array, value: Any, constant: Array, real: bool) -> Array:
    """Whether `value` stands in the relation to `constant`. If `real`, both are ordinals."""
    holds = relation & jnp.where(value < constant, LESS, jnp.where(value > constant, GREATER, EQUAL)) != 0
    return jnp.where(abs(value) > INFINITY, relation | EQUAL == ALWAYS, holds) if real else holds


def value_in(values: np.ndarray | Array, register: Array) -> Array:
    """The value of each register of `register: int32[...]` in each of the readings `values`: [..., readings]."""
    if values.shape[1] > SELECTED:
        return arrays.take(jnp.asarray(values).T, register)
    value = jnp.asarray(values[:, 0]) if values.size else jnp.zeros(len(values), jnp.int32)
    for number in range(1, values.shape[1]):
        value = jnp.where(register[..., None] == number, values[:, number], value)
    return value


def satisfied(rows: Array, values: np.ndarray | Array) -> Array:
    """Whether the condition that each row begins with holds in each of the readings `values`: bool[..., readings]."""
    register, relation, constant = (rows[..., field].astype(jnp.int32) for field in range(3))
    value = value_in(values, register)
    return compared(relation[..., None], ordinal(value), constant[..., None], value.dtype == np.float32)


def holds(rows: Array, registers: Array) -> Array:
    """Whether the condition that each row begins with holds for the registers that `act` is given: bool[...]."""
    return satisfied(rows, registers[None])[..., 0]


def parse_condition(text: str, world: World) -> tuple[int, int, int]:
    """The numbers of a condition such as `R1 == 0`, `angle > 0.03` or `always`; an `InputError` if it is none."""
    if text.lower() == "always":
        return 0, ALWAYS, 0
    registers, match = registers_of(world), COMPARISON.fullmatch(text)
    if not match or (world.tape_alphabet and not _is_symbol(match[3])):
        name = registers[0].name if registers else "R1"
        example = f"'{name} == 0'"
        if world.tape_alphabet:
            example = f"{name} == {BLANK} or {name} == '{spelled(world.tape_alphabet[0])}'"
        raise InputError(f"{quoted(text)} is not a condition; write 'always', or a comparison such as {example}")
    number = register_number(match[1], registers)
    one_of("relation", match[2], SIGNS)
    if world.tape_alphabet:
        return number, SIGNS[match[2]], _symbol(match[3], world)
    register = registers[number]
    if not register.values and _is_symbol(match[3]):
        raise InputError(f"{quoted(text)} names a symbol, but this task has numbers; it needs task=examples")
    try:
        value = parse_value(match[3], register)
    except InputError as error:
        raise InputError(f"in {quoted(text)}, {error}") from None
    if not register.real:
        largest = largest_constant(world)
        value = max(-largest, min(value, largest))
    return number, SIGNS[match[2]], int(ordinal(np.float32(value))) if is_real(registers) else int(value)


def register_number(name: str, registers: Sequence[Register]) -> int:
    """The place, from 0, of the register with this name, or with this number as in `R1`."""
    if (match := NUMBERED.fullmatch(name)) and 0 < int(match[1]) <= len(registers):
        return int(match[1]) - 1
    return _place("register", name, [register.name for register in registers])


def parse_value(text: str, register: Register) -> float:
    """The number that a word stands for as a value of this register: an int, or a float that is exactly a float32."""
    if register.real and re.fullmatch(NUMBER, text, re.IGNORECASE):
        with np.errstate(over="ignore"):
            if np.isfinite(value := np.float32(float(text))):
                return float(value)
        raise InputError(f"{quoted(text)} is too large for a float32")
    if _WHOLE.fullmatch(text):
        return int(text)
    if register.values:
        return _place(f"value of {register.name}", text, register.values)
    raise InputError(f"{register.name} needs a {'number' if register.real else 'whole number'}, not {quoted(text)}")


def value_text(value: float, register: Register) -> str:
    """A value by its name, as a whole number, or with the fewest digits that give the same float32."""
    if not register.real:
        return register.values[int(value)] if 0 <= value < len(register.values) else str(int(value))
    shortest = float(np.format_float_scientific(np.float32(value)))
    # Read through a double, as Python reads it, a shortest form can land on the neighbouring float32.
    return repr(shortest) if np.float32(shortest) == np.float32(value) else f"{value:.8e}"


def condition_text(condition: Sequence[int], world: World) -> str:
    """The text of a condition's three numbers."""
    number, relation, constant = map(int, condition)
    if relation == ALWAYS:
        return "always"
    registers = registers_of(world)
    if world.tape_alphabet:
        value = f"'{spelled(world.tape_alphabet[constant - 1])}'" if constant else BLANK
    else:
        value = value_text(from_ordinal(np.int32(constant)) if is_real(registers) else constant, registers[number])
    return f"{registers[number].name} {next(sign for sign, bits in SIGNS.items() if bits == relation)} {value}"


def check_conditions(name: str, rows: np.ndarray, used: np.ndarray, world: World) -> None:
    """Raise an `InputError` unless each row that is `used` begins with a condition that the text form can say."""
    registers, constants, place = registers_of(world), rows[..., CONSTANT], f"{name}[{{}}, CONSTANT]"
    check_range(f"{name}[{{}}, RELATION]", rows[..., RELATION], used, LESS, ALWAYS, "relations")
    compares = used & (rows[..., RELATION] != ALWAYS)
    check_range(f"{name}[{{}}, REGISTER]", rows[..., REGISTER], compares, 0, len(registers) - 1, "registers")
    if is_real(registers):
        check_range(place, constants, compares, 1 - INFINITY, INFINITY - 1, "the ordinals of finite numbers")
        constants = from_ordinal(np.where(compares, constants, 0).astype(np.int32))
        compares = compares & np.isin(rows[..., REGISTER], [n for n, one in enumerate(registers) if not one.real])
        check_range(place, constants, compares, constants.round(), constants.round(), "the nearest whole constants")
    high = len(world.tape_alphabet) or largest_constant(world)
    low = 0 if world.tape_alphabet else -high
    check_range(place, constants, compares, low, high, "constants")


def largest_constant(world: World) -> int:
    """A whole constant beyond every register's range, so that a larger one acts just as it does."""
    return MAX_CONSTANT if dtype_of(world) is np.int16 else limit_of(registers_of(world)) + 1


def _place(what: str, name: str, names: Sequence[str]) -> int:
    """Names ignore case."""
    name = {known.lower(): known for known in names}.get(name.lower(), name)
    one_of(what, name, names)
    return names.index(name)


def _is_symbol(text: str) -> bool:
    return text[0] == "'" or text.lower() == BLANK


def _symbol(text: str, world: World) -> int:
    if text[0] != "'":
        return 0
    one_of("symbol", unspelled(text[1:-1]), world.tape_alphabet)
    return 1 + world.tape_alphabet.index(unspelled(text[1:-1]))
