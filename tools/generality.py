"""How many training starts make a controller general? The FSA paper (4.4) leaves that open.

Each run draws its own starts once, and evolves until a controller makes no error on them, which is where the paper
stops. That controller is then tried on starts that it has never seen.
"""

import argparse
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array, lax

from jaxevo import InputError, Task, evaluate
from jaxevo.config import compose, loading
from jaxevo.core import arrays
from jaxevo.core.algorithm import Algorithm
from jaxevo.search import loop
from tools.benchmark import report

_COMMAND = "python -m tools.generality"
PLACES = {
    "complex": {"task": "find_target", "task.arena": "complex"},
    "fence": {"task": "find_target", "task.arena": "fence"},
    "ten_around": {"task": "find_target", "task.arena": "ten_around"},
    "dock": {"task": "dock"},
}
GENERAL = 0.98  # The share of unseen starts that a general controller gets right.


class Point(NamedTuple):
    """The runs with one number of starts."""

    starts: int
    fitted: np.ndarray  # bool[runs]: no error on the training starts
    shares: np.ndarray  # float[runs], of unseen starts without an error


def measure(settings: dict[str, Any], starts: int, runs: int, seed: int) -> Point:
    config = compose(settings | {"task.starts": "random", "task.cases": starts, "algorithm.fresh_cases": False})
    task = loading.build_task(config)
    algorithm = loading.build_algorithm(config, loading.build_genome(config, task))
    search = jax.jit(partial(_fit_and_try, task, algorithm, config["generations"]))
    keys = (jax.random.fold_in(jax.random.key(seed), run) for run in range(runs))
    return Point(starts, *np.transpose([jax.device_get(search(key)) for key in keys]))


def _fit_and_try(task: Task, algorithm: Algorithm, generations: int, key: Array) -> tuple[Array, Array]:
    for_search, for_trial = jax.random.split(key)
    final = lax.while_loop(
        lambda progress: ~(progress.best_fitness.loss <= 0) & (progress.generation < generations),
        lambda progress: loop.generation(task, algorithm, for_search, progress, np.int32(0))[0],
        loop.start(algorithm, for_search),
    )
    errors = evaluate(task, arrays.stack(final.best), task.validation.sample(for_trial)).errors
    return final.best_fitness.loss <= 0, (errors <= 0).mean()


def table(points: Sequence[Point]) -> str:
    return report.table(
        [
            {
                "Starts": starts,
                "Runs that fit them": f"{int(fitted.sum())} of {len(fitted)}",
                "Unseen starts right, %": report.spread(np.round(100 * shares, 1).tolist()),
                f"Runs at {GENERAL:.0%} or more": int((shares >= GENERAL).sum()),
            }
            for starts, fitted, shares in points
        ]
    )


def plot(curves: dict[str, list[Point]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((7, 4), layout="constrained")
    axes = figure.subplots()
    for name, points in curves.items():
        starts = [point.starts for point in points]
        low, median, high = np.percentile([100 * point.shares for point in points], (25, 50, 75), axis=1)
        (line,) = axes.plot(starts, median, marker="o", label=name)
        axes.fill_between(starts, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    axes.axhline(100 * GENERAL, color="grey", linestyle=":", label=f"{GENERAL:.0%}")
    axes.set_xscale("log", base=2)
    axes.set_xticks(starts, map(str, starts))
    axes.set(xlabel="Training starts", ylabel="Unseen starts without an error, %", ylim=(-2, 102))
    axes.set_title(f"Median and quartiles of {len(points[0].shares)} runs")
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=110)


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(_COMMAND, description=__doc__, epilog=f"example: {_COMMAND} --plot starts.png")
    parser.add_argument("--arenas", nargs="+", choices=PLACES, default=list(PLACES))
    parser.add_argument("--starts", nargs="+", type=int, default=[1, 2, 4, 8, 16, 32, 64, 128], metavar="N")
    parser.add_argument("--genome", default="fsa")
    parser.add_argument("--runs", type=int, default=10, help="for each number of starts (default: 10)")
    parser.add_argument("--generations", type=int, default=500, help="the most in a run (default: 500)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plot", type=Path, metavar="FILE", help="a .png or .svg to draw")
    given = parser.parse_args(arguments)
    if given.plot and (given.plot.suffix not in (".png", ".svg") or not given.plot.parent.is_dir()):
        parser.error("--plot must name a .png or .svg in a folder that exists")
    search = {key: getattr(given, key) for key in ("genome", "generations", "runs", "seed")}
    curves: dict[str, list[Point]] = {name: [] for name in given.arenas}
    for name, points in curves.items():
        for starts in sorted(set(given.starts)):
            report.progress(f"{name}, {starts} starts")
            try:
                points.append(measure(PLACES[name] | search, starts, given.runs, given.seed))
            except InputError as error:
                sys.exit(f"error: {error}")
        print(f"### `{name}`\n\n{table(points)}\n", flush=True)
    if given.plot:
        plot(curves, given.plot)


if __name__ == "__main__":
    main(sys.argv[1:])
