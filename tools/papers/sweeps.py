"""A paper's experiments, as sweeps of `train -m` that each have a folder."""

import itertools
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import NamedTuple

from jaxevo import train
from jaxevo.runs import saved
from jaxevo.runs.saved import SavedRun
from jaxevo.runs.store.results import RunResult

Cells = dict[str, list[SavedRun]]  # By sweep, in its order. One that has not begun has none.


class Sweep(NamedTuple):
    name: str
    settings: str
    full: int  # Runs of each setting, as in the paper.
    quick: int  # 0 leaves it out of the quick form.


def cells_of(sweep: Sweep, out: Path) -> list[SavedRun]:
    return [saved.load_run(path) for path in saved.find(out / sweep.name)]


def complete(sweep: Sweep, out: Path, runs: int, seed: int) -> None:
    """Bring each setting up to `runs` runs. A folder that was begun with more is finished with those."""
    if runs:
        runs = max([runs, *(cell.config["runs"] for cell in cells_of(sweep, out))])
        arguments = ["-m", *sweep.settings.split(), f"seed={seed}", f"runs={runs}", f"out={out / sweep.name}"]
        print("python -m jaxevo.train", *arguments, file=sys.stderr)
        with redirect_stdout(sys.stderr):
            train.main(arguments)


def ended(cells: list[SavedRun]) -> int:
    """How many runs, from the first on, every cell has ended. Those past a gap would be the quick ones."""
    return next(run for run in itertools.count() if not (cells and all(run in cell.results for cell in cells)))


def results(cell: SavedRun, runs: int) -> list[RunResult]:
    return [cell.results[run] for run in range(runs)]
