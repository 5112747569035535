"""Generations of any algorithm on any task, many to a compiled call."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxevo.core import arrays, random, xla
from jaxevo.core.algorithm import COPY, ELITE, Algorithm, Newcomers, Report, without_scratch
from jaxevo.core.checks import MAX_INT32
from jaxevo.core.fitness import LAST, Fitness, beats, ordinal, unscored_fitness
from jaxevo.core.genome import fingerprints
from jaxevo.core.task import Task
from jaxevo.core.world import Case
from jaxevo.evaluation.population import draws
from jaxevo.search.coevolution import coevolved_generation
from jaxevo.search.complete import completed, keys_of, next_generation
from jaxevo.search.scoring import Scorer

BLOCK = 128  # The most generations in one call.

# The uses of a run's key. Each draw depends on the use and a count alone, so pauses change nothing.
FOR_START, FOR_CASES, FOR_BREEDING, FOR_VALIDATION, FOR_SHRINKING, FOR_STUDIES, FOR_TEST = range(7)

Measures = dict[str, Array]  # A generation's figures, each a float32 scalar, by their tag in TensorBoard.


class Progress(NamedTuple):
    """All that a run's next generation depends on, besides its key."""

    algorithm: Any
    generation: Array  # int32[], generations done
    best: Any  # On fixed cases the best program ever; on changing cases the last generation's.
    best_fitness: Fitness
    finished: Array  # bool[], by the algorithm's own stop rule


class Block(NamedTuple):
    """What a compiled call gives back."""

    progress: Progress
    measures: Measures  # Of each generation run, padded to BLOCK.
    evaluations: Array  # int32[BLOCK]
    improvements: Array  # float32[BLOCK, k, 3]: each new best's time within its generation, score and origin; or NaN
    scores: Array  # float32[population], in the last generation


class Draws(NamedTuple):
    """All that is random in one generation of a run, as `draws_of` gives it.

    Attributes:
        init: The key for `init`, which is the same in every generation.
        ask: The key for each `ask` of this generation.
        tell: The key for each `tell`.
        cases: The training cases, stacked.
    """

    init: Array
    ask: Array
    tell: Array
    cases: Case


def draws_of(task: Task, algorithm: Algorithm, seed: int = 0, generation: int = 0, run: int = 0) -> Draws:
    """The keys and the training cases that `evolve` uses in one generation of one run, as `Draws`.

    With them, `ask` and `tell` go through the same programs as `evolve(task, algorithm=algorithm, seed=seed)` does.
    `generation` and `run` both count from 0.
    """
    key = run_key(seed, run)
    cases = cases_in(task, algorithm, key, jnp.int32(generation), jnp.int32(run % task.problem_count))
    return Draws(key_for(key, FOR_START, 0), *keys_of(algorithm, _generation_keys(key, generation)[0]), cases)


def run_key(seed: Any, run: Any) -> Array:
    """The key from which every draw of a run follows."""
    return jax.random.fold_in(jax.random.key(jnp.uint32(seed)), run)


def key_for(key: Array, use: int, number: Array | int) -> Array:
    """From a run's key, that for one of the uses above, such as FOR_CASES, at its `number`th occasion."""
    return jax.random.fold_in(jax.random.fold_in(key, use), number)


def _generation_keys(key: Array, generation: Array | int) -> Array:
    """For the algorithm, and for scoring."""
    return jax.random.split(key_for(key, FOR_BREEDING, generation))


def start(algorithm: Algorithm, key: Array, initial: Newcomers | None = None, generation: Array | int = 0) -> Progress:
    """A run with a new population, after `generation` generations with others."""
    algorithm = completed(algorithm)
    state = without_scratch(algorithm.init(key_for(key, FOR_START, generation), initial=initial))
    first = arrays.at(algorithm.members(state), 0)  # type: ignore[misc]
    return Progress(state, jnp.int32(generation), first, unscored_fitness(), jnp.bool_(False))


def generation(
    task: Task, algorithm: Algorithm, key: Array, progress: Progress, problem: Array, allowance: Any = MAX_INT32
) -> tuple[Progress, Report, Array]:
    """One generation on; its report, and the score of a program without errors."""
    cases = cases_in(task, algorithm, key, progress.generation, problem)
    for_breeding, for_scoring = _generation_keys(key, progress.generation)
    score = Scorer(task, cases, random.from_bits(random.bits(for_scoring)), allowance)
    one_generation = coevolved_generation if task.population_errors else next_generation
    state, report = one_generation(completed(algorithm), for_breeding, progress.algorithm, score)
    best = report.best, report.best_fitness
    if _comparable(task, algorithm, report.best):
        best = arrays.choose(beats(progress.best_fitness, report.best_fitness), progress[2:4], best)
    return Progress(state, progress.generation + 1, *best, jnp.bool_(report.finished)), report, score.full_score()


