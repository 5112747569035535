"""A whole generation of trees on `switch`: `jaxevo.train` against DEAP's `gp`."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

import jaxevo
from jaxevo.config import compose
from tools.benchmark import commands, report, timing
from tools.benchmark.report import BenchmarkError, progress, ratio, spread
from tools.benchmark.suites import Options

GENERATIONS, QUICK_GENERATIONS = 100, 20
DEAP, OURS = "DEAP", "jaxevo"


def run(options: Options) -> Iterator[str]:
    if not find_spec("deap"):
        raise BenchmarkError("the trees_search suite needs DEAP; run pip install -e '.[test]'")
    from tools.benchmark.peers import deap_search, deap_trees

    generations = QUICK_GENERATIONS if options.quick else GENERATIONS
    settings = {"task": "switch", "genome": "tree", "generations": generations, "shrink": 0, "algorithm.restart": 0}
    config, runs = compose(settings), defaultdict(list)
    if unmatched := deap_search.unmatched(config):
        raise BenchmarkError(f"{deap_trees.__name__} cannot match {', '.join(unmatched)}; add that to it")
    with tempfile.TemporaryDirectory() as cache:
        for turn in range(max(options.seeds, options.deap_seeds)):
            seeded = settings | {"seed": options.seed + turn}
            progress(f"seed {seeded['seed']}")
            if turn < options.deap_seeds:
                runs[DEAP] += commands.peer(deap_trees.__name__, compose(seeded)).runs
                _check(config, runs[DEAP][-1])
            if turn < options.seeds:
                runs[OURS] += commands.train(seeded, Path(cache)).runs
    yield (
        f"The default search, without restarts, for up to {generations} generations: {config['population']} trees of "
        f"up to {config['genome']['nodes']} nodes, and {config['task']['cases']} fresh words a generation. DEAP has "
        "the same settings with its own operators, and uses one core. Both interpreters agree on DEAP's last "
        "generation. A generation's time is a search's own seconds over its generations, without start-up. Figures are "
        "medians over seeds, with the least and the greatest."
    )
    times = {name: [run["seconds"] / run["generations"] for run in done] for name, done in runs.items()}
    yield report.table(
        [
            {
                "Contender": name,
                "ms": spread(seconds, 1000),
                "Against DEAP": ratio(times[DEAP], seconds),
                "Generations": spread([run["generations"] for run in runs[name]]),
            }
            for name, seconds in times.items()
        ]
    )


def _check(config: Mapping[str, Any], run: Mapping[str, Any]) -> None:
    task = jaxevo.load_task("switch", symbols=config["task"]["symbols"])
    ours = jaxevo.evaluate(task, jaxevo.parse(run["programs"], task), task.cases_from(run["words"]))
    timing.agreed({OURS: ours, DEAP: tuple(np.moveaxis(run["outcomes"], -1, 0))})
