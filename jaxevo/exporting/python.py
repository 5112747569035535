"""Programs as Python modules that need only the standard library."""

from collections.abc import Iterator
from string import Template

from jaxevo.exporting import classifiers
from jaxevo.exporting.listing import Automaton, Classifier, Controller, Generator, Listing, Node, Transition
from jaxevo.exporting.words import about_registers, commented, expression, indented, python_string

_CONTROLLER = Template('''\
"""Exported by jaxevo from this program:

$text

Make a Controller, then call its `next` for each action, until that returns "done".
"""
$imports
REGISTERS = $registers
ACTIONS = ($actions)
$helpers

class Controller:
    def __init__(self):
$fields

    def next(self, r$draw):
        """The next action's name. $about_registers$about_draw"""
$body

    def _go(self, $place, action=None):
        self.$place = $place
        self.steps += 1
        return action
''')

_PICK = '''

def _single(number):
    """Rounded to 32 bits, as jaxevo computes."""
    return struct.unpack("f", struct.pack("f", number))[0]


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

_GENERATOR = Template('''\
"""A self-driving automaton, exported by jaxevo. `write(n)` gives the first n symbols of its output."""

ALPHABET = $alphabet
START = $start
# For each state and symbol read: the next state and the response.
TABLE = {
$table
}


def write(length):
    """It is shorter than `length` only if the automaton reads a transition that it lacks."""
    output, state, read = [START], 1, 0
    while len(output) < length and output[read] in TABLE[state]:
        state, response = TABLE[state][output[read]]
        output.extend(response)
        read += 1
    return "".join(output[:length])
''')


def write(program: Listing) -> str:
    if isinstance(program, Classifier):
        return classifiers.in_python(program)
    return _generator(program) if isinstance(program, Generator) else _controller(program)


def _controller(program: Controller) -> str:
    body = program.body
    weighted, place = isinstance(body, Automaton) and body.weighted, "node" if isinstance(body, list) else "state"
    fields = [f"self.{place} = 1  # 0 once the run has ended.", "self.steps = 0  # So far, as max_steps counts them."]
    if isinstance(body, list) and (repeats := {n: 0 for n, node in enumerate(body, 1) if node.kind == "repeat"}):
        fields.append(f"self.repeats = {repeats}  # How far the repeat at each node has come.")
    return _CONTROLLER.substitute(
        text="\n".join(indented(map(commented, program.text.splitlines()))),
        imports="\nimport struct\n" * weighted,
        registers=program.registers,
        actions=", ".join(map(python_string, program.actions)),
        helpers=_PICK * weighted,
        fields="\n".join(indented(fields, 2)),
        draw=", draw" * weighted,
        about_registers=about_registers(program.symbolic),
        about_draw=" `draw` is fresh from random.random()." * weighted,
        body="\n".join(indented(_tree(body) if isinstance(body, list) else _automaton(body), 2)),
        place=place,
    )


def _automaton(automaton: Automaton) -> Iterator[str]:
    for number, transitions in enumerate(automaton.states, 1):
        if transitions:  # Not `elif`, which Python nests, and so limits.
            yield f"if self.state == {number}:"
            yield from indented((_drawn if automaton.weighted else _first)(transitions))
    yield from ("self.state = 0  # No transition holds.", 'return "done"')


def _first(transitions: list[Transition]) -> Iterator[str]:
    for condition, target, action, _ in transitions:
        if condition == "always":
            yield _go(target, action)
            return
        yield from (f"if {expression(condition)}:", f"    {_go(target, action)}")


def _drawn(transitions: list[Transition]) -> Iterator[str]:
    yield from ("picked = _pick(", "    draw,")
    for condition, target, action, weight in transitions:
        holds = "True" if condition == "always" else expression(condition)
        yield f"    ({holds}, {weight}, {target}, {python_string(action)}),"
    yield from (")", "if picked:", "    return self._go(*picked)")


def _tree(nodes: list[Node]) -> Iterator[str]:
    yield "# An inner node always goes on to a later one, so one pass reaches an action."
    for number, (kind, argument, following) in enumerate(nodes, 1):
        if kind == "action":
            yield from (f"if self.node == {number}:", f"    {_go(following[0], argument)}")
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


def _go(target: int, action: str) -> str:
    return f"return self._go({target}, {python_string(action)})"


def _generator(program: Generator) -> str:
    def row(state: dict[str, tuple[int, str]]) -> str:
        return ", ".join(
            f"{python_string(read)}: ({target}, {python_string(text)})" for read, (target, text) in state.items()
        )

    table = "\n".join(f"    {number}: {{{row(state)}}}," for number, state in enumerate(program.states, 1))
    return _GENERATOR.substitute(
        alphabet=python_string(program.alphabet), start=python_string(program.start), table=table
    )
