"""Tartarus in plain Python, from its specification. It shares no code with jaxevo."""

import itertools

from tests import reference

VALUES = ["empty", "box", "wall"]
AROUND = [(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)]  # Clockwise from north.
INNER = list(itertools.product(range(1, 5), repeat=2))


def has_square(boxes):
    return any({(row, column + 1), (row + 1, column), (row + 1, column + 1)} <= boxes for row, column in boxes)


def drawn(boxes, place, heading):
    marks = dict.fromkeys(boxes, "o") | {place: "^>v<"[heading]}
    return "/".join("".join(marks.get((row, column), ".") for column in range(6)) for row in range(6))


def random_start(rng):
    place, *boxes = rng.sample(INNER, 7)
    return random_start(rng) if has_square(set(boxes)) else drawn(boxes, place, rng.randrange(4))


class Room:
    def __init__(self, text):
        marks = {(row, column): mark for row, line in enumerate(text.split("/")) for column, mark in enumerate(line)}
        self.boxes = {place for place, mark in marks.items() if mark == "o"}
        ((self.place, self.heading),) = [(place, "^>v<".index(mark)) for place, mark in marks.items() if mark in "^>v<"]
        self.moves, self.ended = 0, False

    def at(self, place):
        return "box" if place in self.boxes else "empty" if 0 <= place[0] < 6 and 0 <= place[1] < 6 else "wall"

    def towards(self, eighths, cells=1):
        down, across = AROUND[(2 * self.heading + eighths) % 8]
        return self.place[0] + down * cells, self.place[1] + across * cells

    def words(self):
        return [self.at(self.towards(eighths)) for eighths in range(8)]

    def registers(self):
        return [*map(VALUES.index, self.words())]

    def do(self, action):
        ahead, beyond = self.towards(0), self.towards(0, 2)
        if action != "forward":
            self.heading = (self.heading + (1 if action == "right" else -1)) % 4
        elif self.at(ahead) == "empty":
            self.place = ahead
        elif self.at(ahead) == "box" and self.at(beyond) == "empty":
            self.place, self.boxes = ahead, self.boxes - {ahead} | {beyond}
        self.moves += 1
        self.ended = self.moves == 80

    def score(self):
        return sum((row in (0, 5)) + (column in (0, 5)) for row, column in self.boxes)


class Restarting:
    """A tree that starts again when it has finished."""

    def __init__(self, tree):
        self.tree = tree

    def actions(self, world):
        while True:
            yield from self.tree.actions(world)


def play(machine, text, max_steps):
    """What `replay format=json` prints."""
    room = Room(text)
    steps = reference.run(Restarting(machine) if isinstance(machine, reference.Tree) else machine, room, max_steps)
    output = drawn(room.boxes, room.place, room.heading)
    return {"input": text, "output": output, "score": room.score(), "steps": steps, "errors": 10 - room.score()}
