"""Telling the files that jaxevo wrote from a user's own, so that a command replaces only the former.

A written file ends with a checksum, in a comment of its format. One that has been edited since is the user's.
"""

import re
import zlib
from pathlib import Path

from jaxevo.core.checks import InputError
from jaxevo.runs.store import folder

_NOTE = b"Written by jaxevo, checksum "


def _png_text(note: bytes) -> bytes:
    chunk = b"tEXtComment\0" + note
    return (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)


# By suffix: how a note is made a comment, and what closes a file after it.
_FORMATS = {
    ".c": (lambda note: b"/* %b */\n" % note, b""),
    ".dot": (lambda note: b'    comment="%b";\n' % note, b"}\n"),
    ".py": (lambda note: b"# %b\n" % note, b""),
    ".svg": (lambda note: b"<!-- %b -->\n" % note, b"</svg>\n"),
    ".html": (lambda note: b"<!-- %b -->\n" % note, b"</html>"),
    ".pdf": (lambda note: b"%% %b\n" % note, b""),
    ".png": (_png_text, b"\0\0\0\0IEND\xaeB`\x82"),
    ".gif": (lambda note: b"!\xfe%c%b\0" % (len(note), note), b";"),
}
_FORMATS[".json"] = (lambda note: b', "comment": "%b"' % note, b"}\n")
_FORMATS[".edgelist"] = _FORMATS[".txt"] = _FORMATS[".py"]
_FORMATS[".graphml"] = _FORMATS[".tmx"] = (_FORMATS[".svg"][0], b"")
_FORMATS[".htm"] = _FORMATS[".html"]

# Release 0.1.0 wrote no checksum. Its code, diagrams and reports begin in one of these ways.
_UNSIGNED = re.compile(
    rb'(/\* |""")(Exported|A self-driving automaton, exported|An automaton that labels words, exported) by jaxevo'
    rb"|digraph program \{\n    (ordering=out;\n    node \[shape=box|rankdir=LR;\n.*\n    node \[shape=circle)\];\n"
    rb'|<svg .* Menlo, Consolas, monospace" font-size="13" stroke-width="1.3" xml:space="preserve">\n'
    rb'|\s*<!DOCTYPE html>\n(.*\n){3}<meta name="generator" content="jaxevo report">'
)


def signed(content: bytes, suffix: str) -> bytes:
    """The content of a file whose name ends in `suffix`, with its checksum added."""
    comment, end = _FORMATS[suffix.lower()]
    body = content.removesuffix(end)
    return body + comment(b"%b%08x" % (_NOTE, zlib.crc32(body))) + end


def check_replaceable(path: Path, what: str = "a file") -> None:
    """Refuse a path that is taken by anything but a file as jaxevo wrote it."""
    try:
        if not path.exists():
            return
        if path.is_dir():
            raise InputError(f"{path} is a folder, but must be a file")
        content = path.read_bytes() if path.is_file() else b""
    except OSError as error:
        raise InputError(f"cannot write to {path}: {error.strerror}") from None
    if _NOTE in content and path.suffix.lower() in _FORMATS:
        end = _FORMATS[path.suffix.lower()][1]
        if signed(content[: -len(signed(end, path.suffix))] + end, path.suffix) != content:
            raise InputError(f"{path} has changed since jaxevo wrote it; to overwrite it, remove it first")
    elif not _UNSIGNED.match(content[:1024]):
        raise InputError(f"{path} exists and is not {what} with jaxevo's mark; to overwrite it, remove it first")


def takes_comment(content: bytes, suffix: str) -> bool:
    """Whether a file that a task's world wrote can gain a checksum without changing what other programs read."""
    if suffix.lower() == ".json":
        return bool(re.search(rb"[^{\s]\s*}\n\Z", content))
    return suffix.lower() in (".edgelist", ".graphml", ".tmx") and content.endswith(b"\n")


def write(path: Path, content: bytes, sign: bool = True) -> None:
    """Write a signed file where there is none, or only an earlier one. A symbolic link to that one stays.

    Without `sign` it is written as it is, and so is never replaced.
    """
    check_replaceable(path)
    folder.replace(path.resolve() if path.is_file() else path, signed(content, path.suffix) if sign else content)