def cases_in(task: Task, algorithm: Algorithm, key: Array, generation: Array, problem: Array) -> Case:
    """The training cases of a generation, from the run's key."""
    fresh = algorithm.fresh_cases and not task.training.fixed
    return task.cases_of(task.training, key_for(key, FOR_CASES, generation * fresh), problem)


def _comparable(task: Task, algorithm: Algorithm, program: Any) -> bool:
    """Whether scores of different generations compare, which they do not on other cases or draws."""
    return (task.training.fixed or not algorithm.fresh_cases) and not draws(program)


def advance(
    task: Task,
    algorithm: Algorithm,
    key: Array,
    progress: Progress,
    until: Array,
    eager_from: Array,
    problem: Array,
    allowance: Array | int = MAX_INT32,
) -> Block:
    """Run up to generation `until`, at most BLOCK further on, or until the algorithm's own rule stops it.

    From generation `eager_from` it also stops as soon as the best program makes no error, to have it validated.
    It stops too when no more than half a batch is left of `allowance` evaluations.
    """

    @jax.jit  # Traced once, for its shapes and for the loop.
    def measured(key: Array, before: Progress, problem: Array, left: Array) -> Block:
        progress, report, full_score = generation(task, algorithm, key, before, problem, left)
        measures = measure(report._replace(best_fitness=progress.best_fitness), full_score)
        improvements = report.improvements
        if improvements is None:
            improvements = _improvement(before, report, _comparable(task, algorithm, report.best))
        improvements = improvements * jnp.array([1, -1, 1]) + jnp.array([0, full_score, 0])
        return Block(progress, measures, report.evaluations, improvements, full_score - report.fitness.loss)

    def unfinished(block: Block) -> Array:
        now = block.progress
        flawless = task.solvable & (now.best_fitness.loss <= 0) & (now.generation >= eager_from)
        spent = allowance - block.evaluations.sum() <= len(block.scores) // 2
        return (now.generation < until) & ~now.finished & ~((flawless | spent) & (now.generation > progress.generation))

    def step(block: Block) -> Block:
        one = measured(key, block.progress, problem, allowance - block.evaluations.sum())
        rows = arrays.put(block[1:4], block.progress.generation - progress.generation, one[1:4])
        return Block(one.progress, *rows, one.scores)

    shapes = measured.eval_shape(key, progress, problem, jnp.int32(0))
    rows = jax.tree.map(lambda row: jnp.zeros((BLOCK, *row.shape), row.dtype), shapes[1:4])
    return lax.while_loop(unfinished, step, Block(progress, rows[0], rows[1], rows[2], jnp.zeros(shapes.scores.shape)))


def _improvement(before: Progress, report: Report, comparable: bool) -> Array:
    """`Report.improvements` for an algorithm with one new best a generation at most.

    It must beat the last best's loss. On other cases, that is its loss on these, if it is still among the members.
    """
    former = ordinal(before.best_fitness.loss)
    if not comparable:
        kept = fingerprints(report.programs) == fingerprints(arrays.stack(before.best))
        former = jnp.where(kept & (former != LAST), ordinal(report.fitness.loss), LAST).min()
    improved = (ordinal(report.best_fitness.loss) < former) & (
        comparable | (report.origin != ELITE) & (report.origin != COPY)
    )
    return jnp.where(improved, jnp.array([[1, report.best_fitness.loss, report.origin]], jnp.float32), jnp.nan)


def measure(report: Report, full_score: Array) -> Measures:
    """The figures that are logged for a generation."""
    prints = jnp.stack([fingerprints(report.programs), fingerprints(report.errors)])
    measures = xla.native(_summarise)(
        report.fitness, report.best_fitness, arrays.sharded(partial(jnp.sort, stable=False), prints), full_score
    )
    return {
        tag: jnp.float32(value) for tag, value in (measures | {"best/origin": report.origin} | report.metrics).items()
    }


def _summarise(fitness: Fitness, best: Fitness, prints: Array, full_score: Array) -> Measures:
    loss, size, _ = fitness
    genomes, behaviours = ((prints[:, 1:] != prints[:, :-1]).sum(1) + 1) / len(loss)
    finite = jnp.isfinite(loss)
    return {
        "fitness/best": full_score - best.loss,
        "fitness/mean": full_score - loss.mean(where=finite),
        "fitness/spread": loss.std(where=finite),
        "size/best": best.size,
        "size/mean": size.mean(),
        "best/steps": best.steps,
        "diversity/genomes": genomes,  # The share of the population that is distinct.
        "diversity/behaviours": behaviours,  # The same, by errors on the cases.
    }
