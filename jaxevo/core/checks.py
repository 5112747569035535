"""Checks at the door. Nothing here imports JAX, so a mistake is answered at once."""

import difflib
import gzip
import hashlib
import io
import math
import numbers
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Self

MAX_FILE_BYTES, MAX_LINES, MAX_LINE = 64 << 20, 2_000_000, 1 << 23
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


class InputFile(str):
    """The path of a file that a setting names, as a `str` that also holds the file's bytes.

    `read_text` takes the text from those bytes, so nothing depends on what becomes of the file afterwards.

    Attributes:
        content: The bytes that the file had when it was read.
        location: Where the file is now. That differs from the path if a run's own copy stands in for it.
    """

    content: bytes
    location: str

    def __new__(cls, path: str, content: bytes, location: str = "") -> Self:
        file = super().__new__(cls, path)
        file.content, file.location = content, location or str(path)
        return file

    def __getnewargs__(self) -> tuple:
        return str(self), self.content, self.location

    @cached_property
    def digest(self) -> str:
        """The SHA-256 hash of `content`, in hexadecimal."""
        return hashlib.sha256(self.content).hexdigest()


def read_bytes(path: str | Path) -> bytes:
    if isinstance(path, InputFile):
        return path.content
    with _reading(path), Path(path).open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
    return content


@contextmanager
def _reading(path: str | Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (OSError, ValueError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {str(path)[:300]}: {getattr(error, 'strerror', None) or error}") from None


def read_text(path: str | Path) -> str:
    """The text of a UTF-8 file, which may be packed with gzip, with every kind of line end as a newline.

    A file that cannot be read, or is past jaxevo's limits on size, raises an `InputError` that says so.
    """
    content = read_bytes(path)
    stream = gzip.GzipFile(fileobj=io.BytesIO(content)) if content.startswith(b"\x1f\x8b") else io.BytesIO(content)
    with _reading(path):
        text = io.TextIOWrapper(stream, "utf-8-sig").read(MAX_FILE_BYTES + 1)
    if len(text) > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
    if text.count("\n") > MAX_LINES:
        raise InputError(f"{path} has more lines than the limit of {MAX_LINES:,}")
    if len(text) > MAX_LINE and max(map(len, text.split("\n"))) > MAX_LINE:
        raise InputError(f"{path} has a line of more than the limit of {MAX_LINE:,} characters")
    return text


def numbered_lines(text: str) -> list[tuple[int, str]]:
    """The lines that say something, each with its number: no `#` comments, indentation or blank lines."""
    lines = (line.partition("#")[0].strip() for line in io.StringIO(text.removeprefix("\ufeff"), newline=None))
    return [(number, line) for number, line in enumerate(lines, 1) if line]
