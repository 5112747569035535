"""What an algorithm is, what it reports, and how programs from elsewhere enter its population."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxevo.core import arrays, random
from jaxevo.core.fitness import Fitness, best_of, checked_outcome, fitness_of, ordinal
from jaxevo.core.genome import Genome, Programs
from jaxevo.core.parameters import bind

# What made a program. ELITE is one that was kept from the generation before.
RANDOM, COPY, ELITE, MUTATION, CROSSOVER, BOTH, UNKNOWN = range(7)


class Newcomers(NamedTuple):
    """Programs that an algorithm did not breed: its initial programs, or migrants from other islands.

    Attributes:
        programs: A batch of fixed size, in the genome's own shapes.
        members: int32[], how many of the first of them are to enter the population. It may be 0.
    """

    programs: Programs
    members: Array


class Report(NamedTuple):
    """What `tell` found out about a batch of programs. No later generation needs it. `report_of` makes one.

    Attributes:
        programs: The population, or the batch of an algorithm that keeps none.
        errors: Their errors, [programs, cases].
        fitness: Their `Fitness`, [programs].
        best: The best program on these cases. It is the one that gets validated.
        best_fitness: Its `Fitness`.
        origin: int32[], what made the best, as it is logged under `best/origin`.
        evaluations: int32[], how many programs were scored.
        metrics: Further scalars to log, by their tag in TensorBoard.
        finished: Whether the algorithm's own stop rule ends the run.
        ends_generation: False while the generation has further batches to be asked for.
        improvements: Each new best within the generation, if the algorithm makes several in turn.
    """

    programs: Programs
    errors: Array
    fitness: Fitness
    best: Any
    best_fitness: Fitness
    origin: Array
    evaluations: Array
    metrics: dict[str, Array]
    finished: Array | bool = False
    ends_generation: Array | bool = True
    improvements: Any = None


class Archive(NamedTuple):
    """A program for each cell of a grid over the task's descriptors, the last descriptor changing fastest."""

    programs: Programs  # [cells]
    fitness: Fitness  # [cells], on the last generation's cases; the loss is NaN where a cell is empty
    full_score: Array  # float32[], of a program without errors on those cases
    room: Array  # int32[], how many of the cells the grid uses; 0 before the first generation


class Front(NamedTuple):
    """The programs from which validation picks a run's Pareto front."""

    programs: Programs
    contending: Array  # bool[programs], which of them are to be validated


class Algorithm(NamedTuple):
    """A search, as pure functions of a JAX key and a state. The state is arrays of fixed shapes and dtypes.

    Three functions are enough, and a generation is then one call of `ask` and one of `tell`. A function is passed more
    if it has an argument of that name:

        init(..., initial=None)  Newcomers to start from, if it places them itself
        ask(..., migrants=None)  Newcomers from other islands, if it places them itself
        ask(..., score=None)     a function from programs to their Outcome on this generation's cases
        tell(..., steps=None)    int32[programs, cases], the steps of each run

    Attributes:
        init: `(key) -> state`.
        ask: `(key, state) -> programs, state`. The programs are a batch of the genome's, along a leading axis.
        tell: `(key, state, programs, errors) -> state`, where `errors` is [programs, cases] and lower is better. It
            should go by the `programs` that it is given, since initial programs and migrants take the places of some
            that `ask` returned. It may return `state, metrics`, with a dict of scalars to log, or `state, Report`.
        generation: `(key, state, score, migrants=None) -> state, Report`, a whole generation, if that is several
            batches.
        members: `(state) -> programs`, the population. By default it is the last batch.
        fresh_cases: Whether each generation gets new training cases.
        rounds: How often a generation scores the population in parts that devices can share; 0 if it cannot.
        archive: `(state) -> Archive` of `jaxevo.core.algorithm`, the elites that it keeps in a grid.
        serial: Whether it scores only a few programs at a time, which does not suit an accelerator.
        compares_within_batch: Whether it asks for its whole population in every generation, and never compares errors
            from different batches. A task with `population_errors` needs that.
        made_with: Set by `load_algorithm`, so that `evolve` knows the genome and the population.
        front: `(state) -> Front` of `jaxevo.core.algorithm`. With it, each run's result has a Pareto front.
        objectives: The objectives of that front, as for `nsga2`.
        least_evaluations: What a generation of `ask` and `tell` counts at least, whatever its `Report` says. For an
            `ask` that takes `score`, `evolve` works it out.
    """

    init: Callable[..., Any]
    ask: Callable[..., tuple[Programs, Any]]
    tell: Callable[..., Any]
    generation: Callable[..., tuple[Any, Report]] | None = None
    members: Callable[[Any], Programs] | None = None
    fresh_cases: bool = True
    rounds: int = 1
    archive: Callable[[Any], Archive] | None = None
    serial: bool = False
    compares_within_batch: bool = False
    made_with: Mapping[str, Any] | None = None
    front: Callable[[Any], Front] | None = None
    objectives: str = "auto"
    least_evaluations: int = 0


