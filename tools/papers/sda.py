"""The SDA paper: Table I's grid, the ablations, and figures 2 to 5.

Run i has the same seed in every setting. Settings that differ only in adjuster or culling therefore share their first
10,000 events, so a contrast is averaged over those within a run. The others part at once, and count as independent.
"""

import itertools
from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

from jaxevo.pictures.sampling import evenly
from jaxevo.reporting import across, within
from jaxevo.reporting.stats import mean_interval
from jaxevo.runs.saved import SavedRun
from jaxevo.runs.store import checkpoint
from tools.papers import sda_studies
from tools.papers.sweeps import Cells, Sweep, ended, results
from tools.papers.verdicts import Claim, between, every, minus, pooled, shown

ADJUSTERS = ("d1", "d2", "d3", "d4", "static")
LENGTHS = {"seq0": 57, "seq1": 87}
PLOTS = ("seq0, population 50", "seq0, population 500", "seq1, population 50", "seq1, population 500")
_PLOTS = "experiment=sda_paper task.target=seq0,seq1 population=50,500"
_TABLE = f"genome.target_mutations=2,4 genome.response_mutations=2,4 algorithm.adjuster={','.join(ADJUSTERS)}"
SWEEPS = (
    Sweep("studies", "experiment=sda_paper study.offspring=true study.connections=true study.every=50", 50, 5),
    Sweep("crossover", f"{_PLOTS} algorithm.crossover=0.5,0", 50, 5),
    Sweep("no_mutation", f"{_PLOTS} algorithm.mutation=0", 50, 5),
    Sweep("grid", f"{_PLOTS} {_TABLE} algorithm.cull_every=1,5", 50, 2),
)
GRID = (2, 2, 2, 2, len(ADJUSTERS), 2)  # target, population, m_t, m_r, adjuster, CF
LOSSES = "progress/algorithm/pool/losses"  # In a checkpoint: the members' at the last report, before its culling.

# The paper's means and half-widths for each plot (IV-C).
_MUTATION_ALONE = (48.6, 1.1), (47.5, 1.0), (65.7, 1.6), (64.1, 2.0)
_CROSSOVER_ALONE = (25.9, 0.5), (28.5, 0.5), (35.3, 0.6), (41.3, 0.7)
_MARGINS = 0.05 * np.repeat([*LENGTHS.values()], 2)  # Scores are alike within this share of the sequence.


def claims(cells: Cells) -> Iterator[Claim]:
    if runs := ended(cells["grid"]):
        yield from grid_claims(_scores(cells["grid"], runs).reshape(*GRID, runs))
        kept = np.reshape([[run.score for run in results(cell, runs)] for cell in cells["grid"]], (*GRID, runs))
        gain = pooled((kept[..., :-1, 1, :] - kept[..., :-1, 0, :]).mean(-2))
        claim = "Adjusters prefer rare culling even if the best is kept aside"
        yield Claim(claim, "not claimed", f"CF 5 over 1 {shown(gain, '+.1f')}", str(runs), between(gain, 0))
        yield sda_studies.destruction(cells["grid"][8 - 1 :: 2 * len(ADJUSTERS)], runs)  # Those like experiment 8.
    if runs := min(ended(cells["crossover"]), ended(cells["no_mutation"])):
        both, mutation = _scores(cells["crossover"], runs).reshape(len(PLOTS), 2, runs).swapaxes(0, 1)
        yield from ablation_claims(both, mutation, _scores(cells["no_mutation"], runs))
    if runs := ended(cells["studies"]):
        yield from sda_studies.claims(cells["studies"][0], runs)


