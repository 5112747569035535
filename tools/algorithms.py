"""Compare the algorithms at equal evaluations, each with the defaults that a user gets.

python -m tools.algorithms [--runs N] [--seed 0] [--tasks cup switch] [--algorithms novelty] [--set KEY=VALUE]
"""

import argparse
import math
import statistics
from pathlib import Path
from typing import Any

import jaxevo
from jaxevo import config

_DATA = Path(__file__).parent.parent / "docs" / "data"
TASKS: dict[str, dict[str, Any]] = {
    "switch": {"task": "switch", "evaluations": 150_000},
    "sequence": {"task": "sequence", "evaluations": 300_000},
    "cup": {"task": "find_target", "task.arena": "cup", "evaluations": 100_000},
    "examples": {"task": "examples", "task.file": _DATA / "increment.csv", "evaluations": 60_000},
    "fill": {"task": "fill", "evaluations": 10_000},
    "pack": {"task": "pack", "evaluations": 100_000},
    "abcd": {"task": "abcd", "evaluations": 100_000},
    "dock": {"task": "dock", "evaluations": 100_000},
    "ant": {"task": "ant", "evaluations": 100_000, "runs": 5},
    "gym": {"task": "gym", "evaluations": 30_000, "runs": 5},
    "classify": {"task": "classify", "task.file": _DATA / "endings.csv", "evaluations": 30_000, "runs": 5},
    "tartarus": {"task": "tartarus", "task.validation": 4096, "evaluations": 400_000, "runs": 2},
}


def cell(runs: list[jaxevo.RunResult]) -> str:
    """The runs solved and their median evaluations, or in brackets the median errors; or else the median score."""
    if not runs[0].solvable:
        return f"{statistics.median(-math.inf if run.score is None else run.score for run in runs):.2f}"
    effort = statistics.median(run.evaluations if run.solved else math.inf for run in runs)
    loss = statistics.median(math.inf if run.loss is None else run.loss for run in runs)
    return f"{sum(run.solved for run in runs)}" + (f", {effort:,.0f}" if math.isfinite(effort) else f" ({loss:.3g})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, help="by default 10, or fewer for the slow tasks")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--algorithms", nargs="+", choices=(names := config.options("algorithm")), default=names)
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="settings in place of the defaults")
    given = parser.parse_args()
    changes = {"seed": given.seed} | ({"runs": given.runs} if given.runs else {})
    changes |= dict(pair.partition("=")[::2] for pair in given.set)
    print("| Task | Runs | Evaluations |", *(f"`{name}` |" for name in given.algorithms))
    print("|---" * (3 + len(given.algorithms)) + "|")
    for task in given.tasks:
        settings: dict[str, Any] = {"runs": 10, "shrink": 0} | TASKS[task] | changes
        own = config.compose(settings)
        print(f"| {task} | {own['runs']} | {own['evaluations']:,} |", end="")
        for algorithm in given.algorithms:
            text = cell(jaxevo.evolve(**settings, algorithm=algorithm).runs)
            print(f" **{text}** |" if algorithm == own["algorithm"]["name"] else f" {text} |", end="", flush=True)
        print()


if __name__ == "__main__":
    main()
