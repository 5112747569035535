"""The stages of a search, built from its config, and how programs pass into each. Most searches have one stage."""

import hashlib
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any

import jax
import numpy as np

from jaxevo.config import GROUPS, Config, flattened, loading, paths, stage_configs
from jaxevo.config.check_task import check_rules, traced_games
from jaxevo.config.contract import check_shapes, has_own_rules
from jaxevo.config.keys import MAX_RUNS
from jaxevo.core import arrays
from jaxevo.core.algorithm import Newcomers
from jaxevo.core.checks import InputError, prefixed
from jaxevo.core.genome import Programs, blank, fitted, parse, texts
from jaxevo.core.kind import kind_of
from jaxevo.core.registers import registers_of
from jaxevo.core.task import Task
from jaxevo.evaluation.firing import most_parts
from jaxevo.evaluation.population import draws
from jaxevo.evaluation.strays import stray_error
from jaxevo.genomes.verification import check_program
from jaxevo.runs.compile import cache, distributed, memory, placement
from jaxevo.runs.compile.compiled import Compiled, Function, RunId
from jaxevo.runs.compile.fingerprint import fingerprint
from jaxevo.runs.compile.parts import Parts, Template, taken_apart
from jaxevo.runs.schedule.state import Rules
from jaxevo.search import coevolution
from jaxevo.search.loop import Progress
from jaxevo.search.shrinking import Variants
from jaxevo.search.studies import Offspring
from jaxevo.search.validation import ValidationResult, runs_of


@dataclass
class Shared:
    """What searches that run together have in common. Each is kept under the JSON of what it depends on."""

    searches: int = 1
    tasks: dict[str, tuple[Task, str]] = field(default_factory=dict)  # With the digest of a user's.
    compiled: dict[str, Compiled] = field(default_factory=dict)


def static_config(config: Config) -> str:
    """All that tracing a search depends on, as JSON. Searches for which it is the same share their compiled code."""
    own = [group for group in GROUPS if _is_users(config[group])]
    # A user's function may build the numbers of the parts that it is given into its own code.
    free = GROUPS[GROUPS.index(own[-1]) :] if own else GROUPS
    traced = {f"{group}.{key}" for group in free for key in config[group].get("_traced_", ())}
    settings = {
        key: _static(value, key in traced)
        for key, value in flattened(config).items()
        if key.partition(".")[0] in (*GROUPS, "population", "max_steps")
    }
    return json.dumps([settings, paths.digests(config | {"stages": []})])


