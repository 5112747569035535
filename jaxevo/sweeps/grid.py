"""From the arguments of `train -m` to its cells: every combination of the values given, the last changing fastest."""

import itertools
import math
import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from jaxevo.config import BASE, CHOICES, options, unsaved_keys
from jaxevo.core.checks import InputError, quoted
from jaxevo.sweeps import grammar

MAX_CELLS = 10_000
_NAME = 120  # Characters of a folder's name, after its number.


class Cell(NamedTuple):
    folder: str
    settings: dict[str, str]  # Those that differ between cells.


def expand(settings: Mapping[str, str]) -> tuple[dict[str, str], list[Cell]]:
    """The settings that all cells have in common, and the cells."""
    values = {key: _values(key, text) for key, text in settings.items()}
    axes = {key: given for key, given in values.items() if len(given) > 1}
    if (total := math.prod(map(len, axes.values()))) > MAX_CELLS:
        raise InputError(f"this sweep has {total:,} settings, but the limit is {MAX_CELLS:,}")
    cells = [dict(zip(axes, chosen, strict=True)) for chosen in itertools.product(*axes.values())]
    common = {key: given[0] for key, given in values.items() if key not in axes}
    return common, [Cell(_name(number, total, cell), cell) for number, cell in enumerate(cells)]


def _values(key: str, text: str) -> list[str]:
    if key in unsaved_keys() or os.path.exists(text):  # noqa: PTH110  Unlike pathlib, this takes any text.
        return [text]
    group = "algorithm" if key == BASE else key
    values = grammar.values(key, text, options(group) if group in CHOICES else (), MAX_CELLS)
    if "" in values or len(set(values)) < len(values):
        raise InputError(f"{key} is {quoted(text)}, which has {'an empty value' if '' in values else 'a value twice'}")
    return values


def _name(number: int, total: int, settings: Mapping[str, str]) -> str:
    """The number keeps names apart and in order. The rest is for people, in characters that no shell minds."""
    words = ",".join(f"{key}={os.path.basename(value)}" for key, value in settings.items())  # noqa: PTH119
    words = re.sub(r"[^\w.=,+-]+", "_", words, flags=re.ASCII)[:_NAME]
    return f"{number:0{max(3, len(str(total - 1)))}}-{words}".rstrip("-.")
