"""Generations of any algorithm on any task, many to a compiled call."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxevo import dice, kernel
from jaxevo.evaluation.population import draws
from jaxevo.genomes.base import fingerprints
from jaxevo.search.base import Algorithm, Report, Seeds
from jaxevo.search.ranking import Fitness, beats, unscored_fitness
from jaxevo.search.scoring import Scorer
from jaxevo.task import Task

BLOCK = 128  # The most generations in one call.

# The uses of a run's key. Each draw depends on the use and a count alone, so pauses change nothing.
FOR_START, FOR_CASES, FOR_BREEDING, FOR_VALIDATION, FOR_SHRINKING = range(5)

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
    scores: Array  # float32[population], in the last generation


def key_for(key: Array, use: int, number: Array | int) -> Array:
    return jax.random.fold_in(jax.random.fold_in(key, use), number)


def start(algorithm: Algorithm, key: Array, seeds: Seeds | None = None, generation: Array | int = 0) -> Progress:
    """A run with a new population, after `generation` generations with others."""
    state = algorithm.init(key_for(key, FOR_START, generation), seeds)
    return Progress(
        state, jnp.int32(generation), kernel.at(algorithm.members(state), 0), unscored_fitness(), jnp.bool_(False)
    )


def generation(
    task: Task, algorithm: Algorithm, key: Array, progress: Progress, problem: Array
) -> tuple[Progress, Report, Array]:
    """One generation on; its report, and the score of a program without errors."""
    fresh = algorithm.fresh_cases and not task.training.fixed
    cases = task.cases_of(task.training, key_for(key, FOR_CASES, progress.generation * fresh), problem)
    for_breeding, for_scoring = jax.random.split(key_for(key, FOR_BREEDING, progress.generation))
    state, report = algorithm.generation(
        for_breeding, progress.algorithm, Scorer(task, cases, dice.seed_of(for_scoring))
    )
    best = report.best, report.best_fitness
    if not fresh and not draws(report.best):  # Scores on other cases or draws cannot be compared.
        best = kernel.choose(beats(progress.best_fitness, report.best_fitness), progress[2:4], best)
    full_score = jnp.mean(jax.vmap(task.full_score)(cases), dtype=jnp.float32)
    return Progress(state, progress.generation + 1, *best, jnp.bool_(report.finished)), report, full_score


def advance(
    task: Task, algorithm: Algorithm, key: Array, progress: Progress, until: Array, eager_from: Array, problem: Array
) -> Block:
    """Run up to generation `until`, at most BLOCK further on, or until the algorithm's own rule stops it.

    From generation `eager_from` it also stops as soon as the best program makes no error, to have it validated.
    """

    @jax.jit  # Traced once, for its shapes and for the loop.
    def measured(key: Array, progress: Progress, problem: Array) -> Block:
        progress, report, full_score = generation(task, algorithm, key, progress, problem)
        measures = measure(report._replace(best_fitness=progress.best_fitness), full_score)
        return Block(progress, measures, report.evaluations, full_score - report.fitness.loss)

    def unfinished(block: Block) -> Array:
        now = block.progress
        flawless = task.solvable & (now.best_fitness.loss <= 0) & (now.generation >= eager_from)
        return (now.generation < until) & ~now.finished & ~(flawless & (now.generation > progress.generation))

    def step(block: Block) -> Block:
        one = measured(key, block.progress, problem)
        rows = kernel.put(block[1:3], block.progress.generation - progress.generation, one[1:3])
        return Block(one.progress, *rows, one.scores)

    shapes = measured.eval_shape(key, progress, problem)
    rows = jax.tree.map(lambda scalar: jnp.zeros(BLOCK, scalar.dtype), shapes[1:3])
    return lax.while_loop(unfinished, step, Block(progress, rows[0], rows[1], jnp.zeros(shapes.scores.shape)))


def measure(report: Report, full_score: Array) -> Measures:
    prints = jnp.stack([fingerprints(report.programs), fingerprints(report.errors)])
    measures = kernel.native(_summarise)(
        report.fitness, report.best_fitness, jnp.sort(prints, stable=False), full_score
    )
    return {
        tag: jnp.float32(value) for tag, value in (measures | {"best/origin": report.origin} | report.notes).items()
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
