"""The SDA paper's claims about what goes on within a run (IV-A to IV-D). It shows one run; we measure each."""

from collections.abc import Iterator

import numpy as np

from jaxevo.reporting.stats import mean_interval
from jaxevo.reporting.within import Columns, where
from jaxevo.runs.saved import SavedRun
from tools.papers.verdicts import Claim, between, pooled, shown

_SPARED = 38  # Of 50 members, by the culling that comes just before a snapshot.
_INF = np.inf

# By measure: the claim, the paper's word, how ours is written, and the bounds that stand for the claim.
_CLAIMS = {
    "early": ("Most improvements come in the first 10,000 events", "the vast majority", ".0%", 0.5, _INF),
    "mutated": ("Most are made by mutation", "largely", ".0%", 0.5, _INF),
    "rate": ("They are rare: under 100 in a million events", "20, in one run", ".0f", -_INF, 100),
    "crossover/weak": ("At first, crossover lifts the worst quarter's children", "yes", "+.1f", 0, _INF),
    "crossover/strong": ("It lowers the best quarter's", "yes", "+.1f", -_INF, 0),
    "mutation/weak": ("At first, mutation lifts the worst quarter's children", "yes", "+.1f", 0, _INF),
    "mutation/strong": ("It lowers the best quarter's", "yes", "+.1f", -_INF, 0),
    "neutral": ("Most parents' commonest mutant scores as they do", "many children do", ".0%", 0.5, _INF),
    "leaders": ("In the end, most members have the best score", "the majority", ".0%", 0.5, _INF),
    "worse": ("Most of their mutants are worse", "most", ".0%", 0.5, _INF),
    "mutation/better": ("Under 0.1% of their mutants are better", "none", ".3%", -_INF, 0.001),
    "crossover/better": ("Under 0.1% of their crossed children are", "rarely", ".3%", -_INF, 0.001),
    "commonest": ("At first, 6 to 10 members share the commonest connection", "8, in one run", ".1f", 6, 10),
    "fixed": ("In the end, over 2 connections are shared by all that culling spared", "several", ".0f", 2, _INF),
    "lost": ("More of the possible connections are then absent", "many", "+.0%", 0, _INF),
    "moved": ("Of the majority's connections at 500,000 events, some are gone by the end", "several", ".0%", 0, 1),
}


def claims(cell: SavedRun, runs: int) -> Iterator[Claim]:
    measured = [
        _improvements(where(cell.improvements, cell.improvements["run"] == run), cell.results[run].generations)
        | of_offspring(cell.offspring(run))
        | _connections([one.values for one in cell.connections(run).values()])
        for run in range(runs)
    ]
    for name, (claim, paper, form, low, high) in _CLAIMS.items():
        ours = mean_interval([run[name] for run in measured])
        yield Claim(claim, paper, shown(ours, form), str(runs), between(ours, low, high))


def destruction(cells: list[SavedRun], runs: int) -> Claim:
    """Figure 4b. A run ends 50 reports after its last improvement, by when d4 has long been at its bound."""
    means = [[cell.history["fitness/mean"][cell.history["run"] == run] for run in range(runs)] for cell in cells]
    change = pooled(np.array([[mean[-1] - mean[0] for mean in own] for own in means]))
    claim = "Near 50 mutations, d4 lowers the population's mean"
    return Claim(claim, "yes", f"last report over first {shown(change, '+.1f')}", str(runs), between(change, high=0))


def of_offspring(offspring: Columns) -> dict[str, float]:
    """Parents are numbered from the worst to the best."""
    found, quarter = {}, (offspring["parent"].max() + 1) // 4
    for operator in ("crossover", "mutation"):
        own = where(offspring, offspring["operator"] == operator)
        first, last = (where(own, own["generation"] == time) for time in (0, own["generation"].max()))
        gain, leaders = first["score"] - first["parent_score"], last["parent_score"] == last["parent_score"].max()
        for name, chosen in (
            ("weak", first["parent"] < quarter),
            ("strong", first["parent"] > first["parent"].max() - quarter),
        ):
            found[f"{operator}/{name}"] = np.average(gain, weights=first["count"] * chosen)
        found[f"{operator}/better"] = np.average(last["score"] > last["parent_score"], weights=last["count"] * leaders)
    commonest = [np.argmax(first["count"] * (first["parent"] == parent)) for parent in np.unique(first["parent"])]
    return found | {
        "neutral": np.mean(gain[commonest] == 0),
        "leaders": np.average(leaders, weights=last["count"]),
        "worse": np.average(last["score"] < last["parent_score"], weights=last["count"] * leaders),
    }


def _improvements(improvements: Columns, reports: int) -> dict[str, float]:
    """As in the paper, mutation is credited with a crossed child that crossover alone had not lifted."""
    bred = where(improvements, improvements["operator"] != "random")
    return {
        "early": np.mean(bred["generation"] <= 1),
        "mutated": np.mean(bred["operator"] != "crossover"),
        "rate": 100 * len(bred["operator"]) / reports,
    }


def _connections(maps: list[np.ndarray]) -> dict[str, float]:
    first, second, last = maps[0], maps[1], maps[-1]
    return {
        "commonest": first.max(),
        "fixed": (last >= _SPARED).sum(),
        "lost": np.mean(last == 0) - np.mean(first == 0),
        "moved": np.mean(last[second > 25] <= 25),
    }
