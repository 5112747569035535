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
    """Make the `Algorithm` MAP-Elites, which keeps the best program in each cell of a grid over the descriptors.

    Args:
        genome: The `Genome` whose programs are searched.
        population: The number of children in a generation.
        cells: The most cells of the grid, which are shared evenly among the descriptors.
        tournament_size: A parent is the best of this many random elites; 1 is the classic, uniform choice.
        crossover: The chance that a child comes from a crossover.
        mutations: Every child gets from 1 to this many mutations.
        fresh_cases: Whether each generation gets new training cases, on which the elites are scored again.
    """
    within("algorithm.tournament_size", tournament_size, 1, 256)
    policy = Policy(bind(elite_tournaments, tournament_size, jit=False))
    return archiving(genome, population, policy, cells, crossover, mutations, fresh_cases)
