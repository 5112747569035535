"""`jaxevo.train` on the CPU: time and memory from a thousand programs to a million, and two cores against one."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from jaxevo.config import compose, loading
from jaxevo.core.genome import blank
from jaxevo.core.xla import cores
from jaxevo.runs.compile import memory
from tools.benchmark import commands, report
from tools.benchmark.commands import Finished
from tools.benchmark.report import BenchmarkError, figure, megabytes, progress, ratio
from tools.benchmark.suites import Options

SIZES, QUICK_SIZES = (1_000, 10_000, 100_000, 1_000_000), (1_000, 10_000)
LARGE = 100_000  # The run that is also made on one core.
MANY, QUICK_MANY = {"runs": 40, "generations": 100}, {"runs": 4, "generations": 10}
GENERATIONS = 5  # Too few for any size to solve the task, or to pull ahead and so run longer programs.


def run(options: Options) -> Iterator[str]:
    if not hasattr(os, "sched_setaffinity") or cores() < 2:
        raise BenchmarkError("the scaling suite needs Linux and two cores")
    search = {"task": "switch", "seed": options.seed, "shrink": 0}
    sizes = QUICK_SIZES if options.quick else SIZES
    singles = {size: search | {"population": size, "generations": GENERATIONS} for size in sizes}
    with tempfile.TemporaryDirectory() as cache:
        train = partial(_train, Path(cache))
        on_two = {size: train(settings, 2) for size, settings in singles.items()}
        yield (
            f"`task=switch`, for {GENERATIONS} generations on two cores, at a later start. A generation's time is the "
            "median, with breeding, evaluation, selection, distinct elites and diversity measures. Peak memory is that "
            "of the whole command, with compiling and checkpoints; the estimate is what decides a refusal."
        )
        yield report.table([_row(singles[size], done) for size, done in on_two.items()])
        large, many = min(LARGE, max(sizes)), search | (QUICK_MANY if options.quick else MANY)
        a_generation = train(singles[large], 1).generation, on_two[large].generation
        whole = [train(many, count).seconds for count in (1, 2)]
    yield "### Two cores against one"
    times = {
        f"a generation of {large:,} programs": a_generation,
        f"the command with `runs={many['runs']} generations={many['generations']}`, at a later start": whole,
    }
    yield report.table(
        [
            {"Work": name, "One core, s": figure(one), "Two cores, s": figure(two), "Ratio": ratio([one], [two])}
            for name, (one, two) in times.items()
        ]
    )


def _train(cache: Path, settings: Mapping[str, Any], count: int) -> Finished:
    """Timed at a later start, since at the first the compiler works beside the search. Memory is the greater peak."""
    progress(" ".join(f"{key}={value}" for key, value in settings.items()) + f" on {count} of the cores")
    train = partial(commands.train, cache=cache, JAX_PLATFORMS="cpu", BENCHMARK_CORES=str(count))
    first, later = train({**settings, "generations": 1}), train(settings)
    return later._replace(memory=max(first.memory, later.memory))


def _row(settings: Mapping[str, Any], done: Finished) -> dict[str, str]:
    config = compose(settings)
    task = loading.build_task(config)
    one = memory.needed(config, task, blank(loading.build_genome(config, task)))
    return {
        "Programs": f"{config['population']:,}",
        "A generation, ms": figure(done.generation * 1e3),
        "For each program, µs": figure(done.generation * 1e6 / config["population"]),
        "Peak memory, MB": megabytes(done.memory),
        "Estimate, MB": megabytes(memory.START + 2 * one),
    }
