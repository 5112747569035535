"""What an algorithm is given to score programs with."""

import math
from dataclasses import dataclass, field, replace

import jax
import jax.numpy as jnp
from jax import Array

from jaxevo.core import arrays, random
from jaxevo.core.checks import MAX_INT32
from jaxevo.core.genome import Programs
from jaxevo.core.task import Guide, Task
from jaxevo.core.world import Case
from jaxevo.evaluation import descriptors, objectives
from jaxevo.evaluation.population import Outcome, run, with_draws
from jaxevo.evaluation.training import corrected, quick


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Scorer:
    """One generation's cases. It is a pytree, so it can be passed into a native loop."""

    task: Task = field(metadata={"static": True})
    cases: Case
    key: Array  # For the share of the cases, and the draws of weighted programs.
    allowance: Array | int = MAX_INT32  # The evaluations left in the run's budget. A long generation stops there.

    def __call__(self, programs: Programs, share: float = 1.0) -> Outcome:
        """Run the programs on the cases, or on a random share of them that is the same in every call."""
        total, (for_share, for_draws) = arrays.count(self.cases), random.split(self.key, 2)
        size = max(1, math.ceil(round(share * total, 6)))
        cases = (
            self.cases
            if size == total
            else arrays.take(self.cases, jnp.argsort(random.bits(random.split_array(for_share, total)))[:size])
        )
        outcome = Outcome(*run(quick(self.task), self.task.errors, with_draws(programs, for_draws), cases))
        return corrected(self.task, programs, cases, for_draws, outcome)

    def guided(self, programs: Programs) -> tuple[Outcome, Guide]:
        """Also the task's guide for each program: the mean loss and the least focus. By default, its loss."""
        errors, guide = self.task.errors, self.task.guide or (lambda *run: Guide(self.task.errors(*run), jnp.int32(0)))
        seeded = with_draws(programs, self.key)
        (found, guides), steps = run(quick(self.task), lambda *run: (errors(*run), guide(*run)), seeded, self.cases)
        outcome = corrected(self.task, programs, self.cases, self.key, Outcome(found, steps))
        loss = guides.loss if self.task.guide else outcome.errors
        return outcome, Guide(loss.astype(jnp.float32).mean(1), guides.focus.min(1))

    def described(self, programs: Programs, most_states: int | None = None) -> tuple[Outcome, Array]:
        """Also the task's descriptors, float32[programs, descriptors], each scaled from its range to [0, 1]."""
        outcome, places = descriptors.described(quick(self.task), programs, self.cases, self.key, most_states)
        return corrected(self.task, programs, self.cases, self.key, outcome), places

    def measured(self, programs: Programs, names: tuple[str, ...]) -> tuple[Outcome, Array]:
        """Also the objectives of these names, float32[programs, objectives]."""
        outcome, own = objectives.observed(quick(self.task), names, programs, self.cases, self.key)
        outcome = corrected(self.task, programs, self.cases, self.key, outcome)
        return outcome, objectives.table(self.task, names, programs, self.cases, outcome, own)

    def full_score(self) -> Array:
        """The score of a program without errors."""
        return jnp.mean(jax.vmap(self.task.full_score)(self.cases), dtype=jnp.float32)

    def shared(self, parts: int) -> "Scorer":
        """For one of several populations, which have equal parts of the allowance."""
        return replace(self, allowance=self.allowance // parts)

    def anew(self, number: Array) -> "Scorer":
        """The same cases with other draws, for one of many calls in a generation."""
        return replace(self, key=random.fold_in(self.key, number))
