"""Compare the front of `nsga2` with runs that have a size penalty, by hypervolume and at equal evaluations.

python -m tools.fronts [--runs 5] [--seed 0] [--evaluations 200000] [--set KEY=VALUE]
"""

import argparse
import statistics
from collections.abc import Iterable
from typing import Any

import jaxevo

TASK = {"task": "tartarus", "genome": "fsa", "population": 256, "task.validation": 4096}
LARGEST = 55  # One more than the genome's 9 states of 6 transitions.
PENALTIES = (0.01, 0.03, 0.1)


def hypervolume(programs: Iterable[Any]) -> float:
    """The area that their scores and sizes dominate, from a score of 0 and a size of `LARGEST`."""
    area = best = 0.0
    for program in sorted(programs, key=lambda program: program.size):
        area += max(0, program.score - best) * (LARGEST - program.size)
        best = max(best, program.score)
    return area


def row(name: str, sets: list[Any]) -> None:
    """`sets` has the programs of each repetition."""
    areas, scores = [*map(hypervolume, sets)], [max(program.score for program in programs) for programs in sets]
    spread = f"{statistics.median(areas):.0f} ({min(areas):.0f} to {max(areas):.0f})"
    print(f"| {name} | {spread} | {statistics.median(scores):.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--evaluations", type=int, default=200_000)
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="settings for all searches")
    given = parser.parse_args()
    common = TASK | {"seed": given.seed, "runs": given.runs} | dict(pair.partition("=")[::2] for pair in given.set)

    def runs(parts: int, **settings: Any) -> list[jaxevo.RunResult]:
        return jaxevo.evolve(**common | settings, evaluations=given.evaluations // parts).runs  # type: ignore[arg-type]

    print("| Search | Median hypervolume (range) | Median best score |\n|---|---|---|")
    row("`nsga2`", [run.front for run in runs(1, algorithm="nsga2")])
    penalties: list[dict[str, Any]] = [{"algorithm.size_penalty": penalty} for penalty in PENALTIES]
    row(
        "a run for each penalty, sharing them", [*zip(*(runs(len(penalties), **one) for one in penalties), strict=True)]
    )
    whole = []
    for penalty, settings in zip(PENALTIES, penalties, strict=True):
        whole.append(runs(1, **settings))
        row(f"one run, with a penalty of {penalty}", [[run] for run in whole[-1]])
    row(f"those {len(penalties)} together, at {len(penalties)} times the evaluations", [*zip(*whole, strict=True)])


if __name__ == "__main__":
    main()
