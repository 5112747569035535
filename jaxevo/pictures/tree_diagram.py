"""Trees, from the top down, with each pair of subtrees as close as their outlines allow (Reingold and Tilford).

Several trees stand side by side, in rows.
"""

from itertools import zip_longest

from jaxevo.core.listing import Graph
from jaxevo.pictures import svg
from jaxevo.pictures.palette import GREY, INK, PALE_BLUE, PALE_ORANGE
from jaxevo.pictures.svg import Box, Shape

_LEVEL, _GAP, _PADDING = 74, 16, 18 + 12j
_LEAST_SPREAD = 48  # From a node to each subtree, sideways: room for the labels of the two branches.
_ROW_WIDTH, _APART = 1100, 40  # Where a row of trees ends, and the space between two of them.

_Outline = list[tuple[float, float]]  # For each level of a subtree: its left and right edge, from the root's centre.


def shapes(graph: Graph) -> list[Shape]:
    sizes = {number: svg.text_size([label]) + _PADDING for number, label in graph.nodes.items()}
    subtrees: dict[int, list[int]] = {}
    for edge in graph.edges:
        subtrees.setdefault(edge.source, []).append(edge.target)
    places, drawn = _places(sizes, subtrees), []
    for source, target, label, *_ in graph.edges:
        start, end = places[source] + sizes[source].imag * 0.5j, places[target] - sizes[target].imag * 0.5j
        tag = svg.text(start + (end - start) * 0.55, [label], [GREY])
        drawn += [svg.line(svg.straight(start, end), GREY), *[svg.rectangle(tag.box, "white"), tag] * bool(label)]
    for number, label in graph.nodes.items():
        fill, rounding = ((PALE_ORANGE, 2), ("white", 2), (PALE_BLUE, 14))[len(subtrees.get(number, ()))]
        drawn += [svg.rectangle(Box(places[number], sizes[number]), fill, INK, rounding)]
        drawn += [svg.text(places[number], [label])]
    return drawn


def _places(sizes: dict[int, complex], subtrees: dict[int, list[int]]) -> dict[int, complex]:
    """Nodes are in prefix order, so a pass backwards meets subtrees first, and one forwards their roots."""
    outlines: dict[int, _Outline] = {}
    spreads = {}
    for number, size in reversed(sizes.items()):
        outlines[number] = [(-size.real / 2, size.real / 2)]
        if number in subtrees:
            spreads[number], below = _joined(*map(outlines.pop, subtrees[number]))
            outlines[number] += below
    places = _in_rows(dict(sorted(outlines.items())))
    for number, children in subtrees.items():
        for side, subtree in zip((-1, 1), children, strict=False):
            places[subtree] = places[number] + complex(side * spreads[number], _LEVEL)
    return places


def _in_rows(outlines: dict[int, _Outline]) -> dict[int, complex]:
    """The place of each root, from the outline of its tree."""
    places, x, y, bottom = {}, 0.0, 0, 0
    for root, outline in outlines.items():
        left, right = min(low for low, _ in outline), max(high for _, high in outline)
        if x and x + right - left > _ROW_WIDTH:
            x, y = 0, bottom
        places[root] = complex(x - left, y)
        x, bottom = x + right - left + _APART, max(bottom, y + len(outline) * _LEVEL)
    return {root: place - places[1] for root, place in places.items()}


def _joined(left: _Outline, right: _Outline | None = None) -> tuple[float, _Outline]:
    """How far each subtree moves aside, and the outline of the two. A single one stays below its parent."""
    if right is None:
        return 0, left
    spread = max(_LEAST_SPREAD, *((one[1] - other[0] + _GAP) / 2 for one, other in zip(left, right, strict=False)))
    moved = ([(low + by, high + by) for low, high in side] for side, by in ((left, -spread), (right, spread)))
    return spread, [((one or other)[0], (other or one)[1]) for one, other in zip_longest(*moved)]
