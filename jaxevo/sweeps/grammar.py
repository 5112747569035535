"""Hydra's grammar for values on the command line, with every word kept as it was typed.

Hydra's own parser would turn the word 1e5 into a number and refuse a path with an accent. So it reads only values
that call one of its functions, and commas, brackets and quotes are read here.
"""

import itertools
import json
import random
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from jaxevo.core.checks import InputError, quoted

_CALL = re.compile(r"(^|[,:(\[])\s*(int|float|str|bool|range|interval|tag|sort|shuffle|glob)\(")
_STRING = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
_ESCAPED = r"\\([,:=()\[\]{} ])"
_LITERAL = re.compile(rf"(?:^|(?<=[,:\[{{]))\s*(?:{_STRING})\s*(?=[,:\]}}]|$)|{_ESCAPED}")
_BRACKETS = re.compile(r"\[[^\[\]]*\]|\{[^{}]*\}")
_DEEPEST = 16  # Brackets within brackets; no setting takes more.


def calls_function(text: str) -> bool:
    """Whether a value uses one of Hydra's functions, as `range(1,5)` does."""
    return bool(_CALL.search(text))


def values(key: str, text: str, options: Sequence[str], most: int) -> list[str]:
    """The values that `key=text` stands for. `glob` picks from `options`, and more than `most` are refused."""
    if calls_function(text):
        return _evaluated(key, text, options, most)
    if text.startswith("choice(") and text.endswith(")"):
        text = text[len("choice(") : -1]
    return [unquoted(part) for part in split(text)]


def split(text: str, separator: str = ",") -> list[str]:
    """The parts between those separators that are neither escaped nor within quotes, brackets or braces.

    >>> split("[a,[b,c]],'d,e',f")
    ['[a,[b,c]]', "'d,e'", 'f']
    """
    masked = text
    for pattern in (_LITERAL, *[_BRACKETS] * _DEEPEST):
        masked = pattern.sub(lambda match: "_" * len(match[0]), masked)
    cuts = [-1, *(match.start() for match in re.finditer(separator, masked)), len(text)]
    return [text[start + 1 : end] for start, end in itertools.pairwise(cuts)]


def unquoted(text: str) -> str:
    """A word without its quotes and escapes. A list or mapping stays as it is."""
    if re.fullmatch(_STRING, text := text.strip()):
        return text[1:-1].replace(f"\\{text[0]}", text[0])
    return text if text.startswith(("[", "{")) else re.sub(_ESCAPED, r"\1", text)


def list_of(key: str, text: str) -> list[str]:
    """The words of `[a,b]`. A word without brackets is a list of one."""
    return [unquoted(item) for item in _items(key, text, "[]")] if text.startswith("[") else [unquoted(text)]


def mapping_of(key: str, text: str) -> dict[str, str]:
    """The words of `{a:1,b:2}`, by name."""
    pairs = [split(item, ":") for item in _items(key, text, "{}")]
    if any(len(pair) < 2 for pair in pairs):
        raise InputError(f"{key} is {quoted(text)}, but must be like {{name:value,other:value}}")
    return {unquoted(name): unquoted(":".join(rest)) for name, *rest in pairs}


def _items(key: str, text: str, brackets: str) -> list[str]:
    if text[:1] + text[-1:] != brackets:
        raise InputError(f"{key} is {quoted(text)}, but must begin with {brackets[0]} and end with {brackets[1]}")
    return [item for item in split(text[1:-1]) if item.strip()]


def _evaluated(key: str, text: str, options: Sequence[str], most: int) -> list[str]:
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from hydra.core.override_parser.types import ChoiceSweep, Glob, IntervalSweep, RangeSweep
    from hydra.errors import HydraException

    parser, spellings = OverridesParser.create(), {}
    for word in re.findall(r"[\w.+-]+", text):
        with suppress(HydraException):
            spellings[repr(parser.parse_rule(word, "primitive"))] = word
    try:
        value: Any = parser.parse_override(f"x={text}").value()
        if isinstance(value, IntervalSweep):
            raise ValueError("an interval has no steps; write range(START,STOP,STEP)")
        if isinstance(value, Glob):
            if not options:
                raise ValueError("glob picks among the choices of task, genome, algorithm or experiment")
            found = value.filter(list(options))
        elif isinstance(value, RangeSweep):
            found = [str(number) for number in itertools.islice(value.range(), most + 1)]
        else:
            found = [_text(item, spellings) for item in (value.list if isinstance(value, ChoiceSweep) else [value])]
        if not 0 < len(found) <= most:
            raise ValueError(f"it has more than the limit of {most:,} values" if found else "it has no values")
    except (HydraException, ValueError, ArithmeticError, RecursionError) as error:
        cause = str(error).partition("\n")[0][:200]
        hint = ". Put what is meant as text in quotes"
        raise InputError(
            f"cannot read {key}={quoted(text)}: {cause}{hint * isinstance(error, HydraException)}"
        ) from None
    if getattr(value, "shuffle", False):
        random.Random(text).shuffle(found)  # Always alike, so that the same command finds its folders again.
    return found


def _text(value: Any, spellings: Mapping[str, str], nested: bool = False) -> str:
    """What Hydra has parsed, as text again. `spellings` has the typed words, by the `repr` of their values."""
    if isinstance(value, list):
        return "[" + ",".join(_text(item, spellings, True) for item in value) + "]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name}: {_text(item, spellings, True)}" for name, item in value.items()) + "}"
    if isinstance(word := getattr(value, "text", value), str):  # A quoted string has its text within.
        return json.dumps(word, ensure_ascii=False) if nested and not re.fullmatch(r"[\w./+-]+", word) else word
    if not isinstance(value, int | float | None):
        raise ValueError("a sweep cannot stand within another")
    return spellings.get(repr(value)) or json.dumps(value)
