"""Automata in the arenas and on the floor: `jaxevo.evaluate` against a C interpreter."""

from collections.abc import Iterator, Mapping
from functools import partial
from importlib import resources
from typing import Any

import jax
import numpy as np
import yaml

import jaxevo
from jaxevo import loading
from jaxevo.config import compose
from jaxevo.genomes.base import Programs
from jaxevo.kernel import cores
from tools.benchmark import native, populations, timing
from tools.benchmark.peers import robots
from tools.benchmark.report import BenchmarkError, progress
from tools.benchmark.suites import Options

ARENAS = {"complex": "find_target", "fence": "find_target", "ten_around": "find_target", "dock": "dock"}
QUICK_ARENAS = ("complex", "dock")
PROGRAMS, STARTS = 1000, 32
QUICK_PROGRAMS = 100
ONE_THREAD = "C, one thread"

_CLOSE = 0.01  # Errors agree to this, beyond the rounding of a float32.
_ROUNDED_APART = 0.001  # The share of runs in which float32 and C's doubles may decide a near miss differently.


def run(options: Options) -> Iterator[str]:
    size = QUICK_PROGRAMS if options.quick else PROGRAMS
    yield (
        f"{size:,} programs x {STARTS} random starts. Populations come from default searches on the listed starts. C "
        f"is built with `{' '.join(native.FLAGS)}`, and reads a sensor only when a condition asks for it. On a CPU, "
        f"`jaxevo.evaluate` may use every core when called directly, and one inside `jit`. {timing.LEGEND}"
    )
    for arena in QUICK_ARENAS if options.quick else ARENAS:
        progress(f"evolving the populations for {arena}")
        settings = {"task": ARENAS[arena], "task.arena": arena, "genome": "fsa"}
        config = compose(settings | {"task.starts": "random", "task.cases": STARTS})
        task = loading.build_task(config)
        cases = jax.jit(task.training.sample)(jax.random.key(options.seed))
        for stage, programs in populations.searched(settings, options.seed, size).items():
            progress(f"{arena}, {stage}")
            contenders = _contenders(task, config["task"], populations.first(programs, size), cases)
            # Floats seldom agree exactly, so the race is given no answers, and they are compared here.
            timings, _ = timing.race({name: partial(_wait, call) for name, call in contenders.items()}, options.rounds)
            yield f"### `{arena}`, {stage}\n\n{_compare(contenders)}"
            yield timing.timing_table(timings, (ONE_THREAD,))
    yield from timing.device_memory()


def _contenders(
    task: jaxevo.Task, settings: Mapping[str, Any], programs: Programs, cases: Any
) -> dict[str, timing.Contender]:
    arena = yaml.safe_load((resources.files("jaxevo.tasks") / "arenas" / f"{settings['arena']}.yaml").read_text())
    automata = robots.pack_automata(jaxevo.texts(programs, task))
    in_c, evaluate = partial(robots.in_c, automata, arena, np.stack(cases.start, 1), settings), jaxevo.evaluate
    return {
        "`jaxevo.evaluate`": partial(evaluate, task, programs, cases),
        "`jaxevo.evaluate` in `jit`": partial(jax.jit(partial(evaluate, task)), programs, cases),
        ONE_THREAD: in_c(1),
        "C, all cores": in_c(cores()),
    }


def _wait(contender: timing.Contender) -> None:
    jax.block_until_ready(contender())


def _compare(contenders: Mapping[str, timing.Contender]) -> str:
    answers = {name: tuple(map(np.array, contender())) for name, contender in contenders.items()}
    errors, steps = answers[ONE_THREAD]
    apart = {
        name: int((~np.isclose(own_errors, errors, 1e-6, _CLOSE) | (own_steps != steps)).sum())
        for name, (own_errors, own_steps) in answers.items()
    }
    worst = max(apart, key=apart.__getitem__)
    if apart[worst] > _ROUNDED_APART * steps.size:
        raise BenchmarkError(f"'{worst}' and '{ONE_THREAD}' differ in {apart[worst]:,} of {steps.size:,} runs")
    return (
        f"A run takes {steps.mean():.1f} steps on average. Errors and steps agree in {steps.size - apart[worst]:,} of "
        f"{steps.size:,} runs."
    )
