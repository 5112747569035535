"""Automata in the arenas and on the floor: `jaxevo.evaluate` against a C interpreter."""

from collections.abc import Iterator, Mapping
from functools import partial
from importlib import resources
from typing import Any

import jax
import numpy as np
import yaml

import jaxevo
from jaxevo.config import compose, loading
from jaxevo.core.genome import Programs
from tools.benchmark import contenders, native, populations, timing
from tools.benchmark.contenders import ALL_CORES, ONE_THREAD
from tools.benchmark.peers import robots
from tools.benchmark.report import BenchmarkError, progress
from tools.benchmark.suites import Options

ARENAS = {"complex": "find_target", "fence": "find_target", "ten_around": "find_target", "dock": "dock"}
QUICK_ARENAS = ("complex", "dock")
PROGRAMS, STARTS = 1000, 32
QUICK_PROGRAMS = 100

_CLOSE = 0.01  # Errors agree to this, beyond the rounding of a float32.
_ROUNDED_APART = 0.001  # The share of runs in which float32 and C's doubles may decide a near miss differently.


def run(options: Options) -> Iterator[str]:
    size = QUICK_PROGRAMS if options.quick else PROGRAMS
    yield (
        f"{size:,} programs x {STARTS} random starts. Populations come from default searches on the listed starts. C "
        f"is built with `{' '.join(native.FLAGS)}`, and reads a sensor only when a condition asks for it. "
        f"{contenders.LEGEND}"
    )
    for arena in QUICK_ARENAS if options.quick else ARENAS:
        progress(f"evolving the populations for {arena}")
        for stage, programs in populations.searched(settings_of(arena), options.seed, size).items():
            progress(f"{arena}, {stage}")
            everyone = field(arena, populations.first(programs, size), options.seed)
            timings, answers = timing.race_apart(everyone, options.rounds)
            yield f"### `{arena}`, {stage}\n\n{compare(answers)}"
            yield timing.timing_table(timings, (ONE_THREAD,))
    yield from timing.device_memory()


def settings_of(arena: str) -> dict[str, Any]:
    return {"task": ARENAS[arena], "task.arena": arena, "genome": "fsa"}


def field(arena: str, programs: Programs, seed: int) -> dict[str, timing.Contender]:
    """All contenders, on the same programs and starts."""
    config = compose(settings_of(arena) | {"task.starts": "random", "task.cases": STARTS})
    task = loading.build_task(config)
    cases = jax.jit(task.training.sample)(jax.random.key(seed))
    plan = yaml.safe_load((resources.files("jaxevo.tasks") / "arenas" / f"{arena}.yaml").read_text())
    automata = robots.pack_automata(jaxevo.texts(programs, task))
    in_c = partial(robots.in_c, automata, plan, np.stack(cases.start, 1), config["task"])
    return contenders.usual(partial(jaxevo.evaluate, task), (programs, cases), in_c)


def compare(answers: Mapping[str, Any]) -> str:
    errors, steps = answers[ALL_CORES]
    apart = {
        name: int((~np.isclose(own_errors, errors, 1e-6, _CLOSE) | (own_steps != steps)).sum())
        for name, (own_errors, own_steps) in answers.items()
    }
    worst = max(apart, key=apart.__getitem__)
    if apart[worst] > _ROUNDED_APART * steps.size:
        raise BenchmarkError(f"'{worst}' and '{ALL_CORES}' differ in {apart[worst]:,} of {steps.size:,} runs")
    return (
        f"A run takes {steps.mean():.1f} steps on average. Errors and steps agree in {steps.size - apart[worst]:,} of "
        f"{steps.size:,} runs."
    )
