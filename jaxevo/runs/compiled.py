"""The compiled functions of all searches of one shape. Their number does not depend on the runs or the dials."""

import dataclasses
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxevo.config.settings import Config
from jaxevo.core import arrays, random, xla
from jaxevo.core.algorithm import Algorithm, Seeds
from jaxevo.core.genome import Genome, Programs, blank
from jaxevo.core.parameters import combine, partition
from jaxevo.core.task import Task
from jaxevo.evaluation.population import cores_for
from jaxevo.outside.world import fleet_of
from jaxevo.runs import memory, placement, team, traces
from jaxevo.search import loop, studies
from jaxevo.search.loop import Block, Progress
from jaxevo.search.scoring import Scorer
from jaxevo.search.shrinking import shrink
from jaxevo.search.validation import Verdict, validate

_ACCELERATOR_RUNS = 1 << 21  # Programs times cases, over a batch of runs, that keep an accelerator busy.
_COMPILERS = ThreadPoolExecutor(thread_name_prefix="jaxevo-compile")


class Ticket(NamedTuple):
    """Which run a call is for. From its number follow its problem and, with the seed, its key."""

    seed: np.uint32
    dials: list
    run: np.int32


class Order(NamedTuple):
    """A run, and the arguments of `loop.advance`."""

    ticket: Ticket
    progress: Progress
    until: np.int32
    eager_from: np.int32


class Parts(NamedTuple):
    """A ticket, opened under a trace."""

    task: Task
    genome: Genome
    algorithm: Algorithm
    key: Array
    problem: Array


