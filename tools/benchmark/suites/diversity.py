"""What archives and migration cost: evaluations a second against `generational`'s, at several populations."""

import statistics
from collections.abc import Callable, Iterator
from functools import partial

import jax
import numpy as np

from jaxevo import config
from jaxevo.config import loading
from jaxevo.search import loop
from tools.algorithms import TASKS
from tools.benchmark import report, timing
from tools.benchmark.suites import Options

BASELINE = "generational"
CONTENDERS = {
    BASELINE: {"algorithm": BASELINE},
    "islands": {"algorithm": "islands", config.BASE: BASELINE},
    "map_elites": {"algorithm": "map_elites"},
    "novelty": {"algorithm": "novelty"},
}
_SMALL = 300  # At this size a search's speed depends much on what it happens to evolve, so several are timed.
# Task, population, generations. The first rows have an exchange of migrants; the last shows how time grows.
RACES = [*((task, _SMALL, 25) for task in TASKS), ("switch", 30_000, 2)]
QUICK_RACES = [("sequence", 16, 2)]


def run(options: Options) -> Iterator[str]:
    yield (
        f"Each algorithm has its defaults for the task, and the islands run `{BASELINE}`. A timing is of whole "
        "generations on one device, with their logged figures, after as many to warm up. Each algorithm evolves other "
        "programs, which take other times to run. Figures are thousands of evaluations a second, from the median time, "
        f"and their share of `{BASELINE}`'s."
    )
    yield report.table([_row(*race, options) for race in (QUICK_RACES if options.quick else RACES)])


def _row(task: str, population: int, generations: int, options: Options) -> dict[str, object]:
    report.progress(f"{task}, {population:,} programs")
    common, counts = TASKS[task][0] | {"population": population}, {}  # type: ignore[var-annotated]
    seeds = range(options.seed, options.seed + (options.seeds if population <= _SMALL else 1))
    calls = {name: _searches(common | own, generations, seeds) for name, own in CONTENDERS.items()}
    timings, _ = timing.race(
        {name: partial(_count, counts, name, call) for name, call in calls.items()}, options.rounds
    )
    rates = {name: counts[name] / statistics.median(timed.seconds) for name, timed in timings.items()}
    cells = {name: f"{report.figure(rate / 1000)} ({rate / rates[BASELINE]:.0%})" for name, rate in rates.items()}
    return {"Task": task, "Population": f"{population:,}", **cells}


def _searches(settings: dict, generations: int, seeds: range) -> Callable[[], int]:
    """A call that makes the same generations of each seed's search every time, and counts their evaluations."""
    composed, keys = config.compose(settings), [jax.random.key(seed) for seed in seeds]
    task = loading.build_task(composed)
    algorithm = loading.build_algorithm(composed, loading.build_genome(composed, task))
    start, never = jax.jit(partial(loop.start, algorithm)), np.int32(2 * generations + 1)

    def advance(key: jax.Array, progress: loop.Progress) -> loop.Block:
        return loop.advance(task, algorithm, key, progress, progress.generation + generations, never, np.int32(0))

    compiled = jax.jit(advance).lower(keys[0], start(keys[0])).compile()
    warm = [(key, compiled(key, start(key)).progress) for key in keys]
    return lambda: sum(int(np.sum(jax.device_get(compiled(*search).evaluations))) for search in warm)


def _count(counts: dict[str, int], name: str, call: Callable[[], int]) -> None:
    """Gives no answer, since those of different algorithms cannot be the same."""
    counts[name] = call()
