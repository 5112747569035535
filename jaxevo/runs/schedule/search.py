"""One setting's runs: what they have in common, and what becomes of them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from jaxevo.config import OWN, Config
from jaxevo.config.plain_task import declared
from jaxevo.core.algorithm import Newcomers
from jaxevo.runs.compile import distributed
from jaxevo.runs.schedule.stages import Shared, Stage, first_population, given_programs, stages_of
from jaxevo.runs.store import checkpoint, folder, inputs, results
from jaxevo.runs.store.results import Generation, Result, RunResult

# (stage, run, trimmed program, whether it is a run's result) -> a PNG for TensorBoard, or None
Paint = Callable[[Stage, int, Any, bool], bytes | None]


@dataclass(eq=False)
class Search:
    """It ends with a result or an error."""

    config: Config
    path: Path | None
    paint: Paint | None = None
    callback: Callable[[Generation], Any] | None = None
    on_end: Callable[["Search"], None] = lambda search: None

    stages: list[Stage] = field(default_factory=list)
    ended: dict[int, RunResult] = field(default_factory=dict)
    result: Result | None = None
    error: Exception | None = None
    pace: float = math.inf  # The seconds that a generation took in the last compiled call.

    def build(self, shared: Shared) -> None:
        """Make its parts, and refuse now whatever would be refused later."""
        self.stages = stages_of(self.config, shared)
        self._given = given_programs(self.config, self.stages[0])
        for file in checkpoint.paths_in(self.path).values() if self.path else ():
            record = checkpoint.load(file, ())[1]
            if (stage := len(record["tally"]["stages"])) >= len(self.stages):
                raise checkpoint.misfit(file, "stages")
            checkpoint.check_inputs(file, record, self.config, self.stages[stage].inputs)
        if self.path:  # A user's genome or algorithm may have read further files by now.
            inputs.keep(self.path, self.config)

    @property
    def runs(self) -> int:
        return self.stages[-1].runs

    @property
    def starts_afresh(self) -> bool:
        """Whether any run has no checkpoint yet."""
        saved = checkpoint.paths_in(self.path) if self.path else {}
        return not distributed.alone() or any(number not in saved for number in range(self.runs))

    @cached_property
    def initial(self) -> Newcomers | None:
        """A genome may take long to find the programs that it brings."""
        return first_population(self.stages[0], self._given, self.config["initial_share"])

    def finish(self) -> None:
        """When all its runs have ended."""
        last = self.stages[-1]
        result = Result([self.ended[number] for number in range(self.runs)], self.path, last.task.minimize)
        if self.path:
            world = declared(last.task.world) if self.config["task"]["name"] == OWN else None
            results.write(self.path, result, self.config, last.compiled.layout.device.device_kind, world)
            (self.path / folder.ERROR).unlink(missing_ok=True)
        self.result = result
        self.on_end(self)
