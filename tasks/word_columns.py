"""Which columns of a table hold the words and their answers, and where its header ends."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from jaxevo import InputError, quoted

HEAD = 30  # Rows among which the header stands.
ENOUGH = 8  # Rows that show which symbols the words use.

_WORDS = ("input", "word", "string", "sequence", "seq", "text", "source", "in", "before")
_ANSWERS = ("output", "label", "class", "target", "result", "expected", "accepted", "out", "after")
_TELLING = ("input", "word", "string", "sequence", "output", "label", "class")  # One of these alone marks a header.
_NAME = re.compile(r"[^\W\d][\w .-]*")

Cells = tuple[int, list[str]]  # A line's number, and its cells.


class Wanted(NamedTuple):
    """The two columns to find."""

    usual: tuple[str, str]  # Their names, for the words and for their answers.
    chosen: Sequence[str] = ()  # The user's names or numbers for them, if any.

    @property
    def labelled(self) -> bool:
        return self.usual[1] == "label"

    @property
    def numbered(self) -> bool:
        return bool(self.chosen) and all(name.isdecimal() and int(name[:9]) > 0 for name in self.chosen)

    def places_in(self, cells: list[str]) -> tuple[int, int] | None:
        """The places of the two columns, if this row names them."""
        if self.chosen and not self.numbered:
            first, second = (_place(cells, [name.lower()]) for name in self.chosen)
        else:
            first, second = (
                _place(cells, _forms(own, *others)) for own, others in zip(self.usual, (_WORDS, _ANSWERS), strict=True)
            )
        return None if first is None or second is None else (first, second)


def chosen_columns(setting: str) -> list[str]:
    """The two names or numbers of `task.columns`, or none."""
    names = [name.strip(" '\"") for name in setting.strip("[] ").split(",")] if setting.strip() else []
    if names and (len(names) != 2 or not all(names) or names[0].lower() == names[1].lower()):
        raise InputError(f"task.columns is {quoted(setting)}, but must be two different names or numbers, as in 2,1")
    return names


def layout(rows: list[Cells], wanted: Wanted) -> tuple[list[str], tuple[int, int], list[Cells]]:
    """The header, the places of the two columns, and the rows of data. What stands above a header is a title."""
    numbers = (int(wanted.chosen[0][:9]) - 1, int(wanted.chosen[1][:9]) - 1) if wanted.numbered else None
    for index, (_, cells) in enumerate(rows[:HEAD]):
        if places := wanted.places_in(cells):
            return cells, numbers or places, rows[index + 1 :]
    if not rows:
        return [], (0, 1), rows
    line, first = rows[0]
    if wanted.chosen and not numbers:
        raise InputError(f"no row names the columns of task.columns; line {line} has {_listed(first)}")
    if len(first) > 2 and all(cell.strip() for cell in first[2:]) and not numbers:
        raise InputError(f"line {line} has {len(first)} cells, {_listed(first)}. {_choose(wanted, first)}")
    places = numbers or (0, 1)
    pairs = [[cells[place].strip() for place in places] for _, cells in rows if len(cells) > max(places)]
    if len(first) <= max(places) or len(pairs) < 2:
        return [], places, rows
    for side, names in enumerate((_WORDS, _ANSWERS)):
        place = _place(pairs[0], _forms(*(name for name in names if name in _TELLING)))
        if place is not None and not any(pair[0] == pairs[0][0] or pair[1] == pairs[0][1] for pair in pairs[1:]):
            return first, numbers or (place ^ side, 1 - place ^ side), rows[1:]
    words, answers = (set(column) for column in zip(*pairs, strict=True))
    if wanted.labelled and not numbers and len(answers) > max(len(words), len(pairs) / 2):
        raise InputError(
            f"the columns that begin with {_listed(first)} have {len(words):,} and {len(answers):,} different values, "
            f"so the first may hold the labels. {_choose(wanted, first[::-1], '2,1')}"
        )
    if (header := _is_header(pairs, wanted.labelled)) is None:
        raise InputError(
            f"line {line}, {_listed(first)}, may be a header or a word. If it is a header, set task.columns="
            f"{','.join(pairs[0])[:60]}, the words' column first; if a word, put {','.join(wanted.usual)} above it"
        )
    return first * header, places, rows[header:]


def _is_header(pairs: list[list[str]], labelled: bool) -> bool | None:
    """Whether the first pair is a header with names of its own; None if it may be.

    A header shows by letters that the words do not use, by a label that no word has, or by an input and an output
    that have less in common than any others.
    """
    (word, answer), others = pairs[0], pairs[1:]
    known = {letter for pair in others for cell in pair for letter in cell}
    foreign = [any(letter.isalpha() and letter not in known for letter in cell) for cell in pairs[0]]
    if labelled:
        labels = {label for _, label in others}
        odd = answer not in labels and (len(answer) > 1 or (answer.isalpha() and not any(map(str.isalpha, labels))))
        suspect = odd and len(others) >= 2 * len(labels) and any(map(str.isalpha, answer))
    else:
        odd, suspect = False, len(others) >= ENOUGH and _likeness(pairs[0]) < 0.8 * min(map(_likeness, others))
    if foreign[0] and (foreign[1] or odd):
        return True if len(others) >= ENOUGH else None
    return None if (foreign[1] and word.isalpha()) or (suspect and _NAME.fullmatch(word)) else False


def _likeness(pair: list[str]) -> float:
    one, other = (set(cell.casefold()) for cell in pair)
    return len(one & other) / max(1, len(one | other))


def _forms(*names: str) -> list[str]:
    return [form for name in names for form in (name, name + "s")]


def _place(cells: list[str], names: Sequence[str]) -> int | None:
    """That of the first of `names` that a cell has."""
    found = [cell.strip("#\"' \t").lower() for cell in cells]
    name = next((name for name in names if name in found), None)
    if name and found.count(name) > 1:
        raise InputError(f"two columns are named {name}; rename one")
    return found.index(name) if name else None


def _listed(cells: list[str]) -> str:
    return ", ".join(quoted(cell.strip()) for cell in cells[:12])


def _choose(wanted: Wanted, cells: list[str], numbers: str = "1,2") -> str:
    return (
        f"Choose those of the {wanted.usual[0]}s and the {wanted.usual[1]}s by number, as in task.columns={numbers}, "
        f"or if that line is a header by name, as in task.columns={','.join(cell.strip()[:30] for cell in cells[:2])}"
    )
