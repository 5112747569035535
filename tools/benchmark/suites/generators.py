"""Dungeons and contact networks: `jaxevo.evaluate` against C on one thread, and how it grows with the output."""

from collections.abc import Iterator
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

import jaxevo
from jaxevo import arrays, random
from jaxevo.core.genome import Programs
from jaxevo.search import loop
from tools.benchmark import native, report, timing
from tools.benchmark.contenders import IN_JIT, ONE_THREAD
from tools.benchmark.peers import sda
from tools.benchmark.report import BenchmarkError, progress
from tools.benchmark.suites import Options

PROGRAMS, CHAINS, EPIDEMICS = 96, 4, 256
EVALUATIONS, QUICK_EVALUATIONS = 40_000, 400
NODES, PROPOSALS = (128, 256, 512, 1024), (3000, 12_000, 48_000)


def run(options: Options) -> Iterator[str]:
    budget = QUICK_EVALUATIONS if options.quick else EVALUATIONS
    yield (
        f"{PROGRAMS} programs: the chains of a default search after {budget:,} evaluations, and their mutants, which "
        f"are what a search evaluates. A network meets {EPIDEMICS} epidemics. C is built with "
        f"`{' '.join(native.FLAGS)}`. Both use one core. {timing.LEGEND}"
    )
    for name in ("dungeon", "network"):
        progress(f"evolving for {name}")
        task = jaxevo.load_task(name)
        cases = jax.jit(task.training.sample)(jax.random.key(options.seed))
        scores = jax.jit(lambda programs, cases, task=task: -jaxevo.evaluate(task, programs, cases).errors[:, 0])
        for kind, programs in _populations(task, budget, options.seed).items():
            field = {IN_JIT: partial(scores, programs, cases), ONE_THREAD: _in_c(name, task, programs, options.seed)}
            timings, found = timing.race_apart(field, options.rounds)
            _check(name, *found.values())
            yield f"### {name}, {kind}\n\nBoth agree, on a median score of {np.median(found[IN_JIT]):,.1f}."
            yield timing.timing_table(timings, (ONE_THREAD,))
    yield "### Growth\n\nOne evaluation, with the compiled code's own count of its working memory."
    sizes = 1 if options.quick else None
    yield report.table([*map(_long_network, NODES[:sizes]), *map(_dense_dungeon, PROPOSALS[:sizes])])


def _populations(task: jaxevo.Task, budget: int, seed: int) -> dict[str, Programs]:
    settings = {key.removeprefix("genome."): value for key, value in task.search.items() if key.startswith("genome.")}
    genome, chains = jaxevo.load_genome("sda", task, **settings), task.search["anneal"]
    heat = {key: chains[f"algorithm.{key}"] for key in ("hottest", "coldest")}
    algorithm = jaxevo.anneal(genome, CHAINS, moves=budget // CHAINS, cycle=1, **heat)
    progress_of = jax.jit(lambda key: loop.generation(task, algorithm, key, loop.start(algorithm, key), np.int32(0))[0])
    evolved = arrays.take(progress_of(jax.random.key(seed)).algorithm.programs, np.arange(PROGRAMS) % CHAINS)
    mutated = jax.jit(partial(arrays.batch_map, lambda item: genome.mutate(*item)))
    return {"evolved": evolved, "mutants": mutated((random.split_array(random.key(seed), PROGRAMS), evolved))}


def _in_c(name: str, task: jaxevo.Task, programs: Programs, seed: int) -> timing.Contender:
    automata, scores = sda.pack(jaxevo.texts(programs, task), task.world.alphabet), np.zeros(PROGRAMS, np.float32)
    own = (128, EPIDEMICS, seed) if name == "network" else ()
    call = native.bind("generators.c", f"{name}s", *automata, *automata.tables.shape[:2], *own, scores)
    return lambda: call() or scores


def _check(name: str, ours: np.ndarray, theirs: np.ndarray) -> None:
    """The two draw different epidemics, whose mean lengths agree to about a tenth."""
    if not np.allclose(ours, theirs, np.where((name == "network") & (theirs > 0), 0.2, 1e-6)):
        raise BenchmarkError(f"jaxevo and C differ on {name}, by up to {abs(ours - theirs).max():g}")


def _long_network(nodes: int) -> dict[str, str]:
    """Weight 5 on three diagonals, where epidemics last longer the more nodes there are."""
    task = jaxevo.load_task("network", nodes=nodes, epidemics=EPIDEMICS)
    weights = jnp.int8(5) * (np.arange(task.world.width) < 3 * nodes - 6)
    programs = _random(task, 12)

    def score(programs: Programs, cases: object, weights: jax.Array) -> jax.Array:
        """Few automata write such a network, so the time is that of any automaton's output and of this one's score."""
        case = arrays.at(cases, 0)
        built = arrays.batch_map(lambda one: task.world.build(case, jaxevo.Output(one, case.length)).score, weights)
        return jaxevo.evaluate(task, programs, cases).errors, built

    return _growth(f"network, {nodes:,} nodes", task, score, programs, weights[None])


def _dense_dungeon(proposals: int) -> dict[str, str]:
    task = jaxevo.load_task("dungeon", proposals=proposals, rooms=proposals // 4, size=int(proposals**0.5))
    return _growth(f"dungeon, {proposals:,} proposals", task, partial(jaxevo.evaluate, task), _random(task, 48))


def _random(task: jaxevo.Task, states: int) -> Programs:
    return jax.jit(lambda: arrays.stack(jaxevo.load_genome("sda", task, states=states).random(random.key(0))))()


def _growth(title: str, task: jaxevo.Task, function: object, programs: Programs, *more: jax.Array) -> dict[str, str]:
    progress(title)
    arguments = programs, jax.jit(task.training.sample)(jax.random.key(0)), *more
    compiled = jax.jit(function).lower(*arguments).compile()
    seconds = timing.race({title: partial(compiled, *arguments)}, 3)[0][title].median
    size, length = compiled.memory_analysis().temp_size_in_bytes + arrays.nbytes(arguments), task.world.length
    figures = {
        "Symbols": length,
        "ms": seconds * 1e3,
        "ns a symbol": seconds * 1e9 / length,
        "Bytes a symbol": size / length,
    }
    return {"Task": title} | {heading: report.figure(value) for heading, value in figures.items()}
