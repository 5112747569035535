"""Mealy machines in Tartarus: `jaxevo.evaluate` against a C interpreter."""

from collections.abc import Iterator
from functools import partial

import jax
import numpy as np

import jaxevo
from jaxevo.config import compose, loading
from jaxevo.core.genome import Programs, members
from jaxevo.search import loop
from tools.benchmark import contenders, native, populations, timing
from tools.benchmark.contenders import ONE_THREAD
from tools.benchmark.peers import tartarus
from tools.benchmark.report import progress
from tools.benchmark.suites import Options

SIZES, QUICK_SIZES = ((32, 64), (300, 16), (2048, 64), (2048, 256)), ((32, 64), (300, 16))  # Programs and starts.
GENERATIONS, QUICK_GENERATIONS = 500, 20


def run(options: Options) -> Iterator[str]:
    generations, task = QUICK_GENERATIONS if options.quick else GENERATIONS, jaxevo.load_task("tartarus")
    yield (
        f"Machines of 12 states, from generation {generations} of the default search, on fresh starts. C is built with "
        f"`{' '.join(native.FLAGS)}`, and is given its tables ready. {contenders.LEGEND}"
    )
    progress("evolving the population")
    evolved = _evolved(generations, options.seed)
    for size, starts in QUICK_SIZES if options.quick else SIZES:
        progress(f"{size:,} programs x {starts} starts")
        cases = jax.jit(task.training._replace(size=starts).sample)(jax.random.key(options.seed))
        timings, errors = timing.race(field(task, populations.first(evolved, size), cases), options.rounds)
        yield f"### {size:,} programs x {starts} starts\n\nAll agree, on a mean score of {10 - errors.mean():.2f}."
        yield timing.timing_table(timings, (ONE_THREAD,), steps=errors.size * 80)
    yield from timing.device_memory()


def field(task: jaxevo.Task, programs: Programs, cases: object) -> dict[str, timing.Contender]:
    """All contenders, on the same programs and starts."""
    rooms = [task.describe(case, case)["input"] for case in members(cases)]
    machines = tartarus.pack_machines(jaxevo.texts(programs, task), task.world.readings)
    in_c = partial(tartarus.in_c, machines, tartarus.pack_starts(rooms))
    return contenders.usual(lambda *given: jaxevo.evaluate(task, *given).errors, (programs, cases), in_c)


def _evolved(generations: int, seed: int) -> Programs:
    config, key = compose({"task": "tartarus"}), jax.random.key(seed)
    task = loading.build_task(config)
    algorithm = loading.build_algorithm(config, loading.build_genome(config, task))
    generation = jax.jit(lambda now: loop.generation(task, algorithm, key, now, np.int32(0))[0])
    now = jax.jit(partial(loop.start, algorithm))(key)
    for _ in range(generations):
        now = generation(now)
    return jax.device_get(algorithm.members(now.algorithm))
