"""The files of `task=network`: epidemic profiles, and networks as edge lists or GraphML."""

import csv
import re
import warnings
from typing import Any

import numpy as np

from jaxevo import InputError, InputFile, at_line, prefixed, quoted, read_text

from .epidemics import pairs_of

# NetworkX is imported where it is used, since that takes a fifth of a second.

_NUMBER = re.compile(r"\d{1,9}(\.0*)?")  # Of a node.
_HEADINGS = {"source", "target", "from", "to", "start", "end", "node1", "node2", "weight"}


def read_profile(source: str, nodes: int) -> list[float]:
    """The numbers infected at steps 1, 2 and so on, from a list or from a file."""
    is_file = isinstance(source, InputFile)
    with prefixed(f"{source}: " if is_file else "task.profile: "):
        values = _profile_in(read_text(source)) if is_file else _numbers(source.strip("[]() "))
        if not values:
            raise InputError("give numbers, as in task.profile='2 4 7 4 2', or the name of a file that has them")
        if (wrong := next((value for value in values if not 0 <= value < nodes), None)) is not None:
            raise InputError(
                f"{wrong:g} nodes cannot be infected in one step; each number must be from 0 to {nodes - 1}"
            )
        if len(values) >= nodes:
            raise InputError(
                f"it has {len(values):,} steps after patient zero's, but an epidemic among {nodes} nodes has at most "
                f"{nodes - 1}; shorten it, or raise task.nodes"
            )
    return values


def _numbers(text: str) -> list[float] | None:
    try:
        return [float(word) for word in re.findall(r"""[^\s,;"']+""", text)]
    except ValueError:
        return None


def _profile_in(text: str) -> list[float]:
    """One row or one column of numbers, which titles may precede. Of two columns, the first may number the steps."""
    rows: list[list[float]] = []
    for number, line in enumerate(text.split("\n"), 1):
        with at_line(number):
            if (row := _numbers(line.partition("#")[0].strip("[] "))) is None and (rows or line[:1].isdigit()):
                raise InputError(f"cannot read {quoted(line)} as numbers")
            # A spreadsheet's row of a name, and then all the numbers in one cell.
            if (
                row
                and len(cells := line.replace('"', "").split(",")) == 2
                and len(cells[1].split()) > 1 == len(cells[0].split())
            ):
                row = row[1:]
            rows += [row] if row else []
    if len(rows) > 1 and all(len(row) == 2 and row[0] == step for step, row in enumerate(rows, 1)):
        return [row[1] for row in rows]
    if len(rows) > 1 and max(map(len, rows)) > 1:
        raise InputError(
            f"it has {len(rows)} rows and several columns, but must hold one profile: one row, one column, or the "
            "steps 1, 2, ... beside their numbers"
        )
    return [value for row in rows for value in row]


def read_network(path: str, nodes: int, heaviest: int) -> np.ndarray:
    """The weight of each pair, int8[pairs]. Nodes keep their numbers, and named ones count in their order."""
    text = read_text(path)
    with prefixed(f"{path}: "):
        graph = _graphml(text) if text.lstrip().startswith("<") else _edge_list(text)
        if not graph.number_of_edges():
            raise InputError("it has no edges; write one a line, as two nodes and perhaps a weight: 0 1 5")
        numbers = {name: int(float(name)) for name in graph if _NUMBER.fullmatch(name)}
        if numbers and (name := next((name for name in graph if name not in numbers), None)) is not None:
            raise InputError(f"the node {quoted(name)} is no number from 0 on, but others are; number all or name all")
        numbers = numbers or {name: place for place, name in enumerate(graph)}
        if (needed := max(numbers.values()) + 1) > nodes:
            raise InputError(f"it needs {needed:,} nodes, counted from 0, but task.nodes is {nodes}")
        matrix, default = np.zeros((nodes, nodes), np.int8), graph.graph.get("edge_default", {}).get("weight", 1)
        for one, other, data in graph.edges(data=True):
            given = next((value for key, value in data.items() if key.lower() == "weight"), default)
            ends, edge = sorted((numbers[one], numbers[other])), f"the edge from {quoted(one)} to {quoted(other)}"
            if ends[0] == ends[1]:
                raise InputError(f"{edge} is a loop, but a node cannot infect itself")
            if (weight := _numbers(str(given))) not in [[allowed] for allowed in range(1, heaviest + 1)]:
                raise InputError(
                    f"{edge} has the weight {quoted(str(given))}, but must have a whole number from 1 to {heaviest} "
                    "(task.heaviest)"
                )
            if matrix[*ends] not in (0, *weight):  # type: ignore[misc]
                raise InputError(f"{edge} is given twice, with different weights")
            matrix[*ends] = weight[0]  # type: ignore[index]
    return matrix[pairs_of(nodes)]


