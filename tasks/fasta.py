"""The targets that `task.target` names: a bundled sequence, a literal one, or the records of a FASTA file."""

import io
import re
import string
from collections import Counter
from importlib import resources

from Bio.SeqIO.FastaIO import SimpleFastaParser

from jaxevo import InputError, InputFile, one_of, quoted, read_text

_LOOKS_LIKE_PATH = re.compile(r"[/\\]|\.[A-Za-z]\w{0,5}$|^seq\d+$")
_CLEANED = str.maketrans(string.ascii_lowercase, string.ascii_uppercase, string.whitespace + "\xa0")


def read_targets(target: str, record: str) -> list[tuple[str, str]]:
    """The name and letters of each target; `record`, if not empty, picks one by name or by number from 1."""
    bundled = _records("", read_text(str(resources.files(__package__) / "sequences.fasta")))
    if target in dict(bundled):
        targets = [(target, dict(bundled)[target])]
    elif isinstance(target, InputFile) or _LOOKS_LIKE_PATH.search(target):
        targets = _records(target, read_text(target))
    elif target:
        targets = [("target", target)]
    else:
        raise InputError("task.target is empty; give seq0, seq1, a sequence or a FASTA file")
    return [_pick(targets, record, target)] if record else targets


def _records(source: str, text: str) -> list[tuple[str, str]]:
    lines = [line.strip() for line in text.split("\n")]
    lines = [line for line in lines if line and not line.startswith(";")]
    if not lines:
        raise InputError(f"{source} is empty; a FASTA file has a '>name' line, then the sequence")
    if not lines[0].startswith(">"):  # The reader would skip such lines without a word.
        raise InputError(f"{source} is not FASTA: it begins with {quoted(lines[0])}, where '>name' should stand")
    records = []
    for number, (title, letters) in enumerate(SimpleFastaParser(io.StringIO("\n".join(lines))), 1):
        name, letters = (title.split(maxsplit=1) or [f"record{number}"])[0], letters.translate(_CLEANED)
        if not letters:
            raise InputError(f"{source}: the record {quoted(name)} has no sequence")
        if odd := re.search(r"[^A-Z*.-]", letters):
            raise InputError(
                f"{source}: the record {quoted(name)} has {odd[0]!r} at place {odd.start() + 1}, not a letter"
            )
        records.append((name, letters))
    # Results are told apart by name, so those that repeat gain the record's number.
    repeats = Counter(name for name, _ in records)
    return [
        (f"{name}#{number}" if repeats[name] > 1 else name, letters)
        for number, (name, letters) in enumerate(records, 1)
    ]


def _pick(targets: list[tuple[str, str]], record: str, source: str) -> tuple[str, str]:
    names = [name for name, _ in targets]
    if record not in names and (same := sum(name.rpartition("#")[0] == record for name in names)):
        raise InputError(f"{source} has {same} records named {quoted(record)}; pick one by its number")
    if record not in names and record.isdecimal() and 1 <= int(record[:9]) <= len(names):
        return targets[int(record) - 1]
    one_of("task.record", record, names)
    return targets[names.index(record)]
