"""The numbers and labels of a report's settings. One from a sweep has the number of its folder, as on the console."""

import itertools
import re
import string
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from jaxevo.core.checks import one_of, prefixed
from jaxevo.runs.store.folder import SWEEP


def numbers(folders: Sequence[Path]) -> list[str]:
    """The number of each setting, from its folder. A folder is repeated for each of its task's problems.

    In a sweep, 003-population=50 is "3", and its problems are "3.1", "3.2" and so on. Settings outside sweeps count
    from 1. If the numbers of several sweeps would meet, or those of a sweep and other folders, each gets a letter.
    """
    folders = [folder.resolve() for folder in folders]
    cells, problems = _cells(folders), Counter(folders)
    homes = {folder: folder.parent if folder in cells else None for folder in folders}
    letters = dict(zip(dict.fromkeys(homes.values()), _letters(), strict=False))
    seen: Counter[Path | None] = Counter()
    found = []
    for folder in folders:
        seen[counted := folder if folder in cells else None] += 1
        own = f"{cells[folder]}" + f".{seen[folder]}" * (problems[folder] > 1) if counted else str(seen[None])
        found.append(letters[homes[folder]] * (len(letters) > 1) + own)
    return found


def in_file_name(number: str) -> str:
    """
    >>> in_file_name("3"), in_file_name("B12.1")
    ('003', 'B012-1')
    """
    return re.sub(r"\d+", lambda digits: digits[0].zfill(3), number, count=1).replace(".", "-")


def labels(given: Mapping[str, str], values: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
    """The user's label for each setting that has one, from the keys `label` and `label.NUMBER`.

    `values` has each setting's own by its number, and `{key}` in `label` stands for one of these.

    >>> labels({"label": "N={population}", "label.001": "big"}, {"0": {"population": "50"}, "1": {"population": "99"}})
    {'0': 'N=50', '1': 'big'}
    """
    common, field = given.get("label", ""), re.compile(r"\{([a-z][\w.]*)\}")
    with prefixed("label: "):
        for name in field.findall(common):
            one_of("key", name, dict.fromkeys(key for own in values.values() for key in own))

    def filled(number: str) -> str:
        return field.sub(lambda name: values[number].get(name[1], ""), common)

    chosen = {number: filled(number) for number in values if common}
    for key in [key for key in given if key != "label"]:
        number = re.sub(r"(?<!\d)0+(?=\d)", "", key.removeprefix("label.")).upper()
        with prefixed(f"{key}: "):
            one_of("setting", number, values)
        chosen[number] = given[key]
    return chosen


def _cells(folders: Sequence[Path]) -> dict[Path, int]:
    """The folders of sweeps, with their numbers. A copy that has been put beside one is not among them."""
    firsts: dict[tuple[Path, int], Path] = {}
    for folder in sorted(folders):
        if (number := re.match(r"([0-9]{3,})(-|$)", folder.name)) and (folder.parent / SWEEP).is_file():
            firsts.setdefault((folder.parent, int(number[1])), folder)
    return {folder: number for (_, number), folder in firsts.items()}


def _letters() -> Iterator[str]:
    for length in itertools.count(1):
        yield from map("".join, itertools.product(string.ascii_uppercase, repeat=length))
