"""A setting's value, from text or from Python, in the type of its default."""

import numbers
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jaxevo.config import yaml_text
from jaxevo.core.checks import InputError, quoted, within
from jaxevo.core.files import read_text

MAX_STAGES = 100
ANY = object()  # In place of a default that tells nothing of the type.
_WORDS = {"none": None, "null": None, "true": True, "false": False}


def typed(key: str, value: Any, default: Any) -> Any:
    """`value` in the type of `default`. A default of None stands for a whole number that may be left out."""
    if default is ANY:
        return _untyped(key, value)
    if isinstance(default, str):
        return text_of(key, value)
    if isinstance(default, bool):
        if str(value).lower() not in ("true", "false"):
            raise InputError(f"{key} is {quoted(str(value))}, but must be true or false")
        return str(value).lower() == "true"
    if isinstance(default, float):
        return number_of(key, value)
    if default is None and is_null(value):
        return None
    if not (number := number_of(key, value, "a whole number")).is_integer():
        raise InputError(f"{key} is {number}, but must be a whole number")
    return int(number)


def is_null(value: Any) -> bool:
    return str(value).lower() in ("none", "null")


def text_of(key: str, value: Any) -> str:
    if isinstance(value, list) and value and all(isinstance(item, numbers.Real) for item in value):
        return " ".join(map(str, value))  # Such as a profile.
    if isinstance(value, list | dict):
        raise InputError(f"{key} is a list or a mapping, but must be text; put it in quotes")
    return str(value)


def _untyped(key: str, value: Any) -> Any:
    """Only what JSON takes for a number is one, so the word 0010 stays a word."""
    text = text_of(key, value)
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if re.fullmatch(r"-?(0|[1-9][0-9]{0,14})", text):
        return int(text)
    return float(text) if re.fullmatch(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?(e[-+]?[0-9]{1,2})?", text) else text


def is_moderate(number: float) -> bool:
    """Such a number survives as a float32, and a whole one is exact in a Python float."""
    return abs(number) <= 1e15


def number_of(key: str, value: Any, kind: str = "a number") -> float:
    try:
        if isinstance(value, str | numbers.Real) and not isinstance(value, bool) and is_moderate(float(value)):
            return float(value)
    except (ValueError, OverflowError):
        pass
    raise InputError(f"{key} is {quoted(str(value))}, but must be {kind} within ±10^15")


def mapping_of(key: str, value: Any) -> Mapping[str, Any]:
    if isinstance(value, Mapping):
        return value
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from hydra.errors import HydraException

    try:
        if isinstance(parsed := OverridesParser.create().parse_override(f"x={value}").value(), dict):
            return parsed
    except (HydraException, RecursionError):
        pass
    raise InputError(f"{key} is {quoted(str(value))}, but must be weights, as in {key}.NAME=2 or '{{NAME: 2}}'")


def stages_of(value: Any) -> list[dict[str, Any]]:
    stages = yaml_text.values(value, "stages") if isinstance(value, str) else value
    if not isinstance(stages, list) or not all(isinstance(stage, dict) for stage in stages):
        raise InputError("stages must be a list of settings, as in stages='[{task.symbols: 2}, {task.symbols: 3}]'")
    within("the number of stages", len(stages), 0, MAX_STAGES)
    return stages


def programs_of(value: Any) -> list[str]:
    """The programs' texts, so that config.yaml holds all that the run needs. A path may name a folder of .txt files."""
    if isinstance(value, list):
        return [str(text) for text in value]
    if "\n" in str(value):
        return [value]
    path = Path(os.path.expanduser(value))  # noqa: PTH111
    files = sorted(path.glob("*.txt")) if os.path.isdir(path) else [path]  # noqa: PTH112
    if not files:
        raise InputError(f"initial={value} is a folder without .txt files")
    return [read_text(file) for file in files]
