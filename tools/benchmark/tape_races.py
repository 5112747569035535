"""`jaxevo.evaluate` against an interpreter in C, on populations of any kind, on `switch`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

import jaxevo
from jaxevo.core import arrays
from jaxevo.core.genome import Programs
from tools.benchmark import contenders, native, populations, timing
from tools.benchmark.contenders import ONE_THREAD
from tools.benchmark.peers import plain_scan, switch, tape_arrays
from tools.benchmark.report import progress
from tools.benchmark.suites import Options
from tools.benchmark.words import words_of

SIZES, QUICK_SIZES = ((300, 10), (16_384, 32)), ((300, 10),)  # Programs and words.
MAX_STEPS = 300
PAPER_WORDS = {"min_length": 10, "max_length": 60, "short": 0, "unusual": 0}
PLAIN = "plain vmap(scan)"


class Peer(NamedTuple):
    source: str
    pack: Callable[[Sequence[str]], np.ndarray]
    max_steps: int = MAX_STEPS
    race: Callable = timing.race
    others: Mapping[str, Callable] = {}  # By name: (packed programs, tapes, max_steps) -> a contender
    generations: int = 100  # The most of one search, so that pooling enough of them takes about a minute.
    stages: Sequence[str] = populations.STAGES[1:]


AUTOMATA = Peer(
    "fsa.c",
    tape_arrays.pack_automata,
    others={PLAIN: plain_scan.in_plain_jax},
    generations=1000,
    stages=populations.STAGES,
)


def introduction(peer: Peer) -> str:
    return (
        f"Words have {PAPER_WORDS['min_length']} to {PAPER_WORDS['max_length']} cells, and a run at most "
        f"{peer.max_steps:,} steps. Populations come from default searches of up to {peer.generations:,} generations, "
        f"as many as it takes to fill them. C is built with `{' '.join(native.FLAGS)}`. {contenders.LEGEND}"
    )


def races(name: str, settings: Mapping[str, Any], peer: Peer, options: Options) -> Iterator[str]:
    sizes = QUICK_SIZES if options.quick else SIZES
    progress(f"evolving {name}")
    search = {"task": "switch", "generations": peer.generations} | settings
    stages = populations.searched(search, options.seed, max(sizes)[0])
    for size, words in sizes:
        for stage in peer.stages:
            title = f"{size:,} {name} x {words} words, {stage}"
            progress(title)
            programs = populations.first(stages[stage], size)
            timings, outcome = peer.race(field(peer, programs, words, options.seed), options.rounds)
            mean_size = jax.vmap(lambda program: program.size())(programs).mean()
            yield f"### {title}\n\nThe mean size is {mean_size:.1f}, and the mean run {outcome.steps.mean():.1f} steps."
            yield timing.timing_table(timings, (ONE_THREAD, *peer.others))


def field(peer: Peer, programs: Programs, words: int, seed: int, times: int = 1) -> dict[str, timing.Contender]:
    """All contenders, on the same words and programs, which are taken so many `times` over."""
    task = jaxevo.load_task("switch", max_steps=peer.max_steps, cases=words, **PAPER_WORDS)
    cases = jax.jit(task.training.sample)(jax.random.key(seed))
    tapes = tape_arrays.pack_cases([switch.case_of(word) for word in words_of(cases)])
    batch = np.concatenate([peer.pack(jaxevo.texts(programs, task))] * times), tapes, peer.max_steps
    programs = arrays.join(*[programs] * times)
    usual = contenders.usual(
        lambda *arguments: jaxevo.evaluate(task, *arguments),
        (programs, cases),
        lambda threads: tape_arrays.in_c(peer.source, *batch, threads),
    )
    return usual | {name: other(*batch) for name, other in peer.others.items()}
