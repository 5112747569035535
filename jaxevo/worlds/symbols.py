"""How a user's own symbols and labels are written in a program's text. Nothing here imports JAX."""

import re
from collections.abc import Sequence

from jaxevo.core.checks import InputError, quoted

BLANK = "blank"  # The name of a tape's empty cell. A symbol is one character, so none can have this name.

_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|U(00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}))?")


def spelled(text: str, plain: str = "") -> str:
    r"""With escapes for what a program's text uses itself or cannot show, except the characters of `plain`.

    >>> print(spelled("é #"))
    é\x20\x23
    """
    return "".join(letter if letter in plain or _is_harmless(letter) else _escaped(ord(letter)) for letter in text)


def unspelled(text: str) -> str:
    def letter(match: re.Match) -> str:
        if not match.lastindex or 0xD800 <= (code := int(match[match.lastindex], 16)) <= 0xDFFF:
            raise InputError(f"{quoted(text)} has a backslash that begins no escape such as \\x20; write it as \\x5c")
        return chr(code)

    return _ESCAPE.sub(letter, text)


def check_word(text: str, word: Sequence[str], alphabet: Sequence[str], index: int) -> None:
    """Raise an `InputError` that names the first symbol of a word that is not in the alphabet, if there is one.

    Args:
        text: The input as the user typed it, for the message.
        word: Its symbols.
        alphabet: The symbols that are allowed.
        index: Its place in the list that `Task.read` was given, from which `replay` finds its line.
    """
    if foreign := set(word).difference(alphabet):
        place, symbol = next((place, symbol) for place, symbol in enumerate(word, 1) if symbol in foreign)
        known = quoted(" ".join(map(spelled, alphabet)))
        raise InputError(f"input {quoted(text)} has {quoted(symbol)} at place {place}; the symbols are {known}", index)


def _is_harmless(letter: str) -> bool:
    return letter.isprintable() and letter not in " #\\'()@"


def _escaped(code: int) -> str:
    return f"\\x{code:02x}" if code < 1 << 8 else f"\\u{code:04x}" if code < 1 << 16 else f"\\U{code:08x}"
