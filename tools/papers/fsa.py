"""The FSA paper: automata against trees, incremental runs, crossover and selection."""

from collections.abc import Iterator

from matplotlib.figure import Figure

from jaxevo.reporting import across, stats
from tools.papers import fsa_claims
from tools.papers.sweeps import Cells, Sweep, ended
from tools.papers.verdicts import Claim

_ROULETTE = "algorithm.selection=roulette algorithm.normalize=true"


def _sweep(preset: str, genome: str, full: int, quick: int, roulette: bool = False) -> Sweep:
    name = f"{preset}{'_roulette' * roulette}-{genome}"
    return Sweep(name, f"experiment=fsa_{preset} genome={genome} {_ROULETTE * roulette}", full, quick)


# Where the paper gives no number of runs, or shows a single one, the full form has 10.
SWEEPS = (
    _sweep("fence", "fsa", 13, 6),
    _sweep("fence", "tree", 17, 6),
    _sweep("fence", "tree", 14, 0, roulette=True),
    _sweep("complex", "fsa", 10, 0),
    _sweep("complex", "tree", 10, 0),
    _sweep("ten_around", "fsa", 23, 8),
    _sweep("ten_around", "tree", 25, 2),
    _sweep("ten_around", "tree", 20, 0, roulette=True),
    _sweep("fill", "fsa", 22, 22),
    _sweep("fill", "tree", 19, 19),
    _sweep("pack", "fsa", 13, 4),
    _sweep("pack", "tree", 9, 0),
    _sweep("pack_roulette", "fsa", 13, 4),
    _sweep("abcd", "fsa", 23, 0),
    _sweep("abcd", "tree", 25, 0),
    _sweep("abcd", "weighted", 10, 0),
    _sweep("switch3", "fsa", 34, 4),
    _sweep("switch3", "tree", 15, 0),
    _sweep("switch3_no_crossover", "fsa", 20, 4),
    _sweep("switch", "fsa", 10, 4),
    _sweep("switch", "tree", 14, 0),
    _sweep("switch_3to4", "fsa", 21, 0),
    _sweep("switch_1to4", "fsa", 11, 0),
    _sweep("switch_frozen", "fsa", 10, 4),
    _sweep("switch_frozen_new_write", "fsa", 10, 0),
    _sweep("dock", "fsa", 10, 0),
    _sweep("dock", "tree", 10, 0),
    _sweep("dock_no_walls", "fsa", 10, 0),
    _sweep("dock_no_walls", "tree", 10, 0),
)

# The paper's figures of mean best fitness, by its numbers.
FIGURES = {
    "7": "fence-fsa fence-tree",
    "12": "ten_around-fsa ten_around-tree",
    "15": "fill-fsa fill-tree",
    "16": "pack-fsa pack-tree",
    "17": "abcd-fsa abcd-tree abcd-weighted",
    "18": "switch-fsa switch-tree",
    "19": "switch3-fsa switch3-tree",
    "21": "switch-fsa switch_3to4-fsa",
    "22": "switch-fsa switch_1to4-fsa",
    "23-24": "switch-fsa switch_frozen-fsa switch_frozen_new_write-fsa",
    "25": "dock-fsa dock-tree",
    "30": "switch3-fsa switch3_no_crossover-fsa",
    "31": "pack-fsa pack_roulette-fsa",
    "32": "fence-tree fence_roulette-tree",
    "33": "ten_around-tree ten_around_roulette-tree",
}


def claims(cells: Cells) -> Iterator[Claim]:
    return fsa_claims.claims(_samples(cells))


def figures(cells: Cells) -> Iterator[tuple[str, Figure]]:
    samples = _samples(cells)
    for number, names in FIGURES.items():
        if shown := [name for name in names.split() if name in samples]:
            bands = [_band(samples[name]) for name in shown]
            yield f"fsa-{number}", across.curves(bands, [f"{name}, {len(samples[name].runs)} runs" for name in shown])
    if samples:
        efforts = {"generations to a solution": [sample.trained for sample in samples.values()]}
        yield "fsa-generations", across.boxes(efforts, [*samples], infinite="unsolved")


def _samples(cells: Cells) -> dict[str, fsa_claims.Sample]:
    return {
        sweep.name: fsa_claims.sample(cells[sweep.name][0], runs, sweep.full, sweep.name.startswith("switch"))
        for sweep in SWEEPS
        if (runs := ended(cells[sweep.name]))
    }


def _band(sample: fsa_claims.Sample) -> stats.Band:
    """As in the paper, a run ends when it is solved, and keeps that fitness."""
    history = sample.cell.history
    run, generation, best = (
        history[name][history["run"] < len(sample.runs)] for name in ("run", "generation", "fitness/best")
    )
    kept = generation <= sample.trained[run]
    return stats.band(run[kept], generation[kept], best[kept])
