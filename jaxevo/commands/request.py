"""The picture that `replay` is asked for. It is checked before JAX and matplotlib load."""

import math
from pathlib import Path
from typing import NamedTuple

from jaxevo.commands import shell
from jaxevo.commands.files import format_of
from jaxevo.core.checks import InputError, one_of, quoted

KEYS = ("to", "view", "heading")


class Request(NamedTuple):
    target: Path
    form: str  # png, svg, pdf or gif
    view: str  # runs, map or generations
    heading: float  # Of every start of a map.


def request_from(settings: dict[str, str], *inputs: Path | None) -> Request | None:
    """Take KEYS out of the settings. The picture must not replace one of the files `inputs`."""
    target, view, heading = shell.path_from(settings, "to"), settings.pop("view", None), settings.pop("heading", None)
    if heading and view != "map":
        raise InputError("heading is a setting of view=map; a single start is input=x,y,heading")
    if target is None:
        if view:
            raise InputError("view needs a file to draw in: give to=picture.png")
        return None
    one_of("view", view := view or "runs", ("runs", "map", "generations"))
    form = format_of(target, ("png", "svg", *["gif"] * (view != "map"), "pdf"), *inputs)
    return Request(target, form, view, _degrees(heading or "0"))


def _degrees(text: str) -> float:
    try:
        if math.isfinite(float(text)):
            return float(text)
    except ValueError:
        pass
    raise InputError(f"heading is {quoted(text)}, but must be a number of degrees, clockwise from up")
