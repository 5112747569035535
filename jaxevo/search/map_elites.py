"""MAP-Elites (Mouret and Clune, 2015): keep the best program of each behaviour, and breed from them all."""

from functools import partial
from typing import Any

from jaxevo.core.algorithm import Algorithm
from jaxevo.core.checks import within
from jaxevo.core.genome import Genome
from jaxevo.search.archiving import Policy, among_elites, archiving


def map_elites(genome: Genome, *, tournament_size: int, **archive: Any) -> Algorithm:
    """The algorithm of configs/algorithm/map_elites.yaml."""
    within("algorithm.tournament_size", tournament_size, 1, 256)
    return archiving(genome, Policy(partial(among_elites, entrants=tournament_size)), **archive)
