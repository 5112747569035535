"""A program as plain Python values, from which code and diagrams are written. States and nodes count from 1."""

import re
from typing import Any, NamedTuple, NoReturn

import numpy as np

from jaxevo.core.checks import InputError, numbered_lines
from jaxevo.core.kind import kind_in
from jaxevo.core.world import DONE, FIRST_OWN, World, action_names
from jaxevo.genomes.dfa import program as dfa
from jaxevo.genomes.fsa import program as fsa
from jaxevo.genomes.sda import program as sda
from jaxevo.genomes.syntax import condition_text
from jaxevo.genomes.tree import text as tree_text
from jaxevo.genomes.tree.program import Tree
from jaxevo.genomes.weighted.program import Weighted
from jaxevo.worlds.stream import Stream
from jaxevo.worlds.symbols import BLANK, unspelled

ENDED = 0  # In place of a state or node: the run is over.
MOST_NAMES = 1024  # Of registers, and of actions, in a program without a task.

_REGISTER = re.compile(r"r([0-9]{1,9})\s*[=!<>]", re.IGNORECASE)
_SYMBOL = re.compile(rf"r[0-9]+\s*[=!<>]+\s*(?:'([^\s']+)'|{BLANK})", re.IGNORECASE)
# Where an action may stand. These find too much in a tree, and the parser picks from what they find.
_ACTION = {"fsa": r"->\s*\d+\s+(\S+)", "weighted": r"->\s*\d+\s+([^\s@]+)", "tree": r"[^\s()]+"}


class Transition(NamedTuple):
    condition: str  # As in the text form: `always`, or such as `R1 == 0`.
    target: int  # ENDED after `done`.
    action: str
    weight: str | None  # The shortest decimal that gives its float32.


class Automaton(NamedTuple):
    states: list[list[Transition]]
    weighted: bool


class Node(NamedTuple):
    kind: str  # `action`, or an inner node's name.
    argument: str  # The action, the condition or the number of repeats; empty for `seq`.
    following: tuple[int, ...]  # An inner node's two subtrees; for an action, the one node that runs after it.


class Controller(NamedTuple):
    """A program that acts on a world."""

    body: Automaton | list[Node]  # A tree's nodes are in prefix order.
    registers: int
    actions: tuple[str, ...]  # From `nop` and `done` on.
    text: str
    symbolic: bool  # Its conditions name a user's symbols.


class Generator(NamedTuple):
    """A self-driving automaton."""

    alphabet: str
    start: str
    states: list[dict[str, tuple[int, str]]]  # For each symbol read, the target and the response.


class Classifier(NamedTuple):
    """A DFA."""

    states: list[dfa.State]


Listing = Controller | Generator | Classifier


class Named(World):
    """Stands in for the world of a program that has no task. It has names, but cannot be run."""

    def __init__(self, registers: int, actions: tuple[str, ...], tape_alphabet: str) -> None:
        self.registers, self.actions, self.tape_alphabet = ((0, 0),) * registers, actions, tape_alphabet

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise NotImplementedError

    reset = sense = step = _refuse


def listing(text: str, world: Any = None) -> Listing:
    """Without a world, the registers and actions are those that the text names, and a tree does not restart."""
    lines = numbered_lines(text)
    kind = kind_in(lines)
    if kind.name == "dfa":
        if world:
            dfa.parse(lines, world)  # Refuses one that does not suit the task.
        return Classifier(dfa.read(lines))
    if kind.name == "sda":
        world = world or Stream(sda.implied_settings(lines)["task.alphabet"], 1)
        return _generator(sda.parse(lines, world), world.alphabet)
    named, world = world is None, world or _named_in(lines)
    program, actions = kind.parse(lines, world), action_names(world)
    body = _nodes(program, world) if isinstance(program, Tree) else _automaton(program, world)
    if named and isinstance(body, list):
        leaves = {node.argument for node in body if node.kind == "action"}
        actions = (*actions[:FIRST_OWN], *(name for name in actions[FIRST_OWN:] if name in leaves))
    return Controller(body, len(world.registers), actions, program.text(world), bool(world.tape_alphabet))


def _named_in(lines: list[tuple[int, str]]) -> Named:
    text = "\n".join(line for _, line in lines)
    registers = max(map(int, _REGISTER.findall(text)), default=0)
    words = re.findall(_ACTION[text.split(maxsplit=1)[0].lower()], text)
    actions = {word for word in words if word.lower() not in ("nop", "done")}
    if max(registers, len(actions)) > MOST_NAMES:
        raise InputError(f"without a task, a program may name R1 to R{MOST_NAMES}, and up to {MOST_NAMES} actions")
    # Where only the blank is named, some symbol must still show that names are in use.
    symbols = {letter for name in _SYMBOL.findall(text) for letter in unspelled(name or "0")}
    return Named(registers, tuple(sorted(actions)), "".join(sorted(symbols)))


def _automaton(program: fsa.FSA, world: World) -> Automaton:
    suffixes, actions = program.suffixes(), action_names(world)

    def transition(state: int, slot: int) -> Transition:
        *condition, target, action = program.transitions[state, slot, : fsa.FIELDS].tolist()
        weight = str(suffixes[state, slot]).removeprefix(" @ ") or None
        following = ENDED if action == DONE else target + 1
        return Transition(condition_text(condition, world), following, actions[action], weight)

    counts = program.counts[: int(program.states)].tolist()
    states = [[transition(state, slot) for slot in range(count)] for state, count in enumerate(counts)]
    return Automaton(states, isinstance(program, Weighted))


def _nodes(program: Tree, world: World) -> list[Node]:
    kinds, actions = {number: name for name, number in tree_text.INNER.items()}, action_names(world)
    nodes, sequels = [], {1: 1 if world.restart else ENDED}  # What runs after each subtree.
    for number, row in enumerate(program.nodes[: int(program.size())].tolist(), 1):
        sequel, kind = sequels[number], kinds.get(row[tree_text.NODE], "action")
        if kind == "action":
            action = row[tree_text.ACTION]
            nodes.append(Node(kind, actions[action], (ENDED if action == DONE else sequel,)))
            continue
        first, second = number + 1, number + 1 + int(program.spans[number])
        sequels[first] = {"seq": second, "if": sequel}.get(kind, number)
        sequels[second] = sequel
        nodes.append(Node(kind, _argument(kind, row, world), (first, second)))
    return nodes


def _argument(kind: str, row: list[int], world: World) -> str:
    if kind == "repeat":
        return str(row[tree_text.TIMES])
    return "" if kind == "seq" else condition_text(row[: tree_text.NODE], world)


def _generator(program: sda.SDA, alphabet: str) -> Generator:
    def transition(entry: int) -> tuple[int, str]:
        return (entry >> sda.TARGET) + 1, (alphabet[entry & 0xFF] + alphabet[entry >> 8 & 0xFF])[
            : sda.response_length(entry)
        ]

    rows = np.asarray(program.table)[: int(program.states)].tolist()
    states = [{read: transition(entry) for read, entry in zip(alphabet, row, strict=True) if entry} for row in rows]
    return Generator(alphabet, alphabet[int(program.start)], states)
