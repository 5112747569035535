"""jaxevo's search for trees on `switch`, with DEAP's `gp`. It takes settings as JSON, and prints its result as JSON.

As in DEAP's ant example, a tree is compiled to closures over a simulator. The operators are DEAP's own, under
`staticLimit`. A run has no validation and no restarts, and uses all its generations.
"""

import json
import operator
import random
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import fields
from functools import partial
from typing import Any

from deap import algorithms, base, creator, gp, tools

from jaxevo.genomes.tree.variation import USUAL_RELATIONS
from tools.benchmark.peers.deap_search import distinct
from tools.benchmark.peers.fsa import MARKER, SIGNS, Relation, always
from tools.benchmark.peers.switch import Case, Words

STEP_FACTOR = 4  # Trees get this many times an automaton's steps.
_LOTS = 1000  # DEAP draws nodes uniformly from a list, so each is listed by its share of this many places.

Routine = Callable[[], None]


class Ended(Exception):
    """Leaves all the closures at once."""


class Machine:
    def run(self, routine: Routine, case: Case) -> tuple[int, int]:
        """Wrong cells and steps."""
        self.tape, self.head, self.left = list(case.tape), 1, STEP_FACTOR * case.max_steps
        with suppress(Ended):
            routine()
        return sum(map(operator.ne, self.tape, case.wanted)), STEP_FACTOR * case.max_steps - self.left

    def nop(self) -> None:
        """Spend a step."""
        self.left -= 1
        if not self.left:
            raise Ended

    def done(self) -> None:
        self.nop()
        raise Ended

    def move(self, step: int) -> None:
        self.nop()
        self.head += step
        if not 0 <= self.head < len(self.tape):
            raise Ended

    def write(self, symbol: int) -> None:
        if self.tape[self.head] != MARKER:
            self.tape[self.head] = symbol
        self.nop()

    def branch(self, relation: Relation, constant: int, first: Routine, second: Routine) -> None:
        self.nop()
        (first if relation(self.tape[self.head], constant) else second)()

    def loop(self, relation: Relation, constant: int, first: Routine, second: Routine) -> None:
        self.nop()
        while relation(self.tape[self.head], constant):
            first()
            self.nop()
        second()

    def repeat(self, times: int, first: Routine, second: Routine) -> None:
        for _ in range(times):
            self.nop()
            first()
        self.nop()
        second()

    def seq(self, first: Routine, second: Routine) -> None:
        self.nop()
        first()
        second()


def inner_nodes(machine: Machine, symbols: int, genome: Mapping[str, Any]) -> Iterator[tuple[str, tuple, float]]:
    """Each node's text, its method and first arguments, and its weight."""
    kinds, relations = genome["node_weights"], Counter({**USUAL_RELATIONS, **genome["relation_weights"]})
    total, constants = sum(relations.values()), range(MARKER, symbols + 1)
    yield "seq", (machine.seq,), kinds["seq"]
    for times in range(1, genome["max_repeat"] + 1):
        yield f"repeat {times}", (machine.repeat, times), kinds["repeat"] / genome["max_repeat"]
    for kind, method in {"if": machine.branch, "while": machine.loop}.items():
        yield f"{kind} always", (method, always, 0), kinds[kind] * relations["always"] / total
        for sign, relation in SIGNS.items():
            weight = kinds[kind] * relations[relation.__name__] / total / len(constants)
            yield from ((f"{kind} (R1 {sign} {value})", (method, relation, value), weight) for value in constants)


def primitives(machine: Machine, symbols: int, genome: Mapping[str, Any]) -> tuple[gp.PrimitiveSet, dict[str, str]]:
    """The nodes, and the text of each inner one by its name."""
    nodes, heads, lots = gp.PrimitiveSet("switch", 0), {}, []
    for number, (text, call, weight) in enumerate(inner_nodes(machine, symbols, genome)):
        name = f"node{number}"
        nodes.addPrimitive(partial(partial, *call), 2, name)
        heads[name] = text
        lots += [nodes.mapping[name]] * round(_LOTS * weight / sum(genome["node_weights"].values()))
    nodes.primitives[nodes.ret] = lots
    actions = {"nop": machine.nop, "done": machine.done}
    actions |= {"left": partial(machine.move, -1), "right": partial(machine.move, 1)}
    actions |= {f"write{symbol}": partial(machine.write, symbol) for symbol in range(symbols + 1)}
    for name, action in actions.items():
        nodes.addTerminal(action, name)
    shares = {name: genome["action_weights"].get(name, 1) for name in actions}
    nodes.terminals[nodes.ret] = [nodes.mapping[name] for name in actions for _ in range(round(10 * shares[name]))]
    return nodes, heads


