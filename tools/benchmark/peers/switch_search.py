"""Calls of switch_search.c, which is jaxevo's default search on `switch` in plain C."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tools.benchmark import native
from tools.benchmark.peers.fsa_variation import variation_of
from tools.benchmark.peers.settings import setting, spelled_out, unmatched
from tools.benchmark.report import BenchmarkError

_FIXED = {"task.symbols": 4, "genome.states": 8, "genome.transitions": 8, "genome.min_states": 1}
_FIXED |= {"genome.min_transitions": 1, "genome.relation_weights": {}, "genome.action_weights": {}}
_FIXED |= {"algorithm.selection": "lexicase", "algorithm.distinct_elites": True, "algorithm.fresh_cases": True}
_COUNTS = ("population", "generations", "task.cases", "task.min_length", "task.max_length", "task.max_zeros")
_COUNTS += ("algorithm.elites", "algorithm.mutations", "algorithm.restart")
_SHARES = ("task.short", "task.unusual", "algorithm.crossover", "algorithm.mutation")


def in_c(config: Mapping[str, Any]) -> Callable[[int], tuple[int, ...]]:
    """From a run's number to its generations, the errors of its last best program, and the steps of all its runs."""
    if others := unmatched(config, _FIXED):
        raise BenchmarkError(f"switch_search.c cannot match {', '.join(others)}; add that to it")
    config = spelled_out(config)
    weights = np.cumsum(variation_of(config).weights)
    shares = [*(setting(config, key) for key in _SHARES), *weights / weights[-1]]
    settings = np.int32([*(setting(config, key) for key in _COUNTS), *(round(1e6 * share) for share in shares)])
    native.library("switch_search.c")

    def search(run: int) -> tuple[int, ...]:
        result = np.zeros(3, np.int64)
        native.bind("switch_search.c", "search", settings, config["seed"], run, result)()
        return tuple(result.tolist())

    return search
