"""A whole generation of `ant`: `jaxevo.train` against the set-up of DEAP's own ant example.

The suite draws its trail. For a trail in a file, run `python -m tools.benchmark.suites.robots_ant FILE`.
"""

import argparse
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jax
import numpy as np

import jaxevo
from jaxevo.config import compose
from jaxevo.worlds.gridworld import NO_FOOD
from tools.benchmark import commands, report
from tools.benchmark.report import BenchmarkError, progress, ratio, spread
from tools.benchmark.suites import Options

POPULATION, GENERATIONS, QUICK_GENERATIONS = 300, 41, 3  # DEAP's example breeds 40 times.
DEAP = "DEAP"

# Programs that both can write: DEAP's notation, and ours.
_TWINS = {
    "if_food_ahead(move, seq3(right, if_food_ahead(move, seq2(left, left)), if_food_ahead(move, seq2(right, move))))": (
        "(if (R1 == 1) move (seq right (seq (if (R1 == 1) move (seq left left)) (if (R1 == 1) move (seq right move)))))"
    ),
    "seq3(move, if_food_ahead(move, left), move)": "(seq move (seq (if (R1 == 1) move left) move))",
}


def run(options: Options, trail: Path | None = None) -> Iterator[str]:
    if not find_spec("deap"):
        raise BenchmarkError("the robots_ant suite needs DEAP; run pip install -e '.[test]'")
    generations = QUICK_GENERATIONS if options.quick else GENERATIONS
    with tempfile.TemporaryDirectory() as folder:
        path = trail.resolve() if trail else draw_trail(options.seed, Path(folder, "trail.txt"))
        check_same_world(path)
        settings = {"task": "ant", "task.trail": str(path), "population": POPULATION, "generations": generations}
        runs = _searches(settings | {"shrink": 0}, options, Path(folder, "cache"))
    yield (
        f"{POPULATION} programs on {trail.name if trail else 'a drawn trail'}, for up to {generations} generations, on "
        "one core. A generation's time is a search's own seconds over its generations, without start-up. DEAP scores "
        "only the children that changed, and jaxevo all. Figures are medians over seeds, with the least and greatest."
    )
    times = {name: [run["seconds"] / run["generations"] for run in done] for name, done in runs.items()}
    yield report.table(
        [
            {
                "Contender": name,
                "ms": spread(seconds, 1000),
                "Against DEAP": ratio(times[DEAP], seconds),
                "Food left": spread([0 - run["score"] for run in runs[name]]),
            }
            for name, seconds in times.items()
        ]
    )


def searches() -> dict[str, dict[str, Any]]:
    """The settings of each of jaxevo's searches, by name."""
    from tools.benchmark.peers import deap_ant

    matched = {"tournament_size": deap_ant.TOURNAMENT, "tournament_probability": 1, "elites": 0, "mutations": 1}
    matched |= {"crossover": deap_ant.CROSSOVER, "mutation": deap_ant.MUTATION, "restart": 0, "selection": "tournament"}
    return {
        "trees, DEAP's settings": {"genome": "tree"} | {f"algorithm.{k}": v for k, v in matched.items()},
        "trees": {"genome": "tree"},
        "automata": {"genome": "fsa"},
    }


def _searches(settings: dict[str, Any], options: Options, cache: Path) -> dict[str, list[dict[str, Any]]]:
    """The contenders take turns, seed by seed."""
    from tools.benchmark.peers import deap_ant

    runs = defaultdict(list)
    for turn in range(max(options.seeds, options.deap_seeds)):
        seeded = settings | {"seed": options.seed + turn}
        progress(f"seed {seeded['seed']}")
        if turn < options.deap_seeds:
            runs[DEAP] += commands.peer(deap_ant.__name__, compose(seeded)).runs
        for name, own in searches().items() if turn < options.seeds else ():
            runs[f"jaxevo, {name}"] += commands.train(seeded | own, cache).runs
    return runs


def draw_trail(seed: int, path: Path) -> Path:
    trails = jax.device_get(jaxevo.load_task("ant", cases=1).training.sample(jax.random.key(seed)))
    cells = np.where(trails.cells[0] == NO_FOOD, ".", "#")
    cells[trails.row[0], trails.column[0]] = "S"
    path.write_text("".join("".join(row) + "\n" for row in cells))
    return path


def check_same_world(path: Path) -> None:
    from deap import gp

    from tools.benchmark.peers import deap_ant

    task = jaxevo.load_task("ant", trail=str(path))
    trees = jaxevo.parse([f"tree\n{text}" for text in _TWINS.values()], task)
    ours = task.world.pieces - jaxevo.evaluate(task, trees, task.training.sample(jax.random.key(0))).errors[:, 0]
    ant = deap_ant.Ant(path.read_text(encoding="utf-8-sig").split(), task.world.moves)
    if ours.tolist() != (theirs := [ant.run(gp.compile(text, deap_ant.primitives(ant))) for text in _TWINS]):
        raise BenchmarkError(f"the same programs eat {ours.tolist()} in jaxevo, but {theirs} in DEAP")


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m tools.benchmark.suites.robots_ant", description=__doc__)
    parser.add_argument("trail", type=Path, help="a trail's file, such as the Santa Fe trail")
    try:
        print(*run(Options(0, quick=False, rounds=1, seeds=5, deap_seeds=5), parser.parse_args().trail), sep="\n\n")
    except (BenchmarkError, jaxevo.InputError) as error:
        sys.exit(f"error: {error}")