class Compiled:
    """On a CPU each core advances a run of its own; with too few runs for that, a run is shared out over the devices.

    Accelerators, and processes in a team, advance a batch of runs in step. None of this changes a run's result.
    """

    def __init__(
        self, config: Config, task: Task, genome: Genome, algorithm: Algorithm, seeded: bool, runs: int, identity: Any
    ) -> None:
        """With `seeded`, `start` takes a population of seeds. `identity` is that of `traces.traced`."""
        self._config, self._task, self._identity = config, task, identity
        self.blank, population = blank(genome), config["population"]
        work = population * task.size_of(task.training)
        narrow = algorithm.serial or fleet_of(task.world)
        self.device = placement.host() if narrow else placement.device_for(work * runs, algorithm.rounds)
        with jax.default_device(self.device):
            copies = -int(team.greatest(-memory.check(config, task, self.blank)))
            self._share_out(work, algorithm.rounds, runs, copies)
        nobody = jax.tree.map(lambda leaf: np.broadcast_to(leaf, (population, *leaf.shape)), self.blank)
        self.no_seeds = Seeds(nobody, np.int32(0)) if seeded or task.minimize or genome.initial else None  # type: ignore[arg-type]
        numbers, self._static = parameters_of(task, genome, algorithm)
        self._ticket = Ticket(np.uint32(0), numbers, np.int32(0))
        self._start = jax.jit(self._opened(_start))
        self.shapes: Progress = self._start.eval_shape(self._ticket, self.no_seeds, np.int32(0))
        self._compiled: dict[Any, Future] = {}

    def prepare(self, study: Config) -> None:
        """Trace everything now, the slowest first. Each compiles in the background while the next is traced."""
        self._prepare_advance(self.width)
        ticket, number, program, verdict = self._ticket, np.int32(0), self.blank, Verdict(0, 0, 0, 0)
        self._prepare("start", self._start, (ticket, self.no_seeds, number), self.shapes, large=True)
        self._prepare("validate", self._opened(_validate), (ticket, number, program, np.float32(0)), verdict)
        self._prepare("shrink", self._opened(_shrink), (ticket, number, program, number, np.True_), program)
        if self._task.test:
            self._prepare("test", self._opened(_test), (ticket, program), verdict)
        if self._task.minimize:
            tighten = self._opened(partial(_tighten, self._config["population"]))
            self._prepare("tighten", tighten, (ticket, number, program), program)
        if study["offspring"]:
            sizes, arguments = (study["parents"], study["children"]), (ticket, number, self.shapes.algorithm)
            self._prepare(sizes, self._opened(partial(_offspring, *sizes)), arguments, studies.Offspring(0, 0, 0))  # type: ignore[arg-type]

    def call(self, name: Any, *arguments: Any) -> Any:
        return self._compiled[name].result()(*arguments)

    def advance(self, orders: Sequence[Order]) -> tuple[list[Block], float]:
        """Advance at most `width` runs, and time it. A spare place has nothing to do.

        A CPU compiles a few narrower batches for the last runs. An accelerator would lose more by that than it gains.
        """
        width = self.width if self._wide else min(self.width, arrays.padded(len(orders)))
        self._prepare_advance(width)
        idle = orders[0]._replace(until=np.int32(0))
        self._compiled[width].result()  # Waiting for the compiler is no part of a run's time.
        began = time.perf_counter()
        blocks = jax.block_until_ready(self.call(width, [*orders, *[idle] * (width - len(orders))]))
        return blocks[: len(orders)], team.greatest(time.perf_counter() - began)

    def _share_out(self, work: int, rounds: int, runs: int, copies: int) -> None:
        """`copies` of a run fit in the memory of the host, or of one accelerator."""
        self.mesh: Mesh | None
        self._wide = xla.is_vectorised()
        if fleet_of(self._task.world):  # It shares out each batch itself.
            self.mesh, self.workers, self.width = None, 1, 1
            return
        in_step = self._wide or not team.alone()
        cores = cores_for(self._task, work * rounds)
        useful = max(cores, runs) if self._wide else min(cores, copies)
        devices = jax.devices(self.device.platform)[:useful] if team.alone() else jax.devices()
        shared = len(devices) > 1 and (in_step or len(devices) >= 2 * runs)
        self.mesh = Mesh(np.array(devices), "devices") if shared else None
        self.workers = 1 if shared or in_step else min(xla.cores(), runs, copies)
        room = len(devices) * (max(1, _ACCELERATOR_RUNS // work) if self._wide else 1)
        self.width = min(runs, room, copies) if in_step and (2 * runs > len(devices) or not rounds) else 1

    def _prepare_advance(self, width: int) -> None:
        orders = [Order(self._ticket, self.shapes, np.int32(0), np.int32(0))] * width
        self._prepare(width, self._advance, (orders,), [Block(self.shapes, 0, 0, 0, 0)] * width, large=True)  # type: ignore[arg-type]

    def _prepare(self, name: Any, function: Callable, arguments: tuple, results: Any, large: bool = False) -> None:
        """What is `large` works on whole populations. The rest is left to the host, and takes NumPy arrays."""
        if name in self._compiled:
            return
        device, mesh = (self.device, self.mesh) if large else (placement.host(), None)
        everywhere: Any = mesh and NamedSharding(mesh, PartitionSpec())
        with jax.default_device(device), jax.set_mesh(mesh):
            identity = self._identity and [self._identity, name, mesh and mesh.size, xla.is_vectorised()]
            function = traces.traced(function, arguments, results, identity)
            lowered = jax.jit(function, in_shardings=everywhere, out_shardings=everywhere).lower(*arguments)
            self._compiled[name] = _COMPILERS.submit(lowered.compile, xla.compiler_options())

    def _advance(self, orders: list[Order]) -> list[Block]:
        def one(order: Order) -> Block:
            return self._opened(_advance)(*order)

        if len(orders) == 1:
            return [one(orders[0])]
        blocks = arrays.sharded(partial(arrays.inner_map, one), arrays.stack(*orders))
        return [arrays.at(blocks, index) for index in range(len(orders))]

    def _opened(self, function: Callable) -> Callable:
        """A function of a ticket, from one of its parts. They are built anew, around the traced dials."""

        def call(ticket: Ticket, *arguments: Any) -> Any:
            fields, genome, algorithm = combine(ticket.dials, self._static)
            task = dataclasses.replace(self._task, **fields)
            key = jax.random.fold_in(jax.random.key(ticket.seed), ticket.run)
            return function(Parts(task, genome, algorithm, key, ticket.run % task.problem_count), *arguments)  # type: ignore[arg-type]

        return call


def parameters_of(task: Task, genome: Genome, algorithm: Algorithm) -> tuple[list, Any]:
    names = ("training", "validation", "test", "errors", "budget", "full_score", "guide")
    return partition(({name: getattr(task, name) for name in names}, genome, algorithm))


def _start(parts: Parts, seeds: Seeds | None, generation: Array) -> Progress:
    return loop.start(parts.algorithm, parts.key, seeds, generation)


def _advance(parts: Parts, progress: Progress, until: Array, eager_from: Array) -> Block:
    return loop.advance(parts.task, parts.algorithm, parts.key, progress, until, eager_from, parts.problem)


def _validate(parts: Parts, attempt: Array, program: Any, tolerance: Array) -> Verdict:
    key = loop.key_for(parts.key, loop.FOR_VALIDATION, attempt)
    return validate(parts.task, key, program, tolerance, parts.problem)


def _test(parts: Parts, program: Any) -> Verdict:
    task = dataclasses.replace(parts.task, validation=parts.task.test)  # type: ignore[arg-type]
    return validate(task, loop.key_for(parts.key, loop.FOR_TEST, 0), program, np.float32(np.inf), parts.problem)  # type: ignore[arg-type]


def _shrink(parts: Parts, attempt: Array, program: Any, generations: Array, polish: Array) -> Any:
    key = loop.key_for(parts.key, loop.FOR_SHRINKING, attempt)
    return shrink(parts.task, parts.genome, key, program, generations, polish, parts.problem)


def _tighten(population: int, parts: Parts, attempt: Array, program: Any) -> Programs:
    seeds = random.split_array(loop.key_for(parts.key, loop.FOR_SHRINKING, attempt), population)
    return arrays.batch_map(parts.genome.tighten, seeds, program)  # type: ignore[arg-type]


def _offspring(parents: int, children: int, parts: Parts, generation: Array, state: Any) -> studies.Offspring:
    task, genome, algorithm, key, problem = parts
    for_scoring, for_children = random.split(loop.key_for(key, loop.FOR_STUDIES, generation), 2)
    score = Scorer(task, loop.cases_in(task, algorithm, key, generation, problem), for_scoring)
    return studies.offspring(genome, for_children, algorithm.members(state), score, parents, children)