def text(nodes: Iterator[Any], heads: Mapping[str, str]) -> str:
    name = next(nodes).name
    return f"({heads[name]} {text(nodes, heads)} {text(nodes, heads)})" if name in heads else name


def search(config: Mapping[str, Any]) -> dict[str, Any]:
    """A run's generations and seconds, and the last generation's programs, words and outcomes."""
    random.seed(config["seed"])
    words = Words(**{field.name: config["task"][field.name] for field in fields(Words)})
    machine, settings = Machine(), config["algorithm"]
    nodes, heads = primitives(machine, words.symbols, config["genome"])
    creator.create("Errors", base.Fitness, weights=(-1.0,) * words.cases)
    creator.create("Tree", gp.PrimitiveTree, fitness=creator.Errors)
    toolbox = _toolbox(nodes, config["genome"], settings["mutations"])

    began = time.perf_counter()
    population = [toolbox.individual() for _ in range(config["population"])]
    for generation in range(config["generations"]):
        if generation:
            ranked = sorted(population, key=lambda tree: (sum(tree.fitness.values), len(tree)))
            elites = distinct(ranked, settings["elites"])
            parents = tools.selLexicase(population, len(population) - len(elites))
            population = elites + algorithms.varAnd(parents, toolbox, settings["crossover"], settings["mutation"])
        cases, outcomes = words.training(), []
        for tree in population:
            routine = gp.compile(tree, nodes)
            outcomes.append([machine.run(routine, case) for case in cases])
            tree.fitness.values = [errors for errors, _ in outcomes[-1]]
    return {
        "generations": config["generations"],
        "seconds": time.perf_counter() - began,
        "programs": [f"tree\n{text(iter(tree), heads)}" for tree in population],
        "words": ["".join(map(str, case.tape[1:-1])) for case in cases],
        "outcomes": outcomes,
    }


def _toolbox(nodes: gp.PrimitiveSet, genome: Mapping[str, Any], most_mutations: int) -> base.Toolbox:
    toolbox = base.Toolbox()
    toolbox.register("expr", gp.genHalfAndHalf, pset=nodes, min_=0, max_=min(genome["first_depth"], genome["depth"]))
    toolbox.register("individual", tools.initIterate, creator.Tree, toolbox.expr)
    mutations = {  # DEAP cannot exchange two subtrees of one tree, so it replaces one.
        "change": partial(gp.mutNodeReplacement, pset=nodes),
        "exchange": partial(gp.mutUniform, expr=partial(gp.genGrow, min_=0, max_=2), pset=nodes),
        "insert": partial(gp.mutInsert, pset=nodes),
        "remove": gp.mutShrink,
        "replace": lambda tree: (toolbox.individual(),),
    }
    weights = [genome["mutation_weights"][name] for name in mutations]

    def mutate(tree: gp.PrimitiveTree) -> tuple[gp.PrimitiveTree]:
        for mutation in random.choices(list(mutations.values()), weights, k=random.randint(1, most_mutations)):
            (tree,) = mutation(tree)
        return (tree,)

    toolbox.register("mate", gp.cxOnePoint)
    toolbox.register("mutate", mutate)
    limits = gp.staticLimit(len, genome["nodes"]), gp.staticLimit(operator.attrgetter("height"), genome["depth"])
    toolbox.decorate("mate", *limits)
    toolbox.decorate("mutate", *limits)
    return toolbox


if __name__ == "__main__":
    print(json.dumps(search(json.loads(sys.argv[1]))))
