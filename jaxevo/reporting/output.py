"""Where a report goes: a page, and a folder beside it. It replaces what an earlier report wrote, and nothing else."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from jaxevo.core.checks import InputError
from jaxevo.runs import folder

MARK = '<meta name="generator" content="jaxevo report">'
_LIST = ".jaxevo-report"  # The names of the files that a report put in its folder.


def folder_of(page: Path) -> Path:
    return page.with_name(f"{page.stem}-files")


def check(page: Path, names: Iterable[str] = ()) -> set[str]:
    """Refuse to write a page and files of these names over anything else. Returns the earlier report's files."""
    if page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"out={page} must end in .html")
    files = folder_of(page)
    try:
        if page.exists() and not (page.is_file() and _is_report(page)):
            raise InputError(f"{page} exists and is not a report; choose another out")
        present = {path.name for path in files.iterdir()} if files.exists() else set()
        listed = set((files / _LIST).read_text("utf-8", "replace").split()) if _LIST in present else set()
    except OSError as error:
        raise InputError(f"cannot write to {error.filename}: {error.strerror}") from None
    if taken := (present - listed) & set(names):
        raise InputError(f"{files / min(taken)} exists and is not from a report; move it, or choose another out")
    return present & listed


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
    folder.replace(place / _LIST, "\n".join(sorted(files)).encode())
    folder.replace(page, html.encode("utf-8", "backslashreplace"))


def _is_report(page: Path) -> bool:
    with page.open("rb") as file:
        return MARK.encode() in file.read(1024)