class Stage:
    """A task, genome and algorithm, checked and compiled. Its methods take a run's number first."""

    def __init__(self, config: Config, rules: Rules, initial: bool, shared: Shared) -> None:
        self.task, digest = _task_of(config, shared)
        self.genome = loading.build_genome(config, self.task)
        self.algorithm = loading.build_algorithm(config, self.genome, self.task)
        self.population, self.runs = config["population"], config["runs"] * self.task.problem_count
        parts, outside = Parts(self.task, self.genome, self.algorithm), self.task.world.driven_from_host
        template, data, parameters = taken_apart(parts)
        self._check(config)
        self.has_users_world = has_own_rules(self.task.world)
        self._users_programs = _is_users(config["genome"]) or _is_users(config["algorithm"])
        if self.task.population_errors:
            coevolution.check_algorithm(self.algorithm)
            games = traced_games(self.task, blank(self.genome), self.population).lower(lowering_platforms=("cpu",))
            digest += hashlib.sha256(games.as_text().encode()).hexdigest()
        self.inputs = {
            "files": paths.digests(config | {"stages": []}),
            "world": repr(self.task.world.declarations()) if outside else "",
            "task": digest,
            "versions": cache.code_digest(),
        }
        if distributed.from_leader(json.dumps(self.inputs).encode).decode() != json.dumps(self.inputs):
            raise InputError("the search's files, jaxevo or JAX here differ from those of process 0")
        initial = initial or self.task.minimize or bool(self.genome.initial)
        identity = json.dumps([static_config(config), self.inputs, initial, fingerprint(data)])
        if identity not in shared.compiled:
            lasting = self._lasting_identity(config, template, [*data, *parameters], initial)
            program = cache.remembered(lasting and [lasting, "blank"], partial(blank, self.genome))
            copies = partial(memory.check, config, self.task, program, lasting)
            layout = placement.layout_for(
                self.task, self.algorithm, self.population, self.runs * shared.searches, copies
            )
            shared.compiled[identity] = Compiled(parts, program, self.population, layout, initial, lasting)
        self.compiled = shared.compiled[identity]
        self.blank, self.shapes = self.compiled.blank, self.compiled.shapes
        fixed = self.task.training.fixed and self.task.validation.fixed and not draws(self.blank)
        rules = rules._replace(rounds=self.algorithm.rounds)
        self.rules = rules._replace(solvable=self.task.solvable, minimize=self.task.minimize, fixed_cases=fixed)
        self._run_id = partial(RunId, np.uint32(config["seed"]), parameters)

    def _lasting_identity(self, config: Config, template: Template, arguments: list, initial: bool) -> list | None:
        """All that its traced code depends on, as JSON for the cache; None if that cannot be told.

        A user's task counts three times over: by its files, by the trace of its functions, and by all the values that
        it refers to. There is no such trace of a user's operators, and an outside world runs in a callback.
        """
        if self.task.world.driven_from_host or self._users_programs:
            return None
        shapes = [None if one is None else (one.shape, str(one.dtype)) for one in arguments]
        own, values = _is_users(config["task"]) and self.inputs, fingerprint((template, shapes))
        return [values, own, self.population, initial] if values else None

    def _check(self, config: Config) -> None:
        if self.task.hopeless:
            raise InputError(self.task.hopeless)
        if self.task.minimize and not self.genome.tighten:
            raise InputError(f"genome={config['genome']['name']} cannot search for fewer states")
        if config["study"]["connections"] and not (kind := kind_of(blank(self.genome))).connections:
            raise InputError(f"study.connections counts what programs share, which a {kind.name} program does not say")
        if self.runs > MAX_RUNS:
            raise InputError(
                f"runs={config['runs']} for each of {self.task.problem_count:,} problems makes {self.runs:,} runs, "
                f"but the limit is {MAX_RUNS:,}"
            )
        if self.task.world.driven_from_host and not distributed.alone():
            raise InputError("an outside world is driven by one process; give it more copies instead")

    def run_id(self, run: int) -> RunId:
        return self._run_id(np.int32(run))

    def start(self, run: int, initial: Newcomers | None, generation: int) -> Progress:
        return self.compiled.start(self.run_id(run), initial or self.compiled.no_programs, np.int32(generation))

    def members(self, progress: Progress) -> Programs:
        return jax.device_get(self.algorithm.members(jax.device_get(progress.algorithm)))  # type: ignore[misc]

    def validate(self, run: int, attempt: int, program: Any, tolerance: float) -> ValidationResult:
        """Each attempt of a run has cases of its own."""
        return self._compared(self.compiled.validate, run, attempt, program, tolerance, math.inf)[0]

    def compare(
        self, run: int, attempt: int, program: Any, tolerance: float = math.inf, rival: Any = math.inf
    ) -> tuple[ValidationResult, np.ndarray]:
        """As `validation.compare`, on the cases that may guide simplifying. `rival` may be one number for all."""
        return self._compared(self.compiled.compare, run, attempt, program, tolerance, rival)

    def _compared(
        self, function: Function, run: int, attempt: int, program: Any, tolerance: float, rival: Any
    ) -> tuple[ValidationResult, np.ndarray]:
        runs = runs_of(self.task, program) if self.task.room_of(self.task.validation) else None  # Without padding.
        (rivals := np.zeros_like(function.arguments[-1]))[:runs] = rival
        arguments = np.int32(attempt), self._checked(program), np.float32(tolerance), rivals
        verdict, errors = function(self.run_id(run), *arguments)
        return _numbers(verdict), np.asarray(errors, float)[:runs]

    def test(self, run: int, program: Any) -> ValidationResult:
        return _numbers(self.compiled.test(self.run_id(run), program))

    def walk(self, run: int, attempt: int, program: Any, hard: np.ndarray) -> Programs:
        return self.compiled.walk(self.run_id(run), np.int32(attempt), program, np.int32(self.rules.shrink), hard)

    def variants(self, run: int, attempt: int, program: Any) -> Variants:
        return jax.device_get(self.compiled.variants(self.run_id(run), np.int32(attempt), program))

    def _checked(self, program: Any) -> Any:
        """A user's operator may go wrong too rarely for `checked_genome` to notice."""
        if self._users_programs:
            with prefixed("an operator wrote an invalid program during the search: "):
                check_program(program, self.task.world)
        return program

    def check_readings(self, run: int, program: Any) -> None:
        """A user's world may give an undeclared reading in a state that the random actions of `check_task` miss."""
        if self.has_users_world and (found := jax.device_get(self.compiled.strays(self.run_id(run), program)))[0]:
            raise stray_error(self.task.world, found[1].tolist())

    def worths(self, run: int, attempt: int, program: Any) -> np.ndarray:
        return np.asarray(self.compiled.worths(self.run_id(run), np.int32(attempt), program))[: program.size()]

    def trim(self, run: int, program: Any, without: Sequence[int] = ()) -> Any:
        """Without what cannot run, and `without` the parts of these numbers."""
        chosen = np.bincount(np.array(without, int), minlength=most_parts(program)) > 0
        return self._checked(jax.device_get(self.compiled.trim(self.run_id(run), program, chosen)))

    def tighten(self, run: int, attempt: int, program: Any) -> Newcomers:
        """A population of variants of a trimmed program, each with a state less."""
        return self.filled(jax.device_get(self.compiled.tighten(self.run_id(run), np.int32(attempt), program)))

    def offspring(self, run: int, progress: Progress) -> Offspring:
        study = self.compiled.offspring(self.rules.study["parents"], self.rules.study["children"])
        return jax.device_get(study(self.run_id(run), *jax.device_get((progress.generation, progress.algorithm))))

    def filled(self, programs: Programs, members: int | None = None) -> Newcomers:
        """A first population in which copies of `programs` are this many members, or all."""
        places = np.arange(self.population) % arrays.count(programs)
        return Newcomers(jax.tree.map(lambda leaf: leaf[places], programs), np.int32(members or self.population))  # type: ignore[arg-type]

    def adopted(self, programs: Programs, source: "Stage") -> Programs:
        """Another stage's programs, whose arrays and actions may differ; their text form does not."""
        return fitted(parse(texts(programs, source.task), self.task), self.genome)


