"""A tree, from the top down, with each pair of subtrees as close as their outlines allow (Reingold and Tilford)."""

from itertools import zip_longest

from jaxevo.core.listing import Graph
from jaxevo.pictures import svg
from jaxevo.pictures.palette import GREY, INK, PALE_BLUE, PALE_ORANGE
from jaxevo.pictures.svg import Box, Shape

_LEVEL, _GAP, _PADDING = 74, 16, 18 + 12j
_LEAST_SPREAD = 48  # From a node to each subtree, sideways: room for the labels of the two branches.

_Outline = list[tuple[float, float]]  # For each level of a subtree: its left and right edge, from the root's centre.


def shapes(graph: Graph) -> list[Shape]:
    sizes = {number: svg.text_size([label]) + _PADDING for number, label in graph.nodes.items()}
    subtrees: dict[int, list[int]] = {}
    for edge in graph.edges:
        subtrees.setdefault(edge.source, []).append(edge.target)
    places, drawn = _places(sizes, subtrees), []
    for source, target, label, _ in graph.edges:
        start, end = places[source] + sizes[source].imag * 0.5j, places[target] - sizes[target].imag * 0.5j
        tag = svg.text(start + (end - start) * 0.55, [label], [GREY])
        drawn += [svg.line(svg.straight(start, end), GREY), svg.rectangle(tag.box, "white"), tag]
    for number, label in graph.nodes.items():
        fill, rounding = (PALE_BLUE, 14) if number in subtrees else (PALE_ORANGE, 2)
        drawn += [svg.rectangle(Box(places[number], sizes[number]), fill, INK, rounding)]
        drawn += [svg.text(places[number], [label])]
    return drawn


def _places(sizes: dict[int, complex], subtrees: dict[int, list[int]]) -> dict[int, complex]:
    """Nodes are in prefix order, so a pass backwards meets subtrees first, and one forwards their roots."""
    outlines: dict[int, _Outline] = {}
    spreads, places = {}, {1: 0j}
    for number, size in reversed(sizes.items()):
        outlines[number] = [(-size.real / 2, size.real / 2)]
        if number in subtrees:
            spreads[number], below = _joined(*map(outlines.pop, subtrees[number]))
            outlines[number] += below
    for number, pair in subtrees.items():
        for side, subtree in zip((-1, 1), pair, strict=True):
            places[subtree] = places[number] + complex(side * spreads[number], _LEVEL)
    return places


def _joined(left: _Outline, right: _Outline) -> tuple[float, _Outline]:
    """How far each subtree moves aside, and the outline of the two."""
    spread = max(_LEAST_SPREAD, *((one[1] - other[0] + _GAP) / 2 for one, other in zip(left, right, strict=False)))
    moved = ([(low + by, high + by) for low, high in side] for side, by in ((left, -spread), (right, spread)))
    return spread, [((one or other)[0], (other or one)[1]) for one, other in zip_longest(*moved)]
