"""Users' words, made harmless for the comments, identifiers, literals and labels of what jaxevo writes."""

import re
from collections.abc import Iterable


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


def indented(lines: Iterable[str], levels: int = 1) -> list[str]:
    """With four spaces a level before each line."""
    return ["    " * levels + line for line in lines]


def c_string(text: str) -> str:
    """A literal. `?` is escaped too, as it could begin a trigraph."""
    plain = set(range(32, 127)) - set(b'"\\?')
    return '"' + "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in text.encode()) + '"'


def python_string(text: str) -> str:
    """A literal in ASCII."""
    return '"' + text.encode("unicode_escape").decode().replace('"', r"\"") + '"'
