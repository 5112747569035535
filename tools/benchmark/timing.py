"""Time functions that should give the same answer, in turn, so that a change in the machine's load hits them all."""

import ctypes
import gc
import math
import re
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np

from tools.benchmark import report
from tools.benchmark.report import BenchmarkError

Contender = Callable[[], Any]  # Returns a pytree of arrays.

_SAMPLE_SECONDS = 0.1  # A quicker call is repeated for about this long, and a timing is the mean.
_ENOUGH_SECONDS, _FEWEST_ROUNDS = 10, 3  # A contender that has had both sits out the remaining rounds.
_IDLE_SECONDS, _IDLE_CHECKS = 0.02, 100

LEGEND = (
    "Times are medians, with the least and the greatest. Compile time is what the first call takes beyond the median, "
    "and peak memory is what that call adds to the resident memory of the process."
)


@dataclass
class Timing:
    first: float  # Seconds of the first call, with tracing and compilation.
    memory: int | None  # Bytes that the first call added at its peak.
    seconds: list[float] = field(default_factory=list)  # Of a call, in each round.
    processor: list[float] = field(default_factory=list)  # The same in processor time, over all threads.

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


def race(contenders: Mapping[str, Contender], rounds: int) -> tuple[dict[str, Timing], Any]:
    """Each contender's timing, and the answer that they all gave."""
    jax.clear_caches()
    timings, answers = {}, {}
    for name, contender in contenders.items():
        timings[name], answers[name] = _first_call(contender)
    answer = agreed(answers)
    repeats = {name: _repeats(contenders[name]) for name in contenders}
    for turn in range(rounds):
        for name in reversed(list(contenders)) if turn % 2 else contenders:
            if turn < _FEWEST_ROUNDS or sum(timings[name].seconds) < _ENOUGH_SECONDS:
                seconds, processor = timed(contenders[name], repeats[name])
                timings[name].seconds.append(seconds)
                timings[name].processor.append(processor)
    return timings, answer


def race_apart(contenders: Mapping[str, Contender], rounds: int) -> tuple[dict[str, Timing], dict[str, Any]]:
    """As `race`, with each contender's own answer, where floats or draws keep them from being the same."""

    def silently(contender: Contender) -> None:
        jax.block_until_ready(contender())

    timings, _ = race({name: partial(silently, contender) for name, contender in contenders.items()}, rounds)
    return timings, {name: jax.tree.map(np.array, contender()) for name, contender in contenders.items()}


def agreed(answers: Mapping[str, Any]) -> Any:
    """The first of the answers, if every other is exactly the same."""
    (first, answer), *others = answers.items()
    for name, other in others:
        for part, (ours, theirs) in enumerate(zip(jax.tree.leaves(answer), jax.tree.leaves(other), strict=True)):
            if not np.array_equal(ours, theirs):
                raise BenchmarkError(f"'{first}' and '{name}' differ in part {part}: {_difference(ours, theirs)}")
    return answer


def timing_table(timings: Mapping[str, Timing], baselines: Sequence[str], steps: int = 0) -> str:
    """A row for each contender, with its speed as a multiple of each baseline's, and in a call's `steps` if given."""
    return report.table(
        [
            {
                "Contender": name,
                "ms": report.spread(timing.seconds, 1000),
                **({"Million steps a second": report.figure(steps / 1e6 / timing.median)} if steps else {}),
                **{f"Against {other}": report.ratio(timings[other].seconds, timing.seconds) for other in baselines},
                "Compile, s": f"{max(0, timing.first - timing.median):.2f}",
                "Peak memory, MB": report.megabytes(timing.memory),
            }
            for name, timing in timings.items()
        ]
    )


def device_memory() -> list[str]:
    """A sentence on the peak memory of an accelerator, or nothing on a CPU."""
    peak = (jax.local_devices()[0].memory_stats() or {}).get("peak_bytes_in_use")
    return [f"Peak device memory so far, over all contenders: {report.megabytes(peak)} MB."] if peak else []


def _difference(ours: np.ndarray, theirs: np.ndarray) -> str:
    if ours.shape != theirs.shape:
        return f"the shape {ours.shape} against {theirs.shape}"
    places = np.argwhere(np.asarray(ours) != np.asarray(theirs)).tolist()
    first = tuple(places[0])
    return f"{ours[first]} against {theirs[first]} at {first}, and {len(places) - 1:,} more"


def _first_call(contender: Contender) -> tuple[Timing, Any]:
    before = _reset_peak_memory()
    began = time.perf_counter()
    answer = jax.block_until_ready(contender())
    seconds = time.perf_counter() - began
    added = None if before is None else max(0, _peak_memory() - before)
    return Timing(seconds, added), jax.tree.map(np.array, answer)


def _repeats(contender: Contender) -> int:
    return math.ceil(_SAMPLE_SECONDS / timed(contender)[0])


def timed(contender: Contender, repeats: int = 1) -> tuple[float, float]:
    """The seconds of a call, by the clock and in processor time."""
    _wait_until_idle()
    began, used = time.perf_counter(), time.process_time()
    for _ in range(repeats):
        jax.block_until_ready(contender())
    return (time.perf_counter() - began) / repeats, (time.process_time() - used) / repeats


def _wait_until_idle() -> None:
    """OpenMP's threads and XLA's spin for a while after their work, which would slow the next contender."""
    for _ in range(_IDLE_CHECKS):
        used = time.process_time()
        time.sleep(_IDLE_SECONDS)
        if time.process_time() - used < _IDLE_SECONDS / 4:
            return
    raise BenchmarkError("idle threads keep spinning; unset OMP_WAIT_POLICY and GOMP_SPINCOUNT")


def _reset_peak_memory() -> int | None:
    """Lower the peak of resident memory to the present amount, and return it. Only Linux with glibc can."""
    gc.collect()
    try:
        ctypes.CDLL(None).malloc_trim(0)  # Or a contender would reuse what another freed, and seem to need none.
        Path("/proc/self/clear_refs").write_text("5")
        return _peak_memory()
    except (AttributeError, IndexError, OSError):
        return None


def _peak_memory() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
