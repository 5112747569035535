"""After a solution: a search for a smaller program that makes no error either."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxevo.core import arrays, random, xla
from jaxevo.core.fitness import Fitness, best_of, fitness_of
from jaxevo.core.genome import Genome, varied
from jaxevo.core.kind import trim
from jaxevo.core.task import Task
from jaxevo.search.scoring import Scorer
from jaxevo.search.validation import validate_mean

GENERATIONS, CHILDREN = 16, 128  # Of one round.
_MOST_CHANGES = 3
_CONFIRMING = 256  # Cases on which a move is tried, where only the mean of the errors counts.


def shrink(
    task: Task, genome: Genome, key: Array, program: Any, generations: Array, polish: Array, problem: Array
) -> Any:
    """Walk among trimmed programs without an error that are no larger; the result must be validated again.

    Random moves between programs of one size cross the plateaus between smaller ones; with `polish`, the moves go
    to fewer steps instead, which removes detours. With no generations it only trims.

    Where only the mean counts, a lower loss comes first. The best of many children on a few cases is often just
    lucky, so a move is made only if it holds on more.
    """
    world, simplify = task.world, genome.simplify
    if simplify is None:
        cases = task.cases_of(task.training, key, problem)
        return xla.native(lambda program, cases: trim(program, world, cases))(program, cases)

    def child(item: tuple[Array, Array], parent: Any) -> Any:
        key, changes = item
        return trim(varied(simplify, key, parent, changes), world)

    def generation(number: Array, parent: Any) -> Any:
        for_cases, for_children, for_draws = jax.random.split(jax.random.fold_in(key, number), 3)
        for_changes, for_counts, for_lots = random.split(for_children, 3)
        # The first child is the parent itself, trimmed. It wins only when no other is as good.
        others = jnp.arange(CHILDREN) > 0
        changes = others * random.between(random.split_array(for_counts, CHILDREN), 1, _MOST_CHANGES)
        children = arrays.batch_map(child, (random.split_array(for_changes, CHILDREN), changes), parent)
        # Trimming alone runs no case, which in an outside world would move a robot.
        cases = task.cases_of(task.training, for_cases, problem)
        score = jax.jit(lambda children: Scorer(task, cases, for_draws)(children))
        nothing = jax.tree.map(jnp.zeros_like, score.eval_shape(children))
        fitness = fitness_of(children, *lax.cond(generations > 0, score, lambda _: nothing, children))
        lots = jnp.where(polish, fitness.steps, random.uniform(random.split_array(for_lots, CHILDREN)))
        allowed = ~others | (fitness.loss <= 0) & (generations > 0)
        # By size, then by the loss if that still differs, and then by lot.
        losses = fitness.loss if task.averaged_over else jnp.zeros(CHILDREN)
        best = best_of(Fitness(fitness.size, losses, lots), allowed)
        if task.averaged_over:
            size = min(_CONFIRMING, task.size_of(task.validation))
            confirm = partial(
                validate_mean, task, random.fold_in(for_cases, 0), arrays.at(children, best), problem, size
            )
            best = lax.cond(best > 0, lambda: best * (confirm().failed == 0), lambda: best)
        return arrays.at(children, best)

    return lax.fori_loop(0, jnp.maximum(generations, 1), generation, program)
