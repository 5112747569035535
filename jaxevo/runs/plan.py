"""The stages of a search, and how programs pass into each: from the user's files, or from the stage before."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxevo.config.settings import Config, stage_configs
from jaxevo.core import arrays
from jaxevo.core.algorithm import Seeds
from jaxevo.core.checks import InputError, prefixed
from jaxevo.core.genome import Programs, fitted, parse, texts
from jaxevo.core.kind import kind_of
from jaxevo.core.task import Task
from jaxevo.runs.engine import Engine, Kit

# (task, trimmed program, problem, whether it is a run's result) -> a PNG for TensorBoard, or None
Paint = Callable[[Task, Any, int, bool], bytes | None]


class Plan:
    """An engine for each stage. Without incremental evolution there is one."""

    def __init__(
        self, config: Config, own_task: Task | None, paint: Paint | None = None, kit: Kit | None = None
    ) -> None:
        """Plans that are given one `kit` share their compiled functions where they can."""
        self.paint, kit = paint, kit or Kit()
        seeded = bool(config["initial"] or config["stages"])
        self.engines = [Engine(stage, own_task, seeded, kit) for stage in stage_configs(config)]
        kind = kind_of(self.engines[0].blank)
        if config["freeze"] and config["stages"] and not kind.freeze:
            raise InputError(
                f"freeze keeps transitions as they are, which a {kind.name} program cannot; try genome=fsa"
            )
        if config["study"]["connections"] and not kind.connections:
            raise InputError(f"study.connections counts what programs share, which a {kind.name} program does not say")
        self.population = config["population"]
        self.initial = self._initial(config["initial"], config["initial_share"]) if config["initial"] else None
        for number, (earlier, later) in enumerate(zip(self.engines, self.engines[1:], strict=False), 1):
            with prefixed(f"stage {number}: "):
                _check_growth(earlier, later)

    def first(self) -> Seeds | None:
        genome = self.engines[0].genome
        if self.initial is None and genome.initial:
            own = fitted(genome.initial(), genome)
            self.initial = self._seeds(own, min(self.population, arrays.count(own)))
        return self.initial

    def moved(self, programs: Programs, source: Engine, target: Engine) -> Programs:
        """The same programs for another stage, whose arrays and actions may differ; their text form does not."""
        return fitted(parse(texts(programs, source.task), target.task), target.genome)

    def seeds_after(self, stage: int, members: Programs, solution: Any) -> Seeds:
        """The next stage's first population: this one's last, or everyone a frozen copy of its trimmed solution."""
        source, target = self.engines[stage : stage + 2]
        if source.config["freeze"]:
            return self.everyone(kind_of(solution).freeze(self.moved(_one(solution), source, target)))
        return self.everyone(self.moved(members, source, target))

    def everyone(self, programs: Programs) -> Seeds:
        return self._seeds(programs, self.population)

    def _initial(self, programs: list[str], share: float) -> Seeds:
        if len(programs) > self.population:
            raise InputError(f"initial has {len(programs)} programs, more than the population of {self.population}")
        with prefixed("initial: "):
            given = fitted(parse(programs, self.engines[0].task), self.engines[0].genome)
        return self._seeds(given, max(len(programs), round(share * self.population)))

    def _seeds(self, programs: Programs, members: int) -> Seeds:
        places = np.arange(self.population) % arrays.count(programs)
        return Seeds(jax.tree.map(lambda leaf: leaf[places], programs), np.int32(members))  # type: ignore[arg-type]


def moved_one(plan: Plan, program: Any, source: Engine, target: Engine) -> Any:
    return (
        program if source is target else jax.tree.map(lambda leaf: leaf[0], plan.moved(_one(program), source, target))
    )


def _one(program: Any) -> Programs:
    return jax.tree.map(lambda leaf: np.asarray(leaf)[None], program)


def _check_growth(earlier: Engine, later: Engine) -> None:
    if lost := set(getattr(earlier.task.world, "actions", ())) - set(getattr(later.task.world, "actions", ())):
        raise InputError(f"its task has the action {min(lost)}, which the next stage's lacks")
    for mine, theirs in zip(jax.tree.leaves(earlier.blank), jax.tree.leaves(later.blank), strict=True):
        if np.any(np.greater(mine.shape, theirs.shape)):
            raise InputError("its genome's bounds are larger than the next stage's, which could not hold its programs")
