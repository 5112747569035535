"""A search's archive on the host: as a heatmap's arrays, and as programs in text form."""

import math
from collections.abc import Sequence
from functools import partial

import jax
import numpy as np

from jaxevo.core import arrays
from jaxevo.core.algorithm import Archive
from jaxevo.core.genome import Programs, texts
from jaxevo.core.kind import trim
from jaxevo.core.task import Descriptor, Task
from jaxevo.search.archive_grid import shape_of


def heatmap_arrays(archive: Archive, descriptors: Sequence[Descriptor]) -> dict[str, np.ndarray]:
    """`values[rows, columns]` of scores, NaN where a cell is empty, with labels.

    Rows are the first descriptor and columns the second, each from low to high. Over any others the best is shown.
    A single descriptor gives one row.
    """
    scores = _scores(archive, descriptors)
    axes = [
        (descriptor.name, _labels(descriptor, bins)) for descriptor, bins in zip(descriptors, scores.shape, strict=True)
    ]
    (row_title, rows), (column_title, columns) = axes[:2] if len(axes) > 1 else [("", [""]), *axes]
    values = np.fmax.reduce(scores.reshape(len(rows), len(columns), -1), 2)
    named = {"values": values, "rows": rows, "columns": columns, "row_title": row_title, "column_title": column_title}
    return {name: np.asarray(part) for name, part in named.items()}


def elites(archive: Archive, descriptors: Sequence[Descriptor], task: Task) -> dict[str, str]:
    """Each elite's trimmed text, under a file stem that names its cell."""
    programs, scores = archive.programs, _scores(archive, descriptors)
    filled = np.flatnonzero(~np.isnan(scores))
    trimmed = jax.tree.map(lambda leaf: leaf[filled], jax.device_get(_trimmed(task, programs)))
    labels = [_labels(descriptor, bins) for descriptor, bins in zip(descriptors, scores.shape, strict=True)]
    files = {}
    for cell, text in zip(np.argwhere(~np.isnan(scores)), texts(trimmed, task), strict=True):
        stem = "-".join(f"{place + 1:0{len(str(bins))}}" for place, bins in zip(cell, scores.shape, strict=True))
        where = ", ".join(
            f"{descriptor.name} {labels[axis][cell[axis]]}" for axis, descriptor in enumerate(descriptors)
        )
        # A name with a line break would otherwise end the comment.
        files[f"cell-{stem}"] = f"# {' '.join(where.split())}: score {scores[tuple(cell)]:.6g}\n{text}"
    return files


def _scores(archive: Archive, descriptors: Sequence[Descriptor]) -> np.ndarray:
    """With an axis for each descriptor."""
    shape = shape_of(len(archive.fitness.loss), [descriptor.bins for descriptor in descriptors])
    return np.asarray(archive.full_score - archive.fitness.loss)[: math.prod(shape)].reshape(shape)


def _labels(descriptor: Descriptor, bins: int) -> list[str]:
    """The middle of each bin, with digits enough to tell them apart."""
    width = (descriptor.high - descriptor.low) / bins
    middles = np.round(descriptor.low + (np.arange(bins) + 0.5) * width, 1 - math.floor(math.log10(width)))
    return [np.format_float_positional(middle + 0.0, trim="-") for middle in middles]


@partial(jax.jit, static_argnums=0)
def _trimmed(task: Task, programs: Programs) -> Programs:
    cases = task.training.sample(jax.random.key(0))
    return arrays.batch_map(lambda program, cases: trim(program, task.world, cases), programs, cases)
