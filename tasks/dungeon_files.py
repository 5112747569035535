"""A finished dungeon as a picture, as JSON and as a map for the editor Tiled."""

import base64
import io
import json
from typing import Any
from xml.etree import ElementTree

import numpy as np

from .dungeon_rules import Dungeon

_COLOURS = {"start": "#009E73", "room": "#56B4E9", "corridor": "#E69F00"}  # In the order of Tiled's tiles.
_INK, _DOOR = "#1A1A1A", "white"
_TILE, _DOORWAY = 16, 8  # Pixels.


def plan(dungeon: Dungeon) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The rooms, and the doors. A door joins two rooms, and in each one cell; the parent comes first in both."""
    rooms, doors = [], []
    rows = np.stack([*dungeon.boxes(), dungeon.corridors(), *dungeon.links()], 1)[: dungeon.placed].tolist()
    for number, (x, y, width, height, is_corridor, side, parent, depth) in enumerate(rows):
        kind = "corridor" if is_corridor else "room" if number else "start"
        rooms.append({"kind": kind, "x": x, "y": y, "width": width, "height": height, "depth": depth})
        inside = [x + (side == 1) * (width - 1), y + (side == 3) * (height - 1)]
        outside = [inside[0] + (-1, 1, 0, 0)[side], inside[1] + (0, 0, -1, 1)[side]]
        doors.append({"rooms": [parent, number], "cells": [outside, inside]})
    return rooms, doors[1:]


def as_json(size: int, _: Any, dungeon: Dungeon) -> str:
    rooms, doors = plan(dungeon)
    return json.dumps({"width": size, "height": size, "rooms": rooms, "doors": doors}) + "\n"


def as_tiled(size: int, _: Any, dungeon: Dungeon) -> str:
    """TMX with a layer of tiles, and the rooms and doors as objects. Tiled counts y from the top down."""
    (rooms, doors), floor = plan(dungeon), np.zeros((size, size), int)
    tile = {"tilewidth": _TILE, "tileheight": _TILE}
    root = _element(None, "map", version="1.10", orientation="orthogonal", width=size, height=size, **tile)
    tileset = _element(root, "tileset", firstgid=1, name="floors", tilecount=len(_COLOURS), columns=0, **tile)
    for number, (kind, colour) in enumerate(_COLOURS.items()):  # Tiled loads an embedded image only for a single tile.
        image = _element(_element(tileset, "tile", id=number, type=kind), "image", format="png")
        _element(image, "data", encoding="base64").text = base64.b64encode(_plain_tile(colour)).decode()
    cells = _element(_element(root, "layer", id=1, name="floor", width=size, height=size), "data", encoding="csv")
    layer = _element(root, "objectgroup", id=2, name="rooms")
    for number, room in enumerate(rooms):
        kind, x, y, width, height, _ = room.values()
        floor[y : y + height, x : x + width] = [*_COLOURS].index(kind) + 1
        box = {"x": x, "y": size - y - height, "width": width, "height": height}
        _element(layer, "object", id=number + 1, type=kind, **{name: value * _TILE for name, value in box.items()})
    layer = _element(root, "objectgroup", id=3, name="doors")
    for number, door in enumerate(doors, len(rooms) + 1):
        x, y = (int(value * _TILE) - _DOORWAY // 2 for value in _middle(door) * (1, -1) + (0, size))
        mark = _element(layer, "object", id=number, type="door", x=x, y=y, width=_DOORWAY, height=_DOORWAY)
        properties = _element(mark, "properties")
        for name, room_number in zip(("from", "to"), door["rooms"], strict=True):
            _element(properties, "property", name=name, type="object", value=room_number + 1)
    root.attrib |= {"nextlayerid": "4", "nextobjectid": str(len(rooms) + len(doors) + 1)}
    cells.text = "\n" + ",\n".join(",".join(map(str, row)) for row in floor[::-1].tolist()) + "\n"
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True).decode() + "\n"


def draw(size: int, axes: Any, _: Any, dungeon: Dungeon) -> None:
    """Rooms have walls around them, and a door is a gap in a wall."""
    from matplotlib.collections import LineCollection, PolyCollection

    rooms, doors = plan(dungeon)
    scale, square = axes.bbox.height / axes.figure.dpi * 72 / size, np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    for kind, colour in _COLOURS.items():
        own = [room for room in rooms if room["kind"] == kind]
        outlines = [square * (room["width"], room["height"]) + (room["x"], room["y"]) for room in own]
        axes.add_collection(PolyCollection(outlines, facecolor=colour, edgecolor=_INK, linewidth=0.2 * scale))
        axes.plot([], [], "s", color=colour, label=kind)
    gaps = [_middle(door) + 0.35 * np.diff(door["cells"], axis=0)[:, ::-1] * [[-1], [1]] for door in doors]
    axes.add_collection(LineCollection(gaps, color=_DOOR, linewidth=0.4 * scale, capstyle="butt"))
    axes.plot([], [], "s", color=_DOOR, markeredgecolor=_INK, label="door")
    axes.set(xlim=(0, size), ylim=(0, size), aspect="equal", xticks=[], yticks=[], facecolor="#444444")


def _middle(door: dict[str, Any]) -> np.ndarray:
    return np.mean(door["cells"], 0) + 0.5


def _element(parent: ElementTree.Element | None, tag: str, **values: Any) -> ElementTree.Element:
    given = {name: str(value) for name, value in values.items()}
    return ElementTree.Element(tag, given) if parent is None else ElementTree.SubElement(parent, tag, given)


def _plain_tile(colour: str) -> bytes:
    from PIL import Image

    Image.new("RGB", (_TILE, _TILE), colour).save(file := io.BytesIO(), "png")
    return file.getvalue()
