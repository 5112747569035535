"""An automaton with its states on a ring, so that no arrow has to pass behind one.

Labels stand by their arrows if each finds a place where it covers nothing. Otherwise the arrows go bare, and each
state has its transitions listed outside the ring, which stays legible however many arrows cross.
"""

import cmath
import itertools
import math
from collections.abc import Iterator

from jaxevo.core.listing import ENDED, Edge, Graph, bundles
from jaxevo.pictures import svg
from jaxevo.pictures.palette import GREY, INK, PALE_BLUE, line_colour
from jaxevo.pictures.svg import Box, Curve, Shape, unit

_RADIUS, _LOOP = 21, 52  # Of a state, and how far a loop reaches from its centre.
_CLEARANCE = 56  # How far inside the ring an arrow passes the states between its ends.
_MOST_LABELLED, _MOST_REORDERED = 24, 48  # Arrows, and states.
_MOST_LETTERS = 4  # Of a label that fits in its state.
_SHARES = (0.5, 0.4, 0.6, 0.3, 0.7, 0.22, 0.78, 0.15)  # Places along an arrow to try for its label.

_Places = dict[int, complex]
_Arrows = dict[tuple[int, int], list[Edge]]


def shapes(graph: Graph) -> list[Shape]:
    arrows, captions = bundles(graph.edges), [graph.caption]
    if any(len(label) > _MOST_LETTERS for label in graph.labels.values()):
        keys = {label: f"L{number}" for number, label in enumerate(sorted({*graph.labels.values()}), 1)}
        graph = graph._replace(labels={number: keys[label] for number, label in graph.labels.items()})
        captions += [f"{key}: {label}" for label, key in keys.items()]
    order = _order(list(graph.nodes), arrows)
    drawn = _labelled(graph, order, arrows) or _listed(graph, order, arrows)
    box = svg.bounds(drawn)
    below = (box.size + svg.text_size(captions) - svg.text_size(captions[:1])).imag / 2 + 28
    return [*drawn, svg.text(box.centre + below * 1j, captions, [GREY] * len(captions))]


def _labelled(graph: Graph, order: list[int], arrows: _Arrows) -> list[Shape] | None:
    """On the smallest ring that has room for every label, if a ring of reasonable size has."""
    if len(arrows) > _MOST_LABELLED:
        return None
    least = max(80, 18 * len(order))
    for stretch, radius in itertools.product((1.35, 1.9), range(least, least + 240, 20)):  # Long names need width.
        places = _ring(order, radius, stretch)
        curves, states = _curves(places, arrows), _states(graph, places)
        if (labels := _labels(arrows, curves, places, [shape.box for shape in states])) is not None:
            return [*(svg.arrow(curves[pair], _colour(edges)) for pair, edges in arrows.items()), *states, *labels]
    return None


def _labels(
    arrows: _Arrows, curves: dict[tuple[int, int], Curve], places: _Places, taken: list[Box]
) -> list[Shape] | None:
    dots = {pair: [Box(point, 0) for point in curve.points(48)] for pair, curve in curves.items()}
    labels = []
    for pair in sorted(arrows, key=lambda pair: pair[0] != pair[1]):  # Loops first: they have no choice.
        lines = [edge.label for edge in arrows[pair]]
        others = [*taken, *(dot for other in dots if other != pair for dot in dots[other])]
        spots = _spots(curves[pair], places[pair[0]] if pair[0] == pair[1] else None, svg.text_size(lines))
        box = next((spot for spot in spots if not any(spot.meets(other, 9) for other in others)), None)
        if box is None:
            return None
        taken = [*taken, box]
        colours = [_colour([edge]) for edge in arrows[pair]]
        labels += [svg.rectangle(Box(box.centre, box.size + 8), "white"), svg.text(box.centre, lines, colours)]
    return labels


def _spots(curve: Curve, looping_at: complex | None, size: complex) -> Iterator[Box]:
    """Where a label could stand, best first: beyond a loop; or on an arrow; or by its outer side."""
    if looping_at is not None:
        yield _off(curve.at(0.5), unit(curve.at(0.5) - looping_at), size, 7)
        return
    ends = [Box(curve.start, 24 + 24j), Box(curve.end, 40 + 40j)]
    on = (Box(curve.at(share), size) for share in _SHARES)
    yield from (box for box in on if not any(map(box.meets, ends)))
    yield from (_off(curve.at(share), unit(curve.end - curve.start) * -1j, size, 8) for share in _SHARES[:3])


def _off(point: complex, direction: complex, size: complex, gap: float) -> Box:
    """A box beyond `point` whose nearest side or corner is just `gap` away."""
    x, y = (max(-1, min(1, 3 * part)) for part in (direction.real, direction.imag))
    return Box(point + direction * gap + complex(x * size.real, y * size.imag) / 2, size)


