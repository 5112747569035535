"""What a kind of program hands to `show` and `export`: a graph to draw, and source code."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import NamedTuple

ENDED = 0  # In place of a state or node, which count from 1: the run is over.


class Edge(NamedTuple):
    """An arrow of a `Graph`, between the nodes of these numbers."""

    source: int
    target: int
    label: str
    group: int | None = None  # Edges of a group have one colour, such as those that read one symbol.
    parts: tuple[int, ...] = ()  # The transitions, rows or nodes that it stands for, numbered as by `Kind.fired`.


class Graph(NamedTuple):
    """A program as labelled nodes and edges. Node 1 is the start or the root; the node ENDED is where `done` leads."""

    nodes: dict[int, str]
    edges: list[Edge]  # In the order of the text.
    # Trees, with their nodes in prefix order and at most two edges from each, are drawn from the top down, side by
    # side; all else on a ring.
    is_tree: bool
    caption: str
    labels: Mapping[int, str] = MappingProxyType({})  # A second line for each node, such as the answer given there.


class Listing(NamedTuple):
    """One program outside jaxevo, as three functions that are called only when their result is wanted."""

    graph: Callable[[], Graph]
    c: Callable[[str], str]  # C99 source, from the identifier that begins every name that it declares.
    python: Callable[[], str]  # A module that needs only the standard library.


def numbered(count: int) -> dict[int, str]:
    """The nodes of a graph that are labelled with their own numbers."""
    return {number: str(number) for number in range(1, count + 1)}


def bundles(edges: list[Edge]) -> dict[tuple[int, int], list[Edge]]:
    """The edges from each source to each target, which share an arrow."""
    found = defaultdict(list)
    for edge in edges:
        found[edge.source, edge.target].append(edge)
    return found
