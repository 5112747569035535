"""Compare the algorithms at equal evaluations, each with the defaults that a user gets.

python -m tools.algorithms [--runs 20] [--seed 0] [--tasks cup switch] [--algorithms novelty] [--set KEY=VALUE]
"""

import argparse
import math
import statistics
import tempfile
from typing import Any

import jax

import jaxevo
from jaxevo import config

# The settings of each, and the evaluations that a run may use.
TASKS: dict[str, tuple[dict[str, str], int]] = {
    "sequence": ({"task": "sequence"}, 300_000),
    "switch": ({"task": "switch"}, 150_000),
    "cup": ({"task": "find_target", "task.arena": "cup"}, 150_000),
}


def row(settings: dict[str, Any], budget: int, runs: int) -> str:
    """A run gets whole generations, so it may pass the budget by part of one; a solution found there does not count."""
    each = jaxevo.evolve(**settings, generations=1, shrink=0).runs[0].evaluations
    results = jaxevo.evolve(**settings, generations=math.ceil(budget / each), shrink=0, runs=runs).runs
    efforts = [run.evaluations if run.solved and run.evaluations <= budget else math.inf for run in results]
    effort, loss = statistics.median(efforts), statistics.median(run.loss or 0 for run in results)
    return f"{sum(map(math.isfinite, efforts))} | {f'{effort:,.0f}' if effort <= budget else ''} | {loss:.3g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--algorithms", nargs="+", choices=(names := config.options("algorithm")), default=names)
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="settings in place of the defaults")
    given = parser.parse_args()
    changes = {"seed": given.seed} | dict(pair.partition("=")[::2] for pair in given.set)
    print(f"| Task | Algorithm | Solved of {given.runs} | Median evaluations | Median errors |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as cache:
        jax.config.update("jax_compilation_cache_dir", cache)  # Each search is started twice.
        for task in given.tasks:
            settings, budget = TASKS[task]
            for algorithm in given.algorithms:
                figures = row(settings | changes | {"algorithm": algorithm}, budget, given.runs)
                print(f"| {task} | `{algorithm}` | {figures} |", flush=True)


if __name__ == "__main__":
    main()
