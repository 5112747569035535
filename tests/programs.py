"""Programs in text form: some written by hand, and random ones that reach the interpreters' corners."""

from tests import reference

FILL = "fsa\nstate 1\n  R1 == 0 -> 1 write1\n  R1 == 1 -> 1 right\n"
SWITCH = "fsa\n" + "".join(
    f"state {state}\n  R1 == 0 -> {state} write{state}\n"
    + "".join(f"  R1 == {symbol} -> {symbol} right\n" for symbol in range(1, 5))
    for state in range(1, 5)
)


def random_condition(rng, registers):
    if rng.random() < 0.15:
        return "always"
    number = rng.randrange(len(registers))
    low, high = registers[number]
    return f"R{number + 1} {rng.choice(list(reference.RELATIONS))} {rng.randint(low - 1, high + 1)}"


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


RANDOM = {"fsa": random_fsa}
