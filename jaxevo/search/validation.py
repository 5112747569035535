"""Whether a program is a solution: no error on cases that no search has seen."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxevo import kernel
from jaxevo.evaluation.population import evaluate
from jaxevo.task import Task

_CHUNK = 128  # Cases at a time on a CPU. A wrong program seldom outlasts the first.


class Verdict(NamedTuple):
    cases: Array  # int32[], how many were run
    failed: Array  # int32[]
    errors: Array  # float32[], their sum


def validate(task: Task, key: Array, program: Any, thorough: Array) -> Verdict:
    """Run the task's validation cases; unless `thorough`, only until one fails."""
    total = task.validation.size
    size = total if kernel.is_wide() else min(total, _CHUNK)
    chunks = -(-total // size)

    def check(carry: tuple[Array, Verdict]) -> tuple[Array, Verdict]:
        chunk, verdict = carry
        indices = chunk + chunks * jnp.arange(size)  # Strided, so that each chunk has cases of every sort.
        cases = task.validation.sample(key, jnp.minimum(indices, total - 1))
        errors = jnp.where(indices < total, evaluate(task, kernel.stack(program), cases).errors[0], 0)
        found = Verdict((indices < total).sum(), (~(errors <= 0)).sum(), errors.astype(jnp.float32).sum())
        return chunk + 1, jax.tree.map(jnp.add, verdict, found)

    def undecided(carry: tuple[Array, Verdict]) -> Array:
        return (carry[0] < chunks) & (thorough | (carry[1].failed == 0))

    return lax.while_loop(undecided, check, (jnp.int32(0), Verdict(jnp.int32(0), jnp.int32(0), jnp.float32(0))))[1]
