"""A setting's value, from text or from Python, in the type of its default."""

import math
import numbers
import re
from collections.abc import Mapping
from typing import Any

from jaxevo.checks import InputError, quoted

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
    if default is None and str(value).lower() in ("none", "null"):
        return None
    if not (number := number_of(key, value, "a whole number")).is_integer():
        raise InputError(f"{key} is {number}, but must be a whole number")
    if abs(number) >= 2**53:  # A float would have rounded it.
        raise InputError(f"{key} is {number:.3g}, which is too large")
    return int(number)


def text_of(key: str, value: Any) -> str:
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
    return number_of(key, text) if re.fullmatch(r"-?(0|[1-9][0-9]*)\.[0-9]+(e[-+]?[0-9]+)?", text) else text


def number_of(key: str, value: Any, kind: str = "a number") -> float:
    try:
        if isinstance(value, str | numbers.Real) and not isinstance(value, bool) and math.isfinite(float(value)):
            return float(value)
    except (ValueError, OverflowError):
        pass
    raise InputError(f"{key} is {quoted(str(value))}, but must be {kind}")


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
