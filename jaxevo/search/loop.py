"""Generations of any algorithm on any task, many to a compiled call."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxevo import dice, kernel
from jaxevo.evaluation.population import Outcome, evaluate
from jaxevo.genomes.base import Programs, fingerprints
from jaxevo.search.base import Algorithm, Report, Scorer
from jaxevo.search.ranking import Fitness, beats
from jaxevo.task import Task

BLOCK = 128  # The most generations in one call.

# The uses of a run's key. Each draw depends on the use and a count alone, so pauses change nothing.
FOR_START, FOR_CASES, FOR_BREEDING, FOR_VALIDATION, FOR_SHRINKING = range(5)


class Progress(NamedTuple):
    """All that a run's next generation depends on, besides its key."""

    algorithm: Any
    generation: Array  # int32[], generations done
    best: Any  # On fixed cases the best program ever; on changing cases the last generation's.
    best_fitness: Fitness


class Measures(NamedTuple):
    """One generation's figures, each a scalar."""

    best_loss: Array
    mean_loss: Array  # Of the finite losses, as is the spread.
    spread: Array
    best_size: Array
    mean_size: Array
    best_steps: Array
    genomes: Array  # The share of the population that is distinct.
    behaviours: Array  # The same, by errors on the cases.
    origin: Array
    evaluations: Array


def key_for(key: Array, use: int, number: Array | int) -> Array:
    return jax.random.fold_in(jax.random.fold_in(key, use), number)


def start(algorithm: Algorithm, key: Array, blank: Any) -> Progress:
    """A run before its first generation. `blank` is any program of the genome."""
    unscored = Fitness(jnp.float32(jnp.nan), jnp.int32(0), jnp.float32(0))
    return Progress(algorithm.init(key_for(key, FOR_START, 0)), jnp.int32(0), blank, unscored)


def generation(task: Task, algorithm: Algorithm, key: Array, progress: Progress) -> tuple[Progress, Report]:
    changing = algorithm.fresh_cases and not task.training.fixed
    cases = task.training.sample(key_for(key, FOR_CASES, progress.generation * changing))
    for_breeding, for_share = jax.random.split(key_for(key, FOR_BREEDING, progress.generation))
    state, report = algorithm.generation(for_breeding, progress.algorithm, _scorer(task, cases, for_share))
    best = report.best, report.best_fitness
    if not changing:  # Scores on different cases cannot be compared.
        best = kernel.choose(beats(progress.best_fitness, report.best_fitness), progress[2:], best)
    return Progress(state, progress.generation + 1, *best), report


def advance(
    task: Task, algorithm: Algorithm, key: Array, progress: Progress, until: Array, eager_from: Array
) -> tuple[Progress, Measures, Array]:
    """Run up to generation `until`, at most BLOCK further on.

    From generation `eager_from` it stops as soon as the best program makes no error, so that it can be validated.
    Also returns the measures of each generation run, padded to BLOCK, and the last generation's losses.
    """

    @jax.jit  # Traced once, for its shapes and for the loop.
    def measured(key: Array, progress: Progress) -> tuple[Progress, Measures, Array]:
        progress, report = generation(task, algorithm, key, progress)
        return progress, measure(report), report.fitness.loss

    def unfinished(carry: tuple[Progress, Measures, Array]) -> Array:
        now = carry[0]
        flawless = (now.best_fitness.loss <= 0) & (now.generation >= eager_from)
        return (now.generation < until) & ~(flawless & (now.generation > progress.generation))

    def step(carry: tuple[Progress, Measures, Array]) -> tuple[Progress, Measures, Array]:
        now, measures, losses = measured(key, carry[0])
        return now, kernel.put(carry[1], carry[0].generation - progress.generation, measures), losses

    _, measures, losses = measured.eval_shape(key, progress)
    history = jax.tree.map(lambda scalar: jnp.zeros(BLOCK, scalar.dtype), measures)
    return lax.while_loop(unfinished, step, (progress, history, jnp.zeros(losses.shape, losses.dtype)))


def measure(report: Report) -> Measures:
    prints = jnp.stack([fingerprints(report.programs), fingerprints(report.errors)])
    return kernel.native(_summarise)(
        report._replace(programs=None, errors=None, best=None), jnp.sort(prints, stable=False)
    )


def _summarise(report: Report, prints: Array) -> Measures:
    loss, size, _ = report.fitness
    genomes, behaviours = ((prints[:, 1:] != prints[:, :-1]).sum(1) + 1) / len(loss)
    finite, best = jnp.isfinite(loss), report.best_fitness
    fitness = best.loss, loss.mean(where=finite), loss.std(where=finite)
    return Measures(
        *fitness, best.size, size.mean(), best.steps, genomes, behaviours, report.origin, report.evaluations
    )


def _scorer(task: Task, cases: Any, key: Array) -> Scorer:
    def score(programs: Programs, share: float = 1.0) -> Outcome:
        total = kernel.count(cases)
        size = max(1, math.ceil(round(share * total, 6)))
        if size == total:
            return evaluate(task, programs, cases)
        return evaluate(task, programs, kernel.take(cases, jnp.argsort(dice.many(dice.seed_of(key), total))[:size]))

    return score
