"""What a sweep costs beside one batch of as many runs, and what logging costs."""

import json
import tempfile
from collections.abc import Iterator

from tools.benchmark import commands
from tools.benchmark.report import figure, progress, table
from tools.benchmark.suites import Options

# Neither search ends early, and the values swept are so close that each setting does the same work.
_SEARCHES = {
    "pack": {"task": "pack", "max_steps": 60, "generations": 100},
    "sda_paper": {"experiment": "sda_paper", "generations": 20},
}
_AXES = ["algorithm.crossover=0.48,0.49,0.5,0.51", "algorithm.mutation=0.97,0.98,0.99,1"]
_CELLS = 16


def run(options: Options) -> Iterator[str]:
    yield table([_sweep(name, 1 if options.quick else 3, options.seed) for name in _SEARCHES])
    logged = [{"task": "switch"}, {"task": "find_target", "task.arena": "complex", "task.starts": "random"}]
    yield table([_logging(settings | {"seed": options.seed}) for settings in [*logged, {"experiment": "sda_paper"}]])


def _sweep(name: str, runs: int, seed: int) -> dict[str, str]:
    progress(f"a sweep of {name}")
    common = [f"{key}={value}" for key, value in (_SEARCHES[name] | {"seed": seed}).items()]

    def first_start(*words: str) -> float:
        with tempfile.TemporaryDirectory() as cache:
            return commands.python(
                "jaxevo.train", [*common, *words, f"out={cache}/out"], JAX_COMPILATION_CACHE_DIR=cache
            )[0]

    batch = first_start("algorithm.crossover=0.5", f"runs={_CELLS * runs}")
    sweep = first_start("-m", *_AXES, f"runs={runs}")
    return {
        "Search": name,
        f"{_CELLS * runs} runs, s": figure(batch),
        f"{_CELLS} settings x {runs}, s": figure(sweep),
        "Ratio": figure(sweep / batch),
    }


def _logging(settings: dict) -> dict[str, str]:
    """On a later start, where no compilation dilutes it."""
    progress(f"logging of {settings}")
    with tempfile.TemporaryDirectory() as cache:
        for start in ("first", "later"):
            arguments = ["command", json.dumps(settings | {"runs": 8, "out": f"{cache}/{start}"})]
            printed = commands.python(
                "tools.benchmark.probe", arguments, JAX_COMPILATION_CACHE_DIR=cache, BENCHMARK_CORES="1"
            )
    spent = json.loads(printed[2])
    searching = spent["generations"] + spent["host"]
    return {
        "Search": " ".join(f"{key}={value}" for key, value in settings.items()),
        "8 runs on one core, s": figure(searching),
        "Events, pictures and checkpoints": f"{spent['logging'] / searching:.1%}",
    }
