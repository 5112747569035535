"""A run's measurements as named arrays. They are kept in its checkpoint, so they always match its state.

| Name | Array |
|---|---|
| history | float32[generations, tags], with the tags under `tags` |
| evaluations | int32[generations] |
| improvements | float64[n, 3]: generation, score and origin |
| offspring/G | float32[n, 5]: the rows of `offspring_rows`, in generation G |
| connections/G/, archive/ | the fields of a `Heatmap` |
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxevo.core.heatmap import Heatmap

PREFIX = "journal/"
CROSSOVER, MUTATION = range(2)


class Journal:
    def __init__(self, saved: Mapping[str, np.ndarray]) -> None:
        """`saved` are the arrays of a checkpoint."""
        self._parts = {name.removeprefix(PREFIX): [saved[name]] for name in saved if name.startswith(PREFIX)}

    def note(self, first: int, measures: Mapping[str, np.ndarray], evaluations: np.ndarray, improvements: Any) -> None:
        """Add the generations after generation `first`: a row of each array for each."""
        rows = improvements.astype(float)
        rows[..., 0] += first + np.arange(len(rows))[:, None]
        self.put("tags", np.array([*measures]))
        self._extend("history", np.stack([*measures.values()], 1))
        self._extend("evaluations", evaluations)
        self._extend("improvements", rows[~np.isnan(rows[..., 0])])

    def put(self, name: str, array: np.ndarray) -> None:
        self._parts[name] = [array]

    def put_heatmap(self, name: str, heatmap: Heatmap) -> None:
        for field, array in heatmap.arrays().items():
            self.put(f"{name}/{field}", array)

    def has(self, name: str) -> bool:
        return any(known == name or known.startswith(f"{name}/") for known in self._parts)

    def copy(self, compact: bool = False) -> "Journal":
        """One that later notes leave alone. With `compact`, each array's parts are joined first."""
        if compact:
            return Journal(self.arrays())
        copy = Journal({})
        copy._parts = {name: [*parts] for name, parts in self._parts.items()}
        return copy

    def arrays(self) -> dict[str, np.ndarray]:
        self._parts = {
            name: parts if len(parts) == 1 else [np.concatenate(parts)] for name, parts in self._parts.items()
        }
        return {PREFIX + name: parts[0] for name, parts in self._parts.items()}

    def _extend(self, name: str, rows: np.ndarray) -> None:
        self._parts.setdefault(name, []).append(rows.copy())  # A view would keep its whole block alive.


def offspring_rows(parents: np.ndarray, couples: np.ndarray, crossed: np.ndarray, mutated: np.ndarray) -> np.ndarray:
    """Operator, parent, its score, a score of its children, and how many had that. A child counts for both parents."""
    rows = []
    for parent, own in enumerate(parents):
        for operator, scores in ((CROSSOVER, crossed[(couples == parent).any(1)]), (MUTATION, mutated[parent])):
            rows += [(operator, parent, own, *pair) for pair in zip(*_counted(scores.ravel()), strict=True)]
    return np.array(rows, np.float32).reshape(-1, 5)


def _counted(scores: np.ndarray, most: int = 256) -> tuple[np.ndarray, np.ndarray]:
    """Each score with its count. Of too many different ones, neighbours are merged at their mean."""
    values, counts = np.unique(scores, return_counts=True)
    if (finite := np.isfinite(values)).sum() <= most:
        return values, counts
    edges = np.linspace(0, finite.sum(), most, endpoint=False).astype(int)
    merged = np.add.reduceat(counts[finite], edges)
    means = np.add.reduceat(values[finite] * counts[finite].astype(float), edges) / merged
    return np.append(means, values[~finite]), np.append(merged, counts[~finite])
