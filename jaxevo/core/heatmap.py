"""A labelled table of numbers, as studies and archives make and as TensorBoard and reports show."""

import io
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

_PIXELS = 480  # A picture's longer side is about this long.
# Dark blue to yellow, rising in lightness, so that it reads without colour vision. Empty cells are white.
_RAMP = np.array([[0, 34, 78], [87, 92, 109], [165, 156, 116], [254, 232, 56]])


class Heatmap(NamedTuple):
    """A table of numbers with named rows and columns, to be drawn as colours.

    Attributes:
        values: A NumPy array [rows, columns], with NaN where there is nothing.
        rows: The name of each row.
        columns: The name of each column.
        row_title: What the rows stand for.
        column_title: What the columns stand for.
    """

    values: np.ndarray
    rows: Sequence[str]
    columns: Sequence[str]
    row_title: str
    column_title: str

    def arrays(self) -> dict[str, np.ndarray]:
        """Each field as a NumPy array, by its name, for `numpy.savez`."""
        return {name: np.asarray(field) for name, field in self._asdict().items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Heatmap":
        """The heatmap that gave these `arrays`."""
        return cls(arrays["values"], *(arrays[name].tolist() for name in cls._fields[1:]))

    def png(self) -> bytes:
        """The bytes of a PNG file of the cells alone. Axes would need matplotlib, which is slow to import."""
        from PIL import Image

        known = np.isfinite(self.values)
        low, high = (self.values[known].min(), self.values[known].max()) if known.any() else (0, 0)
        levels = np.where(known, self.values - low, 0) / ((high - low) or 1)
        colours = np.stack([np.interp(levels, np.linspace(0, 1, len(_RAMP)), channel) for channel in _RAMP.T], -1)
        picture, file = Image.fromarray(np.where(known[..., None], colours, 255).astype(np.uint8)), io.BytesIO()
        size = [side * max(1, _PIXELS // side) for side in picture.size]
        picture.resize((size[0], size[1]), Image.Resampling.NEAREST).save(file, "png", compress_level=1)
        return file.getvalue()


def shared(members: Any, rows: Any, columns: Any, shape: tuple[int, int]) -> np.ndarray:
    """How many members have each cell, from a list of the cells that they have, where one may come twice."""
    cells = shape[0] * shape[1]
    owned = np.unique(np.asarray(members, np.int64) * cells + np.ravel_multi_index((rows, columns), shape))
    return np.bincount(owned % cells, minlength=cells).reshape(shape).astype(np.int32)


def transitions_shared(
    members: Any, sources: Any, marks: Any, targets: Any, states: int, names: Sequence[str], title: str
) -> Heatmap:
    """How many automata go from each state to each other with each mark, such as a symbol, that has these `names`."""
    numbers = [str(state + 1) for state in range(states)]
    counts = shared(members, sources * len(names) + marks, targets, (states * len(names), states))
    return Heatmap(
        counts, [f"{state} {name}" for state in numbers for name in names], numbers, f"state, {title}", "target"
    )
