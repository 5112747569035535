"""The default search on `switch`: `jaxevo.train` against the same search in DEAP."""

import statistics
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jax
import numpy as np

import jaxevo
from jaxevo.config import compose
from tools.benchmark import commands, report, timing
from tools.benchmark.commands import Finished
from tools.benchmark.peers import fsa, switch
from tools.benchmark.report import BenchmarkError, figure, megabytes, progress, ratio, spread
from tools.benchmark.suites import Options
from tools.benchmark.words import words_of

RUNS, QUICK_RUNS = 50, 2
QUICK_SETTINGS = {"task.symbols": 2}

DEAP, FIRST, LATER, UNSHRUNK = "DEAP", "jaxevo, first start", "jaxevo, later start", "jaxevo, `shrink=0`"


def run(options: Options) -> Iterator[str]:
    settings = {"task": "switch"} | (QUICK_SETTINGS if options.quick else {})
    config, runs = compose(settings), QUICK_RUNS if options.quick else RUNS
    peer = _deap_module(config)
    with tempfile.TemporaryDirectory() as caches:
        singles = _single_runs(settings, peer, options, Path(caches))
        batches = _batches(settings | {"seed": options.seed, "runs": runs}, Path(caches))
    progress("checking the programs")
    checked = _check(config, [run for done in (*singles.values(), *batches.values()) for run in _runs(done)])
    command = " ".join(f"{key}={value}" for key, value in settings.items())
    yield (
        f"`python -m jaxevo.train {command}`: {config['population']} programs and {config['task']['cases']} fresh "
        "words a generation. DEAP has the same settings, stops at the same kind of validation, and uses one core. "
        f"{checked} Figures are medians over seeds, with the least and the greatest."
    )
    yield "### A generation\n\nA search's own seconds over its generations: with validation, without start-up."
    yield _generation_table({name: _runs(singles[name]) for name in (DEAP, UNSHRUNK)})
    yield (
        "### The whole command\n\nA first start has an empty compilation cache. jaxevo's time includes its logs and "
        "its search for a smaller program; DEAP has neither."
    )
    yield _command_table({name: singles[name] for name in (DEAP, FIRST, LATER)}, _seconds(singles[DEAP]))
    yield _compile_time(singles)
    in_deap = runs * statistics.mean(_seconds(singles[DEAP]))
    yield f"### `runs={runs}`\n\nAgainst {runs} times DEAP's mean, which is {figure(in_deap)} s."
    yield _command_table(batches, [in_deap])


def _deap_module(config: Mapping[str, Any]) -> str:
    if not find_spec("deap"):
        raise BenchmarkError("the search suite needs DEAP; run pip install -e '.[test]'")
    from tools.benchmark.peers import deap_search

    if unmatched := deap_search.unmatched(config):
        raise BenchmarkError(f"{deap_search.__name__} cannot match {', '.join(unmatched)}; add that to it")
    return deap_search.__name__


def _single_runs(settings: dict[str, Any], peer: str, options: Options, caches: Path) -> dict[str, list[Finished]]:
    """The contenders take turns, seed by seed."""
    finished = defaultdict(list)
    for turn in range(max(options.seeds, options.deap_seeds)):
        seeded = settings | {"seed": options.seed + turn}
        if turn < options.seeds:
            for name, more in {FIRST: {}, LATER: {}, UNSHRUNK: {"shrink": 0}}.items():
                progress(f"seed {seeded['seed']}, {name}")
                finished[name].append(commands.train(seeded | more, caches / str(turn)))
        if turn < options.deap_seeds:
            progress(f"seed {seeded['seed']}, {DEAP}")
            finished[DEAP].append(commands.peer(peer, compose(seeded)))
    return finished


def _batches(settings: dict[str, Any], caches: Path) -> dict[str, list[Finished]]:
    progress(f"runs={settings['runs']}")
    return {name: [commands.train(settings, caches / "batch")] for name in (FIRST, LATER)}


def _check(config: Mapping[str, Any], runs: Sequence[Mapping[str, Any]]) -> str:
    """Run all final programs in both interpreters, and the solutions on validation cases that are new to them."""
    task = jaxevo.load_task("switch", symbols=config["task"]["symbols"])
    texts, key = [run["program"] for run in runs], jax.random.key(config["seed"])
    programs, cases = jaxevo.parse(texts, task), jax.jit(task.training.sample)(key)
    plain_cases = [switch.case_of(word) for word in words_of(cases)]
    plain = [[switch.errors_and_steps(automaton, case) for case in plain_cases] for automaton in map(fsa.parse, texts)]
    timing.agreed({"jaxevo": jaxevo.evaluate(task, programs, cases), DEAP: tuple(np.moveaxis(plain, -1, 0))})
    errors = np.asarray(jaxevo.evaluate(task, programs, jax.jit(task.validation.sample)(key)).errors)
    passed = [not wrong.any() for run, wrong in zip(runs, errors, strict=True) if run["solved"]]
    return (
        f"Both interpreters agree on every final program, and {sum(passed)} of {len(passed)} solutions pass another "
        "of jaxevo's validations."
    )


def _generation_table(contenders: Mapping[str, list[dict[str, Any]]]) -> str:
    times = {name: [run["seconds"] / run["generations"] for run in runs] for name, runs in contenders.items()}
    return report.table(
        [
            {"Contender": name, "ms": spread(seconds, 1000), "Against DEAP": ratio(times[DEAP], seconds)}
            for name, seconds in times.items()
        ]
    )


def _command_table(contenders: Mapping[str, list[Finished]], in_deap: Sequence[float]) -> str:
    return report.table(
        [
            {
                "Contender": name,
                "Solved": f"{sum(run['solved'] for run in _runs(done))} of {len(_runs(done))}",
                "Generations": spread([run["generations"] for run in _runs(done)]),
                "Seconds": spread(_seconds(done)),
                "Against DEAP": ratio(in_deap, _seconds(done)),
                "Peak memory, MB": megabytes(max(command.memory for command in done)),
            }
            for name, done in contenders.items()
        ]
    )


def _compile_time(singles: Mapping[str, list[Finished]]) -> str:
    extra = [first.seconds - later.seconds for first, later in zip(singles[FIRST], singles[LATER], strict=True)]
    return f"Compile time, as what a first start takes beyond a later one: {spread(extra)} s."


def _runs(done: Sequence[Finished]) -> list[dict[str, Any]]:
    return [run for command in done for run in command.runs]


def _seconds(done: Sequence[Finished]) -> list[float]:
    return [command.seconds for command in done]
