"""Checks at the door. Nothing here imports JAX, so a mistake is answered at once."""

import difflib
import math
import numbers
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager

MAX_KEY = 100  # No setting has a longer name, and messages repeat a name in full.
MAX_INT32 = 2**31 - 1


class InputError(ValueError):
    """A mistake in what the user gave; it is a `ValueError`. The commands print its message and no traceback.

    A task's `read` may pass the index of the faulty input as `item`, so that `replay` can name its line.
    """

    def __init__(self, message: str, item: int = 0) -> None:
        super().__init__(message)
        self.item = item  # Where a list was given, the index of the one at fault.


def within(name: str, value: float, low: float, high: float = MAX_INT32, whole: bool = False) -> None:
    """Raise an `InputError` about the setting `name`, unless `value` is from `low` to `high`, and whole if asked."""
    if whole and (isinstance(value, bool) or not isinstance(value, numbers.Integral)):
        raise InputError(f"{name} is {quoted(str(value))}, but must be a whole number")
    if not low <= value <= high:
        bound = f"at least {low}" if value < low and high == MAX_INT32 else f"from {low} to {high}"
        raise InputError(f"{name} is {value}, but must be {bound}")


def one_of(what: str, value: str, choices: Iterable[str]) -> None:
    """Raise an `InputError` unless `value` is among `choices`.

    The message calls the value a `what`, such as "action", suggests the closest choice and lists the first 40.
    """
    choices = list(choices)
    if value not in choices:
        close = difflib.get_close_matches(value[:100].lower(), choices, n=1)
        hint = f"Did you mean '{close[0]}'? " if close else ""
        raise InputError(f"unknown {what} {quoted(value)}. {hint}Choose from: {', '.join(choices[:40])}")


def weights_of(name: str, given: Mapping[str, float], choices: Iterable[str], default: float = 1.0) -> list[float]:
    """One weight a choice, in order; `default` for those that `given` leaves out."""
    choices = list(choices)
    for choice, weight in given.items():
        one_of(f"key of {name}", choice, choices)
        if not isinstance(weight, int | float) or not 0 <= weight < math.inf:
            raise InputError(f"{name}.{choice} is {weight!r}, but must be a number, 0 or more")
    weights = [float(given.get(choice, default)) for choice in choices]
    if not any(weights):
        raise InputError(f"{name} are all 0, but one must be positive")
    return weights


@contextmanager
def prefixed(place: str) -> Iterator[None]:
    """A context manager that puts `place`, such as "arena.yaml: ", before the message of an `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}{error}") from None


def at_line(number: int) -> AbstractContextManager[None]:
    """A context manager that puts "line `number`: " before the message of an `InputError` raised within it."""
    return prefixed(f"line {number}: ")


def quoted(text: str) -> str:
    """A user's `text` in quotes for a message, with control characters escaped, and cut to 60 characters."""
    return repr(text if len(text) <= 60 else text[:57] + "...")
