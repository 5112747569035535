"""Reading a user's file as text, within limits. Nothing here imports JAX."""

import gzip
import hashlib
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Self

from jaxevo.core.checks import InputError

MAX_FILE_BYTES, MAX_LINES, MAX_LINE = 64 << 20, 2_000_000, 1 << 23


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
