"""Users' words, made harmless for comments, identifiers and labels, and what the code writers share."""

import re
from collections.abc import Iterable

from jaxevo.worlds.symbols import BLANK, unspelled


def printable(text: str) -> str:
    """With escapes in place of control characters, which XML refuses and a reader cannot see."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def commented(line: str) -> str:
    """Only characters that can neither end a comment nor continue one, in any of the languages."""
    return re.sub(r"[^A-Za-z0-9 ()<>=!@.,'+-]", "_", line)


def identifiers(names: Iterable[str], reserved: Iterable[str] = ()) -> dict[str, str]:
    """A different word of capitals, digits and underscores for each name.

    >>> identifiers(["go-1", "go_1", "size"], reserved=["SIZE"])
    {'go-1': 'GO_1', 'go_1': 'GO_1_2', 'size': 'SIZE_2'}
    """
    taken, words = set(reserved), {}
    for name in names:
        word = stem = re.sub(r"[^A-Za-z0-9]", "_", name).upper()
        number = 1
        while word in taken:
            number += 1
            word = f"{stem}_{number}"
        taken.add(word)
        words[name] = word
    return words


def expression(condition: str) -> str:
    """A comparison, as both C and Python write it.

    >>> expression("R2 <= -1"), expression("R1 == 'a'")
    ('r[1] <= -1', 'r[0] == 97')
    """
    register, sign, constant = condition.split()
    return f"r[{int(register[1:]) - 1}] {sign} {value_of(constant)}"


def value_of(constant: str) -> int:
    """A user's symbol is its code point, which needs no table and keeps the symbols' order."""
    return 0 if constant == BLANK else ord(unspelled(constant[1:-1])) if constant[0] == "'" else int(constant)


def about_registers(symbolic: bool) -> str:
    if symbolic:
        return "r[0] is the Unicode code point of the symbol under the head, or 0 for a blank."
    return "r[0] is R1, r[1] is R2, and so on."


def indented(lines: Iterable[str], levels: int = 1) -> list[str]:
    return ["    " * levels + line for line in lines]


def c_string(text: str) -> str:
    """A literal. `?` is escaped too, as it could begin a trigraph."""
    plain = set(range(32, 127)) - set(b'"\\?')
    return '"' + "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in text.encode()) + '"'


def python_string(text: str) -> str:
    return '"' + text.encode("unicode_escape").decode().replace('"', r"\"") + '"'
