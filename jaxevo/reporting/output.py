"""Where a report goes: a page, and a folder beside it. It replaces what an earlier report wrote, and nothing else."""

import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from jaxevo.core.checks import InputError
from jaxevo.runs.store import folder, signature

MARK = '<meta name="generator" content="jaxevo report">'
# A line for each file that a report put in its folder: `name:checksum`, or the name alone while it is being written.
_LIST = ".jaxevo-report"


def folder_of(page: Path) -> Path:
    return page.with_name(f"{page.stem}-files")


def check(page: Path, names: Iterable[str] = ()) -> set[str]:
    """Refuse to write a page and files of these names over anything else. Returns the earlier report's files."""
    if page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"out={page} must end in .html")
    signature.check_replaceable(page, "a report")
    files = folder_of(page)
    try:
        present = {path.name for path in files.iterdir()} if files.exists() else set()
        listed = set((files / _LIST).read_text("utf-8", "replace").split()) if _LIST in present else set()
        known = {line.partition(":")[0] for line in listed} & present
        earlier = {name for name in known if name in listed or _line(name, (files / name).read_bytes()) in listed}
    except OSError as error:
        raise InputError(f"cannot write to {error.filename}: {error.strerror}") from None
    if taken := (present - earlier) & set(names):
        cause = "has changed since a report wrote it" if min(taken) in known else "exists and is not from a report"
        raise InputError(f"{files / min(taken)} {cause}; move it, or choose another out")
    return earlier


def write(page: Path, html: str, files: Mapping[str, bytes]) -> None:
    """The list of files is written first, so that the next report can replace what an interrupted one left."""
    earlier, place = check(page, files), folder_of(page)
    folder.replace(place / _LIST, "\n".join(sorted({*earlier, *files})).encode())
    try:
        for name in earlier:
            (place / name).unlink()
        for name, content in files.items():
            (place / name).write_bytes(content)
    except OSError as error:
        raise InputError(f"cannot write to {place}: {error.strerror}") from None
    folder.replace(place / _LIST, "\n".join(sorted(_line(*file) for file in files.items())).encode())
    signature.write(page, html.encode("utf-8", "backslashreplace"))


def _line(name: str, content: bytes) -> str:
    return f"{name}:{zlib.crc32(content):08x}"