def stages_of(config: Config, shared: Shared) -> list[Stage]:
    initial, configs = bool(config["initial"] or config["stages"]), stage_configs(config)
    stages = [Stage(one, _rules(one, last=one is configs[-1]), initial, shared) for one in configs]
    for number, (earlier, later) in enumerate(pairwise(stages), 1):
        with prefixed(f"stage {number}: "):
            _check_growth(earlier, later)
    return stages


def given_programs(config: Config, first: Stage) -> Programs | None:
    """Those of the setting `initial`, in the shape of the first stage."""
    if len(given := config["initial"]) > first.population:
        raise InputError(f"initial has {len(given)} programs, more than the population of {first.population}")
    with prefixed("initial: "):
        return fitted(parse(given, first.task), first.genome) if given else None


def first_population(first: Stage, given: Programs | None, share: float) -> Newcomers | None:
    """The programs that are `given`, as a share of the population at least, and any that the genome brings."""
    own = first.genome.initial and fitted(first.genome.initial(), first.genome)
    if not (sources := [programs for programs in (given, own) if programs is not None]):
        return None
    programs = jax.tree.map(lambda *leaves: np.concatenate(leaves), *sources)
    least = 0 if given is None else round(share * first.population)
    return first.filled(programs, min(first.population, max(arrays.count(programs), least)))


