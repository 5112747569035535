"""Making one program simpler. `search/shrinking.py` and `search/walking.py` propose, and validation decides."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from jaxevo.core.genome import members
from jaxevo.core.kind import kind_of
from jaxevo.evaluation.firing import can_count
from jaxevo.runs.schedule.champion import Tested, size_of
from jaxevo.runs.schedule.finalists import content_of, distinct
from jaxevo.runs.schedule.stages import Stage
from jaxevo.search.shrinking import edit_of
from jaxevo.search.walking import HARD, can_walk

_RETRIES = 8  # Further walks after one whose simplest program has failed validation.
_MANY = 256  # Parts, from which it pays to estimate the worth of all at once.
_LITTLE = 0.01  # Of so many, a round that removes less than this share is the last.
_NOISE = 2  # Standard errors by which a mean on fresh cases may exceed the tolerance.
_DEARER = 4  # How many times as much of the tolerance a part may cost in the next round.


def simplified(stage: Stage, run: int, attempt: int, found: Tested, tell: Callable[[int], None]) -> Tested:
    """The simplest program found that is as good as this trimmed one, and its verdict on fresh cases.

    `attempt` is the first of the run's validations that is unused. `tell` often gets the size reached.
    """
    simplifier, kind = _Simplifier(stage, run, itertools.count(attempt), found, tell), kind_of(found.program)
    edits = edit_of(stage.genome, kind) is not None
    if not (stage.rules.shrink and (edits or kind.remove) and math.isfinite(found.verdict.errors)):
        return found if found.solved else simplifier.reported(found)
    if found.solved and edits and can_walk(stage.task, kind):
        return simplifier.walked()
    simplifier.descend(edits)
    final = simplifier.confirmed()
    mended = final.solved and not found.solved  # The part that was wrong has gone.
    return simplified(stage, run, next(simplifier.attempts), final, tell) if mended else final


@dataclass
class _Simplifier:
    stage: Stage
    run: int
    attempts: Iterator[int]  # Each has validation cases of its own.
    given: Tested
    tell: Callable[[int], None]

    taken: list[Tested] = field(default_factory=list)  # Each is simpler than the one before.
    attempt: int = 0  # That of the current round,
    errors: Any = None  # and the current program's errors on its cases.
    refused: set[int] = field(default_factory=set)
    spent: float = 0  # Of the tolerance,
    price: float = 0  # and how much of it one part may cost.

    @property
    def current(self) -> Tested:
        return self.taken[-1] if self.taken else self.given

    def walked(self) -> Tested:
        """For a solution without errors. The cases on which a walk's result fails are given to the next walk."""
        attempt, hard = next(self.attempts), np.full(HARD, -1, np.int32)
        for _ in range(1 + _RETRIES):
            self.tell(size_of(start := self.current.program))
            records = members(self.stage.walk(self.run, attempt, start, hard))
            attempt, failures = next(self.attempts), 0
            for program in sorted(distinct(records), key=size_of):
                if content_of(program) == content_of(start):
                    break
                verdict, errors = self.stage.compare(self.run, attempt, program, tolerance=0)
                if not verdict.failed:
                    self.taken.append(Tested(program, verdict))
                    break
                hard, failures = np.array([*np.flatnonzero(errors > 0)[:2], *hard][:HARD], np.int32), failures + 1
            if not failures:
                break
        return self.current

    def descend(self, edits: bool) -> None:
        """Take every simpler program that is good enough, until a whole round finds none.

        The first `shrink` rounds have fresh cases, so that a part which looked useful by chance is tried again.
        """
        rounds, tolerance = self.stage.rules.shrink, self.stage.rules.tolerance * (not self.given.solved)
        for number in itertools.count(1):
            if number <= rounds and (number == 1 or not self.stage.rules.fixed_cases):
                self.attempt, self.refused = next(self.attempts), set()
                self.errors = self.stage.compare(self.run, self.attempt, self.current.program)[1]
            taken, before = len(self.taken), size_of(self.current.program)
            if kind_of(self.given.program).remove:
                self._remove_parts()
            if edits and size_of(self.current.program) > _MANY and number <= rounds:
                self._edit()  # Each gains little here, and there would be no end to them.
            while edits and size_of(self.current.program) <= _MANY and self._edit():
                pass
            # What costs least goes first.
            if dearer := self.price < tolerance - self.spent:
                self.price = self.price * _DEARER or tolerance / (_DEARER * max(1, size_of(self.current.program)))
                self.refused = set()
            little = before > _MANY and before - size_of(self.current.program) < _LITTLE * before
            if number >= rounds and (len(self.taken) == taken or little) and not dearer:
                return

    def confirmed(self) -> Tested:
        """The last program taken that holds on fresh cases, with ever longer steps back."""
        if self.given.solved:
            for tested in _backwards(self.taken):
                if not (verdict := self.stage.validate(self.run, next(self.attempts), tested.program, 0)).failed:
                    return tested._replace(verdict=verdict)
            return self.given
        attempt = next(self.attempts)
        first = self.taken and self.stage.compare(self.run, attempt, self.given.program)[1]
        for tested in _backwards(self.taken):
            losses = self.stage.compare(self.run, attempt, tested.program)[1] - first
            noise = 0 if self.stage.rules.fixed_cases else _NOISE * losses.std() / math.sqrt(len(losses))
            if losses.mean() <= self.stage.rules.tolerance + noise:
                return self.reported(tested)
        return self.reported(self.given)

    def reported(self, tested: Tested) -> Tested:
        """With a verdict from cases that played no part. One that has been seen to fail is no solution, though."""
        verdict = self.stage.validate(self.run, next(self.attempts), tested.program, math.inf)
        return tested._replace(verdict=verdict) if verdict.failed or tested.solved else tested

    def _remove_parts(self) -> None:
        """Try to do without each part in turn. While that works, twice as many go at once."""
        whole = self.current.program
        parts, count = [*range(size_of(whole))], 1
        if len(parts) > _MANY and not self.given.solved and can_count(self.stage.task, whole):
            worths = self.stage.worths(self.run, self.attempt, whole)
            parts = np.argsort(worths, kind="stable")[: (worths <= self.price).sum()].tolist()
            count = max(1, int(np.isinf(worths).sum()))  # Those that never fire go at once.
        gone: list[int] = []
        while parts:
            program = self.stage.trim(self.run, whole, gone + parts[:count])
            if size_of(program) < size_of(self.current.program) and self._takes(program):
                gone, parts, count = gone + parts[:count], parts[count:], 2 * count
            else:
                parts, count = parts[count == 1 :], max(1, min(count, len(parts)) // 2)

    def _edit(self) -> bool:
        """Take the simplest of some random variants that is good enough, if there is one."""
        programs, changes = self.stage.variants(self.run, next(self.attempts), self.current.program)
        programs, size = members(programs), size_of(self.current.program)
        simpler = (programs[index] for index in np.argsort(changes, kind="stable") if changes[index] < -1e-3)
        return any(self._takes(program) for program in simpler if size_of(program) <= size)

    def _takes(self, program: Any) -> bool:
        """Whether it is still a solution, or else no worse on this round's cases. It then becomes the current one."""
        self.tell(size := size_of(self.current.program))
        if (identity := hash(content_of(program))) in self.refused:
            return False
        left = max(0, self.stage.rules.tolerance - self.spent)
        allowed = self.errors + min(self.price * (size - size_of(program)), left)
        rival, tolerance = (0, 0) if self.given.solved else (allowed, math.inf)
        verdict, errors = self.stage.compare(self.run, self.attempt, program, tolerance, rival)
        if verdict.failed if self.given.solved else not (errors - allowed).sum() <= 0:
            self.refused.add(identity)
            return False
        self.spent += max(0, (errors - self.errors).mean())
        self.errors = errors
        self.taken.append(Tested(program, verdict))
        return True


def _backwards(taken: list[Tested]) -> list[Tested]:
    """The last, and those 1, 3, 7, ... places before it."""
    return [taken[-(1 << power)] for power in range(len(taken).bit_length())]