class Scratch(NamedTuple):
    """A part of a state that `ask` and `tell` need only within a generation. Checkpoints leave it out."""

    value: Any


def without_scratch(state: Any) -> Any:
    """The state with None in the place of each `Scratch`."""
    return jax.tree.map(
        lambda part: None if isinstance(part, Scratch) else part, state, is_leaf=lambda part: isinstance(part, Scratch)
    )


def report_of(
    programs: Programs,
    errors: ArrayLike,
    steps: ArrayLike | None = None,
    *,
    metrics: Mapping[str, Array] | None = None,
    finished: Array | bool = False,
) -> Report:
    """The `Report` of a batch with `errors` and `steps` of the shape [programs, cases], for `tell` to return.

    It ranks the programs, so `best` and `best_fitness` are at hand. `metrics` are scalars to log, by their tag in
    TensorBoard. The run ends once `finished` is true.
    """
    count = arrays.count(programs)
    errors, steps = checked_outcome(errors, steps, count)
    fitness = fitness_of(programs, errors, steps)
    best = arrays.at((programs, fitness), best_of(fitness))
    return Report(programs, errors, fitness, *best, jnp.int32(UNKNOWN), jnp.int32(count), {**(metrics or {})}, finished)


def checked_tell(tell: Callable, population: int) -> Callable:
    """A `tell` that takes any sequence of errors and refuses bad ones, from one that takes [population, cases]."""
    return bind(_checked_tell, tell, population, jit=False)


def _checked_tell(
    tell: Callable, population: int, key: Array, state: Any, programs: Programs, errors: Any, steps: Any = None
) -> tuple[Any, Report]:
    return tell(key, state, programs, *checked_outcome(errors, steps, population))


def random_population(genome: Genome, key: Array, population: int, initial: Newcomers | None = None) -> Programs:
    """A batch of `population` random programs of a genome, with the `initial` programs, if any, in the first places."""
    programs = arrays.sharded_map(genome.random, random.split_array(key, population))
    if initial is None:
        return programs
    given, kept = repeated(initial, population)
    return arrays.choose(kept, given, programs)


def origin_of(crossed: Array, mutated: Array) -> Array:
    """The origin of a child."""
    return jnp.where(crossed, jnp.where(mutated, BOTH, CROSSOVER), jnp.where(mutated, MUTATION, COPY))


def repeated(initial: Newcomers, population: int) -> tuple[Programs, Array]:
    """The programs, repeated to fill a population, and bool[population]: which of them are to enter it."""
    places = jnp.arange(population)
    return arrays.take(initial.programs, places % arrays.count(initial.programs)), places < initial.members


def replace_ranked(programs: Programs, newcomers: Newcomers | None, ranks: Array) -> Programs:
    """The batch with newcomer i in the place of the program whose rank is i, for as many as are to enter."""
    if newcomers is None:
        return programs
    arrivals = arrays.take(newcomers.programs, jnp.minimum(ranks, arrays.count(newcomers.programs) - 1))
    return arrays.choose(ranks < newcomers.members, arrivals, programs)


def replace_worst(programs: Programs, migrants: Newcomers | None, losses: Array) -> Programs:
    """The batch with the migrants in the places of the highest losses."""
    if migrants is None:
        return programs
    return replace_ranked(programs, migrants, jnp.argsort(jnp.argsort(~ordinal(losses))))


def replace_last(programs: Programs, origins: Array, migrants: Newcomers | None, end: int) -> tuple[Programs, Array]:
    """The batch with the migrants in the places just before `end`, and each program's origin."""
    if migrants is None:
        return programs, origins
    ranks = (end - 1 - jnp.arange(len(origins))) % len(origins)
    return replace_ranked(programs, migrants, ranks), jnp.where(ranks < migrants.members, COPY, origins)
