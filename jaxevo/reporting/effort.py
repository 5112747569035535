"""What solutions cost, from each run's evaluations to a solution. Those of an unsolved run are infinite."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jaxevo.reporting.stats import Curve, Interval, wilson

CERTAINTY = 0.99  # Koza's z: the chance with which the repeated runs are to find a solution.


class Effort(NamedTuple):
    """Koza's computational effort, and the runs that attain it. It is infinite if no run was solved."""

    evaluations: Interval
    runs: float = math.nan
    cut_off: float = math.nan  # The evaluations after which each of these runs is given up.


def solved_curve(evaluations: ArrayLike, first: int, last: int) -> Curve:
    """The share of runs solved, with Wilson's interval: at `first`, at each solution, and at `last` evaluations.

    >>> solved_curve([30, 10, math.inf, 10], 5, 99).value.tolist()
    [0.0, 0.5, 0.75, 0.75]
    """
    ordered = np.sort(np.asarray(evaluations, float))
    times = np.unique(np.r_[first, ordered[np.isfinite(ordered)], last]).astype(np.int64)
    solved = np.searchsorted(ordered, times, "right")
    return Curve(times, solved / len(ordered), *wilson(solved, len(ordered)))


def effort_curve(evaluations: ArrayLike) -> Curve:
    """With each solution's evaluations as the cut-off, those of as many runs as `CERTAINTY` then needs."""
    times, share, low, high = solved_curve(evaluations, 0, 0)
    found = share > 0
    return Curve(times[found], *(times[found] * _runs_needed(chance[found]) for chance in (share, high, low)))


def least_effort(evaluations: ArrayLike) -> Effort:
    """The least of `effort_curve`. Its interval is from that of the share solved, at the same cut-off.

    >>> least_effort([100, 200, 5000, math.inf])[1:]
    (7.0, 200.0)
    """
    if not np.isfinite(evaluations).any():
        return Effort(Interval(math.inf if np.size(evaluations) else math.nan))
    curve = effort_curve(evaluations)
    cut_off, least, low, high = (float(column[curve.value.argmin()]) for column in curve)
    return Effort(Interval(least, low, high), least / max(cut_off, 1), cut_off)


def _runs_needed(chance: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):  # A certain success needs one run.
        return np.maximum(1, np.ceil(np.round(math.log1p(-CERTAINTY) / np.log1p(-chance), 9)))
