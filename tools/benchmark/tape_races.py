"""`jaxevo.evaluate` against an interpreter in C, on evolved populations of any kind, on `switch`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np

import jaxevo
from jaxevo.kernel import cores
from tools.benchmark import native, populations, timing
from tools.benchmark.peers import fsa_arrays, switch, tape_arrays
from tools.benchmark.report import progress
from tools.benchmark.suites import Options
from tools.benchmark.suites.evaluation import ONE_THREAD, PAPER_WORDS, QUICK_SIZES, SIZES
from tools.benchmark.words import words_of

GENERATIONS = 100  # The most of one search, so that pooling enough of them takes about a minute.
_STAGES = {"half-way": populations.STAGES[1], "at the end": populations.STAGES[2]}


class Peer(NamedTuple):
    source: str
    pack: Callable[[Sequence[str]], np.ndarray]
    max_steps: int
    race: Callable = timing.race


def introduction(peer: Peer) -> str:
    return (
        f"Words have {PAPER_WORDS['min_length']} to {PAPER_WORDS['max_length']} cells, and a run at most "
        f"{peer.max_steps:,} steps. Populations come from default searches of up to {GENERATIONS} generations, as many "
        f"as it takes to fill them. C is built with `{' '.join(native.FLAGS)}`. {timing.LEGEND}"
    )


def races(name: str, settings: Mapping[str, Any], peer: Peer, options: Options) -> Iterator[str]:
    sizes = QUICK_SIZES if options.quick else SIZES
    progress(f"evolving {name}")
    stages = populations.searched(
        {"task": "switch", "generations": GENERATIONS} | settings, options.seed, max(sizes)[0]
    )
    for size, words in sizes:
        task = jaxevo.load_task("switch", max_steps=peer.max_steps, cases=words, **PAPER_WORDS)
        cases = jax.jit(task.training.sample)(jax.random.key(options.seed))
        tapes = fsa_arrays.pack_cases([switch.case_of(word) for word in words_of(cases)])
        evaluate = partial(jaxevo.evaluate, task)
        for when, stage in _STAGES.items():
            title = f"{size:,} {name} x {words} words, {when}"
            progress(title)
            programs = populations.first(stages[stage], size)
            in_c = partial(
                tape_arrays.in_c, peer.source, peer.pack(jaxevo.texts(programs, task)), tapes, peer.max_steps
            )
            contenders = {
                "`jaxevo.evaluate`": partial(evaluate, programs, cases),
                "`jaxevo.evaluate` in `jit`": partial(jax.jit(evaluate), programs, cases),
                ONE_THREAD: in_c(1),
                "C, all cores": in_c(cores()),
            }
            timings, outcome = peer.race(contenders, options.rounds)
            mean_size = jax.vmap(lambda program: program.size())(programs).mean()
            yield f"### {title}\n\nThe mean size is {mean_size:.1f}, and the mean run {outcome.steps.mean():.1f} steps."
            yield timing.timing_table(timings, (ONE_THREAD,))
