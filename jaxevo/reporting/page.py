"""The HTML page. It has no script, and every text in it is escaped; a picture is an image, never markup."""

import base64
import math
import struct
from collections.abc import Mapping, Sequence
from urllib.parse import quote

import jinja2

from jaxevo import __version__
from jaxevo.reporting import canvas, output, stats
from jaxevo.reporting.details import Details
from jaxevo.reporting.overview import Overview
from jaxevo.reporting.settings import Section, differing
from jaxevo.runs.store.results import mean_metrics, metric_text, percent

_FEW = 4  # Up to this many settings, each one's figures are open from the start.


def html(parts: Sequence[tuple[str, Section, Overview]], cards: Mapping[int, Sequence[Details]], files: str) -> str:
    """`files` is the name of the folder beside the page."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("jaxevo.reporting", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"image": _image, "number": _number, "percent": percent, "short": canvas.short}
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
        finite=math.isfinite,
        mean_metrics=mean_metrics,
        metric_text=metric_text,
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


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value + 0.0:.4g}"
