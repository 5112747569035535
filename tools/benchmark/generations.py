"""Time whole generations of some searches on JAX's first platform, shared out as `train` does. It prints JSON."""

import json
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from jaxevo.commands.startup import configure_jax
from jaxevo.config import compose
from jaxevo.core.checks import MAX_INT32
from jaxevo.runs.schedule.stages import Shared, Stage, stages_of


def seconds_a_generation(stage: Stage, calls: int, generations: int) -> float:
    """For all its runs: the median over some calls, of which the first only warms up.

    Each worker advances one batch. Further runs would wait for their turn, so they count in proportion.
    """
    layout = stage.compiled.layout

    def advanced(batch: list[tuple[int, Any]], until: int) -> list[tuple[int, Any]]:
        limits = np.int32([until, MAX_INT32, MAX_INT32])
        blocks = stage.compiled.advance([(stage.run_id(run), progress, *limits) for run, progress in batch])[0]
        return [(run, block.progress) for (run, _), block in zip(batch, blocks, strict=True)]

    numbers, times = np.arange(layout.workers * layout.width).reshape(layout.workers, -1), []
    batches = [[(run, stage.start(run, None, 0)) for run in row] for row in numbers]
    with ThreadPoolExecutor(layout.workers) as pool:
        for call in range(calls + 1):
            began = time.perf_counter()
            batches = [*pool.map(advanced, batches, [(call + 1) * generations] * len(batches))]
            times.append(time.perf_counter() - began)
    return statistics.median(times[1:]) / generations * stage.runs / numbers.size


def main(searches: dict[str, tuple[dict[str, Any], int]], calls: int) -> None:
    """Each search has its settings, and the generations of a call."""
    configure_jax()
    stages = {}
    for name, (settings, _) in searches.items():  # Each compiles while the next is traced.
        stages[name] = stages_of(compose(settings), Shared())[0]
        stages[name].compiled.prepare_search()
    for stage in stages.values():
        stage.compiled.advance([(stage.run_id(0), stage.start(0, None, 0), *np.int32([0, 0, 0]))])
    seconds = {}
    for name, stage in stages.items():
        seconds[name] = seconds_a_generation(stage, calls, searches[name][1])
        print(f"{name}: {seconds[name] * 1000:.2f} ms", file=sys.stderr, flush=True)
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]), int(sys.argv[2]))
