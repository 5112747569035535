"""Whole commands at a first start, at later ones and with new files, in multiples of JAX's own start."""

import itertools
import statistics
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tools.benchmark import commands, data_files
from tools.benchmark.report import progress, table
from tools.benchmark.suites import Options

_FLOOR = "import jax.numpy as jnp; jnp.zeros(1)"
_SHORT = 5  # Generations, where the start is to be timed and not the search.
_SIZES = {"classify": 1000, "examples": 120, "sequence": 100, "find_target": 40}


def run(options: Options) -> Iterator[str]:
    yield (
        f'A floor is the time of `python -c "{_FLOOR}"`, which runs before each command. The default command runs to '
        f"its solution. The others have {_SHORT} generations, and each new file is up to 4% smaller than the first."
    )
    random, rounds = np.random.default_rng(options.seed), min(options.rounds, 3)
    with tempfile.TemporaryDirectory() as folder:
        numbers = itertools.count()

        def new_file(task: str) -> Callable[[int], dict[str, Any]]:
            def settings(turn: int) -> dict[str, Any]:
                size, file = _SIZES[task] * (75 - turn) // 75, Path(folder, f"{next(numbers)}.txt")
                return {"task": task, "generations": _SHORT} | data_files.settings_for(task, size, random, file)

            return settings

        starts = {("The default command", "later"): lambda _: {"task": "switch"}}
        if not options.quick:
            starts["examples/pole.py", "unchanged"] = lambda _: {"task": "examples/pole.py", "generations": _SHORT}
            starts |= {(f"`{task}`", "new file"): new_file(task) for task in _SIZES}
        rows = []
        for (name, again), settings in starts.items():
            progress(name)
            with tempfile.TemporaryDirectory() as cache:
                times = [_timed(settings(turn) | {"seed": options.seed}, cache) for turn in range(1 + rounds)]
            rows += [_row(name, "first", times[:1], times), _row(name, again, times[1:], times)]
            progress(f"{rows[-2:]}")
    yield table(rows)


def _timed(settings: dict[str, Any], cache: str) -> tuple[dict, dict]:
    floor = commands.measured(["-c", _FLOOR])
    with tempfile.TemporaryDirectory() as folder:
        arguments = [f"{key}={value}" for key, value in (settings | {"out": f"{folder}/run"}).items()]
        return floor, commands.measured(["-m", "jaxevo.train", *arguments], JAX_COMPILATION_CACHE_DIR=cache)


def _row(name: str, start: str, own: list[tuple[dict, dict]], all_: list[tuple[dict, dict]]) -> dict[str, str]:
    """The median of its `own` commands, over that of `all_` the floors around them."""
    row = {"Command": name, "Start": start}
    for clock, title in (("seconds", "Elapsed"), ("processor", "Processor")):
        command, floor = (
            statistics.median(one[1][clock] for one in own),
            statistics.median(one[0][clock] for one in all_),
        )
        row |= {f"{title}, s": f"{command:.2f}", f"{title}, floors": f"{command / floor:.1f}"}
    return row
