"""A user's words, each with its label or wanted output: a table as spreadsheets save it, or an Abbadingo file."""

import csv
import io
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jaxevo import InputError, quoted, read_text
from jaxevo.core.checks import MAX_FILE_BYTES, prefixed

MAX_ROWS, MAX_LETTERS = 200_000, 4_000_000

_SEPARATORS = ",;\t|"
_HEAD = 30  # Lines that show the separator, and among which the header stands.
_WORDS = ("input", "word", "string", "sequence", "text", "source", "in", "before")
_ANSWERS = ("output", "label", "class", "target", "result", "expected", "accepted", "out", "after")
_ENOUGH = 8  # Rows that show which symbols the words use.
_ABBADINGO = re.compile(r"\s*([0-9]{1,9}) +[0-9]{1,9}[ \t]*\n\s*[^\s,;|]+[ \t]+[0-9]+\s")
_MANGLED = re.compile(r"[0-9]([.,][0-9]+)?E\+[0-9]{2,3}")  # As spreadsheets write a long word of digits.

_Cells = tuple[int, list[str]]  # A line's number, and its cells.


class Entry(NamedTuple):
    line: int
    word: Sequence[str]  # A string; a tuple where a symbol has several characters.
    answer: str


def read_entries(path: str, columns: tuple[str, str]) -> list[Entry]:
    """`columns` are the names of the words and their answers. Only labelled words may be in Abbadingo's format."""
    text, found, letters = unicodedata.normalize("NFC", read_text(path)), [], 0
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8")
    announced = columns[1] == "label" and _ABBADINGO.match(text + "\n")
    with prefixed(f"{path}: "):
        for entry in _abbadingo(text, int(announced[1])) if announced else _table(text, columns):
            found.append(entry)
            letters += len(entry.word)
            if len(found) > MAX_ROWS or letters > MAX_LETTERS:
                raise InputError(f"more than the limit of {MAX_ROWS:,} words, or of {MAX_LETTERS:,} symbols in all")
        if not found:
            raise InputError(f"there are no words; write the line {','.join(columns)} and then a row for each")
    return found


def _abbadingo(text: str, announced: int) -> Iterator[Entry]:
    """After a line with the numbers of words and of symbols, each line has a label, a length and that many symbols."""
    lines, count = ((number, line) for number, line in enumerate(io.StringIO(text), 1) if line.strip()), 0
    for number, line in itertools.islice(lines, 1, None):
        label, *rest = line.split(maxsplit=MAX_LETTERS + 2)
        if rest[:1] != [str(len(word := rest[1:]))]:
            raise InputError(f"line {number} must have a label, a length and that many symbols: {quoted(line.strip())}")
        if label in ("-1", "?"):
            raise InputError(f"line {number} has the label {label}, which in Abbadingo's format stands for unknown")
        count += 1
        yield Entry(number, "".join(word) if len("".join(word)) == len(word) else tuple(word), label)
    if count != announced:
        raise InputError(f"the first line announces {announced:,} words, but {count:,} follow")


def _table(text: str, columns: tuple[str, str]) -> Iterator[Entry]:
    csv.field_size_limit(MAX_FILE_BYTES)
    text = re.sub(r"\Asep=.\n", "\n", text)  # Excel's hint at the separator.
    head = "".join(itertools.islice(io.StringIO(text.lstrip()[:MAX_LETTERS]), _HEAD))
    separator = max(_SEPARATORS, key=lambda separator: _evidence(head, separator, columns))
    header, places, rows = _layout(list(itertools.islice(_rows(text, separator), MAX_ROWS + _HEAD + 1)), columns)
    pairs = [(line, _pair(line, cells, places, header, columns)) for line, cells in rows if cells != header]
    if strays := _strays(pairs):
        raise InputError(
            f"line {strays[0]} is made of symbols that no other word has. If it is a title, a unit or a total, "
            f"remove it; if a word, put it between others, under the header {','.join(columns)}"
        )
    # Spaces around a cell are layout, unless a word has one inside or quotation marks show that they are meant.
    edge = f"[{separator}\n]"
    spaced = any(" " in word.strip() for _, (word, _) in pairs) or re.search(f'{edge}" | "{edge}', f"\n{text}\n")
    for line, (word, answer) in pairs:
        yield Entry(line, word, answer) if spaced else Entry(line, word.strip(), answer.strip())


