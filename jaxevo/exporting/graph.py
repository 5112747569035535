"""A program as labelled nodes and edges: what Graphviz and `show` both draw."""

import itertools
import operator
from collections import defaultdict
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from jaxevo.exporting.listing import ENDED, Automaton, Classifier, Generator, Listing, Node, Transition
from jaxevo.exporting.words import printable, value_of
from jaxevo.worlds.symbols import spelled

_BRANCHES = {"seq": ("first", "then"), "if": ("yes", "no"), "while": ("do", "then"), "repeat": ("do", "then")}
_HOLDS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}


class Edge(NamedTuple):
    source: int
    target: int
    label: str
    group: int | None = None  # Edges of a group have one colour: in an SDA, those that read one symbol.


class Graph(NamedTuple):
    """Node 1 is the start or the root. In an automaton, the node ENDED is where `done` leads."""

    nodes: dict[int, str]
    edges: list[Edge]  # In the order of the text.
    is_tree: bool
    caption: str
    labels: Mapping[int, str] = MappingProxyType({})  # What a DFA answers in each node.


def graph(program: Listing) -> Graph:
    """Every label is printable, but not yet escaped for any format."""
    if isinstance(program, Generator):
        found = _generator(program)
    elif isinstance(program, Classifier):
        found = _classifier(program)
    else:
        found = _tree(program.body) if isinstance(program.body, list) else _automaton(program.body)
    nodes = {number: printable(label) for number, label in found.nodes.items()}
    edges = [edge._replace(label=printable(edge.label)) for edge in found.edges]
    labels = {number: printable(label) for number, label in found.labels.items()}
    return Graph(nodes, edges, found.is_tree, printable(found.caption), labels)


def bundles(edges: list[Edge]) -> dict[tuple[int, int], list[Edge]]:
    """The edges from each source to each target, which share an arrow."""
    found = defaultdict(list)
    for edge in edges:
        found[edge.source, edge.target].append(edge)
    return found


def _automaton(automaton: Automaton) -> Graph:
    edges, any_ordered = [], False
    for number, transitions in enumerate(automaton.states, 1):
        ordered = not automaton.weighted and any(itertools.starmap(_overlap, itertools.combinations(transitions, 2)))
        any_ordered |= ordered
        for rank, (condition, target, action, weight) in enumerate(transitions, 1):
            label = f"{rank}. " * ordered + f"{condition} / {action}" + (f" @ {float(weight):.3g}" if weight else "")
            edges.append(Edge(number, target, label))
    nodes = _numbered(len(automaton.states)) | ({ENDED: "end"} if any(edge.target == ENDED for edge in edges) else {})
    caption = "condition / action" + " @ weight" * automaton.weighted + "; tried in the order numbered" * any_ordered
    return Graph(nodes, edges, False, caption)


def _overlap(*transitions: Transition) -> bool:
    """Whether all can hold at once. If comparisons can, they do at or next to one of their constants."""
    comparisons = [transition.condition.split() for transition in transitions if transition.condition != "always"]
    if len(comparisons) < 2 or len({register for register, _, _ in comparisons}) > 1:
        return True
    values = [value_of(constant) + offset for _, _, constant in comparisons for offset in (-1, 0, 1)]
    return any(all(_HOLDS[sign](value, value_of(constant)) for _, sign, constant in comparisons) for value in values)


def _tree(nodes: list[Node]) -> Graph:
    labels = {
        number: node.argument if node.kind == "action" else f"{node.kind} {node.argument}".strip()
        for number, node in enumerate(nodes, 1)
    }
    edges = [
        Edge(number, target, label)
        for number, node in enumerate(nodes, 1)
        for target, label in zip(node.following, _BRANCHES.get(node.kind, ()), strict=False)
    ]
    return Graph(labels, edges, True, "")


def _generator(program: Generator) -> Graph:
    edges = [
        Edge(number, target, f"{read} / {response}", program.alphabet.index(read))
        for number, state in enumerate(program.states, 1)
        for read, (target, response) in state.items()
    ]
    caption = f"symbol read / response; the output starts with {program.start}"
    return Graph(_numbered(len(program.states)), edges, False, caption)


def _classifier(program: Classifier) -> Graph:
    edges = [
        Edge(number, target + 1, spelled(symbol, plain="#'()@"), group)
        for number, state in enumerate(program.states, 1)
        for group, (symbol, target) in enumerate(state.targets.items())
    ]
    labels = {number: state.label for number, state in enumerate(program.states, 1)}
    return Graph(_numbered(len(labels)), edges, False, "a word gets the label of the state where it ends", labels)


def _numbered(count: int) -> dict[int, str]:
    return {number: str(number) for number in range(1, count + 1)}
