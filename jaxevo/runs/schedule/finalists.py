"""Which program wins in a task that has only a score, where that score depends on the cases that were drawn.

The best of many noisy scores is mostly the luckiest. So programs are compared on the same new validation cases, and no
program keeps a score from an earlier comparison.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from math import inf, isnan
from typing import Any

import jax

from jaxevo.core.algorithm import Archive
from jaxevo.core.genome import members
from jaxevo.runs.schedule.champion import Tested
from jaxevo.runs.schedule.stages import Stage
from jaxevo.search.loop import Progress

_FINALISTS = 16  # Members of the last population that are validated. Elites come first in it.


def best(stage: Stage, run: int, attempt: int, programs: Iterable[Any]) -> Tested:
    """The program with the fewest errors on this attempt's validation cases. The first of equals wins."""
    tested = (Tested(program, stage.validate(run, attempt, program, inf)) for program in distinct(programs))
    return min(tested, key=lambda one: (isnan(one.verdict.errors), one.verdict.errors))


def of_population(stage: Stage, progress: Progress) -> list[Any]:
    """The first few different members of the population, which has been selected on many generations' cases."""
    return [*islice(distinct(members(stage.members(progress))), _FINALISTS)]


def rescored(stage: Stage, run: int, attempt: int, archive: Archive) -> Archive:
    """An archive in NumPy arrays, with each elite's loss on this attempt's validation cases."""
    losses, full_score = archive.fitness.loss.copy(), archive.full_score
    for cell, program in enumerate(members(archive.programs)):
        if not isnan(losses[cell]):
            verdict = stage.validate(run, attempt, program, inf)
            losses[cell], full_score = verdict.errors / verdict.cases, verdict.full_score / verdict.cases
    return archive._replace(fitness=archive.fitness._replace(loss=losses), full_score=full_score)


def distinct(programs: Iterable[Any]) -> Iterator[Any]:
    """Programs in NumPy arrays, without repeats."""
    seen = set()
    for program in programs:
        if (content := content_of(program)) not in seen:
            seen.add(content)
            yield program


def content_of(program: Any) -> bytes:
    return b"".join(leaf.tobytes() for leaf in jax.tree.leaves(program))
