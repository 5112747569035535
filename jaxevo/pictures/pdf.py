"""A diagram as PDF. matplotlib draws the few kinds of SVG element that svg.py writes, in the same font."""

import io
import re
import warnings
from typing import Any
from xml.etree import ElementTree

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyBboxPatch, PathPatch, Polygon
from matplotlib.path import Path
from matplotlib.text import Text

_POINTS = 0.75  # To a pixel of SVG.
STYLE = {"pdf.fonttype": 42, "text.parse_math": False}  # Publishers refuse the default, Type 3. A `$` is only that.


def of_diagram(document: str) -> bytes:
    """A page of the same size as the SVG `document`, with text that stays text."""
    page, file = ElementTree.fromstring(document), io.BytesIO()
    x, y, width, height = map(float, page.attrib["viewBox"].split())
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((width * _POINTS / 72, height * _POINTS / 72))
        axes = figure.add_axes((0, 0, 1, 1), xlim=(x, x + width), ylim=(y + height, y))
        axes.set_axis_off()
        for element in page:
            axes.add_artist(_artist(element, page.attrib)).set_zorder(1)  # So that later ones lie on top.
        figure.savefig(file, format="pdf", metadata={"CreationDate": None})
    return file.getvalue()


def _artist(element: ElementTree.Element, inherited: dict[str, str]) -> Artist:
    given = inherited | element.attrib

    def numbers(*names: str) -> list[float]:
        return [float(given[name]) for name in names]

    def points(name: str) -> list[tuple[float, float]]:
        return [(float(x), float(y)) for x, y in re.findall(r"([-0-9.]+),([-0-9.]+)", given[name])]

    size, thickness = (number * _POINTS for number in numbers("font-size", "stroke-width"))
    paint: dict[str, Any] = {"facecolor": given["fill"], "edgecolor": given.get("stroke", "none"), "lw": thickness}
    match element.tag.rpartition("}")[2]:
        case "text":
            x, y = numbers("x", "y")
            return Text(x, y, element.text or "", color=given["fill"], family="DejaVu Sans Mono", size=size)
        case "rect":
            x, y, width, height, rounding = numbers("x", "y", "width", "height", "rx")
            return FancyBboxPatch((x, y), width, height, f"round,pad=0,rounding_size={rounding}", **paint)
        case "circle":
            x, y, radius = numbers("cx", "cy", "r")
            return Circle((x, y), radius, **paint)
        case "polygon":
            return Polygon(points("points"), **paint)
        case _:
            return PathPatch(Path(points("d"), [Path.MOVETO, *[Path.CURVE4] * 3]), **paint)
