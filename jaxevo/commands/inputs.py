"""The inputs that `replay` is given. How the lines of a file are read depends on the task."""

import re
from collections.abc import Iterator

from jaxevo.commands.files import Inputs
from jaxevo.core.checks import InputError, prefixed
from jaxevo.core.files import numbered_lines
from jaxevo.core.task import Task

# What a spreadsheet adds: empty rows, its hint at the separator, and its errors.
_NO_INPUT = re.compile(r"[,;\s]+|sep=.", re.IGNORECASE)
_FAILED_CELL = re.compile(r"^#(N/A|[A-Z/0]+[!?])", re.MULTILINE)


def inputs_for(task: Task, given: Inputs) -> list[tuple[str, str]]:
    """Each input, after where it came from."""
    typed, alphabet = [] if given.one is None else [("", given.one)], "".join(task.world.input_alphabet)
    if given.file is None:
        return typed
    if "#" not in alphabet and (failed := _FAILED_CELL.search(given.text)):  # It would pass for a comment.
        line = given.text.count("\n", 0, failed.end()) + 1
        raise InputError(f"{given.file}, line {line}: {failed[0]} is no input")
    lines = [(number, line) for number, line in numbered_lines(given.text) if not _NO_INPUT.fullmatch(line)]
    if task.read_file:
        with prefixed(f"{given.file}, "):
            lines = task.read_file(given.text)
    elif alphabet and given.text.strip("\n"):
        lines = list(_words(given.text, alphabet, empty_lines=not task.world.takes_actions))
    with prefixed(f"{given.file}: "):
        lines = task.world.listed_inputs(given.text) or lines
    if not lines:
        raise InputError(f"{given.file} has no inputs; write one a line")
    return typed + [(f"{given.file}, line {number}: ", line) for number, line in lines]


def _words(text: str, alphabet: str, empty_lines: bool) -> Iterator[tuple[int, str]]:
    """`#` and spaces are layout only if no word can have them. `""` is the empty word, and so may an empty line be."""
    for number, line in enumerate(text.rstrip("\n").split("\n"), 1):
        word = line if "#" in alphabet else line.partition("#")[0]
        if word != line and not word.strip():
            continue
        word = word if " " in alphabet else word.strip()
        if word or empty_lines:
            yield number, "" if word == '""' and '"' not in alphabet else word
