"""Which program a run shows: validating candidates, keeping the best that failed, and shrinking a solution."""

import math
from typing import Any, NamedTuple

from jaxevo.runs.engine import Engine
from jaxevo.search import shrinking
from jaxevo.search.validation import Verdict

_POLISH = 4  # The last round of shrinking is this many times as long as the others.


class Tested(NamedTuple):
    """A program and its whole validation."""

    program: Any
    verdict: Verdict

    @property
    def solved(self) -> bool:
        return not self.verdict.failed


def challenge(engine: Engine, run: int, attempt: int, program: Any, champion: Tested | None) -> Tested:
    """Whichever does better on validation. On changing cases, the last generation's best may only have been lucky."""
    tolerance = math.inf if champion is None else float(champion.verdict.errors)
    verdict = engine.validate(run, attempt, program, tolerance)
    if champion is None or not verdict.failed or verdict.errors < tolerance or math.isnan(tolerance):
        return Tested(program, verdict)
    return champion


def reported(engine: Engine, run: int, attempt: int, champion: Tested) -> Tested:
    """A program that is no solution, trimmed, with a verdict from cases that played no part in picking it."""
    verdict = engine.validate(run, attempt, champion.program, math.inf)
    # It has been seen to fail, so it is no solution even if these cases miss that.
    return Tested(engine.trim(run, champion.program), verdict if verdict.failed else champion.verdict)


def shrunk(engine: Engine, run: int, attempt: int, solution: Tested) -> Tested:
    """The smallest program found that passes a validation of its own."""
    patience = engine.config["shrink"] if engine.genome.simplify else 0
    walker = engine.trim(run, solution.program)
    solution = solution._replace(program=walker)
    turn = idle = 0
    while patience and idle <= patience:
        turn, polish = turn + 1, idle == patience
        generations = shrinking.GENERATIONS * (_POLISH if polish else 1)
        walker, idle = engine.shrink(run, turn, solution.program if polish else walker, generations, polish), idle + 1
        if polish or size_of(walker) < size_of(solution.program):
            if (found := Tested(walker, engine.validate(run, attempt + turn, walker, 0))).solved:
                solution, idle = found, idle * polish
            walker = solution.program
    return solution


def size_of(program: Any) -> int:
    return int(program.size())
