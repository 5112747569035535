"""The artificial ant in DEAP, set up as in its own example (examples/gp/ant.py), which its wheel does not include.

As there: `if_food_ahead` and sequences of two and three, compiled to closures; a grid of lists that is deep-copied
for every run; full trees of depth 1 to 2; tournaments of 7; one-point crossover at 0.5 and uniform mutation at 0.2;
`eaSimple`, which scores only the children that changed, with a hall of fame and statistics.
"""

import copy
import json
import random
import sys
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from deap import algorithms, base, creator, gp, tools

TOURNAMENT, CROSSOVER, MUTATION = 7, 0.5, 0.2
Routine = Callable[[], None]

creator.create("Eaten", base.Fitness, weights=(1.0,))
creator.create("Tree", gp.PrimitiveTree, fitness=creator.Eaten)


class Ant:
    def __init__(self, rows: list[str], moves: int) -> None:
        self.trail, self.moves = [list(row) for row in rows], moves
        self.height, self.width = len(rows), len(rows[0])
        self.start = divmod("".join(rows).index("S"), self.width)

    def run(self, routine: Routine) -> int:
        self.cells, (self.row, self.column) = copy.deepcopy(self.trail), self.start
        self.down, self.east, self.left, self.eaten = 0, 1, self.moves, 0
        while self.left:
            routine()
        return self.eaten

    def move(self) -> None:
        if self.left:
            self.left -= 1
            self.row, self.column = (self.row + self.down) % self.height, (self.column + self.east) % self.width
            self.eaten += self.cells[self.row][self.column] == "#"
            self.cells[self.row][self.column] = "."

    def turn_left(self) -> None:
        if self.left:
            self.left, self.down, self.east = self.left - 1, -self.east, self.down

    def turn_right(self) -> None:
        if self.left:
            self.left, self.down, self.east = self.left - 1, self.east, -self.down

    def branch(self, fed: Routine, hungry: Routine) -> None:
        food = self.cells[(self.row + self.down) % self.height][(self.column + self.east) % self.width] == "#"
        (fed if food else hungry)()


def in_turn(*routines: Routine) -> None:
    for routine in routines:
        routine()


def primitives(ant: Ant) -> gp.PrimitiveSet:
    nodes = gp.PrimitiveSet("ant", 0)
    for name, function, arity in (("if_food_ahead", ant.branch, 2), ("seq2", in_turn, 2), ("seq3", in_turn, 3)):
        nodes.addPrimitive(partial(partial, function), arity, name)
    for name, action in (("move", ant.move), ("left", ant.turn_left), ("right", ant.turn_right)):
        nodes.addTerminal(action, name)
    return nodes


def search(config: Mapping[str, Any]) -> dict[str, Any]:
    """One run, as in result.json; its program is in DEAP's own notation."""
    random.seed(config["seed"])
    rows = Path(config["task"]["trail"]).read_text(encoding="utf-8-sig").split()
    ant = Ant(rows, config["task"]["moves"])
    nodes, toolbox = primitives(ant), base.Toolbox()
    toolbox.register("evaluate", lambda tree: (ant.run(gp.compile(tree, nodes)),))
    toolbox.register("select", tools.selTournament, tournsize=TOURNAMENT)
    toolbox.register("mate", gp.cxOnePoint)
    toolbox.register("mutate", gp.mutUniform, expr=partial(gp.genFull, min_=0, max_=2), pset=nodes)
    best, statistics = tools.HallOfFame(1), tools.Statistics(lambda tree: tree.fitness.values)
    for measure in (np.mean, np.std, np.min, np.max):
        statistics.register(measure.__name__, measure)

    began = time.perf_counter()
    population = [creator.Tree(gp.genFull(nodes, 1, 2)) for _ in range(config["population"])]
    # DEAP does not count the random population as a generation, but jaxevo does.
    algorithms.eaSimple(population, toolbox, CROSSOVER, MUTATION, config["generations"] - 1, statistics, best, False)
    seconds, uneaten = time.perf_counter() - began, "".join(rows).count("#") - best[0].fitness.values[0]
    run = {"solved": not uneaten, "generations": config["generations"], "seconds": seconds}
    return run | {"score": -uneaten, "program": str(best[0])}


if __name__ == "__main__":
    print(json.dumps(search(json.loads(sys.argv[1]))))
