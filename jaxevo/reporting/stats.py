"""The report's statistics, on plain numbers. An unsolved run is an infinite effort, so that it is never dropped."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from jaxevo.reporting import rank_test

CONFIDENCE = 0.95
LEVEL = 0.05  # A corrected p below this is marked.
# The additions that exact tests may take: all pairs together, and the least and the most for one. The least is enough
# for any 10 runs against 10, and the most for 100 against 100.
_WORK, _LEAST_WORK, _MOST_WORK = 2e9, 4e4, 4e8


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


class Curve(NamedTuple):
    """An estimate and its 95% confidence interval, at each of some numbers of evaluations."""

    evaluations: np.ndarray
    value: np.ndarray
    low: np.ndarray
    high: np.ndarray


def success_interval(solved: int, runs: int) -> Interval:
    """A share and its Wilson interval.

    >>> [round(number, 3) for number in success_interval(3, 10)]
    [0.3, 0.108, 0.603]
    """
    if not runs:
        return Interval(math.nan)
    return Interval(solved / runs, *map(float, wilson(np.array(solved), runs)))


def wilson(solved: np.ndarray, runs: int) -> tuple[np.ndarray, np.ndarray]:
    """The ends of Wilson's interval, for each count of solved runs."""
    ends = [stats.binomtest(int(count), runs).proportion_ci(CONFIDENCE, "wilson") for count in solved.ravel()]
    low, high = np.transpose(ends).reshape(2, *solved.shape)
    return low, high


def mean_interval(values: ArrayLike, least: float = -math.inf, most: float = math.inf) -> Interval:
    """A mean and its interval by Student's t, cut off at the bounds of what is measured."""
    sample = np.asarray(values, float)
    if len(sample) < 2 or not np.isfinite(sample).all():
        return Interval(float(sample.mean()) if len(sample) else math.nan)
    half = _half_width(sample)
    return Interval(float(sample.mean()), *np.clip(sample.mean() + np.array([-half, half]), least, most).tolist())


def _half_width(sample: np.ndarray) -> np.ndarray:
    """Of Student's interval for the mean over the first axis."""
    return stats.t.ppf((1 + CONFIDENCE) / 2, len(sample) - 1) * sample.std(0, ddof=1) / math.sqrt(len(sample))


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


def rank_tests(samples: Sequence[ArrayLike], floors: Sequence[float] | None = None) -> list[Comparison]:
    """A two-sided Mann-Whitney test of each pair of samples. Infinite values rank at the ends, and tie.

    Small or heavily tied samples get the exact permutation test, as three solved runs against three unsolved do:

    >>> round(rank_tests([[1, 1, 1], [0, 0, 0]])[0].p, 6)
    0.1

    A sample's floor is the least value that it could have shown, such as minus its budget of evaluations. In each
    pair, all values below the higher floor tie as the lowest, so that a larger budget is no advantage.
    """
    floors = floors or [-math.inf] * len(samples)
    arrays = [np.asarray(sample, float) for sample in samples]
    work = min(max(_WORK / max(1, math.comb(len(arrays), 2)), _LEAST_WORK), _MOST_WORK)
    found = [pair for first in range(len(arrays)) for pair in _against_later(arrays, floors, first, work)]
    corrected = holm([pair[-1] for pair in found]).tolist()
    return [Comparison(*pair, p) for pair, p in zip(found, corrected, strict=True)]


def _against_later(
    samples: Sequence[np.ndarray], floors: Sequence[float], first: int, work: float
) -> list[tuple[int, int, float, float]]:
    """Samples of one size that leave as much of the first are tested together, since a call costs more than a test."""
    batches, own = defaultdict(list), np.sort(samples[first])
    found: list[tuple[int, int, float, float]] = []
    for second, lost in enumerate(np.searchsorted(own, floors[first + 1 :]).tolist(), first + 1):
        batches[len(samples[second]), lost].append(second)
    for (_, lost), seconds in batches.items():
        others = np.stack([samples[second] for second in seconds])
        kept = np.r_[[-math.inf] * lost, own[lost:]], np.where(others < floors[first], -math.inf, others)
        effects, p_values = rank_test.against(*kept, work)
        found += zip([first] * len(seconds), seconds, effects.tolist(), p_values.tolist(), strict=True)
    return sorted(found)


def band(runs: ArrayLike, generations: ArrayLike, values: ArrayLike, points: int = 1000) -> Band:
    """The mean and range over runs, from tidy columns. A run that has ended keeps its last value."""
    each = _by_run(runs, generations, values)
    ends = np.sort([times[-1] for times, _ in each])
    grid = np.unique(np.linspace(max(times[0] for times, _ in each), ends[-1], points).round().astype(int))
    held = _held(each, grid)
    return Band(grid, held.mean(0), held.min(0), held.max(0), len(ends) - np.searchsorted(ends, grid))


def mean_curve(runs: ArrayLike, evaluations: ArrayLike, values: ArrayLike, points: int = 100) -> Curve:
    """The mean over runs with Student's interval, from tidy columns. A run that has ended keeps its last value.

    It is taken at `points` evenly spaced places, and at as many that are evenly spaced on a logarithmic axis.
    """
    each = _by_run(runs, evaluations, values)
    first, last = (max(1, *(times[end] for times, _ in each)) for end in (0, -1))
    grid = np.unique(np.r_[np.linspace(first, last, points), np.geomspace(first, last, points)].round().astype(int))
    held = _held(each, grid)
    with np.errstate(invalid="ignore"):
        mean, half = held.mean(0), _half_width(held) if len(held) > 1 else math.nan
        return Curve(grid, mean, mean - half, mean + half)


def values_at(runs: ArrayLike, evaluations: ArrayLike, values: ArrayLike, budget: int) -> np.ndarray:
    """Each run's last value within a `budget` of evaluations, from tidy columns; minus infinity if it had none yet."""
    return _held(_by_run(runs, evaluations, values), np.array([budget]))[:, 0]


def _by_run(runs: ArrayLike, times: ArrayLike, values: ArrayLike) -> list[tuple[np.ndarray, np.ndarray]]:
    order = np.lexsort(np.array([times, runs]))
    number, time, value = (np.asarray(column)[order] for column in (runs, times, values))
    starts = np.flatnonzero(np.diff(number)) + 1
    return list(zip(np.split(time, starts), np.split(value, starts), strict=True))


def _held(each: Sequence[tuple[np.ndarray, np.ndarray]], grid: np.ndarray) -> np.ndarray:
    return np.array([np.r_[-math.inf, values][np.searchsorted(times, grid, "right")] for times, values in each], float)
