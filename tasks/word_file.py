"""A user's words, each with its label or wanted output: a table as spreadsheets save it, or a competition's list."""

import csv
import io
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jaxevo import InputError, listed_words, prefixed, read_text

from .word_columns import ENOUGH, HEAD, Cells, Wanted, chosen_columns, layout

MAX_ROWS, MAX_LETTERS = 200_000, 4_000_000

_SEPARATORS = ",;\t|"
_MANGLED = re.compile(r"[0-9]([.,][0-9]+)?E\+[0-9]{2,3}")  # As spreadsheets write a long word of digits.


class Entry(NamedTuple):
    line: int
    word: Sequence[str]  # A string; a tuple where a symbol has several characters.
    answer: str


def read_entries(path: str, usual: tuple[str, str], chosen: str = "") -> list[Entry]:
    """`usual` are the names of the columns of words and of their answers, and `chosen` is `task.columns`.

    Only labelled words may be in Abbadingo's or StaMinA's format.
    """
    wanted = Wanted(usual, chosen_columns(chosen))
    text = unicodedata.normalize("NFC", read_text(path))
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8")
    with prefixed(f"{path}: "):
        return _entries(text, wanted)


def _entries(text: str, wanted: Wanted) -> list[Entry]:
    found, letters = [], 0
    for line, word, answer in (wanted.labelled and listed_words(text)) or _table(text, wanted):
        if answer is None:
            raise InputError(f"line {line} gives its label as unknown; to label such words, use replay inputs=FILE")
        found.append(Entry(line, word, answer))
        letters += len(word)
        if len(found) > MAX_ROWS or letters > MAX_LETTERS:
            raise InputError(f"more than the limit of {MAX_ROWS:,} words, or of {MAX_LETTERS:,} symbols in all")
    if not found:
        raise InputError(f"there are no words; write the line {','.join(wanted.usual)} and then a row for each")
    return found


def _table(text: str, wanted: Wanted) -> Iterator[Entry]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    text = re.sub(r"\Asep=.\n", "\n", text)  # Excel's hint at the separator.
    head = "".join(itertools.islice(io.StringIO(text.lstrip()[:MAX_LETTERS]), HEAD))
    separator = max(_SEPARATORS, key=lambda separator: _evidence(head, separator, wanted))
    header, places, rows = layout(list(itertools.islice(_rows(text, separator), MAX_ROWS + HEAD + 1)), wanted)
    width = len(header or rows[0][1]) if header or (rows and wanted.chosen) else 2
    pairs = [(line, _pair(line, cells, places, width)) for line, cells in rows if cells != header]
    if strays := _strays(pairs):
        raise InputError(
            f"line {strays[0]} is made of symbols that no other word has. If it is a title, a unit or a total, "
            f"remove it; if a word, put it between others, under the header {','.join(wanted.usual)}"
        )
    # Spaces around a cell are layout, unless a word has one inside or quotation marks show that they are meant.
    edge = f"[{separator}\n]"
    spaced = any(" " in word.strip() for _, (word, _) in pairs) or re.search(f'{edge}" | "{edge}', f"\n{text}\n")
    for line, (word, answer) in pairs:
        yield Entry(line, word, answer) if spaced else Entry(line, word.strip(), answer.strip())


def _rows(text: str, separator: str) -> Iterator[Cells]:
    """Those that are not empty. A space after every separator belongs to it."""
    spaced = not re.search(f"[{separator}][^ \n]", re.sub('"[^"\n]*"', '"', text))
    reader, line = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=spaced), 1
    for cells in reader:
        if any(map(str.strip, cells)):
            yield line, cells
        line = reader.line_num + 1


def _strays(rows: list[Cells]) -> list[int]:
    """The first or last row, if its word shares no symbol with any other, while those all share theirs."""
    symbols = [set(cells[0].strip()) for _, cells in rows]
    uses = Counter(symbol for own in symbols for symbol in own)
    if len(rows) <= ENOUGH or any(uses[symbol] == 1 for own in symbols[1:-1] for symbol in own):
        return []
    inner = set().union(*symbols[1:-1])
    return [rows[end][0] for end in (0, -1) if symbols[end] and not symbols[end] & inner]


def _evidence(head: str, separator: str, wanted: Wanted) -> tuple[bool, int, int]:
    rows = [cells for _, cells in _rows(head, separator)]
    widths = [len(cells) for cells in rows]
    return any(wanted.places_in(cells) for cells in rows), len(widths) - widths.count(1), widths.count(2)


def _pair(line: int, cells: list[str], places: tuple[int, int], width: int) -> list[str]:
    if any("\n" in cell for place, cell in enumerate(cells) if place in places):
        raise InputError(f"line {line}: a cell goes on in the next line; is a quotation mark not closed?")
    if len(cells) <= max(places) or any(cell.strip() for cell in cells[width:]):
        wanted = max(width, max(places) + 1)
        raise InputError(f"line {line} has {len(cells)} cell{'s' * (len(cells) > 1)}, but a row must have {wanted}")
    if number := next((cells[place] for place in places if _MANGLED.fullmatch(cells[place].strip())), None):
        raise InputError(f"line {line}: a spreadsheet has rounded a word to {number}; format its column as text")
    return [cells[place] for place in places]
