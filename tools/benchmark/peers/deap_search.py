"""jaxevo's default search on `switch`, in DEAP. It takes jaxevo's settings as JSON, and prints its result as JSON.

It is a command of its own so that its time and memory include neither JAX nor Hydra.
"""

import json
import math
import random
import sys
import time
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from deap import algorithms, base, creator, tools

from tools.benchmark.peers import fsa
from tools.benchmark.peers.fsa_variation import variation_of
from tools.benchmark.peers.settings import spelled_out
from tools.benchmark.peers.switch import Case, Words, errors_and_steps

# Every setting of the task and the algorithm is read, has one value that this search can match, or plays no part.
_READ = {
    "task": [field.name for field in fields(Words)],
    "algorithm": ["elites", "crossover", "mutation", "mutations", "restart"],
}
_FIXED = {
    "task": {"name": "switch", "padding": 0, "markers": True, "infinite": False, "formula": "errors"}
    | dict.fromkeys(("registers", "relations", "constants", "actions"), "all"),
    "algorithm": {
        "name": "lexicase",
        "selection": "lexicase",
        "remove_after_select": False,
        "distinct_elites": True,
        "prefer_small": True,
        "broods": 1,
        "size_penalty": 0,
        "step_penalty": 0,
        "refine": 0,
        "fresh_cases": True,
    },
}
_IDLE = {"_target_", "_traced_", "tournament_size", "tournament_probability", "normalize", "epsilon"}
_IDLE |= {"brooding", "brood_cases", "strict_brooding", "refine_rate"}

_SMOOTHING, _GAIN = 0.2, 0.03  # As in jaxevo/search/restarts.py.


class Watch:
    """Says when the smoothed best loss has stalled for `patience` generations. Each start has half as long again."""

    def __init__(self, patience: int) -> None:
        self.patience, self.idle, self.loss, self.record = patience, 0, math.nan, math.inf

    def spent(self, loss: float) -> bool:
        self.loss = loss if math.isnan(self.loss) else self.loss + _SMOOTHING * (loss - self.loss)
        self.idle += 1
        if self.loss < self.record * (1 - _GAIN):
            self.record, self.idle = self.loss, 0
        return 0 < self.patience <= self.idle

    def again(self) -> "Watch":
        return Watch(math.ceil(1.5 * self.patience))


def unmatched(config: Mapping[str, Any]) -> list[str]:
    """The settings that would make this another search than jaxevo's."""
    return [
        f"{group}.{key}={value}"
        for group, fixed in _FIXED.items()
        for key, value in config[group].items()
        if key not in (*_READ[group], *_IDLE) and (key, value) not in fixed.items()
    ]


def search(config: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a run in jaxevo's result.json that the benchmark reads."""
    began = time.perf_counter()
    random.seed(config["seed"])
    words = Words(**{key: config["task"][key] for key in _READ["task"]})
    toolbox, settings = _toolbox(config, words), config["algorithm"]
    # With restarts, one place holds the best program so far. It is scored like the others, but does not breed.
    aside = int(settings["restart"] > 0)
    population, kept = toolbox.population(n=config["population"] - aside), toolbox.population(n=aside)
    watch = Watch(settings["restart"])
    for generation in range(1, config["generations"] + 1):
        cases = words.training()
        for individual in population + kept:
            individual.fitness.values, individual.steps = toolbox.evaluate(individual, cases)
        ranked = sorted(population, key=_rank)
        best = min(ranked[:1] + kept, key=_rank)
        solved = not any(best.fitness.values) and _passes(best, words)
        if solved or generation == config["generations"]:
            break
        kept = [toolbox.clone(best)] * aside
        if watch.spent(sum(ranked[0].fitness.values)):
            population, watch = toolbox.population(n=len(population)), watch.again()
            continue
        elites = distinct(ranked, settings["elites"])
        parents = toolbox.select(population, len(population) - len(elites))
        population = elites + algorithms.varAnd(parents, toolbox, settings["crossover"], settings["mutation"])
    seconds = time.perf_counter() - began
    return {"solved": solved, "generations": generation, "seconds": seconds, "program": fsa.text(best)}


def _toolbox(config: Mapping[str, Any], words: Words) -> base.Toolbox:
    variation = variation_of(config)
    creator.create("Errors", base.Fitness, weights=(-1.0,) * words.cases)
    creator.create("Individual", list, fitness=creator.Errors, steps=0)
    toolbox = base.Toolbox()
    toolbox.register("individual", tools.initIterate, creator.Individual, variation.random)
    toolbox.register("population", tools.initRepeat, list, toolbox.individual)
    toolbox.register("evaluate", _evaluate)
    toolbox.register("select", tools.selLexicase)
    toolbox.register("mate", variation.cross)
    toolbox.register("mutate", variation.mutate, most=config["algorithm"]["mutations"])
    return toolbox


def _evaluate(automaton: fsa.Automaton, cases: list[Case]) -> tuple[tuple[int, ...], int]:
    errors, steps = zip(*(errors_and_steps(automaton, case) for case in cases), strict=True)
    return errors, sum(steps)


def _rank(individual: Any) -> tuple[float, int, int]:
    return sum(individual.fitness.values), sum(map(len, individual)), individual.steps


def _passes(automaton: fsa.Automaton, words: Words) -> bool:
    return not any(errors_and_steps(automaton, case)[0] for case in words.validation())


def distinct(ranked: list[fsa.Automaton], count: int) -> list[fsa.Automaton]:
    chosen: list[fsa.Automaton] = []
    for individual in ranked:
        if len(chosen) < count and individual not in chosen:
            chosen.append(individual)
    return chosen


if __name__ == "__main__":
    print(json.dumps(search(spelled_out(json.loads(sys.argv[1])))))
