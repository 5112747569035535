"""Where one core's time goes, for the main tasks and genomes, small and ten times larger."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from jaxevo import config
from tools.benchmark import commands
from tools.benchmark.report import figure, megabytes, progress, table
from tools.benchmark.suites import Options

_GENERATIONS = 30
_ACTING = ("switch", "fill", "pack", "abcd", "examples", "find_target", "dock", "ant")
_PAIRS = [(task, genome) for task in _ACTING for genome in ("fsa", "weighted", "tree")]
_PAIRS += [("sequence", "sda"), ("classify", "dfa")]


def run(options: Options) -> Iterator[str]:
    yield (
        f"Processor time on one core, for at most {_GENERATIONS} generations with `shrink=0`. The larger search has "
        "ten times the population, or for `sequence` and `classify` ten times the data. Whole runs are in seconds, "
        "and a generation's phases in ms."
    )
    yield table(
        [_row(*pair, scale, options.seed) for pair in _PAIRS[:: 12 if options.quick else 1] for scale in (1, 10)]
    )


def _row(task: str, genome: str, scale: int, seed: int) -> dict[str, str]:
    progress(f"{task}, {genome}, x{scale}")
    with tempfile.TemporaryDirectory() as folder:
        settings = {"task": task, "genome": genome, "seed": seed, "generations": _GENERATIONS, "shrink": 0}
        size, more = _inputs(task, genome, scale, np.random.default_rng(seed), Path(folder, "data.csv"))

        def probe(interface: str, **out: str) -> tuple[dict[str, float], int]:
            arguments = [interface, json.dumps(settings | more | out)]
            variables = {"JAX_COMPILATION_CACHE_DIR": folder, "BENCHMARK_CORES": "1"}
            _, memory, output = commands.python("tools.benchmark.probe", arguments, **variables)
            return json.loads(output), memory

        (first, memory), (later, _) = (probe("command", out=f"{folder}/{name}") for name in ("first", "later"))
        api, _ = probe("api")
    ms = 1000 / later["done"]
    evaluation = min(api["evaluation"] * api["evaluations"], api["generations"])
    return {
        "Task": task,
        "Genome": genome,
        "Size": size,
        "Command": f"{later['total']:.1f}",
        "API": f"{api['total']:.1f}",
        "Start-up": f"{later['total'] - later['generations'] - later['host']:.1f}",
        "First compile": f"{first['total'] - later['total']:.1f}",
        "Generations": str(later["done"]),
        "Evaluation": figure(evaluation * ms),
        "Variation, selection": figure((api["generations"] - evaluation) * ms),
        "Logging": figure(later["logging"] * ms),
        "Peak MB": megabytes(memory),
    }


def _inputs(task: str, genome: str, scale: int, random: np.random.Generator, file: Path) -> tuple[str, dict[str, Any]]:
    """The size in words, and the settings for it, with data that no default was tuned on."""

    def word(letters: str, length: int) -> str:
        return "".join(random.choice([*letters], length))

    if task == "sequence":
        return f"{100 * scale:,} letters", {"task.target": word("ACGT", 100 * scale)}
    if task == "classify":
        words = [word("abc", random.integers(20)) for _ in range(1000 * scale)]
        labels = [(word.count("ab") % 3 == 0) != (random.random() < 0.05) for word in words]
        file.write_text(
            "word,label\n" + "".join(f"{word},{label}\n" for word, label in zip(words, labels, strict=True))
        )
        return f"{len(words):,} words", {"task.file": str(file)}
    population = scale * config.compose({"task": task, "genome": genome})["population"]
    settings: dict[str, Any] = {"population": population}
    if task == "examples":
        words = dict.fromkeys(word("xyz", random.integers(1, 12)) for _ in range(100))
        file.write_text("input,output\n" + "".join(f"{word},{word[1:]}{word[0]}\n" for word in words))
        settings["task.file"] = str(file)
    return f"{population:,}", settings | ({"task.starts": "random"} if task in ("find_target", "dock") else {})
