"""Which program a run shows: validating candidates, keeping the best that failed, and shrinking a solution."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from jaxevo.runs.schedule.stages import Stage
from jaxevo.search import shrinking
from jaxevo.search.validation import ValidationResult

_POLISH = 4  # The last round of shrinking is this many times as long as the others.
_RETRIES = 8  # Failed validations in a row that do not count as rounds without a smaller program.


class Tested(NamedTuple):
    """A program and its whole validation."""

    program: Any
    verdict: ValidationResult

    @property
    def solved(self) -> bool:
        return not self.verdict.failed


def challenge(stage: Stage, run: int, attempt: int, program: Any, champion: Tested | None) -> Tested:
    """Whichever does better on validation. On changing cases, the last generation's best may only have been lucky."""
    tolerance = math.inf if champion is None else float(champion.verdict.errors)
    verdict = stage.validate(run, attempt, program, tolerance)
    if champion is None or not verdict.failed or verdict.errors < tolerance or math.isnan(tolerance):
        return Tested(program, verdict)
    return champion


def reported(stage: Stage, run: int, attempt: int, champion: Tested) -> Tested:
    """A program that is no solution, trimmed, with a verdict from cases that played no part in picking it."""
    verdict = stage.validate(run, attempt, trimmed := stage.trim(run, champion.program), math.inf)
    # It has been seen to fail, so it is no solution even if these cases miss that.
    return Tested(trimmed, verdict if verdict.failed else champion.verdict)


def shrunk(stage: Stage, run: int, attempt: int, solution: Tested, on_round: Callable[[Tested], None]) -> Tested:
    """The smallest program found that passes a validation of its own. `solution` is trimmed already.

    `on_round` is told of the smallest so far.
    """
    patience = stage.rules.shrink if stage.genome.simplify else 0
    walker = solution.program
    turn, idle, failures = 0, 0, 0
    while patience and idle <= patience:
        on_round(solution)
        turn, last = turn + 1, idle == patience
        # After a failure the walk is shorter and spares steps, so that less of what training cannot see goes wrong.
        generations = max(1, shrinking.GENERATIONS * (_POLISH if last else 1) >> failures)
        walker = stage.shrink(run, turn, solution.program if last else walker, generations, last or failures > 0)
        idle += 1
        if last or size_of(walker) < size_of(solution.program):
            if (found := Tested(walker, stage.validate(run, attempt + turn, walker, 0))).solved:
                solution, idle, failures = found, idle * last, max(0, failures - 1)
            elif failures < _RETRIES and not last:
                idle, failures = idle - 1, failures + 1
            walker = solution.program
    return solution


def size_of(program: Any) -> int:
    return int(program.size())
