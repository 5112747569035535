"""One stage of one search: its checked parts, and its calls of the compiled functions."""

import json
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np

from jaxevo.config import loading, task_file
from jaxevo.config.settings import Config
from jaxevo.config.trial import check_task
from jaxevo.core.algorithm import Seeds
from jaxevo.core.checks import InputError
from jaxevo.core.genome import Programs
from jaxevo.core.task import Task
from jaxevo.outside.world import fleet_of
from jaxevo.runs import team, traces
from jaxevo.runs.checkpoint import file_digests
from jaxevo.runs.compiled import Compiled, Ticket, parameters_of
from jaxevo.runs.dials import dials_of, shape_of
from jaxevo.search.loop import Progress
from jaxevo.search.studies import Offspring
from jaxevo.search.validation import Verdict


@dataclass
class Kit:
    """What searches that run together have in common. Each is kept under the JSON of what it depends on."""

    searches: int = 1
    tasks: dict[str, Task] = field(default_factory=dict)
    digests: dict[str, list[str]] = field(default_factory=dict)  # Of what each task is made from.
    compiled: dict[str, Compiled] = field(default_factory=dict)


class Engine:
    """Runs are named by their number."""

    def __init__(self, config: Config, own_task: Task | None, seeded: bool, kit: Kit) -> None:
        """With `seeded`, `start` takes a population of seeds."""
        own = own_task or task_file.is_named(config["task"]["name"])  # A user's code, so its traces are never kept.
        if (named := json.dumps([config["task"], config["max_steps"]])) not in kit.tasks:
            task = own_task or loading.build_task(config)
            if own:
                check_task(task)
            kit.digests[named] = file_digests(config["task"]) + ([traces.task_digest(task)] if own else [])
            kit.tasks[named] = task
        self.config, self.task = config, (task := kit.tasks[named])
        if task.hopeless:
            raise InputError(task.hopeless)
        self.genome = loading.build_genome(config, task)
        self.algorithm = loading.build_algorithm(config, self.genome)
        if task.minimize and not self.genome.tighten:
            raise InputError(f"genome={config['genome']['name']} cannot search for fewer states")
        self.runs = config["runs"] * task.problem_count
        fleet = fleet_of(task.world)  # An outside world runs in a callback, which cannot be kept or sharded.
        if fleet and not team.alone():
            raise InputError("an outside world is driven by one process; give it more copies instead")
        self.inputs = [repr(tuple(fleet.greeting))] if fleet else kit.digests[named]
        if team.leaders(json.dumps(self.inputs).encode).decode() != json.dumps(self.inputs):
            raise InputError("the task's files here differ from those of process 0")
        if (
            shape := json.dumps([shape_of(config), self.inputs, seeded, dials_of(config)], default=float)
        ) not in kit.compiled:
            parts, identity = (task, self.genome, self.algorithm), None if own or fleet else shape
            kit.compiled[shape] = Compiled(config, *parts, seeded, self.runs * kit.searches, identity)
        self.compiled = kit.compiled[shape]
        self.blank, self.shapes = self.compiled.blank, self.compiled.shapes
        self._seed, self._dials = np.uint32(config["seed"]), parameters_of(task, self.genome, self.algorithm)[0]

    def ticket(self, run: int) -> Ticket:
        return Ticket(self._seed, self._dials, np.int32(run))

    def start(self, run: int, seeds: Seeds | None, generation: int) -> Progress:
        return self.compiled.call("start", self.ticket(run), seeds or self.compiled.no_seeds, np.int32(generation))

    def members(self, progress: Progress) -> Programs:
        return jax.device_get(self.algorithm.members(jax.device_get(progress.algorithm)))

    def validate(self, run: int, attempt: int, program: Any, tolerance: float) -> Verdict:
        """In Python numbers. Each attempt of a run has cases of its own."""
        verdict = self._get("validate", run, np.int32(attempt), program, np.float32(tolerance))
        return Verdict(*(number.item() for number in verdict))

    def test(self, run: int, program: Any) -> Verdict:
        return Verdict(*(number.item() for number in self._get("test", run, program)))

    def shrink(self, run: int, attempt: int, program: Any, generations: int, polish: bool = False) -> Any:
        return self._get("shrink", run, np.int32(attempt), program, np.int32(generations), np.bool_(polish))

    def trim(self, run: int, program: Any) -> Any:
        return self.shrink(run, 0, program, 0)

    def tighten(self, run: int, attempt: int, program: Any) -> Programs:
        """A population of variants of a trimmed program, each with a state less."""
        return self._get("tighten", run, np.int32(attempt), program)

    def offspring(self, run: int, progress: Progress) -> Offspring:
        sizes = self.config["study"]["parents"], self.config["study"]["children"]
        return self._get(sizes, run, *jax.device_get((progress.generation, progress.algorithm)))

    def _get(self, name: Any, run: int, *arguments: Any) -> Any:
        return jax.device_get(self.compiled.call(name, self.ticket(run), *arguments))
