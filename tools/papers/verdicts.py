"""Whether a claim holds, from plain numbers. No evidence for a claim is not evidence against it."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from jaxevo.reporting.stats import CONFIDENCE, LEVEL, Comparison, Interval, rank_tests

HOLDS, FAILS, UNDECIDED = "holds", "does not hold", "undecided"


class Claim(NamedTuple):
    claim: str
    paper: str
    ours: str
    runs: str
    verdict: str


def between(interval: Interval, low: float = -math.inf, high: float = math.inf) -> str:
    """It holds if the whole interval is between the bounds, and fails if none of it is."""
    if low < interval.low and interval.high < high:
        return HOLDS
    return FAILS if interval.high < low or high < interval.low else UNDECIDED


def every(verdicts: Iterable[str]) -> str:
    return min(verdicts, key=(FAILS, UNDECIDED, HOLDS).index)


def pooled(values: np.ndarray) -> Interval:
    """The mean over independent settings, whose runs are on the last axis, with Welch's interval."""
    rows, mean = values.reshape(-1, values.shape[-1]), float(values.mean())
    if (runs := rows.shape[1]) < 2 or not (variances := rows.var(1, ddof=1)).any():
        return Interval(mean)
    freedom = (runs - 1) * variances.sum() ** 2 / (variances**2).sum()
    half = stats.t.ppf((1 + CONFIDENCE) / 2, freedom) * math.sqrt(variances.sum() / runs) / len(rows)
    return Interval(mean, mean - half, mean + half)


def minus(ours: Interval, mean: float, half: float) -> Interval:
    """The difference from a published mean, with the uncertainty of both."""
    value, both = ours.value - mean, math.hypot(ours.high - ours.value, half)
    return Interval(value, value - both, value + both)


def ranked(first: ArrayLike, second: ArrayLike) -> Comparison:
    """Of samples in which less is better, so that an effect above a half favours the first."""
    return rank_tests([-np.asarray(first, float), -np.asarray(second, float)])[0]


def better(test: Comparison) -> str:
    return UNDECIDED if test.p >= LEVEL else HOLDS if test.effect > 0.5 else FAILS


def alike(p: float, enough: bool) -> str:
    """No difference shows in few runs, so this holds only with `enough`: as many as the paper had."""
    return FAILS if p < LEVEL else HOLDS if enough else UNDECIDED


def no_better(test: Comparison, enough: bool) -> str:
    return HOLDS if test.p < LEVEL and test.effect < 0.5 else alike(test.p, enough)


def shown(interval: Interval, form: str = ".1f") -> str:
    """The interval of a share ends at 0% and at 100%.

    >>> shown(Interval(0.75, 0.25, 1.25), ".0%"), shown(Interval(3), "+.1f")
    ('75% (25% to 100%)', '+3.0')
    """
    numbers = np.clip(interval, 0, 1) if form[0] + form[-1] == ".%" else interval
    value, low, high = (format(number, form) for number in numbers)
    return value if math.isnan(interval.low) else f"{value} ({low} to {high})"
