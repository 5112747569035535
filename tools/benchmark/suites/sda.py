"""Self-driving automata on `sequence`: evaluation and the SDA paper's loop, against C."""

import random
import statistics
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jaxevo.tasks.fasta import read_targets
from scipy import stats

import jaxevo
from jaxevo.config import compose
from jaxevo.core.genome import Programs
from tools.benchmark import commands, contenders, native, populations, report, timing
from tools.benchmark.commands import Finished
from tools.benchmark.contenders import ONE_THREAD
from tools.benchmark.peers import sda
from tools.benchmark.report import figure, progress, ratio
from tools.benchmark.suites import Options

LONG_TARGETS = (1_000, 10_000)
SIZES, QUICK_SIZES = (500, 5_000), (500,)
ANNEALING = {"task": "sequence", "population": 50, "algorithm.moves": 100}
RUNS, QUICK_RUNS = 50, 4
QUICK_SETTINGS = {"generations": 20}


def run(options: Options) -> Iterator[str]:
    ((_, target),) = read_targets("seq0", "")
    yield from _evaluation(target, options)
    yield from _mating(target, options)


def _evaluation(shortest: str, options: Options) -> Iterator[str]:
    sizes, rng = QUICK_SIZES if options.quick else SIZES, random.Random(options.seed)
    yield (
        "The targets are the SDA paper's sequence 0 and random DNA. Evolved programs are annealed chains, taken every "
        f"{ANNEALING['algorithm.moves']} moves. All contenders give the same errors. C fills the output from flat "
        f"tables, then counts the matches; it is built with `{' '.join(native.FLAGS)}`. {contenders.LEGEND}"
    )
    for target in (shortest, *("".join(rng.choices(sda.ALPHABET, k=length)) for length in LONG_TARGETS)):
        progress(f"evolving the populations for {len(target):,} symbols")
        stages = populations.visited(ANNEALING | {"task.target": target}, options.seed, max(sizes))
        for size in sizes:
            for stage, programs in stages.items():
                title = f"{size:,} programs x {len(target):,} symbols, {stage}"
                progress(title)
                timings, errors = timing.race(field(target, populations.first(programs, size)), options.rounds)
                yield f"### {title}\n\nA program matches {len(target) - errors.mean():,.1f} symbols on average."
                yield timing.timing_table(timings, (ONE_THREAD,))
    yield from timing.device_memory()


def field(target: str, programs: Programs) -> dict[str, timing.Contender]:
    """All contenders, on the same programs. They give the errors."""
    task = jaxevo.load_task("sequence", target=target)
    automata, cases = sda.pack(jaxevo.texts(programs, task)), jax.device_put(task.cases_from([target]))

    def errors(programs: Programs, cases: Any) -> jax.Array:
        return jaxevo.evaluate(task, programs, cases).errors

    return contenders.usual(errors, (programs, cases), partial(sda.in_c, automata, target))


def _mating(target: str, options: Options) -> Iterator[str]:
    settings = {"experiment": "sda_paper", "seed": options.seed} | (QUICK_SETTINGS if options.quick else {})
    config, runs = compose(settings), QUICK_RUNS if options.quick else RUNS
    progress(f"{runs} runs in C")
    in_c = [sda.search(config, target, run) for run in range(runs)]
    finished = {ONE_THREAD: Finished(sum(run["seconds"] for run in in_c), 0, in_c)}
    with tempfile.TemporaryDirectory() as cache:
        for count in (runs, 1):
            progress(f"runs={count}")
            commands.train(settings | {"runs": count, "generations": 1}, Path(cache))
            done = finished[f"jaxevo, `runs={count}`"] = commands.train(settings | {"runs": count}, Path(cache))
            errors = sda.in_c(sda.pack([run["program"] for run in done.runs]), target, 1)()
            timing.agreed({"jaxevo": np.array([run["score"] for run in done.runs]), "C": len(target) - errors[:, 0]})
    yield (
        f"### Mating events\n\n`python -m jaxevo.train {' '.join(f'{k}={v}' for k, v in settings.items())}`, with its "
        "code in the compilation cache, against the same algorithm on flat arrays in C. The whole command includes "
        "the start of Python and the logs; a run's own time does not, and is that of one core. The C evaluator gives "
        "each of jaxevo's programs the score reported for it. Best scores are means with a 95% interval."
    )
    yield _mating_table(finished, config["algorithm"]["events"])


def _mating_table(finished: Mapping[str, Finished], events: int) -> str:
    """`events` is the number in a generation."""

    def row(name: str, done: Finished) -> dict[str, object]:
        total = events * sum(run["generations"] for run in done.runs)
        whole, own = done.seconds / total, sum(run["seconds"] for run in done.runs) / total
        return {
            "Contender": name,
            "Runs": len(done.runs),
            "Events a run": figure(round(total / len(done.runs))),
            "Seconds": figure(done.seconds),
            "Events a second, in all": figure(1 / whole),
            "Against C": ratio([in_c], [whole]),
            "In a run's own time": figure(1 / own),
            "That against C": ratio([in_c], [own]),
            "Best score": _interval([run["score"] for run in done.runs]),
        }

    in_c = finished[ONE_THREAD].seconds / events / sum(run["generations"] for run in finished[ONE_THREAD].runs)
    return report.table([row(name, done) for name, done in finished.items()])


def _interval(scores: Sequence[float]) -> str:
    margin = f" ± {stats.t.ppf(0.975, len(scores) - 1) * stats.sem(scores):.1f}" if len(scores) > 1 else ""
    return f"{statistics.mean(scores):.1f}{margin}"
