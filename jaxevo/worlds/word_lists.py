"""The lists of words that the Abbadingo and StaMinA competitions use. Nothing here imports JAX."""

import io
import itertools
import re
from collections.abc import Iterator, Sequence

from jaxevo.core.checks import InputError, quoted

_ABBADINGO = re.compile(r"\s*([0-9]{1,9}) +[0-9]{1,9}[ \t]*\n\s*[^\s,;|]+[ \t]+[0-9]+\s")
_STAMINA = re.compile(r"[-+?]( [^,;|\t]*)?")
_HEAD = 30  # Lines that show the format.

Listed = tuple[int, Sequence[str], str | None]


def listed_words(text: str) -> Iterator[Listed] | None:
    r"""The words of a text in Abbadingo's or StaMinA's format, or None if it is in neither.

    Each comes as its line's number, its symbols and its label. The symbols are a string, or a tuple if one of them has
    several characters. The label is None where the text gives it as unknown.

    >>> [*listed_words("2 12\n1 2 0 1\n-1 1 11\n")]
    [(2, '01', '1'), (3, ('11',), None)]
    >>> [*listed_words("+ 0 1\n-\n? 1\n")]
    [(1, '01', '+'), (2, '', '-'), (3, '1', None)]
    """
    if announced := _ABBADINGO.match(text + "\n"):
        return _abbadingo(text, int(announced[1]))
    head = [line for _, line in itertools.islice(_lines(text), _HEAD)]
    return _stamina(text) if head and all(map(_STAMINA.fullmatch, head)) else None


def listed_inputs(text: str, alphabet: Sequence[str], gap: str) -> list[tuple[int, str]]:
    """The numbered words of such a text, with `gap` between their symbols; none if it has plain words, one a line.

    Those may have spaces between their symbols too, and so look like a list at first.
    """
    if not (listed := listed_words(text)):
        return []
    plain = set(text.split() if gap else "".join(text.split())) <= set(alphabet)
    if plain and not _ABBADINGO.match(text + "\n"):
        return []
    try:
        words = [*listed]
    except InputError:
        if plain:
            return []
        raise
    for number, word, _ in words:
        if not gap and not isinstance(word, str):
            raise InputError(f"line {number} has the symbol {quoted(max(word, key=len))}, which the automaton lacks")
    return [(number, gap.join(word)) for number, word, _ in words]


def _abbadingo(text: str, announced: int) -> Iterator[Listed]:
    """After a line with the numbers of words and of symbols, each line has a label, a length and that many symbols."""
    count = 0
    for number, line in itertools.islice(_lines(text), 1, None):
        label, *rest = line.split()
        if rest[:1] != [str(len(symbols := rest[1:]))]:
            raise InputError(f"line {number} must have a label, a length and that many symbols: {quoted(line)}")
        count += 1
        yield number, _word(symbols), None if label in ("-1", "?") else label
    if count != announced:
        raise InputError(f"the first line announces {announced:,} words, but {count:,} follow")


def _stamina(text: str) -> Iterator[Listed]:
    for number, line in _lines(text):
        label, *symbols = line.split()
        if label not in ("+", "-", "?"):
            raise InputError(f"line {number} must begin with +, - or ? and a space, as the others do: {quoted(line)}")
        yield number, _word(symbols), None if label == "?" else label


def _lines(text: str) -> Iterator[tuple[int, str]]:
    return ((number, line.strip()) for number, line in enumerate(io.StringIO(text), 1) if not line.isspace())


def _word(symbols: list[str]) -> Sequence[str]:
    return word if len(word := "".join(symbols)) == len(symbols) else tuple(symbols)
