"""How many programs a user's `ask` scores by itself, read from its trace, so that budgets and reports count them."""

import math
from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array
from jax.extend.core import Jaxpr, jaxprs_in_params

from jaxevo.core.algorithm import Algorithm
from jaxevo.core.genome import Programs
from jaxevo.core.task import Task
from jaxevo.evaluation.population import Outcome
from jaxevo.search.complete import asked, completed
from jaxevo.search.scoring import Scorer


def least_evaluations(algorithm: Algorithm, task: Task) -> int:
    """The batch that `ask` returns, and the programs that it is sure to pass to `score` on the way."""
    algorithm = completed(algorithm)

    def batch(key: Array) -> Programs:
        score = _Marking(task, task.cases_of(task.training, key, jnp.int32(0)), key)
        return asked(algorithm, key, algorithm.init(key, initial=None), score)[0]

    traced = jax.jit(batch).trace(jax.random.key(0))
    return _marks(traced.jaxpr.jaxpr) + traced.jaxpr.out_avals[0].shape[0]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _Marking(Scorer):
    def __call__(self, programs: Programs, share: float = 1.0) -> Outcome:
        outcome = super().__call__(programs, share)
        _scored_programs(outcome.errors[:, 0])
        return outcome


@jax.jit
def _scored_programs(one_each: Array) -> Array:
    """Its call stands in a trace under its name. Under `vmap` its argument grows with the batch."""
    return one_each


def _marks(jaxpr: Jaxpr) -> int:
    """A loop of unknown length counts for nothing, and a choice for its cheapest branch."""
    total = 0
    for equation in jaxpr.eqns:
        if equation.params.get("name") == "_scored_programs":
            total += math.prod(equation.invars[0].aval.shape)  # type: ignore[attr-defined]
        elif equation.primitive.name != "while":
            turns = equation.params["length"] if equation.primitive.name == "scan" else 1
            total += turns * min(map(_marks, jaxprs_in_params(equation.params)), default=0)
    return total
