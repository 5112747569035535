"""Trees as a graph, as C and as Python. The code keeps the number of the next node, and so does not recurse."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from jaxevo.core.kind import Lines
from jaxevo.core.listing import ENDED, Edge, Graph, Listing
from jaxevo.core.world import DONE, FIRST_OWN, World, action_names
from jaxevo.genomes.controller import Controller, Go, c_choice, controller_of, expression, in_c, in_python, python_go
from jaxevo.genomes.named import named_in
from jaxevo.genomes.syntax import condition_text
from jaxevo.genomes.tree.program import Tree, parse
from jaxevo.genomes.tree.text import ACTION, INNER, NODE, TIMES

_BRANCHES = {"seq": ("first", "then"), "if": ("yes", "no"), "while": ("do", "then"), "repeat": ("do", "then")}


class Node(NamedTuple):
    kind: str  # `action`, or an inner node's name.
    argument: str  # The action, the condition or the number of repeats; empty for `seq`.
    following: tuple[int, ...]  # An inner node's two subtrees; for an action, the one node that runs after it.
    abandons: tuple[int, ...] = ()  # The repeats that an action jumps out of, which must count afresh.


def listing(lines: Lines, given: World | None) -> Listing:
    """Without a world, the registers and actions are those that the text names, and the tree does not restart."""
    world = given or named_in(lines, r"[^\s()]+")  # Any word may be an action, until the tree is parsed.
    program = parse(lines, world)
    nodes = nodes_of(program, world, action_names(world), world.restart)
    return listing_of(program.text(world), nodes, world, given is None, lambda: graph_of(nodes))


def listing_of(text: str, nodes: list[Node], world: World, guessed: bool, graph: Callable[[], Graph]) -> Listing:
    """The code that runs these nodes. Of a `guessed` world's actions it keeps only those that they use."""
    actions = action_names(world)
    if guessed:
        leaves = {node.argument for node in nodes if node.kind == "action"}
        actions = (*actions[:FIRST_OWN], *(name for name in actions[FIRST_OWN:] if name in leaves))
    controller = controller_of(text, world, "node", actions=actions)
    repeats = {number: 0 for number, node in enumerate(nodes, 1) if node.kind == "repeat"}
    c_fields = [f"int repeats[{len(repeats)}]; /* How far each repeat has come. */"] * bool(repeats)
    python_fields = [f"self.repeats = {repeats}  # How far the repeat at each node has come."] * bool(repeats)
    return Listing(
        graph,
        lambda name: in_c(controller, name, lambda go: _in_c(nodes, go, controller, name), c_fields),
        lambda: in_python(controller, _in_python(nodes, controller), python_fields),
    )


def nodes_of(program: Tree, world: World, actions: tuple[str, ...], restart: bool) -> list[Node]:
    """The nodes, which count from 1, with `actions` as the names of the leaves."""
    kinds, nodes = {number: name for name, number in INNER.items()}, []
    sequels: dict[int, int] = {}  # What runs after each subtree.
    for number, row in enumerate(program.nodes[: int(program.size())].tolist(), 1):
        sequel, kind = sequels.get(number, number if restart else ENDED), kinds.get(row[NODE], "action")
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


def graph_of(nodes: list[Node]) -> Graph:
    labels = {
        number: node.argument if node.kind == "action" else f"{node.kind} {node.argument}".strip()
        for number, node in enumerate(nodes, 1)
    }
    edges = [
        Edge(number, target, label, parts=(target - 1,))
        for number, node in enumerate(nodes, 1)
        for target, label in zip(node.following, _BRANCHES.get(node.kind, ()), strict=False)
    ]
    return Graph(labels, edges, True, "")


def _in_c(nodes: list[Node], go: Go, controller: Controller, name: str) -> Iterator[str]:
    yield "/* An inner node always goes on to a later one, so every call reaches an action. */"
    yield from ("for (;; c->steps++) {", "    switch (c->node) {")
    repeats = (number for number, node in enumerate(nodes, 1) if node.kind == "repeat")
    counters = {number: f"c->repeats[{place}]" for place, number in enumerate(repeats)}
    for number, (kind, argument, following, abandons) in enumerate(nodes, 1):
        if kind == "action":
            resets = "".join(f"{counters[repeat]} = 0; " for repeat in abandons)
            yield f"    case {number}: {resets}{go(following[0], argument)}"
            continue
        choice = (
            c_choice(argument, following[0], following[1], controller, name)
            if kind in ("if", "while")
            else following[0]
        )
        if kind == "repeat":
            counter = counters[number]
            yield f"    case {number}: /* repeat */"
            yield f"        {counter} = {counter} < {argument} ? {counter} + 1 : 0;"
            yield f"        c->node = {counter} ? {following[0]} : {following[1]};"
            yield "        break;"
        else:
            yield f"    case {number}: /* {kind} */ c->node = {choice}; break;"
    yield from (f"    default: return {name.upper()}_DONE;", "    }", "}")


def _in_python(nodes: list[Node], controller: Controller) -> Iterator[str]:
    yield "# An inner node always goes on to a later one, so one pass reaches an action."
    for number, (kind, argument, following, abandons) in enumerate(nodes, 1):
        if kind == "action":
            resets = (f"    self.repeats[{repeat}] = 0" for repeat in abandons)
            yield from (f"if self.node == {number}:", *resets, f"    {python_go(following[0], argument)}")
            continue
        yield f"if self.node == {number}:  # {kind}"
        if kind == "repeat":
            counter = f"self.repeats[{number}]"
            yield f"    {counter} = {counter} + 1 if {counter} < {argument} else 0"
            yield f"    self._go({following[0]} if {counter} else {following[1]})"
        elif kind == "seq" or argument == "always":
            yield f"    self._go({following[0]})"
        else:
            yield f"    self._go({following[0]} if {expression(argument, controller)} else {following[1]})"
    yield 'return "done"'
