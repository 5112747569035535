"""Real and wide registers: `jaxevo.evaluate` against a C interpreter, and a generation against the ranges."""

import runpy
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import jaxevo
from jaxevo.core.genome import Programs
from jaxevo.search import loop
from tools.benchmark import contenders, native, populations, report, timing
from tools.benchmark.contenders import ALL_CORES, ONE_THREAD
from tools.benchmark.peers import pole
from tools.benchmark.report import BenchmarkError, progress
from tools.benchmark.suites import Options

POLE = Path(__file__).parents[3] / "examples" / "pole.py"
SIZES, QUICK_SIZES = ((300, 10), (3000, 32)), ((300, 10),)
RANGES = {"8 levels": (0, 7), "8 bits": (0, 255), "10 bits": (0, 1023), "20 bits": (0, 2**20 - 1), "real": (0.0, 1.0)}

# A balanced pole magnifies the last bit of a float until two runs part. So they are compared over their first pushes.
_PUSHES, _COMPARED_PUSHES = 500, 40
_ROUNDED_APART = 0.005  # The share of those short runs in which a near miss may still be decided differently.


def run(options: Options) -> Iterator[str]:
    yield (
        f"The pole of examples/pole.py has four real registers, and a run has up to {_PUSHES} pushes. Populations come "
        f"from default searches. C is built with `{' '.join(native.FLAGS)}`. {contenders.LEGEND}"
    )
    sizes = QUICK_SIZES if options.quick else SIZES
    for kind in ("fsa", "tree"):
        progress(f"evolving the populations for {kind}")
        stages = populations.searched({"task": str(POLE), "genome": kind}, options.seed, sizes[-1][0])
        for size, cases in sizes:
            for stage, programs in stages.items():
                progress(f"{kind}, {size} x {cases}, {stage}")
                race = partial(field, kind, populations.first(programs, size), cases, options.seed)
                agreement = compare({name: contender() for name, contender in race(_COMPARED_PUSHES).items()})
                timings, answers = timing.race_apart(race(_PUSHES), options.rounds)
                means = " and ".join(f"{answers[name][1].mean():.1f}" for name in (contenders.DIRECT, ONE_THREAD))
                yield f"### `{kind}`, {size:,} x {cases}, {stage}"
                yield f"A run takes {means} steps in jaxevo and in C. {agreement}"
                yield timing.timing_table(timings, (ONE_THREAD,))
    yield "### A generation of 300 automata x 10 cases x 100 actions, by the range of two registers"
    yield generations(options)
    yield from timing.device_memory()


def field(kind: str, programs: Programs, cases: int, seed: int, pushes: int) -> dict[str, timing.Contender]:
    """All contenders, on the same programs and starts."""
    task = runpy.run_path(str(POLE))["task"](pushes)
    starts = task.training._replace(size=cases).sample(jax.random.key(seed))
    budget = int(task.steps_allowed(starts[0], 4 if kind == "tree" else 1))
    rows = pole.pack(jaxevo.texts(programs, task))
    in_c = partial(pole.in_c, rows, kind == "tree", np.asarray(starts), pushes, budget)
    return contenders.usual(partial(jaxevo.evaluate, task), (programs, starts), in_c)


def compare(answers: Mapping[str, Any]) -> str:
    errors, steps = answers[ALL_CORES]
    apart = max(int(((one != errors) | (other != steps)).sum()) for one, other in answers.values())
    if apart > _ROUNDED_APART * steps.size:
        raise BenchmarkError(f"jaxevo and C differ in {apart:,} of {steps.size:,} runs")
    return f"Over {_COMPARED_PUSHES} pushes, errors and steps agree in {steps.size - apart:,} of {steps.size:,} runs."


class Noise(jaxevo.World):
    """Two registers that give noise over their whole range. So a run is as long in each range."""

    actions = ("one", "other")

    def __init__(self, ends: tuple[float, float]) -> None:
        self.registers = [ends] * 2

    def reset(self, case: jax.Array) -> tuple[jax.Array, jax.Array]:
        return jnp.uint32(case), jnp.int32(0)

    def sense(self, state: tuple[jax.Array, jax.Array]) -> list[jax.Array]:
        high = self.registers[0][1]
        parts = state[0] >> 12, state[0] & 2**20 - 1
        return [part / 2**20 if isinstance(high, float) else jnp.int32(part) & high for part in parts]

    def step(self, state: tuple[jax.Array, jax.Array], action: jax.Array) -> tuple[jax.Array, jax.Array]:
        return jaxevo.random.mix(state[0] + jnp.uint32(action + 1)), state[1] + 1

    def ended(self, state: tuple[jax.Array, jax.Array]) -> jax.Array:
        return state[1] == 100


def generations(options: Options) -> str:
    """Each search has first been given 30 generations to learn to run to the end."""
    field, memory = {}, {}
    for name, ends in RANGES.items():
        progress(f"a generation at {name}")
        cases, key = jaxevo.listed(range(1, 11)), jax.random.key(options.seed)
        task = jaxevo.Task(Noise(ends), cases, cases, lambda case, state: 101 - state[1], lambda case: 200)
        algorithm = jaxevo.load_algorithm("lexicase", jaxevo.load_genome("fsa", task))
        state = loop.start(algorithm, key)
        generation = jax.jit(partial(loop.generation, task, algorithm, key)).lower(state, np.int32(0)).compile()
        for _ in range(30):
            state = generation(state, np.int32(0))[0]
        field[name] = partial(lambda generation, state: generation(state, np.int32(0))[1].errors, generation, state)
        memory[name] = generation.memory_analysis().temp_size_in_bytes
    timings, errors = timing.race_apart(field, options.rounds)
    return report.table(
        [
            {
                "Range": name,
                "ms": report.spread(timings[name].seconds, 1000),
                "Actions a run": f"{101 - errors[name].mean():.0f}",
                "Working memory, MB": f"{memory[name] / 1e6:.1f}",
            }
            for name in RANGES
        ]
    )
