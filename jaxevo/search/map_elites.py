"""MAP-Elites (Mouret and Clune, 2015): keep the best program of each behaviour, and breed from them all."""

from jaxevo.core.algorithm import Algorithm
from jaxevo.core.checks import within
from jaxevo.core.genome import Genome
from jaxevo.core.parameters import bind
from jaxevo.search.archiving import Policy, archiving, elite_tournaments


def map_elites(
    genome: Genome,
    population: int,
    *,
    cells: int = 144,
    tournament_size: int = 12,
    crossover: float = 0.1,
    mutations: int = 4,
    fresh_cases: bool = True,
) -> Algorithm:
    """MAP-Elites, with `population` children a generation. configs/algorithm/map_elites.yaml describes each setting."""
    within("algorithm.tournament_size", tournament_size, 1, 256)
    policy = Policy(bind(elite_tournaments, tournament_size, jit=False))
    return archiving(genome, population, policy, cells, crossover, mutations, fresh_cases)
