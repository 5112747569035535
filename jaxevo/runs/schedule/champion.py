"""Which program a run shows: validating candidates, and keeping the best that failed."""

import math
from typing import Any, NamedTuple

import jax

from jaxevo.runs.schedule.stages import Stage
from jaxevo.search.validation import ValidationResult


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


def size_of(program: Any) -> int:
    return int(_size(program))


@jax.jit  # Operation by operation, the size of an SDA takes longer than its validation.
def _size(program: Any) -> Any:
    return program.size()