def grid_claims(scores: np.ndarray) -> Iterator[Claim]:
    """`scores` has the axes of GRID, and then one for the runs."""
    static, dynamic, runs = scores[..., -1, :, :], scores[..., :-1, :, :], str(scores.shape[-1])

    def gains(
        claim: str, paper: str, *contrasts: tuple[str, np.ndarray], low: float = 0, high: float = np.inf
    ) -> Claim:
        found = {name: pooled(gain) for name, gain in contrasts}
        ours = "; ".join(f"{name} {shown(one, '+.1f')}" for name, one in found.items())
        return Claim(claim, paper, ours, runs, every(between(one, low, high) for one in found.values()))

    plain = static.mean(-2)
    beaten = [(f"over {name}", plain - dynamic[..., at, :, :].mean(-2)) for at, name in enumerate(ADJUSTERS[:-1])]
    yield gains("Static mutation beats every adjuster", "most glaring", *beaten)
    often = static[..., 0, :] - static[..., 1, :]
    yield gains("Static mutation prefers frequent culling", "slightly", ("CF 1 over 5", often))
    rarely = dynamic[..., 1, :] - dynamic[..., 0, :]
    yield gains("Adjusters prefer rare culling", "yes", ("CF 5 over 1", rarely.mean(-2)))
    each = [(name, rarely[..., at, :]) for at, name in enumerate(ADJUSTERS[:3])]
    yield gains("So does each of d1, d2 and d3", "starkly", *each)
    more = (rarely[:, 1] - rarely[:, 0]).mean(-2)
    yield gains("That matters more in the larger population", "yes", ("500 over 50", more))
    fewer = plain[:, :, 0, 0] - plain[:, :, 1, 1]
    yield gains("Fewer static mutations do better", "slightly", ("2 + 2 over 4 + 4", fewer))
    kinds = "4 + 2 over 2 + 4", plain[:, :, 1, 0] - plain[:, :, 0, 1]
    yield gains("Neither kind of mutation is preferred, within 1 match", "no preference", kinds, low=-1, high=1)
    yield gains("On seq0 the smaller population does best", "yes", ("static, 50 over 500", plain[0, 0] - plain[0, 1]))
    yield gains("On seq1 the larger does", "yes", ("static, 500 over 50", plain[1, 1] - plain[1, 0]))
    spread = scores.std((2, 3, 4, 5))
    wider = "standard deviation of a plot, 500 over 50", spread[:, 1] - spread[:, 0]
    yield gains("Scores spread more in the larger population", "yes", wider)


def ablation_claims(both: np.ndarray, mutation: np.ndarray, crossover: np.ndarray) -> Iterator[Claim]:
    """Each has a row of scores for each of PLOTS."""
    runs = str(both.shape[1])
    for name, scores, published in (
        ("Mutation", mutation, _MUTATION_ALONE),
        ("Crossover", crossover, _CROSSOVER_ALONE),
    ):
        for plot, ours, paper, margin in zip(PLOTS, map(mean_interval, scores), published, _MARGINS, strict=True):
            verdict = between(minus(ours, *paper), -margin, margin)
            yield Claim(f"{name} alone: {plot}", "{} ± {}".format(*paper), shown(ours), runs, verdict)
    gain, loss, margin = (
        pooled(mutation - both),
        pooled(crossover - both),
        _MARGINS[0],
    )
    yield Claim(
        "Mutation alone is as good as both", "similar", shown(gain, "+.1f"), runs, between(gain, -margin, margin)
    )
    yield Claim("Crossover alone is far worse", "drastically", shown(loss, "+.1f"), runs, between(loss, high=-margin))


def figures(cells: Cells) -> Iterator[tuple[str, Figure]]:
    if runs := ended(cells["grid"]):
        settings = enumerate(itertools.product("24", "24", ADJUSTERS, "15"), 1)
        heading, labels = across.tabulated(["#", "mt", "mr", "mutation", "CF"], [[str(n), *row] for n, row in settings])
        plots = _scores(cells["grid"], runs).reshape(len(PLOTS), len(labels), runs)
        names = [plot.replace("population ", "") for plot in PLOTS]
        yield "sda-2", across.boxes(dict(zip(names, plots, strict=True)), labels, heading)
        for name, number in (("sda-4a", 10), ("sda-4b", 8)):
            cell = _experiment(cells, number)
            own = (within.where(one, one["run"] == _best(cell, runs)) for one in (cell.history, cell.improvements))
            yield name, within.convergence(*own)
    if runs := ended(cells["studies"]):
        (cell,) = cells["studies"]
        offspring, maps = cell.offspring(best := _best(cell, runs)), cell.connections(best)
        yield "sda-3", within.violins(within.where(offspring, np.isin(offspring["generation"], [0, max(maps)])))
        times = evenly(sorted(maps), 3)
        yield "sda-5", within.heatmaps({f"{time * 10_000:,} events": maps[time] for time in times}, "members")


def _scores(cells: list[SavedRun], runs: int) -> np.ndarray:
    """The best of each run's last population. A result has the best ever seen, which the paper's culling can lose."""

    def last_best(cell: SavedRun, run: int) -> float:
        losses = checkpoint.load(checkpoint.path_of(cell.folder, run), (LOSSES,))[0][LOSSES]
        return LENGTHS[cell.config["task"]["target"]] - float(losses.min())

    return np.array([[last_best(cell, run) for run in range(runs)] for cell in cells])


def _experiment(cells: Cells, number: int) -> SavedRun:
    """Of the first plot, by the paper's numbers."""
    return cells["grid"][number - 1]


def _best(cell: SavedRun, runs: int) -> int:
    return int(_scores([cell], runs).argmax())
