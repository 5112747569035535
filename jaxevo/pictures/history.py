"""The best programs that a run has logged."""

import json
import textwrap
from pathlib import Path
from typing import NamedTuple

from jaxevo.core.checks import InputError
from jaxevo.core.files import read_text
from jaxevo.runs.store import events, folder

_TAG = "best/program"


class History(NamedTuple):
    run: int
    programs: dict[int, str]  # By generation, in order: the best, where it was logged as changed.


def history_of(run: Path) -> History:
    """Of the run in this folder that gave best.txt."""
    number = _best_run(run)
    files = sorted((run / folder.EVENTS / folder.run_name(number)).glob("*tfevents*"))
    found = {
        event.step: textwrap.dedent(value.tensor.string_val[0].decode())
        for file in files
        for event in events.read(file)
        for value in event.summary.value
        if value.tag == _TAG
    }
    if not found:
        raise InputError(f"{run} has no logged programs in {folder.EVENTS}/{folder.run_name(number)}")
    return History(number, dict(sorted(found.items())))


def _best_run(run: Path) -> int:
    """The first, if the folder does not say."""
    try:
        programs = [result["program"] for result in json.loads(read_text(run / folder.RESULT))["runs"]]
        return programs.index(read_text(run / folder.BEST))
    except (ValueError, KeyError, TypeError):
        return 0
