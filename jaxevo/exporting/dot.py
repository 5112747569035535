"""Programs in Graphviz's language."""

from jaxevo.core.escaping import indented
from jaxevo.core.listing import ENDED, Graph, bundles


def write(graph: Graph) -> str:
    """The source of a .dot file."""
    if graph.is_tree:
        inner = {edge.source for edge in graph.edges}
        lines = ["ordering=out;", "node [shape=box];"]
        styles = dict.fromkeys(inner, ", style=rounded")
    else:
        lines = ["rankdir=LR;", f"label={_label(graph.caption)};", "node [shape=circle];"]
        lines += ["start [shape=point];", "start -> 1;"]
        styles = {ENDED: ", shape=doublecircle"}
    for number, name in graph.nodes.items():
        texts = [name, graph.labels[number]] if graph.labels else [name]
        lines.append(f"{number} [label={_label(*texts)}{styles.get(number, '')}];")
    for (source, target), edges in bundles(graph.edges).items():
        lines.append(f"{source} -> {target} [label={_label(*(edge.label for edge in edges))}];")
    return "\n".join(["digraph program {", *indented(lines), "}", ""])


def _label(*lines: str) -> str:
    """Graphviz reads both backslashes and HTML's entities in a label."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(line.translate(escapes) for line in lines) + '"'
