"""A contact network beside its epidemic curves."""

from collections.abc import Sequence
from typing import Any

import numpy as np

_BLUE, _RED, _GREY = "#0072B2", "#D55E00", "#666666"
_CURVES = 40


def draw(axes: Any, graph: Any, patient_zero: int, curves: np.ndarray | None, profile: Sequence[float]) -> None:
    """`curves` is [steps, epidemics], or None for an inadmissible network."""
    axes.set_axis_off()
    _draw_graph(axes.inset_axes((0, 0.4, 1, 0.6)), graph, patient_zero)
    if curves is None:
        axes.text(0.5, 0.2, "inadmissible: no epidemics were run", ha="center", transform=axes.transAxes)
        return
    below, shown = axes.inset_axes((0.1, 0.1, 0.9, 0.28)), curves[: max(len(profile), curves.any(1).sum() + 1)]
    below.plot(shown[:, :_CURVES], color=_BLUE, alpha=0.15, linewidth=0.7)
    below.plot(shown.mean(1), color=_BLUE, label="mean of the epidemics")
    if profile:
        below.plot(profile, "o--", color=_RED, markersize=3, label="profile")
    below.set(xlabel="step", ylabel="infectious", xlim=(0, len(shown) - 1), ylim=(0, None))
    below.locator_params(integer=True)
    below.legend(frameon=False, loc="upper right", fontsize="small")


def _draw_graph(axes: Any, graph: Any, patient_zero: int) -> None:
    """Nodes stand in columns by their distance from patient zero, so an epidemic runs from left to right.

    Those that it cannot reach stand apart at the right.
    """
    import networkx
    from matplotlib.collections import LineCollection

    columns = [*networkx.bfs_layers(graph, patient_zero)]
    reached = {node for column in columns for node in column}
    places, apart = np.zeros((len(graph), 2)), [node for node in graph if node not in reached]
    for distance, column in enumerate([*columns, [], apart]):
        places[column] = np.stack([np.full(len(column), distance), np.arange(len(column)) - (len(column) - 1) / 2], 1)
    places[apart, 1] *= min(1, max(map(len, columns)) / max(1, len(apart)))
    places[:, 0] += 0.4 * (places[:, 1] / max(1, abs(places[:, 1]).max())) ** 2  # So that edges within a column show.
    edges = np.array([*graph.edges(data="weight")], int).reshape(-1, 3)
    axes.add_collection(
        LineCollection(list(places[edges[:, :2]]), linewidths=0.2 * edges[:, 2], color=_GREY, alpha=0.5)
    )
    axes.scatter(*places.T, s=8, c=[_BLUE if node in reached else _GREY for node in graph], zorder=2, linewidths=0)
    axes.scatter(*places[patient_zero], s=30, c=_RED, zorder=3)
    axes.set_axis_off()