def _rows(text: str, separator: str) -> Iterator[_Cells]:
    """Those that are not empty. A space after every separator belongs to it."""
    spaced = not re.search(f"[{separator}][^ \n]", re.sub('"[^"\n]*"', '"', text))
    reader, line = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=spaced), 1
    for cells in reader:
        if any(map(str.strip, cells)):
            yield line, cells
        line = reader.line_num + 1


def _strays(rows: list[_Cells]) -> list[int]:
    """The first or last row, if its word shares no symbol with any other, while those all share theirs."""
    symbols = [set(cells[0].strip()) for _, cells in rows]
    uses = Counter(symbol for own in symbols for symbol in own)
    if len(rows) <= _ENOUGH or any(uses[symbol] == 1 for own in symbols[1:-1] for symbol in own):
        return []
    inner = set().union(*symbols[1:-1])
    return [rows[end][0] for end in (0, -1) if symbols[end] and not symbols[end] & inner]


def _evidence(head: str, separator: str, columns: tuple[str, str]) -> tuple[bool, int, int]:
    rows = [cells for _, cells in _rows(head, separator)]
    widths = [len(cells) for cells in rows]
    return any(_named(cells, columns) for cells in rows), len(widths) - widths.count(1), widths.count(2)


def _named(cells: list[str], columns: tuple[str, str]) -> tuple[int, int] | None:
    """The places of the two columns, if this row names them."""
    names = [cell.strip("#\"' \t").lower() for cell in cells]
    places = []
    for own, others in zip(columns, (_WORDS, _ANSWERS), strict=True):
        name = next((form for name in (own, *others) for form in (name, name + "s") if form in names), None)
        places += [names.index(name)] if name else []
        if name and names.count(name) > 1:
            raise InputError(f"two columns are named {name}; rename one")
    return (places[0], places[1]) if len(places) == 2 else None


def _layout(rows: list[_Cells], columns: tuple[str, str]) -> tuple[list[str], tuple[int, int], list[_Cells]]:
    """The header, the places of the two columns, and the rows of data. What stands above a header is a title."""
    for index, (_, cells) in enumerate(rows[:_HEAD]):
        if places := _named(cells, columns):
            return cells, places, rows[index + 1 :]
    if len(rows) < 2 or len(first := rows[0][1]) != 2:
        return [], (0, 1), rows
    # A header with other names shows by its letters, which the words do not use, and by a label that no word has.
    known = {letter for _, cells in rows[1:] for cell in cells for letter in cell}
    foreign = [any(letter.isalpha() and letter not in known for letter in cell) for cell in first]
    unique = columns[1] == "label" and len(first[1]) > 1 and all(cells[1:2] != first[1:] for _, cells in rows[1:])
    if not ((foreign[0] and (foreign[1] or unique)) or (foreign[1] and first[0].isalpha())):
        return [], (0, 1), rows
    if len(rows) <= _ENOUGH or not foreign[0]:
        raise InputError(f"line {rows[0][0]} may be a header or a word; make the first line {','.join(columns)}")
    return first, (0, 1), rows[1:]


def _pair(
    line: int, cells: list[str], places: tuple[int, int], header: list[str], columns: tuple[str, str]
) -> list[str]:
    if any("\n" in cell for place, cell in enumerate(cells) if place in places):
        raise InputError(f"line {line}: a cell goes on in the next line; is a quotation mark not closed?")
    if len(cells) <= max(places) or any(cell.strip() for cell in cells[len(header) or 2 :]):
        wanted = f"the header has {len(header)}" if header else f"a row must be {','.join(columns)}"
        raise InputError(f"line {line} has {len(cells)} cell{'s' * (len(cells) > 1)}, but {wanted}")
    if number := next((cells[place] for place in places if _MANGLED.fullmatch(cells[place].strip())), None):
        raise InputError(f"line {line}: a spreadsheet has rounded a word to {number}; format its column as text")
    return [cells[place] for place in places]
