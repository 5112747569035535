"""Checks at the door. Nothing here imports JAX, so a mistake is answered at once."""

import difflib
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from pathlib import Path

MAX_FILE_BYTES = 64 << 20
MAX_INT32 = 2**31 - 1
_TRUSTED = ContextVar("trusted", default=False)


class InputError(ValueError):
    """A mistake in what the user gave. The commands print its message and no traceback."""

    def __init__(self, message: str, item: int = 0) -> None:
        super().__init__(message)
        self.item = item  # Where a list was given, the index of the one at fault.


def within(name: str, value: float, low: float, high: float = MAX_INT32) -> None:
    if not _TRUSTED.get() and not low <= value <= high:
        bound = f"at least {low}" if value < low and high == MAX_INT32 else f"from {low} to {high}"
        raise InputError(f"{name} is {value}, but must be {bound}")


def one_of(what: str, value: str, choices: Iterable[str]) -> None:
    choices = list(choices)
    if value not in choices:
        close = difflib.get_close_matches(value.lower(), choices, n=1)
        hint = f"Did you mean '{close[0]}'? " if close else ""
        raise InputError(f"unknown {what} {quoted(value)}. {hint}Choose from: {', '.join(choices[:40])}")


def weights_of(name: str, given: Mapping[str, float], choices: Iterable[str], default: float = 1.0) -> list[float]:
    """One weight a choice, in order; `default` for those that `given` leaves out."""
    choices = list(choices)
    if _TRUSTED.get():
        return [given.get(choice, default) for choice in choices]
    for choice, weight in given.items():
        one_of(f"key of {name}", choice, choices)
        if not isinstance(weight, int | float) or not 0 <= weight < math.inf:
            raise InputError(f"{name}.{choice} is {weight!r}, but must be a number, 0 or more")
    weights = [float(given.get(choice, default)) for choice in choices]
    if not any(weights):
        raise InputError(f"{name} are all 0, but one must be positive")
    return weights


@contextmanager
def trusted() -> Iterator[None]:
    """Skip the checks of numbers that have passed them before, and may now be traced."""
    token = _TRUSTED.set(True)
    try:
        yield
    finally:
        _TRUSTED.reset(token)


@contextmanager
def prefixed(place: str) -> Iterator[None]:
    """Say where a mistake within was made."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}{error}") from None


def at_line(number: int) -> AbstractContextManager[None]:
    return prefixed(f"line {number}: ")


def quoted(text: str) -> str:
    """A user's text, short enough for a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def read_text(path: str | Path) -> str:
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    if len(text) > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
    return text


def numbered_lines(text: str) -> list[tuple[int, str]]:
    """The lines that say something, each with its number: no `#` comments, indentation or blank lines."""
    lines = (line.partition("#")[0].strip() for line in text.removeprefix("\ufeff").splitlines())
    return [(number, line) for number, line in enumerate(lines, 1) if line]
