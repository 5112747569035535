"""The report's statistics, on plain numbers. An unsolved run is an infinite effort, so that it is never dropped."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

CONFIDENCE = 0.95
LEVEL = 0.05  # A corrected p below this is marked.
_MOST_EXACT = 8  # A test is exact, as scipy's is by default, if a sample is no larger and there are no ties.


class Interval(NamedTuple):
    """An estimate and its 95% confidence interval. What cannot be known is NaN."""

    value: float
    low: float = math.nan
    high: float = math.nan


class Comparison(NamedTuple):
    first: int  # The two samples, by their places.
    second: int
    effect: float  # Vargha and Delaney's A: the chance that a value of the first is the higher, with ties as half.
    p: float
    corrected: float  # By Holm's method, over all the pairs.


class Band(NamedTuple):
    """A measure over runs, at each of some generations."""

    generation: np.ndarray
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray
    running: np.ndarray  # How many runs had not yet ended.


def success_interval(solved: int, runs: int) -> Interval:
    """A share and its Wilson interval.

    >>> [round(number, 3) for number in success_interval(3, 10)]
    [0.3, 0.108, 0.603]
    """
    if not runs:
        return Interval(math.nan)
    low, high = stats.binomtest(solved, runs).proportion_ci(CONFIDENCE, "wilson")
    return Interval(solved / runs, float(low), float(high))


def mean_interval(values: ArrayLike, least: float = -math.inf, most: float = math.inf) -> Interval:
    """A mean and its interval by Student's t, cut off at the bounds of what is measured."""
    sample = np.asarray(values, float)
    if len(sample) < 2 or not np.isfinite(sample).all():
        return Interval(float(sample.mean()) if len(sample) else math.nan)
    half = stats.t.ppf((1 + CONFIDENCE) / 2, len(sample) - 1) * sample.std(ddof=1) / math.sqrt(len(sample))
    return Interval(float(sample.mean()), *np.clip(sample.mean() + np.array([-half, half]), least, most).tolist())


def quantiles(values: ArrayLike, shares: ArrayLike) -> np.ndarray:
    """As NumPy's, but one that touches an infinite value is infinite, not NaN.

    >>> quantiles([10, 20, math.inf, math.inf], [0, 0.25, 0.5]).tolist()
    [10.0, 17.5, inf]
    """
    ordered = np.sort(np.asarray(values, float))
    if not len(ordered):
        return np.full(np.shape(shares), math.nan)
    places = np.asarray(shares) * (len(ordered) - 1)
    below, above = ordered[np.floor(places).astype(int)], ordered[np.ceil(places).astype(int)]
    with np.errstate(invalid="ignore"):
        return np.where(np.isinf(below), below, below + (above - below) * (places % 1))


def holm(p_values: ArrayLike) -> np.ndarray:
    """Holm's step-down correction.

    >>> holm([0.01, 0.04, 0.03]).round(6).tolist()
    [0.03, 0.06, 0.06]
    """
    raw = np.asarray(p_values, float)
    order, corrected = np.argsort(raw), np.empty(len(raw))
    corrected[order] = np.minimum(1, np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1)))
    return corrected


def rank_tests(samples: Sequence[ArrayLike]) -> list[Comparison]:
    """A two-sided Mann-Whitney test of each pair of samples. Infinite values rank at the ends, and tie."""
    arrays = [np.asarray(sample, float) for sample in samples]
    found = [pair for first in range(len(arrays)) for pair in _against_later(arrays, first)]
    corrected = holm([pair[-1] for pair in found]).tolist()
    return [Comparison(*pair, p) for pair, p in zip(found, corrected, strict=True)]


def _against_later(samples: Sequence[np.ndarray], first: int) -> list[tuple[int, int, float, float]]:
    """Tests of one size and method go to scipy together, since a call costs far more than a test."""
    own, batches = samples[first], defaultdict(list)
    found: list[tuple[int, int, float, float]] = []
    for second, other in enumerate(samples[first + 1 :], first + 1):
        exact = min(len(own), len(other)) <= _MOST_EXACT and len({*own, *other}) == len(own) + len(other)
        batches[len(other), "exact" if exact else "asymptotic"].append(second)
    for (size, method), seconds in batches.items():
        test = stats.mannwhitneyu(own[None], np.stack([samples[second] for second in seconds]), axis=1, method=method)
        effects, p_values = test.statistic / (len(own) * size), np.nan_to_num(test.pvalue, nan=1)  # NaN if all tie.
        found += zip([first] * len(seconds), seconds, effects.tolist(), p_values.tolist(), strict=True)
    return sorted(found)


def band(runs: ArrayLike, generations: ArrayLike, values: ArrayLike, points: int = 1000) -> Band:
    """The mean and range over runs, from tidy columns. A run that has ended keeps its last value."""
    order = np.lexsort(np.array([generations, runs]))
    number, generation, value = (np.asarray(column)[order] for column in (runs, generations, values))
    starts = np.flatnonzero(np.diff(number)) + 1
    first, last = max(generation[0], generation[starts].max(initial=0)), generation.max()
    grid = np.unique(np.linspace(first, last, points).round().astype(int))
    held = np.array(
        [
            own[np.searchsorted(times, grid, "right") - 1]
            for times, own in zip(np.split(generation, starts), np.split(value, starts), strict=True)
        ],
        float,
    )
    ends = np.sort(generation[[*(starts - 1), -1]])
    return Band(grid, held.mean(0), held.min(0), held.max(0), len(ends) - np.searchsorted(ends, grid))
