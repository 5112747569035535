"""Where the processor's time goes, for every task and kind of program, small and ten times larger."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from jaxevo import config
from tools.benchmark import commands, data_files
from tools.benchmark.report import figure, megabytes, progress, table
from tools.benchmark.suites import Options

_GENERATIONS = 10
# Each pair takes a minute to compile, so the kinds are shared out over the tasks.
_PAIRS = {"switch": "fsa", "classify": "dfa", "sequence": "sda", "find_target": "fsa", "tartarus": "mealy"}
_PAIRS |= {"pack": "tree", "abcd": "hybrid", "fill": "weighted", "dungeon": "sda", "network": "sda", "gym": "fsa"}
_PAIRS |= {"ant": "tree", "dock": "fsa", "examples": "fsa"}
_DATA = {"sequence": (100, "letters"), "classify": (1000, "words")}
_OTHERS: dict[str, dict[str, Any]] = {"find_target": {"task.starts": "random"}, "dock": {"task.starts": "random"}}
_OTHERS |= {task: {"algorithm.moves": 10} for task in ("dungeon", "network")}


def run(options: Options) -> Iterator[str]:
    yield (
        f"Processor time on one CPU device, for at most {_GENERATIONS} generations with `shrink=0`. A cell gives the "
        "default size, then ten times the population, or for `sequence` and `classify` ten times the data. Whole runs "
        "are in seconds, and a generation and its phases in ms. Evaluation and variation are each timed apart."
    )
    rows = []
    for task, genome in [*_PAIRS.items()][: 1 if options.quick else None]:
        with tempfile.TemporaryDirectory() as cache:
            small, large = (_row(task, genome, scale, options.seed, cache) for scale in (1, 10))
        rows.append(
            {"Task": f"`{task}`", "Genome": f"`{genome}`"} | {key: f"{small[key]} / {large[key]}" for key in small}
        )
        progress(" | ".join(rows[-1].values()))
    yield table(rows)


def _row(task: str, genome: str, scale: int, seed: int, cache: str) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        settings = {"task": task, "genome": genome, "seed": seed, "generations": _GENERATIONS, "shrink": 0}
        size, more = _inputs(task, genome, scale, np.random.default_rng(seed), Path(folder, "data.txt"))

        def probe(interface: str, **out: str) -> tuple[dict[str, float], int]:
            arguments = [interface, json.dumps(settings | more | out)]
            variables = {"JAX_COMPILATION_CACHE_DIR": cache, "JAX_NUM_CPU_DEVICES": "1"}
            _, memory, output = commands.python("tools.benchmark.probe", arguments, **variables)
            return json.loads(output), memory

        (first, memory), (later, _) = (probe("command", out=f"{folder}/{name}") for name in ("first", "later"))
        api, _ = probe("api")
    ms = 1000 / later["done"]
    return {
        "Size": size,
        "Command": f"{later['total']:.1f}",
        "API": f"{api['total']:.1f}",
        "Start-up": f"{later['total'] - later['generations'] - later['host']:.1f}",
        "Compiling": f"{first['total'] - later['total']:.1f}",
        "Generation": figure(api["generations"] * ms),
        "Evaluation": figure(api["evaluation"] * api["evaluations"] * ms),
        "Variation": figure(api["variation"] * api["evaluations"] * ms),
        "Logging": figure(later["logging"] * ms),
        "Peak MB": megabytes(memory),
    }


def _inputs(task: str, genome: str, scale: int, random: np.random.Generator, file: Path) -> tuple[str, dict[str, Any]]:
    """The size in words, and the settings for it."""
    if task in _DATA:
        size, unit = scale * _DATA[task][0], _DATA[task][1]
        return f"{size:,}" + f" {unit}" * (scale > 1), data_files.settings_for(task, size, random, file)
    population = scale * config.compose({"task": task, "genome": genome})["population"]
    data = data_files.settings_for(task, 100, random, file) if task == "examples" else {}
    return f"{population:,}", {"population": population} | data | _OTHERS.get(task, {})
