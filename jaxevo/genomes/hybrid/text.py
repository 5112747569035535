"""The text form of automata with a tree in each state, in plain Python."""

import itertools
import re
from collections.abc import Iterator

from jaxevo.core.checks import InputError, at_line, quoted
from jaxevo.core.kind import Lines
from jaxevo.core.world import World, action_names
from jaxevo.genomes.states import States, label_in
from jaxevo.genomes.tree.text import ACTION, LEAF, MAX_NODES, NODE, Reader, Row, laid_out


def leaf_names(rows: list[Row], world: World) -> tuple[str, ...]:
    """The text of each value that the column ACTION has in these rows: the world's actions, then the gotos."""
    actions = action_names(world)
    targets = max(row[ACTION] for row in rows) + 1 - len(actions)
    return (*actions, *(f"(goto {state + 1})" for state in range(targets)))


def write(rows: list[Row], world: World) -> str:
    """Each state's tree is indented under its number."""
    names, nodes, lines = leaf_names(rows, world), (row for row in rows if row[NODE]), ["hybrid"]
    for state, root in enumerate(nodes, 1):
        lines += [f"state {state}", *(f"  {line}" for line in laid_out(itertools.chain([root], nodes), names, world))]
    return "\n".join(lines) + "\n"


def read(lines: Lines, world: World) -> tuple[list[Row], list[int]]:
    """The rows of the nodes, state after state, and the size of each one's subtree."""
    number, header = lines[0]
    with at_line(number):
        world.as_acting()
        if len(header.split()) > 1:
            raise InputError("'hybrid' must stand alone on its line")
    states, trees, size = States(), {}, 0
    for label, block in _blocks(lines[1:], states, {*action_names(world)}):
        trees[label] = _StateReader(block, world, states).read("the state")
        if (size := size + len(trees[label][0])) > MAX_NODES:
            raise InputError(f"line {block[0][0]}: the program has more nodes than the limit of {MAX_NODES}")
    for target, row in itertools.chain(*states.resolved(number)):
        row[ACTION] = len(action_names(world)) + target
    ordered = [trees[label] for label in sorted(trees)]
    return [row for rows, _ in ordered for row in rows], [span for _, spans in ordered for span in spans]


def _blocks(lines: Lines, states: States, actions: set[str]) -> Iterator[tuple[int, Lines]]:
    """Each state's number and lines, the first cut to one word. It is the current one of `states` when it is given."""
    label = 0
    block: Lines = []
    for number, line in lines:
        if line not in actions and (found := label_in(line)) is not None:
            yield from [(label, block)] if block else []
            label, block = found, [(number, "state")]
            with at_line(number):
                states.declare(line)
        elif not block:
            raise InputError(f"line {number}: begin with 'state 1' on a line of its own, not with {quoted(line)}")
        else:
            block.append((number, line))
    yield from [(label, block)] if block else []


class _StateReader(Reader):
    """Reads a tree that may have gotos, which it adds to the current state as its transitions."""

    names = (*Reader.names, "goto")

    def __init__(self, lines: Lines, world: World, states: States) -> None:
        super().__init__(lines, world)
        self.states = states

    def bracketed(self, name: str) -> Row:
        if name != "goto":
            return super().bracketed(name)
        if not re.fullmatch("[0-9]{1,9}", target := self.take("a state's number")):
            raise self.mistake(f"goto needs the number of a state, as in (goto 1), not {quoted(target)}")
        with at_line(self.line):
            self.states.add(self.line, int(target), row := [0, 0, 0, LEAF, 0, 0])
        return row
