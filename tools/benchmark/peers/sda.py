"""Self-driving automata for sda.c: their flat tables, and calls of its evaluator and its search."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tools.benchmark import native
from tools.benchmark.peers.settings import setting, unmatched
from tools.benchmark.report import BenchmarkError

ALPHABET = "ACGT"

# What the C loop does, whatever the settings say.
_FIXED = {
    "genome.crossover": "two_point",
    "genome.mutation": "paper",
    "algorithm.adjuster": "static",
    "algorithm.cull": "random",
    "algorithm.spare_best": True,
}
_SETTINGS = (
    "population",
    "generations",
    "algorithm.events",
    "algorithm.tournament_size",
    "genome.target_mutations",
    "genome.response_mutations",
    "algorithm.cull_every",
    "algorithm.patience",
)
_SHARES = ("algorithm.crossover", "algorithm.mutation", "algorithm.cull_share")


class Automata(NamedTuple):
    tables: np.ndarray  # uint8[programs, states, symbols, 4]: the target, the response's length, its symbols
    starts: np.ndarray  # uint8[programs]


def pack(texts: Sequence[str], alphabet: str = ALPHABET) -> Automata:
    """Read automata as jaxevo prints them. A transition that a trimmed one lacks is never read."""
    states = max(text.count("state") for text in texts)
    automata = Automata(np.ones((len(texts), states, len(alphabet), 4), np.uint8), np.zeros(len(texts), np.uint8))
    for number, text in enumerate(texts):
        for line in text.splitlines()[1:]:
            match line.split():
                case ["start", letter]:
                    automata.starts[number] = alphabet.index(letter)
                case ["state", state]:
                    row = automata.tables[number, int(state) - 1]
                case [letter, "->", target, response]:
                    first, last = alphabet.index(response[0]), alphabet.index(response[-1])
                    row[alphabet.index(letter)] = int(target) - 1, len(response), first, last
                case _:
                    raise ValueError(f"cannot read {line!r}")
    return automata


def in_c(automata: Automata, target: str, threads: int) -> Callable[[], np.ndarray]:
    """A call that gives the errors, [programs, 1]."""
    errors = np.zeros((len(automata.starts), 1), np.int32)
    call = native.bind(
        "sda.c", "evaluate", *automata, *automata.tables.shape[:3], _symbols(target), len(target), threads, errors
    )

    def evaluate() -> np.ndarray:
        call()
        return errors

    return evaluate


def search(config: Mapping[str, Any], target: str, run: int) -> dict[str, float]:
    """One run, with the keys of result.json."""
    if others := unmatched(config, _FIXED):
        raise BenchmarkError(f"sda.c cannot match {', '.join(others)}; add that to it")
    numbers = [setting(config, key) for key in _SETTINGS] + [round(1e6 * setting(config, key)) for key in _SHARES]
    problem, result = (config["genome"]["states"], len(ALPHABET), _symbols(target), len(target)), np.zeros(2, np.int32)
    call = native.bind("sda.c", "steady_state", np.int32(numbers), *problem, config["seed"], run, result)
    began = time.perf_counter()
    call()
    return {"seconds": time.perf_counter() - began, "score": int(result[0]), "generations": int(result[1])}


def _symbols(letters: str) -> np.ndarray:
    return np.uint8(list(map(ALPHABET.index, letters)))
