"""Which of a user's words a search may see, and which only judge its result."""

import hashlib
import logging
from collections.abc import Callable, Hashable, Sequence

from jaxevo import InputError, within

from .word_file import Entry

_FEWEST = 10  # Different words, below which none is held out.
_SHORTEST = 10  # One word in this many is always trained on: the shortest.


def split(
    file: str, test: str, holdout: float, read: Callable[[str], list[Entry]], group: Callable[[Entry], Hashable]
) -> tuple[list[Entry], list[Entry]]:
    """The training entries and the held-out ones. No word is among both, and the order of the rows plays no part.

    The shortest words stay for training, and the shortest of each `group`: often nothing else shows what they show.
    """
    within("task.holdout", holdout, 0, 0.9)
    if test and not file:
        raise InputError("task.test needs task.file, the words to train on")
    entries = read(file) if file else []
    words = {entry.word for entry in entries}
    if test:
        given = read(test)
        unseen = [entry for entry in given if entry.word not in words]
        if repeated := len(given) - len(unseen):
            message = "%s: %d of its %d words are also training words, so they are left out of the held-out accuracy"
            logging.getLogger(__name__).warning(message, test, repeated, len(given))
        return _ordered(entries), unseen
    entries, held = _ordered(entries), set()
    if len(words) >= _FEWEST:
        kept = {*list(dict.fromkeys(entry.word for entry in entries))[: len(words) // _SHORTEST]}
        kept |= {*{group(entry): entry.word for entry in reversed(entries)}.values()}
        held = set(sorted(words - kept, key=_lot)[: round(holdout * len(words))])
    return [entry for entry in entries if entry.word not in held], [entry for entry in entries if entry.word in held]


def _ordered(entries: list[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: (len(entry.word), _lot(entry.word), entry.answer))


def _lot(word: Sequence[str]) -> bytes:
    return hashlib.sha256(" ".join(word).encode()).digest()
