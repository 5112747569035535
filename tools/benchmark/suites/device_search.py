"""Whole generations and 1,000 whole runs on a GPU, against all the cores of its host."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import jax

from jaxevo.core import xla
from tools.benchmark import commands, report
from tools.benchmark.report import figure, progress, ratio
from tools.benchmark.suites import Options

LARGE, MANY, RUNS = 65_536, 4_096, 1_000
CALLS = 3
# Each search's settings, and the generations of a compiled call.
SEARCHES = {
    "Automata on `switch`, 32 words": ({"task": "switch", "task.cases": 32, "population": LARGE}, 5),
    "Trees on `switch`": ({"task": "switch", "genome": "tree", "population": LARGE}, 5),
    "A user's world, examples/pole.py": ({"task": "examples/pole.py", "population": LARGE}, 2),
    "Default runs of `switch`": ({"task": "switch", "runs": 256}, 20),
    "SDAs under `anneal`, 500 moves": ({"task": "sequence", "algorithm.moves": 500, "runs": MANY}, 1),
    "SDAs under `steady_state`, 500 events": ({"experiment": "sda_paper", "algorithm.events": 500, "runs": MANY}, 1),
    "Dungeons, 4 moves": ({"task": "dungeon", "algorithm.moves": 4, "population": 4 * MANY}, 1),
    "Networks, 4 moves": ({"task": "network", "algorithm.moves": 4, "population": MANY // 4}, 1),
}


def run(options: Options) -> Iterator[str]:
    if not xla.is_vectorised():
        yield "This suite needs a GPU."
        return
    gpu, host = jax.local_devices()[0].device_kind, f"{xla.cores()} CPU cores"
    yield from _generations(gpu, host, options)
    yield from _whole_runs(gpu, host, options)


def _generations(gpu: str, host: str, options: Options) -> Iterator[str]:
    searches = [*SEARCHES.items()][: 1 if options.quick else None]
    given = json.dumps({name: (settings | {"seed": options.seed}, count) for name, (settings, count) in searches})

    def seconds(platform: str) -> dict[str, float]:
        progress(f"generations on {platform}")
        return json.loads(
            commands.python("tools.benchmark.generations", [given, str(CALLS)], JAX_PLATFORMS=platform)[2]
        )

    on_gpu, on_host = seconds("cuda"), seconds("cpu")
    yield f"### A generation of all runs\n\nThe median of {CALLS} compiled calls, after one that warms up."
    yield report.table(
        [
            {
                "Search": name,
                "Programs or runs": f"{settings.get('runs') or settings['population']:,}",
                f"{gpu}, ms": figure(on_gpu[name] * 1000),
                f"{host}, ms": figure(on_host[name] * 1000),
                "Ratio": ratio([on_host[name]], [on_gpu[name]]),
            }
            for name, (settings, _) in searches
        ]
    )


def _whole_runs(gpu: str, host: str, options: Options) -> Iterator[str]:
    runs, rows = 100 if options.quick else RUNS, []
    settings = {"task": "switch", "runs": runs, "seed": options.seed}
    for name, variables in {gpu: {}, host: {"JAX_PLATFORMS": "cpu"}}.items():
        progress(f"whole runs on {name}")
        with tempfile.TemporaryDirectory() as cache:
            # As many runs as fill a GPU's batch, so that the same code is compiled.
            first = commands.train(settings | {"runs": min(runs, 300), "generations": 1}, Path(cache), **variables)
            later = commands.train(settings, Path(cache), **variables)
        solved = sum(run["solved"] for run in later.runs)
        rows.append(
            {"Device": name, "Solved": solved, "s": figure(later.seconds), "Compiling, s": figure(first.seconds)}
        )
    yield f"### `train task=switch runs={runs}`\n\nThe whole command, with validation, simplification and logging."
    yield report.table(rows)
