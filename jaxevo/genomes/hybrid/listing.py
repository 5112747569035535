"""Automata with a tree in each state as a graph, as C and as Python. The code is a tree's, with gotos as `nop`."""

import itertools
from collections.abc import Iterator

from jaxevo.core.kind import Lines
from jaxevo.core.listing import Edge, Graph, Listing
from jaxevo.core.world import World, action_names
from jaxevo.genomes.hybrid.program import boundaries, parse
from jaxevo.genomes.hybrid.text import leaf_names
from jaxevo.genomes.named import named_in
from jaxevo.genomes.states import label_in
from jaxevo.genomes.tree.listing import Node, graph_of, listing_of, nodes_of


def listing(lines: Lines, given: World | None) -> Listing:
    """Without a world, the registers and actions are those that the text names."""
    world = given or named_in([line for line in lines if label_in(line[1]) is None], r"[^\s()]+")
    program, actions = parse(lines, world), action_names(world)
    names = leaf_names(program.nodes.tolist(), world)
    nodes = nodes_of(program, world, names, restart=True)
    roots = [start + 1 for start in boundaries(program.spans)[:-1]]
    steps = [*_with_gotos(nodes, dict(zip(names[len(actions) :], roots, strict=False)))]
    return listing_of(program.text(world), steps, world, given is None, lambda: _headed(graph_of(nodes), roots))


def _with_gotos(nodes: list[Node], roots: dict[str, int]) -> Iterator[Node]:
    """A goto leads to the root given for its text. It returns `nop`, since gotos alone can make an endless loop."""
    around: dict[int, int] = {}  # The repeats whose first subtree the node is in, each with the node after that.
    for number, node in enumerate(nodes, 1):
        around = {repeat: end for repeat, end in around.items() if number < end}
        yield Node("action", "nop", (roots[node.argument],), (*around,)) if node.argument in roots else node
        if node.kind == "repeat":
            around[number] = node.following[1]


def _headed(graph: Graph, roots: list[int]) -> Graph:
    """The graph of the trees with a node above each root, which names its state."""
    states, count = {root: state for state, root in enumerate(roots, 1)}, itertools.count(1)
    nodes, edges, numbers = {}, [], {}
    for old, label in graph.nodes.items():
        if old in states:
            nodes[head := next(count)] = f"state {states[old]}"
            edges.append(Edge(head, head + 1, "", parts=(old - 1,)))
        numbers[old] = next(count)
        nodes[numbers[old]] = label
    edges += [edge._replace(source=numbers[edge.source], target=numbers[edge.target]) for edge in graph.edges]
    return graph._replace(nodes=nodes, edges=sorted(edges, key=lambda edge: edge.source))
