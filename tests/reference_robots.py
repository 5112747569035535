"""The robots' worlds in plain Python and float64, for the machines of reference.py. No code is shared with jaxevo."""

import math
from dataclasses import dataclass
from pathlib import Path

import yaml

from tests import reference

ARENAS = Path(__file__).resolve().parent.parent / "tasks" / "arenas"
MOVES = ["fd", "bk", "longfd", "longbk", "lt", "rt"]


def bundled(name):
    return yaml.safe_load((ARENAS / f"{name}.yaml").read_text())


class Robot:
    ended = False

    def __init__(self, plan, x, y, heading):
        self.plan, self.x, self.y, self.heading, self.hits = plan, x, y, heading % 360, 0
        self.closest_call = math.inf  # How near any decision came to going the other way.

    def do(self, action):
        if action in ("lt", "rt"):
            self.heading = (self.heading + self.plan["turn"] * (1 if action == "rt" else -1)) % 360
        else:
            self.move(self.plan["long" if action.startswith("long") else "short"] * (1 if "fd" in action else -1))

    def direction(self):
        return math.sin(math.radians(self.heading)), math.cos(math.radians(self.heading))

    def distance(self):
        return math.dist((self.x, self.y), self.plan["target"])


class Arena(Robot):
    def registers(self):
        (dx, dy), (x, y) = self.direction(), self.plan["target"]
        view = self.distance() * math.cos(math.radians(self.plan["turn"] / 2)) - 0.001
        sees = not self.less(dx * (x - self.x) + dy * (y - self.y), view)
        return int(self.would_hit(self.plan["short"])), int(self.would_hit(self.plan["long"])), int(sees)

    def move(self, length):
        self.hits += self.would_hit(length)
        self.x, self.y = self.end(length)

    def end(self, length):
        (dx, dy), (width, height) = self.direction(), self.plan["size"]
        return min(max(self.x + length * dx, 0), width), min(max(self.y + length * dy, 0), height)

    def would_hit(self, length):
        x, y = self.end(length)
        dx, dy = x - self.x, y - self.y
        for pond_x, pond_y, radius in self.plan["ponds"]:
            share = ((pond_x - self.x) * dx + (pond_y - self.y) * dy) / (dx * dx + dy * dy or 1)
            share = min(max(share, 0), 1)
            if self.less(math.hypot(self.x + share * dx - pond_x, self.y + share * dy - pond_y), radius):
                return True
        return False

    def less(self, one, other):
        self.closest_call = min(self.closest_call, abs(one - other))
        return one < other


class Floor(Robot):
    stop, free = False, 1

    def registers(self):
        return (self.free,)

    def do(self, action):
        if action.startswith("stop"):
            self.stop = action == "stopON"
        else:
            super().do(action)

    def move(self, length):
        """One unit at a time, so every length must be whole."""
        dx, dy = (round(part) * (1 if length > 0 else -1) for part in self.direction())
        (width, height), radius = self.plan["size"], self.plan["radius"]
        for done in range(abs(length) + 1):
            x, y = self.x + radius * dx, self.y + radius * dy
            self.free = int(not (self.stop and any(a <= x <= c and b <= y <= d for a, b, c, d in self.plan["black"])))
            if not self.free or done == abs(length):
                return
            if not (0 <= x + dx <= width and 0 <= y + dy <= height):
                self.hits += 1
                return
            self.x, self.y = self.x + dx, self.y + dy


class Grid:
    def __init__(self, rows, moves=600):
        self.size, self.moves, self.eaten, self.way = (len(rows), len(rows[0])), moves, 0, (0, 1)
        cells = {(row, column): cell for row, line in enumerate(rows) for column, cell in enumerate(line)}
        self.food = {place for place, cell in cells.items() if cell == "#"}
        (self.place,) = (place for place, cell in cells.items() if cell == "S")

    @property
    def ended(self):
        return not self.food or not self.moves

    def ahead(self):
        return tuple((at + step) % size for at, step, size in zip(self.place, self.way, self.size, strict=True))

    def registers(self):
        return (int(self.ahead() in self.food),)

    def do(self, action):
        self.moves -= 1
        down, right = self.way
        if action == "move":
            self.place = self.ahead()
            self.eaten += self.place in self.food
            self.food.discard(self.place)
        else:
            self.way = (right, -down) if action == "right" else (-right, down)


@dataclass(frozen=True)
class RobotTask:
    plan: dict
    penalty: float = 1000

    @property
    def on_floor(self):
        return "black" in self.plan

    @property
    def actions(self):
        return ["nop", "done", *MOVES, *["stopON", "stopOFF"] * self.on_floor]

    @property
    def registers(self):
        return [(0, 1)] * (1 if self.on_floor else 3)

    def play(self, machine, start, max_steps=None):
        """What `replay format=json` prints, and the closest call."""
        world, budget, tolerance = (Floor, 80, 100) if self.on_floor else (Arena, 150, self.plan["short"])
        robot = world(self.plan, *map(float, start.split(",")))
        steps = reference.run(machine, robot, max_steps or budget * machine.step_factor)
        errors = self.penalty * robot.hits + max(0, robot.distance() - tolerance)
        fields = {name: getattr(robot, name) for name in ("x", "y", "heading", "hits", "closest_call")}
        return fields | {"input": start, "distance": robot.distance(), "steps": steps, "errors": errors}


@dataclass(frozen=True)
class AntTask:
    rows: list
    moves: int = 600
    actions = ("nop", "done", "move", "left", "right")
    registers = ((0, 1),)

    def play(self, machine, _=None, max_steps=None):
        grid = Grid(self.rows, self.moves)
        steps = reference.run(Restarting(machine), grid, max_steps or 1000 * machine.step_factor)
        return {"eaten": grid.eaten, "steps": steps, "errors": len(grid.food)}


@dataclass(frozen=True)
class Restarting:
    """A tree's root runs again whenever it is finished."""

    machine: object

    def actions(self, world):
        yield from self.machine.actions(world)
        while not isinstance(self.machine, reference.Automaton):
            yield from self.machine.actions(world)


def task_of(settings):
    """The task that the settings of a conformance entry name."""
    if settings["task"] == "ant":
        return AntTask(Path(settings["task.trail"]).read_text().split())
    return RobotTask(bundled(settings.get("task.arena", "dock")))
