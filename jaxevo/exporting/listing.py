"""From the text of a program of any kind to its graph and its code."""

import itertools
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from jaxevo.core.checks import InputError
from jaxevo.core.escaping import printable
from jaxevo.core.files import numbered_lines
from jaxevo.core.genome import parsed
from jaxevo.core.kind import Kind, Lines, kind_in
from jaxevo.core.listing import ENDED, Graph, Listing
from jaxevo.core.registers import MAX_READINGS, readings_of, registers_of
from jaxevo.core.user_errors import explaining
from jaxevo.core.world import DONE, World, action_names
from jaxevo.genomes.syntax import EQUAL, GREATER, LESS, condition_text
from jaxevo.genomes.table import STUCK, Table, lower, unpack
from jaxevo.genomes.transitions import Transition, listing_of
from jaxevo.genomes.verification import check_program

_MOST_ARROWS = 4096  # In the graph of a table.


def listing(text: str, world: Any = None) -> Listing:
    """The `Listing` of a program, for the world of its task if it has one. Its graph has only printable labels."""
    lines = numbered_lines(text)
    kind = kind_in(lines)
    found = kind.listing(lines, world) if kind.listing else _tabulated(kind, lines, world)
    return found._replace(graph=lambda: _printable(found.graph()))


def _printable(graph: Graph) -> Graph:
    nodes = {number: printable(label) for number, label in graph.nodes.items()}
    edges = [edge._replace(label=printable(edge.label)) for edge in graph.edges]
    labels = {number: printable(label) for number, label in graph.labels.items()}
    return Graph(nodes, edges, graph.is_tree, printable(graph.caption), labels)


def _tabulated(kind: Kind, lines: Lines, world: World | None) -> Listing:
    """For a kind without a listing of its own: that of the automaton with the same table."""
    refusal = InputError(f"a {kind.name} program is no plain table, so its Kind needs a `listing` to show or export it")
    if kind.draws:
        raise refusal
    if world is None:
        raise InputError(f"a {kind.name} program is shown and exported as its table, which needs its task; give task=")
    if (readings := readings_of(world)).count > MAX_READINGS:
        raise refusal
    program = parsed(kind, lines, world)
    check_program(program, world)
    with explaining(f"the kind {kind.name}"):
        machine = jax.device_get(jax.jit(lambda program: lower(program, world, readings.rows))(program))
    if type(machine) is not Table:
        raise refusal
    targets, actions = unpack(machine.entries)
    goes_on = (actions != STUCK) & (actions != DONE)
    order = [0]  # The states that can be reached, as they are met.
    for state in order:
        order += [target for target in dict.fromkeys(targets[state, goes_on[state]].tolist()) if target not in order]
    names = action_names(world)

    def transitions(state: int) -> Iterator[Transition]:
        for comparisons, entry in _regions(machine.entries[state], readings.rows, world):
            target, action = unpack(entry)
            if action != STUCK:
                following = ENDED if action == DONE else order.index(int(target)) + 1
                yield Transition(" and ".join(comparisons) or "always", following, names[action])

    states = [[*transitions(state)] for state in order]
    found = listing_of(states, program.text(world), world, overlap=None)

    def graph() -> Graph:
        if (arrows := sum(map(len, states))) > _MOST_ARROWS:
            raise InputError(f"this program's table has {arrows:,} transitions, more than the {_MOST_ARROWS:,} drawn")
        return found.graph()

    return found._replace(graph=graph)


def _regions(entries: Any, rows: np.ndarray, world: World, register: int = 0) -> list[tuple[list[str], Any]]:
    """Conditions that exclude each other, each with its one entry, from the entries of these readings."""
    if (entries == entries[0]).all():
        return [([], entries[0])]
    order = np.argsort(rows[:, register], kind="stable")
    values, starts = np.unique(rows[order, register], return_index=True)
    parts = [_regions(entries[part], rows[part], world, register + 1) for part in np.split(order, starts[1:])]
    if all(part == parts[0] for part in parts):
        return parts[0]
    wide, found = registers_of(world)[register].wide and not world.tape_alphabet, []
    # Neighbouring values of a wide register that lead to the same make one interval.
    for _, run in itertools.groupby(range(len(parts)), lambda place: parts[place] if wide else place):
        first, last = (places := [*run])[0], places[-1]
        ends = [(GREATER | EQUAL, first)] * (first > 0) + [(LESS | EQUAL, last)] * (last < len(parts) - 1)
        ends = [(EQUAL, first)] if first == last else ends
        tests = [condition_text((register, relation, values[place]), world) for relation, place in ends]
        found += [([*tests, *more], entry) for more, entry in parts[first]]
    return found