def _listed(graph: Graph, order: list[int], arrows: _Arrows) -> list[Shape]:
    rows: dict[int, list[Edge]] = {number: [] for number in order}
    for edge in graph.edges:
        rows[edge.source].append(edge)
    width = max((len(edge.label) for edge in graph.edges), default=0)
    lines = {
        number: [f"{edge.label:{min(width, 6)}} → {graph.nodes[edge.target]}" for edge in edges]
        for number, edges in rows.items()
    }
    sizes = {number: svg.text_size(lines[number]) + 12 + 8j for number in order}
    radius = max(180.0, 13.0 * len(order))
    while True:
        places = _ring(order, radius, stretch=1)
        cards = [_off(places[number], unit(places[number]), sizes[number], _LOOP + 8) for number in order]
        if len(cards) == 1 or not any(card.meets(cards[index - 1], 6) for index, card in enumerate(cards)):
            break
        radius *= 1.05
    drawn = [svg.arrow(curve, _colour(arrows[pair], GREY)) for pair, curve in _curves(places, arrows).items()]
    for number, card in zip(order, cards, strict=True):
        if rows[number]:
            outward = unit(places[number])
            drawn += [svg.line(svg.straight(places[number], places[number] + outward * (_LOOP + 24)), "#CCCCCC")]
            drawn += [svg.rectangle(card, "white", "#CCCCCC", 4)]
            drawn += [svg.text(card.centre, lines[number], [_colour([edge]) for edge in rows[number]])]
    return drawn + _states(graph, places)


def _order(states: list[int], arrows: _Arrows) -> list[int]:
    """State 1 first. The others swap places for as long as that shortens the arrows."""
    if len(states) > _MOST_REORDERED:
        return states
    places = _ring(states, 1, stretch=1)
    links = {state: [sum(pair) - state for pair in arrows if state in pair] for state in states}

    def length(*some: int) -> float:
        return sum(abs(places[state] - places[other]) for state in some for other in links[state])

    seats, improved = {place: seat for seat, place in enumerate(places.values())}, True
    while improved:
        improved = False
        for one, other in itertools.combinations(states[1:], 2):
            before, swapped = length(one, other), {one: places[other], other: places[one]}
            places |= swapped
            if length(one, other) < before - 1e-6:
                improved = True
            else:
                places |= {one: swapped[other], other: swapped[one]}
    return sorted(states, key=lambda state: seats[places[state]])


def _ring(order: list[int], radius: float, stretch: float) -> _Places:
    """Clockwise from the left. Four states make a square that stands on a side."""
    first = {1: -math.pi / 2, 4: -math.pi * 3 / 4}.get(len(order), math.pi)
    points = (cmath.rect(radius, first + 2 * math.pi * seat / len(order)) for seat in range(len(order)))
    return {state: complex(point.real * stretch, point.imag) for state, point in zip(order, points, strict=True)}


def _curves(places: _Places, arrows: _Arrows) -> dict[tuple[int, int], Curve]:
    seats, curves = {state: seat for seat, state in enumerate(places)}, {}
    for source, target in arrows:
        skips = (seats[target] - seats[source]) % len(seats) not in (1, len(seats) - 1)
        curves[source, target] = (
            _loop(places[source]) if source == target else _arc(places[source], places[target], skips)
        )
    return curves


def _loop(place: complex) -> Curve:
    out, back = (unit(place) * cmath.rect(1, angle) for angle in (-0.5, 0.5))
    return Curve(place + out * _RADIUS, place + out * _LOOP * 1.35, place + back * _LOOP * 1.35, place + back * _RADIUS)


def _arc(start: complex, end: complex, skips: bool) -> Curve:
    """Bent to its left, so that it parts from the arrow that comes back; and inwards, past states that it `skips`."""
    way, middle = end - start, (start + end) / 2
    aside = unit(way) * -1j * min(0.08 * abs(way), 36)
    depth = (abs(start) + abs(end)) / 2 - abs(middle)
    pull = max(1.3 * (_CLEARANCE - depth), 0.27 * abs(way) - 1.5 * depth)  # The second clears the nearest states.
    if skips and pull > 0:
        aside -= unit(middle) * pull
    first, second = start + way * 0.38 + aside, end - way * 0.38 + aside
    return Curve(start + unit(first - start) * _RADIUS, first, second, end + unit(second - end) * _RADIUS)


def _states(graph: Graph, places: _Places) -> list[Shape]:
    """With the arrow that marks the start."""
    way_in = unit(places[1]) * cmath.rect(1, -1.2)
    tail = places[1] + way_in * (_RADIUS + 28)
    drawn = [svg.arrow(svg.straight(tail, places[1] + way_in * _RADIUS), INK), svg.circle(tail, 3, INK)]
    for number, place in places.items():
        drawn.append(svg.circle(place, _RADIUS, "white" if number == ENDED else PALE_BLUE))
        drawn += [svg.circle(place, _RADIUS - 4, "white")] * (number == ENDED)
        if graph.labels:
            drawn.append(svg.text(place - 8j, [graph.nodes[number]], [GREY]))
        drawn.append(svg.text(place + 7j * bool(graph.labels), [(graph.labels or graph.nodes)[number]]))
    return drawn


def _colour(edges: list[Edge], otherwise: str = INK) -> str:
    group, *others = {edge.group for edge in edges}
    return otherwise if group is None or others else line_colour(group)
