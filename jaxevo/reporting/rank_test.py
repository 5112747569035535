"""The two-sided Mann-Whitney test, with its exact distribution under ties, which SciPy does not have.

Ranks are doubled here, so that the mean rank of tied values is a whole number. p is the share of all ways to split the
pooled values whose rank sum lies at least as far from its mean as the observed one.
"""

from functools import lru_cache

import numpy as np
from scipy import special


def against(own: np.ndarray, others: np.ndarray, most_work: float) -> tuple[np.ndarray, np.ndarray]:
    """Test the sample `own`, float[n], against each row of `others`, float[tests, m].

    Returns Vargha and Delaney's A and the p-value, each float[tests]. A p-value is exact if there are only two
    different values, or if that takes at most about `most_work` additions. The others are by the normal approximation.
    """
    n, m = len(own), others.shape[1]
    pooled = np.concatenate([np.broadcast_to(own, (len(others), n)), others], axis=1)
    order = np.argsort(pooled, axis=1)
    ranks, ties = _ranks(np.take_along_axis(pooled, order, axis=1))
    excess = np.where(order < n, ranks, 0).sum(axis=1)
    gaps, few = np.diff(ranks, axis=1), min(n, m)
    # The continuity correction is half of the least step that the sum can take, which ties make longer.
    step = np.where(gaps > 0, gaps, 2 * (n + m)).min(axis=1)
    deviation = np.sqrt(n * m / (n + m - 1) * (ranks.astype(float) ** 2).mean(axis=1))
    p = 2 * special.ndtr(-np.maximum(abs(excess) - step / 2, 0) / np.maximum(deviation, 1e-9))
    counted = n + m - ties.max(axis=1).astype(float)
    work = counted * np.minimum(few, counted) ** 2 * (n + m)
    for test in np.flatnonzero(((work <= most_work) | ((gaps > 0).sum(axis=1) == 1)) & (excess != 0)):
        distances, tails = _tails(ranks[test].tobytes(), few)
        p[test] = tails[np.searchsorted(distances, abs(excess[test]))]
    return 0.5 + excess / (2 * n * m), np.minimum(p, 1)


def _ranks(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For sorted rows: each value's doubled rank less the mean of those, and how many values equal it."""
    size, changes = ordered.shape[1], ordered[:, 1:] != ordered[:, :-1]
    before, after = np.zeros((2, *ordered.shape), np.int64)
    before[:, 1:] = np.maximum.accumulate(changes * np.arange(1, size), axis=1)
    after[:, -2::-1] = np.maximum.accumulate(changes[:, ::-1] * np.arange(1, size), axis=1)
    return before - after, size - before - after


@lru_cache(256)
def _tails(ranks: bytes, drawn: int) -> tuple[np.ndarray, np.ndarray]:
    """How far from 0 the sum of `drawn` of these ranks can lie, in order, and the chance of at least each distance."""
    values, counts = np.unique(np.frombuffer(ranks, np.int64), return_counts=True)
    # The largest tie, often the unsolved runs, needs no table: only how many are drawn from outside it matters.
    usual, tied = values[counts.argmax()], counts.max()
    rest = np.repeat(values[values != usual], counts[values != usual])
    taken = np.arange(max(0, drawn - tied), min(drawn, len(rest)) + 1)
    ways = _log_choices(len(rest), taken) + _log_choices(tied, drawn - taken)
    weights = np.exp(ways - ways.max())
    table = _sums(rest - rest[0], taken[-1])[taken]
    chances = table * (weights / weights.sum() / table.sum(axis=1))[:, None]
    rows, sums = np.nonzero(chances)
    distances = abs(sums + taken[rows] * rest[0] + (drawn - taken[rows]) * usual)
    distances, places = np.unique(distances, return_inverse=True)
    tails = np.bincount(places, chances[rows, sums])[::-1].cumsum()[::-1]
    return distances, np.append(tails, 0)  # For a distance whose chance is too small for a float.


def _sums(numbers: np.ndarray, most: int) -> np.ndarray:
    """In row k and column s, a figure proportional to the ways in which k of the ascending numbers add up to s."""
    if not numbers[-1]:
        return np.ones((most + 1, 1))
    table = np.zeros((most + 1, numbers[-most:].sum() + 1))
    table[0, 0], totals = 1, [0, *numbers.cumsum().tolist()]
    for place, number in enumerate(numbers.tolist()):
        rows = min(place + 1, most)
        width = totals[place] - totals[place + 1 - rows] + 1
        table[1 : rows + 1, number : number + width] += table[:rows, :width]
    return table


def _log_choices(size: int, drawn: np.ndarray) -> np.ndarray:
    """The logarithms of binomial coefficients, but for a term that is the same in all."""
    return -special.gammaln(drawn + 1) - special.gammaln(size - drawn + 1)
