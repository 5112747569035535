"""The specification in plain Python. It shares no code with jaxevo, and is written to be obviously right.

A machine sees a world only through `registers()`, `do(action)` and `ended`. A new kind of program is an entry in
`MACHINES`, and a new task an entry in `TASKS`.
"""

import itertools
import operator
import random
import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

RELATIONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}
NAMES = {"cell": 0, "on_white": 0, "food_ahead": 0, "pond_near": 0, "pond_far": 1, "target_ahead": 2}


def number(text):
    """A whole number, or the float32 nearest to a real one."""
    return int(text) if text.lstrip("+-").isdigit() else struct.unpack("f", struct.pack("f", float(text)))[0]


def parse_condition(words):
    """None for `always`, else (register from 0, relation, constant)."""
    if words == ["always"]:
        return None
    register, relation, constant = words
    return NAMES[register] if register in NAMES else int(register.removeprefix("R")) - 1, relation, number(constant)


def holds(condition, registers):
    return condition is None or RELATIONS[condition[1]](registers[condition[0]], condition[2])


class Transition(NamedTuple):
    condition: tuple | None
    target: int
    action: str


class Automaton:
    step_factor = 1

    def __init__(self, lines):
        self.states = {}
        for words in lines:
            if words[0] == "state":
                transitions = self.states[int(words[1])] = []
            else:
                *condition, arrow, target, action = words
                assert arrow == "->"
                transitions.append(Transition(parse_condition(condition), int(target), action))
        assert all(transition.target in self.states for row in self.states.values() for transition in row)
        self.size = sum(map(len, self.states.values()))

    def actions(self, world):
        """The action of each step, until no transition holds."""
        state = 1
        while True:
            registers = world.registers()
            for transition in self.states[state]:
                if holds(transition.condition, registers):
                    break
            else:
                return
            yield transition.action
            state = transition.target


class WeightedAutomaton(Automaton):
    seed = 0  # Every run makes the same draws, until this is changed.

    def __init__(self, lines):
        super().__init__([words if words[0] == "state" else words[:-2] for words in lines])
        weights = (float(words[-1]) for words in lines if words[0] != "state")
        self.weights = {state: list(itertools.islice(weights, len(row))) for state, row in self.states.items()}

    def shares(self, state, registers):
        """The weight of each transition of a state, or zero where it does not hold."""
        pairs = zip(self.states[state], self.weights[state], strict=True)
        return [weight * holds(transition.condition, registers) for transition, weight in pairs]

    def actions(self, world):
        state, rng = 1, random.Random(self.seed)
        while any(shares := self.shares(state, world.registers())):
            ((_, state, action),) = rng.choices(self.states[state], shares)
            yield action


class Node(NamedTuple):
    name: str  # An action, or the kind of an inner node.
    argument: object = None  # A condition, or how many times.
    subtrees: tuple = ()

    @property
    def size(self):
        return 1 + sum(subtree.size for subtree in self.subtrees)

    @property
    def depth(self):
        return max((1 + subtree.depth for subtree in self.subtrees), default=0)


class Goto(Exception):
    """It leaves the tree that is running, for that of the state in its argument."""


class Tree:
    step_factor = 4

    def __init__(self, lines):
        words = iter(" ".join(itertools.chain(*lines)).replace("(", " ( ").replace(")", " ) ").split())
        self.root = self.read(words)
        assert next(words, None) is None
        self.size = self.root.size

    def read(self, words):
        if (word := next(words)) != "(":
            return Node(word)
        name, argument = next(words), None
        if name == "goto":
            (state,) = iter(words.__next__, ")")
            return Node(name, int(state))
        if name == "repeat":
            argument = int(next(words))
        elif name != "seq" and next(words) != "always":
            argument = parse_condition(list(iter(words.__next__, ")")))
        node = Node(name, argument, (self.read(words), self.read(words)))
        assert next(words) == ")"
        return node

    def actions(self, world, node=None):
        """The action of each step. An inner node's own steps do nothing."""
        name, argument, subtrees = node or self.root
        if name == "goto":
            yield "nop"
            raise Goto(argument)
        if not subtrees:
            yield name
            return
        first, second = subtrees
        yield "nop"
        if name == "if":
            yield from self.actions(world, first if holds(argument, world.registers()) else second)
            return
        if name == "seq":
            yield from self.actions(world, first)
        turns = 0
        while (name == "while" and holds(argument, world.registers())) or (name == "repeat" and turns < argument):
            yield from self.actions(world, first)
            yield "nop"
            turns += 1
        yield from self.actions(world, second)


class Hybrid:
    step_factor = 4

    def __init__(self, lines):
        blocks = {}
        for words in lines:
            if words[0] == "state":
                block = blocks[int(words[1])] = []
            else:
                block.append(words)
        self.states = {state: Tree(block) for state, block in blocks.items()}
        self.size = sum(tree.size for tree in self.states.values())

    def actions(self, world):
        state = 1
        while True:
            try:
                yield from self.states[state].actions(world)
            except Goto as goto:
                (state,) = goto.args


