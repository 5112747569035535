"""`classify`: learn a DFA from a file of labelled words, some of whose labels may be wrong."""

from functools import partial

from jaxevo import InputError, Task, classifier_task, quoted

from .held_out import split
from .word_file import Entry, read_entries


def classify(
    file: str, columns: str, test: str, holdout: float, known_symbols: str, known_labels: str, max_steps: int | None
) -> Task:
    """The task of configs/task/classify.yaml."""
    if max_steps is not None:
        raise InputError("max_steps has no meaning for task=classify: an automaton reads each word once")
    if not file and not (known_symbols and known_labels):
        raise InputError("task=classify needs task.file=FILE: a table of word,label, or an Abbadingo or StaMinA file")
    parts = split(file, test, holdout, partial(_read, columns), lambda entry: entry.answer)
    training, held = ([entry[1:] for entry in entries] for entries in parts)
    return classifier_task(training, held, known_symbols, known_labels)


def _read(columns: str, path: str) -> list[Entry]:
    entries = [Entry(line, word, label.strip()) for line, word, label in read_entries(path, ("word", "label"), columns)]
    spellings: dict[str, str] = {}
    for line, _, label in entries:
        if not label:
            raise InputError(f"{path}: line {line} has no label")
        if len(label) > 1 and (first := spellings.setdefault(label.casefold(), label)) != label:
            raise InputError(
                f"{path}: line {line} has the label {quoted(label)}, others {quoted(first)}; spell it one way"
            )
    return entries
