"""Automata on `switch`: `jaxevo.evaluate` against a C interpreter and plain vmap(scan)."""

from collections.abc import Iterator
from functools import partial

import jax

import jaxevo
from jaxevo.genomes.base import Programs
from jaxevo.kernel import cores
from tools.benchmark import native, populations, timing
from tools.benchmark.peers import fsa, fsa_arrays, switch
from tools.benchmark.report import progress
from tools.benchmark.suites import Options
from tools.benchmark.words import words_of

SIZES, QUICK_SIZES = ((300, 10), (16_384, 32)), ((300, 10),)  # Programs and words.
MAX_STEPS = 300
PAPER_WORDS = {"min_length": 10, "max_length": 60, "short": 0, "unusual": 0}

ONE_THREAD, PLAIN = "C, one thread", "plain vmap(scan)"


def run(options: Options) -> Iterator[str]:
    sizes = QUICK_SIZES if options.quick else SIZES
    progress("evolving the populations")
    stages = populations.searched({"task": "switch", "genome": "fsa"}, options.seed, max(sizes)[0])
    yield (
        f"Words have {PAPER_WORDS['min_length']} to {PAPER_WORDS['max_length']} cells, and a run at most {MAX_STEPS} "
        "steps. Populations come from default searches, as many as it takes to fill them. All contenders give the "
        f"same wrong cells and steps for every run. C is built with `{' '.join(native.FLAGS)}`. On a CPU, "
        f"`jaxevo.evaluate` may use every core when called directly, and one inside `jit`. {timing.LEGEND}"
    )
    for size, words in sizes:
        task = jaxevo.load_task("switch", max_steps=MAX_STEPS, cases=words, **PAPER_WORDS)
        cases = jax.jit(task.training.sample)(jax.random.key(options.seed))
        for stage, programs in stages.items():
            title = f"{size:,} programs x {words} words, {stage}"
            progress(title)
            timings, outcome = timing.race(_contenders(task, populations.first(programs, size), cases), options.rounds)
            yield f"### {title}\n\nA run takes {outcome.steps.mean():.1f} steps on average."
            yield timing.timing_table(timings, (ONE_THREAD, PLAIN))
    yield from timing.device_memory()


def _contenders(task: jaxevo.Task, programs: Programs, cases: jaxevo.TapeCase) -> dict[str, timing.Contender]:
    automata = fsa_arrays.pack_automata([fsa.parse(text) for text in jaxevo.texts(programs, task)])
    tapes = fsa_arrays.pack_cases([switch.case_of(word) for word in words_of(cases)])
    evaluate = partial(jaxevo.evaluate, task)
    return {
        "`jaxevo.evaluate`": partial(evaluate, programs, cases),
        "`jaxevo.evaluate` in `jit`": partial(jax.jit(evaluate), programs, cases),
        ONE_THREAD: fsa_arrays.in_c(automata, tapes, MAX_STEPS, 1),
        "C, all cores": fsa_arrays.in_c(automata, tapes, MAX_STEPS, cores()),
        PLAIN: fsa_arrays.in_plain_jax(automata, tapes, MAX_STEPS),
    }
