"""The HTML page. It has no script, and every text in it is escaped; a picture is an image, never markup."""

import base64
import struct
from collections.abc import Mapping, Sequence
from urllib.parse import quote

import jinja2

from jaxevo import __version__
from jaxevo.reporting import canvas, output, stats
from jaxevo.reporting.details import Details
from jaxevo.reporting.overview import Overview
from jaxevo.reporting.settings import Section, differing

_FEW = 4  # Up to this many settings, each one's figures are open from the start.


def html(parts: Sequence[tuple[str, Section, Overview]], cards: Mapping[str, Sequence[Details]], files: str) -> str:
    """`files` is the name of the folder beside the page."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("jaxevo.reporting", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"image": _image, "short": canvas.short}
    settings = [setting for _, section, _ in parts for setting in section.settings]
    return environment.get_template("page.html").render(
        parts=parts,
        cards=cards,
        settings=settings,
        few=len(settings) <= _FEW,
        folder=quote(files, errors="surrogateescape"),
        mark=output.MARK,
        level=stats.LEVEL,
        version=__version__,
        differing=differing,
        zip=zip,
    )


def _image(picture: bytes) -> dict[str, object]:
    """The attributes of an `img`. With its size known, a browser need not decode it until it is in view."""
    png = picture.startswith(b"\x89PNG")
    source = f"data:image/{'png' if png else 'svg+xml'};base64,{base64.b64encode(picture).decode()}"
    if not png:
        return {"src": source, "class": "diagram"}
    width, height = struct.unpack(">II", picture[16:24])
    return {"src": source, "width": width, "height": height}
