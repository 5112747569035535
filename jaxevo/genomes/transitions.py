"""Any program that acts as states with lists of transitions, as a graph, as C and as Python."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from jaxevo.core.escaping import indented
from jaxevo.core.listing import ENDED, Edge, Graph, Listing, numbered
from jaxevo.core.world import World
from jaxevo.genomes.controller import Controller, Go, controller_of, expression, in_c, in_python, python_go


class Transition(NamedTuple):
    condition: str  # As in the text form: `always`, or such as `R1 == 0`.
    target: int  # From 1; ENDED after `done`.
    action: str


States = list[list[Transition]]


def listing_of(states: States, text: str, world: World, overlap: Callable[..., bool] | None) -> Listing:
    """Of a program that acts as these states. `overlap` says whether two transitions can hold at once, if any can."""
    controller = controller_of(text, world)

    def graph() -> Graph:
        ordered = [
            overlap is not None and any(itertools.starmap(overlap, itertools.combinations(state, 2)))
            for state in states
        ]
        caption = "condition / action" + "; tried in the order numbered" * any(ordered)
        return graph_of(states, caption, lambda state, slot, label: f"{slot + 1}. " * ordered[state] + label)

    def c(name: str) -> str:
        def cases(go: Go) -> Iterator[str]:
            for number, state in enumerate(states, 1):
                yield from (f"case {number}:", *indented(_first_in_c(state, go, controller, name)))

        return in_c(controller, name, lambda go: c_switch(cases(go), name))

    return Listing(
        graph, c, lambda: in_python(controller, python_switch(_first_in_python(one, controller) for one in states))
    )


def graph_of(states: States, caption: str, label: Callable[[int, int, str], str]) -> Graph:
    """`label(state, slot, text)` adds to the text of a transition."""
    numbers = itertools.count()
    edges = [
        Edge(state + 1, target, label(state, slot, f"{condition} / {action}"), parts=(next(numbers),))
        for state, transitions in enumerate(states)
        for slot, (condition, target, action) in enumerate(transitions)
    ]
    end = {ENDED: "end"} if any(edge.target == ENDED for edge in edges) else {}
    return Graph(numbered(len(states)) | end, edges, False, caption)


def c_switch(cases: Iterable[str], name: str) -> list[str]:
    """A step in C, around the lines of each state's `case`."""
    ending = ["c->state = 0; /* No transition holds. */", f"return {name.upper()}_DONE;"]
    return ["switch (c->state) {", *cases, "}", *ending]


def python_switch(states: Iterable[Iterable[str]]) -> Iterator[str]:
    """A step in Python, from the lines of each state."""
    for number, lines in enumerate(map(indented, states), 1):
        if lines:  # Not `elif`, which Python nests, and so limits.
            yield from (f"if self.state == {number}:", *lines)
    yield from ("self.state = 0  # No transition holds.", 'return "done"')


def _first_in_c(transitions: list[Transition], go: Go, controller: Controller, name: str) -> Iterator[str]:
    for condition, target, action in transitions:
        if condition == "always":
            yield go(target, action)
            return
        yield f"if ({expression(condition, controller, name)}) {go(target, action)}"
    yield "break;"


def _first_in_python(transitions: list[Transition], controller: Controller) -> Iterator[str]:
    for condition, target, action in transitions:
        if condition == "always":
            yield python_go(target, action)
            return
        yield from (f"if {expression(condition, controller)}:", f"    {python_go(target, action)}")
