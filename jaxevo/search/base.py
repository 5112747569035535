"""The contract of an algorithm."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from jax import Array

from jaxevo.evaluation.population import Outcome
from jaxevo.genomes.base import Programs
from jaxevo.search.ranking import Fitness

# What made a program, as an index into this list.
ORIGINS = ("random", "copy", "mutation", "crossover", "crossover and mutation", "elite")
RANDOM, COPY, MUTATION, CROSSOVER, BOTH, ELITE = range(len(ORIGINS))


class Scorer(Protocol):
    """Runs programs on this generation's cases, or on a random share of them that is the same in every call."""

    def __call__(self, programs: Programs, share: float = 1.0) -> Outcome: ...


class Report(NamedTuple):
    """What a generation shows of itself. No later generation needs it."""

    programs: Programs  # The population.
    errors: Array  # [population, cases]
    fitness: Fitness  # [population]
    best: Any  # The best program on these cases.
    best_fitness: Fitness
    origin: Array  # int32[], of the best
    evaluations: Array  # int32[], programs that were asked to be scored


class Algorithm(NamedTuple):
    """Pure functions of a key and a state. `ask` and `tell` let the caller score; `generation` is given a scorer."""

    init: Callable[[Array], Any]  # key -> state
    ask: Callable[..., tuple[Programs, Any]]  # key, state -> programs, state
    tell: Callable[..., tuple[Any, Report]]  # key, state, programs, errors, steps=None -> state, report
    generation: Callable[[Array, Any, Scorer], tuple[Any, Report]]
    fresh_cases: bool  # Whether each generation wants new training cases.
