"""The diagram of a program, from its graph."""

from jaxevo.core.listing import Graph
from jaxevo.pictures import state_diagram, svg, tree_diagram


def diagram(graph: Graph) -> str:
    """An SVG document: a tree from the top down, or else states on a ring."""
    return svg.document((tree_diagram if graph.is_tree else state_diagram).shapes(graph))
