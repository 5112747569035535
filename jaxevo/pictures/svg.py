"""Shapes in SVG, each with the room that it takes. A point is a complex number; y runs down."""

import html
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from jaxevo.pictures.palette import INK

LETTER, LINE = 7.9, 16  # The width of a letter and the height of a line. The font is monospaced, so text has a size.
_FONT = 'font-family="\'DejaVu Sans Mono\', Menlo, Consolas, monospace" font-size="13"'
_MARGIN, _HEAD = 16, 10


class Box(NamedTuple):
    centre: complex
    size: complex  # Width and height.

    @property
    def corner(self) -> complex:
        """The top left one."""
        return self.centre - self.size / 2

    def meets(self, other: "Box", gap: float = 0) -> bool:
        apart, reach = self.centre - other.centre, (self.size + other.size) / 2
        return abs(apart.real) < reach.real + gap and abs(apart.imag) < reach.imag + gap


class Shape(NamedTuple):
    markup: str
    box: Box


class Curve(NamedTuple):
    """A cubic Bézier curve."""

    start: complex
    first: complex
    second: complex
    end: complex

    def at(self, share: float) -> complex:
        rest = 1 - share
        return rest**3 * self.start + 3 * rest * share * (rest * self.first + share * self.second) + share**3 * self.end

    def points(self, count: int = 24) -> list[complex]:
        return [self.at(index / count) for index in range(count + 1)]


def unit(vector: complex) -> complex:
    return vector / abs(vector)


def around(points: Iterable[complex]) -> Box:
    xs, ys = zip(*((point.real, point.imag) for point in points), strict=True)
    low, high = complex(min(xs), min(ys)), complex(max(xs), max(ys))
    return Box((low + high) / 2, high - low)


def bounds(shapes: Iterable[Shape]) -> Box:
    return around(corner for _, box in shapes for corner in (box.corner, box.corner + box.size))


def text_size(lines: Sequence[str]) -> complex:
    widths = (sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in line) for line in lines)
    return complex(max(widths, default=0) * LETTER, len(lines) * LINE)


def text(centre: complex, lines: Sequence[str], colours: Sequence[str] = ()) -> Shape:
    """A block of printable lines, flush left."""
    box = Box(centre, text_size(lines))
    markup = (
        f'<text x="{box.corner.real:.1f}" y="{box.corner.imag + (row + 0.78) * LINE:.1f}" fill="{colour}">'
        f"{html.escape(line, quote=False)}</text>"
        for row, (line, colour) in enumerate(zip(lines, colours or [INK] * len(lines), strict=True))
    )
    return Shape("\n".join(markup), box)


def rectangle(box: Box, fill: str, stroke: str = "none", rounding: float = 0) -> Shape:
    place = (
        f'x="{box.corner.real:.1f}" y="{box.corner.imag:.1f}" width="{box.size.real:.1f}" height="{box.size.imag:.1f}"'
    )
    return Shape(f'<rect {place} rx="{rounding}" fill="{fill}" stroke="{stroke}"/>', box)


def circle(centre: complex, radius: float, fill: str) -> Shape:
    markup = f'<circle cx="{centre.real:.1f}" cy="{centre.imag:.1f}" r="{radius}" fill="{fill}" stroke="{INK}"/>'
    return Shape(markup, Box(centre, 2 * radius * (1 + 1j)))


def line(curve: Curve, colour: str) -> Shape:
    markup = f'<path d="M{_points(curve[:1])} C{_points(curve[1:])}" fill="none" stroke="{colour}"/>'
    return Shape(markup, around(curve.points(8)))


def arrow(curve: Curve, colour: str) -> Shape:
    back = unit(curve.second - curve.end) * _HEAD
    head = _points(curve.end + back * corner for corner in (0, 1 + 0.35j, 1 - 0.35j))
    markup, box = line(curve._replace(end=curve.end + back * 0.8), colour)
    return Shape(f'{markup}\n<polygon points="{head}" fill="{colour}"/>', box)


def straight(start: complex, end: complex) -> Curve:
    return Curve(start, start + (end - start) / 3, end - (end - start) / 3, end)


def document(shapes: Sequence[Shape]) -> str:
    """Later shapes lie on top. The page is white and just fits them."""
    content = bounds(shapes)
    page = Box(content.centre, content.size + 2 * _MARGIN * (1 + 1j))
    x, y, width, height = (round(number) for point in (page.corner, page.size) for number in (point.real, point.imag))
    frame = f'width="{width}" height="{height}" viewBox="{x} {y} {width} {height}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {frame} {_FONT} stroke-width="1.3" xml:space="preserve">'
    paper = rectangle(Box(page.centre, page.size + 2 + 2j), "white")
    return "\n".join([opening, *(shape.markup for shape in (paper, *shapes)), "</svg>", ""])


def _points(points: Iterable[complex]) -> str:
    return " ".join(f"{point.real:.1f},{point.imag:.1f}" for point in points)