def next_population(earlier: Stage, later: Stage, progress: Progress, solution: Any) -> Newcomers:
    """A stage's first population: the last of the one before, or everyone a frozen copy of its trimmed solution."""
    if earlier.rules.freeze:
        return later.filled(kind_of(solution).freeze(later.adopted(alone(solution), earlier)))  # type: ignore[misc]
    return later.filled(later.adopted(earlier.members(progress), earlier))


def alone(program: Any) -> Programs:
    """A population of one, in NumPy arrays."""
    return jax.tree.map(lambda leaf: np.asarray(leaf)[None], program)


def task_digest(task: Task) -> str:
    """A digest of what a user's task computes. It changes with any code or data behind that, wherever they lie."""
    text = check_shapes(task).lower(lowering_platforms=("cpu",)).as_text()
    sizes = [sampler and (sampler.size, sampler.fixed) for sampler in (task.training, task.validation, task.test)]
    world = task.world.declarations()
    ranges = [(*descriptor[:3], descriptor.bins) for descriptor in task.descriptors]
    rest = [sizes, world, ranges, task.max_steps, task.solvable, task.minimize, task.problems]
    rest += [task.averaged_over] if task.averaged_over else []
    return hashlib.sha256(f"{text}{rest}".encode()).hexdigest()


def _static(value: Any, traced: bool) -> Any:
    """A weight is the same whether it was written as 8 or as 8.0."""
    if isinstance(value, dict):
        return {name: None if traced else float(weight) for name, weight in value.items()}
    return None if traced else value


def _is_users(section: Config) -> bool:
    return "_maker_" in section.get("_base_", section) or "_selection_" in section


def _task_of(config: Config, shared: Shared) -> tuple[Task, str]:
    settings = {key: value for key, value in flattened(config).items() if key.startswith(("task", "max_steps"))}
    if (name := json.dumps(settings)) not in shared.tasks:
        task = loading.build_task(config)
        shared.tasks[name] = task, _checked_digest(task) if _is_users(config["task"]) else ""
    return shared.tasks[name]


def _checked_digest(task: Task) -> str:
    """The `task_digest` of a user's task, whose rules are checked unless it has passed that before."""
    if task.hopeless:
        raise InputError(task.hopeless)
    digest, values = task_digest(task), fingerprint(task)
    cache.remembered(values and [digest, values, "checked"], partial(check_rules, task))
    return digest


def _rules(config: Config, last: bool) -> Rules:
    return Rules(last=last, **{name: config[name] for name in Rules._fields if name in config})


def _numbers(verdict: ValidationResult) -> ValidationResult:
    return ValidationResult(*(number.item() for number in jax.device_get(verdict)))


def _check_growth(earlier: Stage, later: Stage) -> None:
    if earlier.rules.freeze and not (kind := kind_of(earlier.blank)).freeze:
        raise InputError(f"freeze keeps transitions as they are, which a {kind.name} program cannot; try genome=fsa")
    if lost := set(earlier.task.world.actions) - set(later.task.world.actions):
        raise InputError(f"its task has the action {min(lost)}, which the next stage's lacks")
    names, following = ([one.name for one in registers_of(stage.task.world)] for stage in (earlier, later))
    if lost := {*names} - {*following, *(f"R{place + 1}" for place in range(len(following)))}:
        raise InputError(f"its task has the register {min(lost)}, which the next stage's lacks")
    for mine, theirs in zip(jax.tree.leaves(earlier.blank), jax.tree.leaves(later.blank), strict=True):
        if np.any(np.greater(mine.shape, theirs.shape)):
            raise InputError("its genome's bounds are larger than the next stage's, which could not hold its programs")
