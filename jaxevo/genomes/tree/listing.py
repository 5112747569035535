"""Trees as a graph, as C and as Python. The code keeps the number of the next node, and so does not recurse."""

from collections.abc import Iterator
from typing import NamedTuple

from jaxevo.core.kind import Lines
from jaxevo.core.listing import ENDED, Edge, Graph, Listing
from jaxevo.core.world import DONE, FIRST_OWN, World, action_names
from jaxevo.genomes.controller import Controller, Go, c_choice, expression, in_c, in_python, python_go
from jaxevo.genomes.named import named_in
from jaxevo.genomes.syntax import condition_text
from jaxevo.genomes.tree.program import Tree, parse
from jaxevo.genomes.tree.text import ACTION, INNER, NODE, TIMES

_BRANCHES = {"seq": ("first", "then"), "if": ("yes", "no"), "while": ("do", "then"), "repeat": ("do", "then")}


class Node(NamedTuple):
    kind: str  # `action`, or an inner node's name.
    argument: str  # The action, the condition or the number of repeats; empty for `seq`.
    following: tuple[int, ...]  # An inner node's two subtrees; for an action, the one node that runs after it.


def listing(lines: Lines, given: World | None) -> Listing:
    """Without a world, the registers and actions are those that the text names, and the tree does not restart."""
    world = given or named_in(lines, r"[^\s()]+")  # Any word may be an action, until the tree is parsed.
    program, actions = parse(lines, world), action_names(world)
    nodes = _nodes(program, world)
    if given is None:
        leaves = {node.argument for node in nodes if node.kind == "action"}
        actions = (*actions[:FIRST_OWN], *(name for name in actions[FIRST_OWN:] if name in leaves))
    controller = Controller(program.text(world), len(world.registers), actions, bool(world.tape_alphabet), "node")
    repeats = {number: 0 for number, node in enumerate(nodes, 1) if node.kind == "repeat"}
    c_fields = [f"int repeats[{len(repeats)}]; /* How far each repeat has come. */"] * bool(repeats)
    python_fields = [f"self.repeats = {repeats}  # How far the repeat at each node has come."] * bool(repeats)
    return Listing(
        lambda: _graph(nodes),
        lambda name: in_c(controller, name, lambda go: _in_c(nodes, go, name.upper()), c_fields),
        lambda: in_python(controller, _in_python(nodes), python_fields),
    )


def _nodes(program: Tree, world: World) -> list[Node]:
    kinds, actions = {number: name for name, number in INNER.items()}, action_names(world)
    nodes, sequels = [], {1: 1 if world.restart else ENDED}  # What runs after each subtree.
    for number, row in enumerate(program.nodes[: int(program.size())].tolist(), 1):
        sequel, kind = sequels[number], kinds.get(row[NODE], "action")
        if kind == "action":
            action = row[ACTION]
            nodes.append(Node(kind, actions[action], (ENDED if action == DONE else sequel,)))
            continue
        first, second = number + 1, number + 1 + int(program.spans[number])
        sequels[first] = {"seq": second, "if": sequel}.get(kind, number)
        sequels[second] = sequel
        nodes.append(Node(kind, _argument(kind, row, world), (first, second)))
    return nodes


def _argument(kind: str, row: list[int], world: World) -> str:
    if kind == "repeat":
        return str(row[TIMES])
    return "" if kind == "seq" else condition_text(row[:NODE], world)


def _graph(nodes: list[Node]) -> Graph:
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


def _in_c(nodes: list[Node], go: Go, upper: str) -> Iterator[str]:
    yield "/* An inner node always goes on to a later one, so every call reaches an action. */"
    yield from ("for (;; c->steps++) {", "    switch (c->node) {")
    repeats = 0
    for number, (kind, argument, following) in enumerate(nodes, 1):
        if kind == "action":
            yield f"    case {number}: {go(following[0], argument)}"
            continue
        choice = c_choice(argument, *following) if kind in ("if", "while") else following[0]
        if kind == "repeat":
            counter, repeats = f"c->repeats[{repeats}]", repeats + 1
            yield f"    case {number}: /* repeat */"
            yield f"        {counter} = {counter} < {argument} ? {counter} + 1 : 0;"
            yield f"        c->node = {counter} ? {following[0]} : {following[1]};"
            yield "        break;"
        else:
            yield f"    case {number}: /* {kind} */ c->node = {choice}; break;"
    yield from (f"    default: return {upper}_DONE;", "    }", "}")


def _in_python(nodes: list[Node]) -> Iterator[str]:
    yield "# An inner node always goes on to a later one, so one pass reaches an action."
    for number, (kind, argument, following) in enumerate(nodes, 1):
        if kind == "action":
            yield from (f"if self.node == {number}:", f"    {python_go(following[0], argument)}")
            continue
        yield f"if self.node == {number}:  # {kind}"
        if kind == "repeat":
            counter = f"self.repeats[{number}]"
            yield f"    {counter} = {counter} + 1 if {counter} < {argument} else 0"
            yield f"    self._go({following[0]} if {counter} else {following[1]})"
        elif kind == "seq" or argument == "always":
            yield f"    self._go({following[0]})"
        else:
            yield f"    self._go({following[0]} if {expression(argument)} else {following[1]})"
    yield 'return "done"'