class Mealy:
    step_factor = 1

    def __init__(self, lines):
        self.states = {}
        for words in lines:
            if words[0] == "state":
                rows = self.states[int(words[1])] = {}
            else:
                *reading, _, target, action = words
                rows[tuple(reading)] = int(target), action
        self.size = sum(map(len, self.states.values()))

    def actions(self, world):
        """A world whose values have names gives them from `words()`."""
        state = 1
        while True:
            rows, reading = self.states[state], world.words() if hasattr(world, "words") else world.registers()
            if not (row := rows.get(tuple(map(str, reading))) or rows.get(("otherwise",))):
                return
            state, action = row
            yield action


MACHINES = {"fsa": Automaton, "weighted": WeightedAutomaton, "tree": Tree, "hybrid": Hybrid, "mealy": Mealy}


def parse(text):
    header, *lines = filter(None, (line.partition("#")[0].split() for line in text.splitlines()))
    return MACHINES[header[0]](lines)


def run(machine, world, max_steps):
    """Let the machine act on the world, and count its steps."""
    steps = 0
    for action in machine.actions(world):
        steps += 1
        if action not in ("nop", "done"):
            world.do(action)
        if action == "done" or world.ended or steps == max_steps:
            break
    return steps


MARKER = -1


class Tape:
    def __init__(self, word, padding, markers):
        border = [MARKER] * markers + [0] * padding
        self.cells = border + [int(symbol) for symbol in word] + border[::-1]
        self.head, self.ended = len(border), False

    def registers(self):
        return (self.cells[self.head],)

    def do(self, action):
        if action in ("left", "right"):
            self.head += 1 if action == "right" else -1
            self.ended = not 0 <= self.head < len(self.cells)
        elif self.cells[self.head] != MARKER:
            self.cells[self.head] = int(action.removeprefix("write"))

    def output(self):
        return "".join([str(cell) for cell in self.cells if cell != MARKER])


def wrong_cells(wanted, output):
    padding = "0" * ((len(output) - len(wanted)) // 2)
    return sum(map(operator.ne, padding + wanted + padding, output))


def switched(word):
    wanted = word[0]
    for symbol in word[1:]:
        wanted += wanted[-1] if symbol == "0" else symbol
    return wanted


def packing_errors(word, output):
    return output.strip("0").count("0") + 2 * abs(output.count("1") - word.count("1"))


def random_word(rng, length, letters):
    """Zeros, at a density of the word's own, and `letters`."""
    zeros = rng.random()
    return "".join("0" if rng.random() < zeros else rng.choice(letters) for _ in range(length))


@dataclass(frozen=True)
class TapeTask:
    symbols: int
    word: Callable  # (rng, length) -> a legal input
    errors: Callable  # (word, output) -> int
    budget: Callable = lambda length: 5 * length + 20
    longest: int = 500  # Of the words that a solution must be right on.
    padding: int = 0
    markers: bool = True
    infinite: bool = False

    @property
    def actions(self):
        return ["nop", "done", "left", "right", *(f"write{symbol}" for symbol in range(self.symbols))]

    @property
    def registers(self):
        return {"cell": (MARKER if self.markers else 0, self.symbols - 1)}

    def inputs(self, rng, count):
        """The shortest and the longest word, and others between."""
        lengths = [1, 2, 3, self.longest] + [rng.randint(1, self.longest) for _ in range(count - 4)]
        return [self.word(rng, length) for length in lengths]

    def play(self, machine, word, max_steps=None):
        """What `replay format=json` prints."""
        max_steps = max_steps or self.budget(len(word)) * machine.step_factor
        tape = Tape(word, max_steps if self.infinite else self.padding, self.markers)
        steps, output = run(machine, tape, max_steps), tape.output()
        return {"input": word, "output": output, "steps": steps, "errors": self.errors(word, output)}


TASKS = {
    "switch": TapeTask(
        symbols=5,
        word=lambda rng, length: rng.choice("1234") + random_word(rng, length - 1, "1234"),
        errors=lambda word, output: wrong_cells(switched(word), output),
    ),
    "fill": TapeTask(
        symbols=2,
        word=lambda rng, length: random_word(rng, length, "1"),
        errors=lambda word, output: wrong_cells("1" * len(word), output),
    ),
    "pack": TapeTask(
        symbols=2,
        word=lambda rng, length: random_word(rng, length, "1"),
        errors=packing_errors,
        budget=lambda length: 4 * length**2 + 20,
        longest=100,
    ),
    "abcd": TapeTask(
        symbols=6,
        word=lambda rng, length: "1" * length,
        errors=lambda word, output: wrong_cells(("2345" * len(word))[: len(word)], output),
        padding=4,
        markers=False,
    ),
}
