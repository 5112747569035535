"""From an environment's observations to a world's registers: their names, their ranges, and which are hidden."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxevo.core.checks import InputError, one_of, prefixed
from jaxevo.gym.known import Known
from jaxevo.gym.spaces import Bounds
from jaxevo.worlds.declarations import MAX_REGISTERS, check_names, check_registers

MAX_EPISODE = 100_000  # Actions after which an episode is taken never to end.
SURVEYED = 16  # Episodes. The first takes only action 0, and the later ones repeat each random action for longer.


class Survey(NamedTuple):
    """What some episodes under random actions have shown."""

    low: np.ndarray  # float32[numbers]: the least of each number of the observation, or NaN if it has been NaN
    high: np.ndarray
    returns: np.ndarray  # float32[episodes]
    lengths: np.ndarray  # int[episodes]


class Sensors(NamedTuple):
    registers: dict[str, tuple]  # As `World.registers`.
    places: tuple[int, ...]  # Of each register in the flattened observation.
    size: int  # Of that observation.


def sensors_of(
    declared: Bounds, survey: Survey, known: Known, names: str | Sequence[str], hide: str | Sequence[str]
) -> Sensors:
    """`names` names the whole observation, and `hide` lists the names to leave out. Each may be text with commas."""
    size = len(survey.low)
    known = known if len(known.names) == size else Known()
    names = _words(names) or [*known.names] or [f"x{number + 1}" for number in range(size)]
    if len(names) != size:
        raise InputError(f"task.names has {len(names)} names, but the observation has {size} numbers")
    hidden = {_place(word, names) for word in _words(hide)}
    places = tuple(place for place in range(size) if place not in hidden)
    if not 0 < len(places) <= MAX_REGISTERS:
        raise InputError(
            f"its observation has {size:,} numbers and task.hide leaves {len(places):,}, but a world has from 1 to "
            f"{MAX_REGISTERS} registers"
        )
    if len(declared.low) != size:  # Such a space says nothing of these numbers.
        declared = Bounds(np.full(size, -np.inf), np.full(size, np.inf), np.zeros(size, bool))
    usual = {known.names.index(name): ends for name, ends in known.ranges.items()}
    ranges = [_range(names[place], *(column[place].item() for column in (*declared, *survey[:2]))) for place in places]
    registers = {names[place]: usual.get(place, ends) for place, ends in zip(places, ranges, strict=True)}
    with prefixed("in task.names, "):
        check_names("names", [names[place] for place in places], ())
        check_registers(registers)
    return Sensors(registers, places, size)


def _words(given: str | Sequence[str]) -> list[str]:
    return re.findall(r"[^\s,\[\]]+", given if isinstance(given, str) else ",".join(map(str, given)))


def _place(word: str, names: Sequence[str]) -> int:
    """As in a program, names ignore case, and R1 is the first."""
    places = {f"r{place + 1}": place for place in range(len(names))}
    places |= {name.lower(): place for place, name in enumerate(names)}
    if word.lower() not in places:
        one_of("name in task.hide", word, names)
    return places[word.lower()]


def _range(name: str, low: float, high: float, whole: bool, least: float, most: float) -> tuple:
    """The declared bounds. Where one is missing, the sampled extreme stands in, rounded outwards."""
    if math.isnan(least):
        raise InputError(f"its sensor {name} is NaN in episodes under random actions; mend it, or set task.hide={name}")
    if whole and math.isfinite(high - low):
        if least < low or most > high:
            seen = least if least < low else most
            raise InputError(f"its sensor {name} gives {seen:g}, but its space declares {low:g} to {high:g}")
        return int(low), int(high)
    least, most = np.clip([least, most], -1e20, 1e20).tolist()
    least, most = (least, most) if least < most else (least - 1, most + 1)
    digits = 1 - math.floor(math.log10(max(most - least, abs(most) * 1e-6)))
    low = low if math.isfinite(low) else min(high, round(least - 0.5 * 10.0**-digits, digits))
    return low, high if math.isfinite(high) else max(low, round(most + 0.5 * 10.0**-digits, digits))
