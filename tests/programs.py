"""Programs in text form: some written by hand, and random ones that reach the interpreters' corners."""

import re
from functools import partial
from types import SimpleNamespace

from tests import reference

FILL = "fsa\nstate 1\n  cell == 0 -> 1 write1\n  cell == 1 -> 1 right\n"
SWITCH = "fsa\n" + "".join(
    f"state {state}\n  cell == 0 -> {state} write{state}\n"
    + "".join(f"  cell == {symbol} -> {symbol} right\n" for symbol in range(1, 5))
    for state in range(1, 5)
)


def random_condition(rng, registers):
    if rng.random() < 0.15:
        return "always"
    if callable(registers):  # It draws a comparison itself.
        return registers(rng)
    number = rng.randrange(len(registers))
    name, (low, high) = (
        [*registers.items()][number] if type(registers) is dict else (f"R{number + 1}", registers[number])
    )
    return f"{name} {rng.choice(list(reference.RELATIONS))} {rng.randint(low - 1, high + 1)}"


def random_fsa(rng, task):
    """Most random automata stop at once, so a third never get stuck and a third go round in a circle."""
    style, states = rng.choice(("any", "total", "circle")), rng.randint(1, 8)
    actions = task.actions if style == "any" else [action for action in task.actions if action != "done"]
    if rng.random() < 0.5:  # A few actions only: programs that never write, never move, or only wait.
        actions = rng.sample(actions, rng.randint(1, 3))
    lines = ["fsa"]
    for state in range(1, states + 1):
        lines.append(f"state {state}")
        for _ in range(rng.randint(0, 1 if style == "circle" else 7)):
            lines.append(f"  {random_condition(rng, task.registers)} -> {rng.randint(1, states)} {rng.choice(actions)}")
        if style != "any":
            target = state % states + 1 if style == "circle" else rng.randint(1, states)
            lines.append(f"  always -> {target} {rng.choice(actions)}")
    return "\n".join(lines) + "\n"


def random_weighted(rng, task):
    weights = ("0.0", "0.01", "0.25", "0.7", "1.0", "3.0")
    text = random_fsa(rng, task).replace("fsa", "weighted")
    return re.sub(r"->.*", lambda rest: f"{rest[0]} @ {rng.choice(weights)}", text)


def random_tree(rng, task, kinds=("seq", "if", "while", "repeat")):
    """Laid out as jaxevo prints it. Most never say `done`, and some have few kinds of node, so that loops nest."""
    actions = [action for action in task.actions if action != "done" or rng.random() < 0.3]
    actions = rng.sample(actions, rng.randint(1, 3)) if rng.random() < 0.3 else actions
    kinds, deepest = rng.choices(kinds, k=rng.choice((2, 8))), rng.randint(0, 6)

    def head(kind):
        if kind in ("if", "while"):
            return f"({kind} ({random_condition(rng, task.registers)})".replace("(always)", "always")
        return "(seq" if kind == "seq" else f"(repeat {rng.randint(0, 4)}"

    def subtree(depth):
        if depth == deepest or rng.random() < 0.1 * depth:
            return [rng.choice(actions)]
        lines = [head(rng.choice(kinds)), *subtree(depth + 1), *subtree(depth + 1)]
        lines[-1] += ")"
        if len(lines) == 3 and 2 * depth + len(" ".join(lines)) <= 88:
            return [" ".join(lines)]
        return [lines[0], *(f"  {line}" for line in lines[1:])]

    return "\n".join(["tree", *subtree(0)]) + "\n"


def random_hybrid(rng, task, kinds=("seq", "if", "while", "repeat")):
    """Small trees, in which a share of the leaves are gotos. The states are in any order, and skip numbers."""
    words = SimpleNamespace(registers=task.registers, actions=[*task.actions, *task.actions[2:] * 3])  # Few idle.
    states, share = [1, *rng.sample(range(2, 9), rng.randint(0, 4))], rng.choice((0.15, 0.4))
    leaf = re.compile(rf"(?<![^\s(])({'|'.join(task.actions)})(?![^\s)]| [=!<>])")  # Not a register.

    def state(number):
        tree = min(
            (random_tree(rng, words, kinds).removeprefix("tree") for _ in range(3)),
            key=lambda text: abs(len(text) - 120),
        )
        return f"state {number}" + leaf.sub(
            lambda action: f"(goto {rng.choice(states)})" if rng.random() < share else action[0], tree
        )

    return "hybrid\n" + "".join(map(state, rng.sample(states, len(states))))


def random_mealy(rng, readings, actions):
    """From the texts of the readings. States and rows are in any order, and states skip numbers."""
    states, lines = [1, *rng.sample(range(2, 9), rng.randint(0, 4))], ["mealy"]
    actions = [action for action in actions if action not in ("nop", "done") or rng.random() < 0.3]
    for state in rng.sample(states, len(states)):
        rows = rng.sample(readings, rng.randint(0, len(readings))) + ["otherwise"] * (rng.random() < 0.9)
        rng.shuffle(rows)
        lines += [f"state {state}", *(f"  {row} -> {rng.choice(states)} {rng.choice(actions)}" for row in rows)]
    return "\n".join(lines) + "\n"


RANDOM = {
    "fsa": random_fsa,
    "weighted": random_weighted,
    "tree": random_tree,
    "tree without repeats": partial(random_tree, kinds=("seq", "if", "while")),
}
