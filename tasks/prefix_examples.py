"""Easier examples that follow from a table's own: a prefix of the input has already been replaced by its output.

If `xx` gives `10` and `xxx` gives `11`, a program that takes in one symbol at a time must turn `10x` into `11`. Where
outputs sum up their inputs, as counts do, no small change to a wrong program makes more of the table right, but these
examples can be learned one step at a time.
"""

from collections.abc import Sequence

from .word_file import Entry

_RESTS = (0, 1, 2, 4)  # How many of the input's symbols are left.
_MOST = 1000


def prefix_examples(entries: Sequence[Entry]) -> list[Entry]:
    """From entries in order of length, the shortest such examples; none for a table that they do not suit."""
    outputs = {entry.word: entry.answer for entry in entries}
    ambiguous = {symbol for word in outputs for symbol in word} & {
        symbol for word in outputs.values() for symbol in word
    }
    sums_up = len({*map(len, outputs.values())}) > 1 and 2 * len(entries[-1].answer) <= len(entries[-1].word)
    if ambiguous or not sums_up:
        return []
    found: dict[str, Entry] = {}
    for entry in entries:
        for end in (len(entry.word) - rest for rest in _RESTS):
            if end > 0 and outputs.get(entry.word[:end]):
                word = outputs[entry.word[:end]] + "".join(entry.word[end:])
                if found.setdefault(word, entry._replace(word=word)).answer != entry.answer:
                    return []  # The output of a prefix does not tell all that the rest depends on.
    steps = sum(word != entry.answer for word, entry in found.items())
    return sorted(found.values(), key=lambda entry: len(entry.word))[:_MOST] if steps >= len(entries) else []