def _graphml(text: str) -> Any:
    import networkx

    try:
        with warnings.catch_warnings(action="ignore"):
            return networkx.parse_graphml(text.lstrip(), force_multigraph=True)
    except (SyntaxError, ValueError, LookupError, networkx.NetworkXException) as error:
        raise InputError(f"cannot read it as GraphML: {error}") from None


def _edge_list(text: str) -> Any:
    """NetworkX gets the lines without titles, and with tabs between their cells."""
    import networkx

    rows = [(number, cells) for number, line in enumerate(text.split("\n"), 1) if (cells := _cells(line))]
    numbered = (place for place, (_, cells) in enumerate(rows) if _NUMBER.fullmatch(cells[0]))
    named = (place + 1 for place, (_, cells) in enumerate(rows[:20]) if {*map(str.lower, cells)} <= _HEADINGS)
    first = next(numbered if rows and _NUMBER.fullmatch(rows[-1][1][0]) else named, 0)
    for number, cells in rows[:first]:
        if any(map(_NUMBER.fullmatch, cells[1:2])) or "weight" in map(str.lower, cells[:2]):
            raise InputError(f"line {number}: the two nodes must come first, and be all numbers or all names")
    for number, cells in rows[first:]:
        if len(cells) not in (2, 3) or len(cells) != len(rows[first][1]):
            raise InputError(
                f"line {number}: {quoted(' '.join(cells))} must be two nodes, and a weight if any line has one; "
                "begin a title with #"
            )
    lines = ("\t".join(cells) for _, cells in rows[first:])
    return networkx.parse_edgelist(lines, delimiter="\t", create_using=networkx.MultiGraph, data=[("weight", str)])


def _cells(line: str) -> list[str]:
    """Between tabs, semicolons, commas or blanks. NetworkX itself writes a weight as {'weight': 3}."""
    line, _, data = line.partition("#")[0].partition("{")
    mark = next((mark for mark in "\t;," if mark in line), " ")
    try:
        cells = [" ".join(cell.split()) for cell in next(csv.reader([line], delimiter=mark, skipinitialspace=True))]
    except csv.Error as error:
        raise InputError(str(error)) from None
    return [*filter(None, cells), *re.findall(r"""(?i)weight['"]: *([^,}]+)""", data)]


def graph_of(nodes: int, weights: Any) -> Any:
    """A `networkx.Graph`, from the weight of each pair."""
    import networkx

    graph, edges = networkx.empty_graph(nodes), np.stack([*pairs_of(nodes), weights], 1)[weights > 0]
    graph.add_weighted_edges_from(sorted(edges.tolist()))
    return graph


def _write_graphml(nodes: int, _: Any, made: Any) -> str:
    import networkx

    return "\n".join(networkx.generate_graphml(graph_of(nodes, made.weights))) + "\n"


def _write_edges(nodes: int, _: Any, made: Any) -> str:
    import networkx

    return "\n".join(
        [f"# nodes = {nodes}", *networkx.generate_edgelist(graph_of(nodes, made.weights), data=["weight"]), ""]
    )


WRITERS = {"graphml": _write_graphml, "edgelist": _write_edges}
