"""Weighted automata as a graph, as C and as Python."""

from collections.abc import Iterator
from functools import partial
from string import Template

from jaxevo.core.escaping import indented, python_string
from jaxevo.core.kind import Lines
from jaxevo.core.listing import Graph, Listing
from jaxevo.core.world import World
from jaxevo.genomes.controller import Controller, Go, c_choice, controller_of, expression, in_c, in_python
from jaxevo.genomes.fsa.listing import states_in
from jaxevo.genomes.named import named_in
from jaxevo.genomes.transitions import Transition, c_switch, graph_of, python_switch
from jaxevo.genomes.weighted.program import parse

_C_PICK = Template("""
/* An index, in proportion to its weight; -1 if all weights are zero. */
static int ${name}_pick(const float *weights, int count, float draw)
{
    float total = 0.0f, sum = 0.0f;
    for (int i = 0; i < count; i++) total += weights[i];
    for (int i = 0; i < count; i++) {
        sum += weights[i];
        if (weights[i] > 0.0f && (sum >= total || draw < sum / total)) return i;
    }
    return -1;
}
""")

_PYTHON_PICK = '''

def _pick(draw, *transitions):
    """Of the (holds, weight, target, action) that hold, a target and action, drawn by weight; or None."""
    total, sums = 0.0, []
    for holds, weight, target, action in transitions:
        if holds and weight > 0:
            total = _single(total + _single(weight))
            sums.append((total, target, action))
    for part, target, action in sums:
        if part == total or draw < _single(part / total):
            return target, action
    return None
'''


def listing(lines: Lines, world: World | None) -> Listing:
    """Without a world, the registers and actions are those that the text names."""
    world = world or named_in(lines, r"->\s*\d+\s+([^\s@]+)")
    program = parse(lines, world)
    states = states_in(program, world)
    weights = program.numpy_weights().astype(str).tolist()  # The shortest decimals that give each float32.
    controller = controller_of(program.text(world), world, draws=True)

    def graph() -> Graph:
        caption = "condition / action @ weight"
        return graph_of(states, caption, lambda state, slot, label: f"{label} @ {float(weights[state][slot]):.3g}")

    def c(name: str) -> str:
        def cases(go: Go) -> Iterator[str]:
            for number, state in enumerate(states, 1):
                if state:
                    lines = _in_c(state, weights[number - 1], go, controller, name)
                    yield from (f"case {number}: {{", *indented(lines), "}")

        pick = _C_PICK.substitute(name=name) * any(states)
        return in_c(controller, name, lambda go: c_switch(cases(go), name), helpers=pick)

    def python() -> str:
        step = python_switch(map(partial(_in_python, controller), states, weights))
        return in_python(controller, step, helpers=_PYTHON_PICK)

    return Listing(graph, c, python)


def _in_c(
    transitions: list[Transition], weights: list[str], go: Go, controller: Controller, name: str
) -> Iterator[str]:
    yield "const float weights[] = {"
    for (condition, _, _), weight in zip(transitions, weights, strict=False):
        yield f"    {c_choice(condition, f'{weight}f', '0.0f', controller, name)},"
    yield from ("};", f"switch ({name}_pick(weights, {len(transitions)}, draw)) {{")
    yield from (f"case {slot}: {go(target, action)}" for slot, (_, target, action) in enumerate(transitions))
    yield from ("}", "break;")


def _in_python(controller: Controller, transitions: list[Transition], weights: list[str]) -> Iterator[str]:
    if not transitions:
        return
    yield from ("picked = _pick(", "    draw,")
    for (condition, target, action), weight in zip(transitions, weights, strict=False):
        holds = "True" if condition == "always" else expression(condition, controller)
        yield f"    ({holds}, {weight}, {target}, {python_string(action)}),"
    yield from (")", "if picked:", "    return self._go(*picked)")
