"""A search's compiled functions. All its runs share them, so their number does not depend on the runs."""

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxevo import dice, kernel, loading
from jaxevo.checks import InputError
from jaxevo.config import Config
from jaxevo.evaluation.population import cores_for
from jaxevo.genomes.base import Programs, blank
from jaxevo.outside.world import fleet_of
from jaxevo.runs import traces
from jaxevo.search import loop
from jaxevo.search.base import Seeds
from jaxevo.search.loop import Block, Progress
from jaxevo.search.shrinking import shrink
from jaxevo.search.validation import Verdict, validate
from jaxevo.task import Task

# No compiled function depends on these settings.
_UNTRACED = ("seed", "runs", "generations", "shrink", "checkpoint_seconds", "initial", "initial_share", "stages")
_ACCELERATOR_RUNS = 1 << 21  # Programs times cases, over a batch of runs, that keep an accelerator busy.
_COPIES = 6
_COMPILERS = ThreadPoolExecutor(thread_name_prefix="jaxevo-compile")


class Order(NamedTuple):
    """A run's number, and the arguments of `loop.advance`."""

    run: np.int32
    progress: Progress
    until: np.int32
    eager_from: np.int32


class Engine:
    """Runs are named by their number, from which follow their problem and, with the seed, their key.

    On a CPU each core advances a run of its own; with too few runs for that, a run is shared out over the devices.
    An accelerator advances a batch of runs in step. None of this changes a run's result.
    """

    def __init__(self, config: Config, own_task: Task | None, seeded: bool) -> None:
        """With `seeded`, `start` takes a population of seeds."""
        self.config, self.task = config, (task := own_task or loading.build_task(config))
        if task.hopeless:
            raise InputError(task.hopeless)
        self.genome = loading.build_genome(config, task)
        self.algorithm = loading.build_algorithm(config, self.genome)
        if task.minimize and not self.genome.tighten:
            raise InputError(f"genome={config['genome']['name']} cannot search for fewer states")
        self.runs = config["runs"] * max(1, len(task.problems))
        self.blank = blank(self.genome)
        self.fleet = fleet_of(task.world)  # An outside world runs in a callback, which cannot be kept or sharded.
        self.inputs = [repr(tuple(self.fleet.greeting))] if self.fleet else traces.file_digests(config["task"])
        _check_memory(config["population"], self.blank, task.size_of(task.training))
        self._share_out(config["population"] * task.size_of(task.training))
        traced = {key: value for key, value in config.items() if key not in _UNTRACED}
        self._identity: Any = None if own_task or self.fleet else [traced, self.inputs]
        self._seed, zero = np.uint32(config["seed"]), np.int32(0)
        nobody = jax.tree.map(lambda leaf: np.broadcast_to(leaf, (config["population"], *leaf.shape)), self.blank)
        self._no_seeds = Seeds(nobody, zero) if seeded or task.minimize else None  # type: ignore[arg-type]
        self._start = jax.jit(lambda seed, run, *more: loop.start(self.algorithm, _key(seed, run), *more))
        self.shapes: Progress = self._start.eval_shape(self._seed, zero, self._no_seeds, zero)
        self._compiled: dict[Any, Future] = {}

    def compile(self) -> None:
        """Trace everything now, the slowest first. Each compiles in the background while the next is traced."""
        number, program = np.int32(0), self.blank
        self._prepare_advance(self.width)
        self._prepare("start", self._start, (number, self._no_seeds, number), self.shapes, self.mesh)
        self._prepare("validate", self._validate, (number, number, program, np.float32(0)), Verdict(*[number] * 4))
        self._prepare("shrink", self._shrink, (number, number, program, number, np.True_), program)
        if self.task.minimize:
            self._prepare("tighten", self._tighten, (number, number, program), program)

    def start(self, run: int, seeds: Seeds | None, generation: int) -> Progress:
        return self._call("start", np.int32(run), seeds or self._no_seeds, np.int32(generation))

    def advance(self, orders: Sequence[Order]) -> tuple[list[Block], float]:
        """Advance at most `width` runs, and time it. Few widths are compiled; a spare place has nothing to do."""
        width = min(self.width, 1 << (len(orders) - 1).bit_length())
        if width not in self._compiled:
            self._prepare_advance(width)
        idle = orders[0]._replace(until=np.int32(0))
        self._compiled[width].result()  # Waiting for the compiler is no part of a run's time.
        began = time.perf_counter()
        blocks = jax.block_until_ready(self._call(width, [*orders, *[idle] * (width - len(orders))]))
        return blocks[: len(orders)], time.perf_counter() - began

    def validate(self, run: int, attempt: int, program: Any, tolerance: float) -> Verdict:
        """In Python numbers. Each attempt of a run has cases of its own."""
        verdict = self._call("validate", np.int32(run), np.int32(attempt), program, np.float32(tolerance))
        return Verdict(*(number.item() for number in jax.device_get(verdict)))

    def shrink(self, run: int, attempt: int, program: Any, generations: int, polish: bool = False) -> Any:
        numbers = np.int32(generations), np.bool_(polish)
        return jax.device_get(self._call("shrink", np.int32(run), np.int32(attempt), program, *numbers))

    def trim(self, run: int, program: Any) -> Any:
        return self.shrink(run, 0, program, 0)

    def tighten(self, run: int, attempt: int, program: Any) -> Programs:
        """A population of variants of a trimmed program, each with a state less."""
        return jax.device_get(self._call("tighten", np.int32(run), np.int32(attempt), program))

    def _share_out(self, work: int) -> None:
        self.mesh: Mesh | None
        if self.fleet:  # It shares out each batch itself.
            self.mesh, self.workers, self.width = None, 1, 1
            return
        devices = jax.local_devices()[: cores_for(self.task, work * self.algorithm.rounds)]
        shared = len(devices) > 1 and (kernel.is_wide() or len(devices) >= 2 * self.runs)
        self.mesh = Mesh(np.array(devices), "devices") if shared else None
        self.workers = 1 if shared or kernel.is_wide() else min(kernel.cores(), self.runs)
        self.width = max(1, min(self.runs, _ACCELERATOR_RUNS // work)) if kernel.is_wide() else 1

    def _prepare_advance(self, width: int) -> None:
        orders = [Order(np.int32(0), self.shapes, np.int32(0), np.int32(0))] * width
        self._prepare(width, self._advance, (orders,), [Block(self.shapes, 0, 0, 0)] * width, self.mesh)  # type: ignore[arg-type]

    def _prepare(self, name: Any, function: Callable, arguments: tuple, results: Any, mesh: Mesh | None = None) -> None:
        everywhere: Any = mesh and NamedSharding(mesh, PartitionSpec())
        arguments = (self._seed, *arguments)
        identity = self._identity and [self._identity, name, mesh and mesh.size, kernel.is_wide()]
        with jax.set_mesh(mesh):
            function = traces.traced(function, arguments, results, identity)
            lowered = jax.jit(function, in_shardings=everywhere, out_shardings=everywhere).lower(*arguments)
        self._compiled[name] = _COMPILERS.submit(lowered.compile)

    def _call(self, name: Any, *arguments: Any) -> Any:
        return self._compiled[name].result()(self._seed, *arguments)

    # What is compiled.

    def _problem(self, run: Array) -> Array:
        return run % max(1, len(self.task.problems))

    def _advance(self, seed: Array, orders: list[Order]) -> list[Block]:
        def one(run: Any, *arguments: Any) -> Block:
            return loop.advance(self.task, self.algorithm, _key(seed, run), *arguments, self._problem(run))  # type: ignore[call-arg]

        if len(orders) == 1:
            return [one(*orders[0])]
        blocks = jax.vmap(one)(*kernel.stack(*orders))
        return [kernel.at(blocks, index) for index in range(len(orders))]

    def _validate(self, seed: Array, run: Array, attempt: Array, program: Any, tolerance: Array) -> Verdict:
        key = loop.key_for(_key(seed, run), loop.FOR_VALIDATION, attempt)
        return validate(self.task, key, program, tolerance, self._problem(run))

    def _shrink(self, seed: Array, run: Array, attempt: Array, program: Any, generations: Array, polish: Array) -> Any:
        key = loop.key_for(_key(seed, run), loop.FOR_SHRINKING, attempt)
        return shrink(self.task, self.genome, key, program, generations, polish, self._problem(run))

    def _tighten(self, seed: Array, run: Array, attempt: Array, program: Any) -> Programs:
        seeds = dice.many(
            dice.seed_of(loop.key_for(_key(seed, run), loop.FOR_SHRINKING, attempt)), self.config["population"]
        )
        return kernel.each(self.genome.tighten, seeds, program)  # type: ignore[arg-type]


def _check_memory(population: int, program: Any, cases: int) -> None:
    """Refuse at once a search that the system would kill later. Breeding holds several copies of the population."""
    needed = population * (_COPIES * sum(leaf.nbytes for leaf in jax.tree.leaves(program)) + _COPIES * 4 * cases)
    if needed > (memory := os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")):
        raise InputError(f"population={population} needs about {needed >> 30} GB, but this machine has {memory >> 30}")


def _key(seed: Array, run: Array) -> Array:
    return jax.random.fold_in(jax.random.key(seed), run)
