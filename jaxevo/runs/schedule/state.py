"""What a run does next, as a state machine: pure functions of a few counts. `Run` carries out what they decide."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from jaxevo.core.checks import MAX_INT32

NEVER = MAX_INT32
_LONGEST_WAIT = 8  # Generations between validations of flawless programs that keep failing them.
_FIRST_CHECK, _CHECKS = 100, 25  # From this generation, and this often, the best is validated even with errors.
_NEARLY_ALL = 0.99  # Of a budget of seconds. The time of a last, short generation cannot be foreseen exactly.


class Rules(NamedTuple):
    """What is fixed for a stage: the settings of these names, and what its task is like."""

    generations: int | None
    extra_generations: int
    validate_stages: bool
    freeze: bool
    shrink: int
    checkpoint_seconds: float
    study: Mapping[str, Any]
    last: bool
    solvable: bool = True
    minimize: bool = False
    fixed_cases: bool = False  # Training shows all that validation would.
    evaluations: int | None = None
    seconds: float | None = None
    rounds: int = 1  # As in `Algorithm`.
    tolerance: float = 0.0

    @property
    def noisy(self) -> bool:
        """Whether programs have only a score, and one that depends on the cases or the draws."""
        return not (self.solvable or self.fixed_cases)

    @property
    def budget(self) -> "Budget":
        return Budget(self.generations, self.evaluations, self.seconds)


class RunState(NamedTuple):
    """The part of a run's state that lives on the host. A *flawless* program makes no error in training."""

    evaluations: int = 0
    seconds: float = 0.0
    attempts: int = 0  # Validations so far.
    eager_from: int = 0  # The first generation whose flawless best is validated.
    trained: int | None = None  # The first generation of the last stage whose best was flawless.
    solved: tuple[int, int] | None = None  # Generations and evaluations up to this stage's first solution.
    stages: tuple[int, ...] = ()  # The generation at which each earlier stage ended.
    batch: int = 0  # The programs in the last generation's report, which is the least that another would score.


class Budget(NamedTuple):
    """What a run may use, over all its stages. None sets no bound."""

    generations: int | None
    evaluations: int | None
    seconds: float | None

    def is_spent(self, state: RunState, generation: int) -> bool:
        """Evaluations are spent once another batch would end further from the budget than the run is now."""
        return (
            generation >= (self.generations or NEVER)
            or (self.evaluations or math.inf) - state.evaluations <= state.batch // 2
            or state.seconds >= _NEARLY_ALL * (self.seconds or math.inf)
        )

    def share_spent(self, state: RunState, generation: int) -> float:
        used = generation, state.evaluations, state.seconds
        return max(amount / bound for amount, bound in zip(used, self, strict=True) if bound)

    def seconds_left(self, state: RunState) -> float:
        return (self.seconds or math.inf) - state.seconds

    def allowance(self, state: RunState, speed: float) -> int:
        """The evaluations that are left, or that the time left allows at `speed` a second, which is 0 if unknown."""
        in_time = speed * self.seconds_left(state) if speed else math.inf
        return int(min((self.evaluations or math.inf) - state.evaluations, in_time, MAX_INT32))


def next_stop(state: RunState, rules: Rules, generation: int) -> int:
    """The next generation at which the host has something to do, unless a flawless program comes first."""
    every, studied = rules.study["every"], rules.study["offspring"] or rules.study["connections"]
    snapshot = (generation // every + 1) * every if studied else NEVER
    return min(rules.generations or NEVER, _next_check(state, rules, generation), _stage_end(state, rules), snapshot)


def is_flawless(state: RunState, rules: Rules, generation: int, loss: float) -> bool:
    """Whether the best program, with this loss in training, is to be validated as a likely solution."""
    return rules.solvable and loss <= 0 and generation >= state.eager_from


def is_check_due(state: RunState, rules: Rules, generation: int) -> bool:
    """Whether the best program is to be validated whatever its loss."""
    return generation in (_next_check(state, rules, generation - 1), _stage_end(state, rules))


def after_validation(state: RunState, rules: Rules, generation: int, flawless: bool) -> RunState:
    attempts, trained = state.attempts + 1, state.trained or (generation if flawless and rules.last else None)
    eager_from = generation + min(attempts, _LONGEST_WAIT) * flawless
    return state._replace(attempts=attempts, trained=trained, eager_from=eager_from)


def after_solution(state: RunState, rules: Rules, generation: int) -> RunState:
    """A search for fewer states starts again. Any other validates no more until its stage ends."""
    solved = state.solved or (generation, state.evaluations)
    return state._replace(solved=solved, eager_from=0 if rules.last and rules.minimize else NEVER)


def is_stage_over(state: RunState, rules: Rules, generation: int, finished: bool) -> bool:
    """Whether an earlier stage has been solved and has had its time. `finished` is the algorithm's own stop rule."""
    return (end := _stage_end(state, rules)) < NEVER and (generation == end or finished)


def after_stage(state: RunState, generation: int) -> RunState:
    return state._replace(stages=(*state.stages, generation), solved=None, eager_from=0)


def is_over(state: RunState, rules: Rules, generation: int, finished: bool) -> bool:
    solved = bool(rules.last and state.solved and not rules.minimize)
    return finished or solved or rules.budget.is_spent(state, generation)


def _next_check(state: RunState, rules: Rules, generation: int) -> int:
    if rules.noisy and rules.rounds != 1:  # A long generation fits its own cases, so any one's best may be the best.
        every = max(1, _CHECKS // (rules.rounds or _CHECKS))
        return (generation // every + 1) * every
    return NEVER if state.solved or rules.fixed_cases else max(_FIRST_CHECK, (generation // _CHECKS + 1) * _CHECKS)


def _stage_end(state: RunState, rules: Rules) -> int:
    return state.solved[0] + rules.extra_generations if state.solved and not rules.last else NEVER
