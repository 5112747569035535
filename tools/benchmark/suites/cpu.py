"""The main figures for a CPU in one table: evaluation, mating events and whole generations, against C and DEAP."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh
from jaxevo.tasks.fasta import read_targets
from scipy import stats

from jaxevo.config import compose
from jaxevo.core.xla import cores
from tools.benchmark import populations, report, searches, tape_races, timing
from tools.benchmark.contenders import ALL_CORES, DIRECT, IN_JIT, ONE_THREAD
from tools.benchmark.peers import sda, switch_search
from tools.benchmark.peers.tape_arrays import pack_mealy
from tools.benchmark.report import BenchmarkError, figure, progress, ratio
from tools.benchmark.suites import Options, robots_ant
from tools.benchmark.suites import sda as sda_suite
from tools.benchmark.suites.trees import TREES
from tools.benchmark.suites.weighted import WEIGHTED
from tools.benchmark.timing import Timing

Row = dict[str, str]

_AUTOMATA = tape_races.AUTOMATA._replace(others={})
_BOUNDS = {f"automata of up to {n} x {n}": {"genome.states": n, "genome.transitions": n} for n in (15, 32)}
_KINDS = {
    "automata": ({}, _AUTOMATA),
    "weighted automata": ({"genome": "weighted"}, WEIGHTED),
    "trees": ({"genome": "tree"}, TREES),
    "trees with `repeat`": ({"genome": "tree", "genome.node_weights.repeat": 1}, TREES),
    "hybrids": ({"genome": "hybrid"}, TREES._replace(source="hybrid.c")),
    "Mealy machines": ({"genome": "mealy"}, tape_races.Peer("mealy.c", pack_mealy)),
}
_STAGES = {"random": populations.STAGES[0], "evolved": populations.STAGES[-1]}
_FIELDS = {ONE_THREAD: (DIRECT, IN_JIT, ONE_THREAD), ALL_CORES: (DIRECT, ALL_CORES)}
_POOL, _GENERATIONS, _ROUNDS = 2048, 100, 3
_SWITCH_RUNS, _REPORTS, _ANT_RUNS = 20, 20, 8
_UNLIKELY = 0.001


def run(options: Options) -> Iterator[str]:
    yield (
        f"Evolved programs on the tape are pooled from default searches of up to {_GENERATIONS} generations. The large "
        f"populations are {_POOL:,} programs several times over, which no contender makes use of. Evaluators give the "
        "same errors and steps, or for weighted automata the same in distribution. A search is timed in this process, "
        "with its measurements, but without start-up, validation or files; it has one core unless its row says more. "
        "Processor time is that of all threads; against one thread of C, it is that of `evaluate` inside `jit`."
    )
    parts = (_small, _large, _self_driving, _switch, _ant)
    yield report.table([row for part in parts for row in part(options)])


def _row(work: str, timings: Mapping[str, Timing], peer: str) -> Row:
    ours, theirs = timings[DIRECT], timings[peer]
    row = {
        "Work": work,
        "jaxevo, ms": figure(1000 * ours.median),
        "Peer": peer,
        "Peer, ms": figure(1000 * theirs.median),
        "By the clock": ratio(theirs.seconds, ours.seconds),
        "By processor time": ratio(theirs.processor, timings.get(IN_JIT, ours).processor),
    }
    progress(", ".join(row.values()))
    return row


def _on_tape(
    name: str, settings: dict, peer: tape_races.Peer, shape: tuple[int, int], against: str, options: Options
) -> Iterator[Row]:
    (size, words), search = shape, {"task": "switch", "generations": _GENERATIONS} | settings
    pool = min(size, _POOL)
    stages = populations.searched(search, options.seed, pool)
    for label, stage in _STAGES.items():
        field = tape_races.field(peer, populations.first(stages[stage], pool), words, options.seed, size // pool)
        timings, _ = peer.race({key: field[key] for key in _FIELDS[against]}, _ROUNDS)
        yield _row(f"{size:,} x {words}, {label} {name}", timings, against)


def _small(options: Options) -> Iterator[Row]:
    for name, settings in [*_BOUNDS.items()][: 1 if options.quick else None]:
        yield from _on_tape(name, settings, _AUTOMATA, tape_races.SIZES[0], ONE_THREAD, options)


def _large(options: Options) -> Iterator[Row]:
    for name, (settings, peer) in [*_KINDS.items()][-2 if options.quick else 0 :]:
        yield from _on_tape(name, settings, peer, tape_races.SIZES[0 if options.quick else 1], ALL_CORES, options)


def _self_driving(options: Options) -> Iterator[Row]:
    ((_, target),) = read_targets("seq0", "")
    programs = populations.visited(sda_suite.ANNEALING | {"task.target": target}, options.seed, 500)["evolved"]
    for size in sda_suite.SIZES:
        field = sda_suite.field(target, populations.first(programs, size))
        timings, _ = timing.race({key: field[key] for key in _FIELDS[ONE_THREAD]}, _ROUNDS)
        yield _row(f"{size:,} SDAs x {len(target)} symbols", timings, ONE_THREAD)
    config = compose({"experiment": "sda_paper", "seed": options.seed, "generations": _REPORTS})
    ours, events = searches.compiled(config), config["algorithm"]["events"]
    sda.search(config, target, 0)
    for threads, label in ((1, "one run at a time"), (cores(), "a run on each core")):
        timings = {
            DIRECT: _generations(partial(_length, ours), 4 * threads, threads)[0],
            ONE_THREAD: _generations(lambda run: int(sda.search(config, target, run)["generations"]), 4)[0],
        }
        yield _row(f"{events:,} mating events, {label}", timings, ONE_THREAD)


def _switch(options: Options) -> Iterator[Row]:
    """Each search ends with its first program without an error. That must take both about as many generations."""
    config = compose({"task": "switch", "seed": options.seed})
    theirs = switch_search.in_c(config)
    in_c, lengths_in_c = _generations(lambda run: theirs(run)[0], _SWITCH_RUNS)
    for label, mesh in (("one core", None), ("all cores", Mesh(np.array(jax.devices()), "devices"))):
        timings, lengths = _generations(partial(_length, searches.compiled(config, mesh)), _SWITCH_RUNS)
        if stats.mannwhitneyu(lengths, lengths_in_c).pvalue < _UNLIKELY:
            raise BenchmarkError(f"the searches differ: jaxevo takes {lengths} generations, and C {lengths_in_c}")
        yield _row(f"A generation of `switch`, on {label}", {DIRECT: timings, ONE_THREAD: in_c}, ONE_THREAD)


def _ant(options: Options) -> Iterator[Row]:
    from tools.benchmark.peers import deap_ant

    generations = robots_ant.QUICK_GENERATIONS if options.quick else robots_ant.GENERATIONS
    with tempfile.TemporaryDirectory() as folder:
        path = robots_ant.draw_trail(options.seed, Path(folder, "trail.txt"))
        robots_ant.check_same_world(path)
        settings = {"task": "ant", "task.trail": str(path), "seed": options.seed}
        settings |= {"population": robots_ant.POPULATION, "generations": generations}
        in_deap, _ = _generations(lambda _: deap_ant.search(compose(settings))["generations"], 1)
        for name, own in robots_ant.searches().items():
            ours = searches.compiled(compose(settings | own))
            timings, _ = _generations(partial(_length, ours), _ANT_RUNS)
            yield _row(f"A generation of `ant`, {name}", {DIRECT: timings, "DEAP": in_deap}, "DEAP")


def _length(search: Callable[[int], Any], run: int) -> int:
    return int(search(run).generation)


def _generations(search: Callable[[int], int], runs: int, threads: int = 1) -> tuple[Timing, list[int]]:
    """The mean time of a generation, and each run's generations, which `search` gives for its number."""
    lengths: list[int] = []
    with ThreadPoolExecutor(threads) as pool:
        seconds, processor = np.divide(
            timing.timed(lambda: lengths.extend(pool.map(search, range(runs)))), sum(lengths)
        )
    return Timing(0, None, [seconds], [processor]), lengths
