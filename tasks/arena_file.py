"""Arenas as YAML files. Every mistake is reported with its file and line."""

import math
from collections.abc import Collection, Sequence
from importlib import resources
from pathlib import Path
from typing import NoReturn

import numpy as np
import yaml

from jaxevo import InputError, InputFile, one_of, quoted, read_text, yaml_nodes

_LARGEST = 1e6  # Of any number; float32 would blur the ponds of a larger arena.


class ArenaFile:
    """A mapping whose keys are all of `required` and any of `optional`. Values are read as text, then as numbers.

    `name` is one of `bundled`, or a path; `also` are the other words that `task.arena` accepts.
    """

    def __init__(
        self, name: str, bundled: Sequence[str], required: Sequence[str], optional: Sequence[str], also: Sequence[str]
    ) -> None:
        if name not in bundled and Path(name).name == Path(name).stem and not isinstance(name, InputFile):
            one_of("task.arena", name, [*bundled, *also, "FILE.yaml"])
        self.name = name
        path = str(resources.files(__package__) / "arenas" / f"{name}.yaml") if name in bundled else name
        self._nodes: dict[str, yaml.Node] = {}
        for key, value in self._compose(read_text(path), required).value:
            try:
                one_of("key", key.value if isinstance(key, yaml.ScalarNode) else "...", [*required, *optional])
            except InputError as error:
                self._fail(key, str(error))
            self._nodes[key.value] = value
        if missing := [key for key in required if key not in self._nodes]:
            raise InputError(f"{name} has no key {missing[0]!r}; it needs {', '.join(required)}")

    def __contains__(self, key: str) -> bool:
        return key in self._nodes

    def positive(self, key: str) -> float:
        value = self._number(key, self._nodes[key])
        self.require(value >= 1 / _LARGEST, key, f"is {value:g}, but must be positive")
        return value

    def row(self, key: str, fields: str) -> np.ndarray:
        """A list of numbers, float64[fields]; `fields` names them, as in "x, y"."""
        return self._row(key, self._nodes[key], fields)

    def rows(self, key: str, fields: str, most: int) -> np.ndarray:
        """A list of such lists, float64[rows, fields]. It may be left blank."""
        node = self._nodes[key]
        items = [] if node.value in ("", "null", "~") else node.value
        self.require(isinstance(node, yaml.SequenceNode) or not items, key, f"must be a list of [{fields}]")
        self.require(len(items) <= most, key, f"has {len(items):,} entries, but the limit is {most:,}")
        rows = [self._row(f"entry {number} of {key}", item, fields) for number, item in enumerate(items, 1)]
        return np.reshape(rows, (len(rows), fields.count(",") + 1))

    def require(self, holds: bool | np.bool_, key: str, complaint: str) -> None:
        if not holds:
            self._fail(self._nodes[key], f"{key} {complaint}")

    def check_rows(self, key: str, complaints: Collection[str | None]) -> None:
        """Refuse the first row of `key` that has a complaint."""
        for index, complaint in enumerate(complaints):
            if complaint:
                self._fail(self._nodes[key].value[index], f"entry {index + 1} of {key} {complaint}")

    def _compose(self, text: str, required: Sequence[str]) -> yaml.MappingNode:
        root = yaml_nodes(text, self.name)
        if not isinstance(root, yaml.MappingNode):
            raise InputError(f"{self.name} must hold one 'key: value' for each of {', '.join(required)}")
        return root

    def _row(self, what: str, node: yaml.Node, fields: str) -> np.ndarray:
        if not isinstance(node, yaml.SequenceNode) or len(node.value) != fields.count(",") + 1:
            self._fail(node, f"{what} must be [{fields}]")
        return np.array([self._number(what, item) for item in node.value])

    def _number(self, what: str, node: yaml.Node) -> float:
        if not isinstance(node, yaml.ScalarNode):
            self._fail(node, f"{what} has a list or mapping where a number belongs")
        if (value := number(node.value)) is None:
            self._fail(
                node, f"{what} has {quoted(node.value)} where a number up to {_LARGEST:,.0f} belongs, as in 12.5"
            )
        return value

    def _fail(self, node: yaml.Node, complaint: str) -> NoReturn:
        raise InputError(f"{self.name}, line {node.start_mark.line + 1}: {complaint}")


def number(text: str) -> float | None:
    """None unless `text` is a number of a size that an arena can hold."""
    try:
        value = float(text)
    except ValueError:
        return None
    return value if math.isfinite(value) and abs(value) <= _LARGEST else None
