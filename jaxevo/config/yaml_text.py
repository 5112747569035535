"""YAML, within limits. Every value is read as text, so the word 0010 stays what it is."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import yaml

from jaxevo.core.checks import InputError, quoted
from jaxevo.core.files import MAX_FILE_BYTES

MAX_DEPTH, MAX_VALUES = 16, 500_000  # An alias counts as all that it stands for.


def values(text: str, source: str) -> Any:
    """Lists, dicts and strings."""
    with _checked(text, source):
        return yaml.load(text, yaml.CBaseLoader)


def yaml_nodes(text: str, source: str) -> yaml.Node | None:
    """A YAML text as PyYAML's nodes, which know their lines and hold every value as text; None if it is empty.

    A mistake, a repeated key or a text past jaxevo's limits raises an `InputError` that names `source` and the line.
    """
    with _checked(text, source):
        return yaml.compose(text, yaml.CBaseLoader)


@dataclass
class _Open:
    """A list or mapping that has begun."""

    start: Any
    before: tuple[int, int]  # Values and characters.
    depth: int = 1
    items: int = 0
    keys: set[str] = field(default_factory=set)


@contextmanager
def _checked(text: str, source: str) -> Iterator[None]:
    try:
        _check(text)
        yield
    except yaml.MarkedYAMLError as error:
        line = min(error.problem_mark.line if error.problem_mark else 0, text.rstrip().count("\n")) + 1
        tab = "; use spaces, not tabs" * ("\t" in text.split("\n")[line - 1])
        raise InputError(
            f"{source}, line {line}: {'not YAML: ' * (type(error) is not _Fault)}{error.problem}{tab}"
        ) from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise InputError(f"{source} is not YAML: {' '.join(str(error).split())}") from None


class _Fault(yaml.MarkedYAMLError):
    def __init__(self, event: Any, problem: str) -> None:
        super().__init__(problem=problem, problem_mark=event.start_mark)


def _check(text: str) -> None:
    """On the parser's events, before anything is built: building recurses, and a few aliases can stand for billions."""
    opened, count, letters = [_Open(None, (0, 0))], 0, 0
    anchors: dict[str | None, tuple[int, int, int]] = {}  # Values, characters and depth.
    for event in yaml.parse(text, yaml.CBaseLoader):
        size = None
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append(_Open(event, (count, letters)))
            count += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            ended = opened.pop()
            size = anchors[ended.start.anchor] = count - ended.before[0], letters - ended.before[1], ended.depth
        elif isinstance(event, yaml.ScalarEvent):
            size = anchors[event.anchor] = 1, len(event.value), 0
            count, letters = count + 1, letters + len(event.value)
            _check_key(opened[-1], event)
        elif isinstance(event, yaml.AliasEvent):
            if (size := anchors.get(event.anchor)) is None:
                raise _Fault(event, f"*{event.anchor} names nothing that has ended before it")
            count, letters = count + size[0], letters + size[1]
        if size:
            opened[-1].items, opened[-1].depth = opened[-1].items + 1, max(opened[-1].depth, size[2] + 1)
        if len(opened) - 2 + opened[-1].depth > MAX_DEPTH:
            raise _Fault(event, f"nested deeper than the limit of {MAX_DEPTH}")
        if count > MAX_VALUES or letters > MAX_FILE_BYTES:
            raise _Fault(event, f"more than the limit of {MAX_VALUES:,} values or {MAX_FILE_BYTES >> 20} MB")


def _check_key(holder: _Open, event: yaml.ScalarEvent) -> None:
    """PyYAML would keep the last of two, without a word."""
    if isinstance(holder.start, yaml.MappingStartEvent) and holder.items % 2 == 0:
        if event.value in holder.keys:
            raise _Fault(event, f"{quoted(event.value)} is given twice; keep one")
        holder.keys.add(event.value)
