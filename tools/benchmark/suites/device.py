"""Tapes, robots and SDAs on the device that JAX finds, at a size that fills a GPU."""

import random
import shutil
from collections.abc import Iterator, Mapping
from typing import Any

import jax

from jaxevo.core import xla
from tools.benchmark import native, populations, tape_races, timing
from tools.benchmark.contenders import ALL_CORES, DIRECT, IN_JIT, ONE_THREAD
from tools.benchmark.peers import tape_arrays
from tools.benchmark.peers.sda import ALPHABET
from tools.benchmark.report import progress
from tools.benchmark.suites import Options, robots, sda
from tools.benchmark.tape_races import AUTOMATA

ON_ACCELERATOR, ON_CPU, QUICK = 65_536, 2_048, 128  # Programs.
CASES, SYMBOLS, ARENA = robots.STARTS, 1_000, "complex"
DISTINCT = 1_024  # Programs that are evolved for each race, and repeated to fill it.

CUDA, SHAPE = "CUDA C", "the accelerator's shape, on this CPU"


def run(options: Options) -> Iterator[str]:
    size = QUICK if options.quick else ON_ACCELERATOR if xla.is_vectorised() else ON_CPU
    yield (
        f"{size:,} programs on the {_device()}: up to {DISTINCT:,} from part-way through default searches, repeated. C "
        "runs on the CPU. The contenders' answers are checked against each other, and only steps that a run really "
        f"makes are counted. {timing.LEGEND}"
    )
    yield from _tapes(size, options)
    yield from _robots(size, options)
    yield from _sequences(size, options)
    yield from timing.device_memory()


def _tapes(size: int, options: Options) -> Iterator[str]:
    others, note = dict(AUTOMATA.others), "CUDA C is left out: it needs nvcc and an NVIDIA GPU."
    if shutil.which("nvcc") and "NVIDIA" in _device():
        others[CUDA], note = tape_arrays.in_cuda, f"CUDA C is built with `{' '.join(native.CUDA_FLAGS)}`."
    elif shutil.which("nvcc"):
        native.library("fsa.cu")
        note = "CUDA C compiles, but there is no NVIDIA GPU to run it."
    programs = _evolved({"task": "switch", "genome": "fsa"}, size, options)
    field = tape_races.field(AUTOMATA._replace(others=others), programs, CASES, options.seed)
    timings, outcome = timing.race(_on_device(field), options.rounds)
    yield f"### Automata on `switch`, x {CASES} words\n\nA run takes {outcome.steps.mean():.1f} steps. {note}"
    yield timing.timing_table(timings, (ALL_CORES, *others), outcome.steps.sum(dtype=int))


def _robots(size: int, options: Options) -> Iterator[str]:
    field = robots.field(ARENA, _evolved(robots.settings_of(ARENA), size, options), options.seed)
    timings, answers = timing.race_apart(_on_device(field), options.rounds)
    yield f"### Automata in the arena `{ARENA}`, x {CASES} starts\n\n{robots.compare(answers)}"
    yield timing.timing_table(timings, (ALL_CORES,), answers[DIRECT].steps.sum(dtype=int))


def _sequences(size: int, options: Options) -> Iterator[str]:
    progress("SDAs")
    target = "".join(random.Random(options.seed).choices(ALPHABET, k=SYMBOLS))
    evolved = populations.visited(sda.ANNEALING | {"task.target": target}, options.seed, min(size, DISTINCT))["evolved"]
    timings, _ = timing.race(_on_device(sda.field(target, populations.first(evolved, size))), options.rounds)
    yield f"### SDAs on {SYMBOLS:,} symbols of random DNA\n\nA step is a symbol written."
    yield timing.timing_table(timings, (ALL_CORES,), size * SYMBOLS)


def _evolved(settings: Mapping[str, Any], size: int, options: Options) -> Any:
    progress(f"automata on {settings['task']}")
    stages = populations.searched(settings, options.seed, min(size, DISTINCT))
    return populations.first(populations.first(stages[populations.STAGES[1]], min(size, DISTINCT)), size)


def _on_device(field: Mapping[str, timing.Contender]) -> dict[str, timing.Contender]:
    """Without the contenders that only a CPU tells apart. A CPU also runs the accelerator's shape, to check it."""

    def in_wide_shape() -> Any:
        with xla.vectorised(True):
            return field[DIRECT]()

    kept = {name: contender for name, contender in field.items() if name not in (IN_JIT, ONE_THREAD)}
    return kept if xla.is_vectorised() else kept | {SHAPE: in_wide_shape}


def _device() -> str:
    return jax.local_devices()[0].device_kind
