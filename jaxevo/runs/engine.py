"""A search's compiled functions. All its runs share them, so their number does not depend on the runs."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

import jax
import numpy as np
from jax import Array
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxevo import kernel, loading
from jaxevo.config import Config
from jaxevo.evaluation.population import RUNS_PER_CORE
from jaxevo.genomes.base import blank
from jaxevo.runs import traces
from jaxevo.search import loop
from jaxevo.search.loop import Measures, Progress
from jaxevo.search.shrinking import shrink
from jaxevo.search.validation import Verdict, validate
from jaxevo.task import Task

Order = tuple[np.int32, Progress, np.int32, np.int32]  # A run's number, then the arguments of `loop.advance`.
Block = tuple[Progress, Measures, Array]  # Its results.

_UNTRACED = ("seed", "runs", "generations", "shrink", "checkpoint_seconds")  # No compiled function depends on these.
_ACCELERATOR_RUNS = 1 << 21  # Programs times cases, over a batch of runs, that keep an accelerator busy.


class Engine:
    """Runs are named by their number, from which, with the seed, their key follows.

    On a CPU each core advances a run of its own; with too few runs for that, a run is shared out over the devices.
    An accelerator advances a batch of runs in step. None of this changes a run's result.
    """

    def __init__(self, config: Config, own_task: Task | None) -> None:
        self.config, self.task = config, (task := own_task or loading.build_task(config))
        traced = {key: value for key, value in config.items() if key not in _UNTRACED}
        settings = [
            traced,
            traces.file_digests(config["task"]),
            str(jax.config.jax_default_prng_impl),
            jax.config.jax_enable_x64,
        ]
        self._identity = None if own_task else settings
        self.genome = loading.build_genome(config, task)
        self.algorithm = loading.build_algorithm(config, self.genome)
        work = config["population"] * task.training.size
        devices = jax.local_devices()[: max(1, work // RUNS_PER_CORE)]
        shared = len(devices) > 1 and (kernel.is_wide() or len(devices) >= 2 * config["runs"])
        self.mesh = Mesh(np.array(devices), "devices") if shared else None
        self.workers = 1 if shared or kernel.is_wide() else min(kernel.cores(), config["runs"])
        self.width = max(1, min(config["runs"], _ACCELERATOR_RUNS // work)) if kernel.is_wide() else 1
        self._seed = np.uint32(config["seed"])
        self._blank = blank(self.genome)
        self._start = jax.jit(lambda seed, run: loop.start(self.algorithm, _key(seed, run), self._blank))
        self.shapes: Progress = self._start.eval_shape(self._seed, np.int32(0))
        self._compilers = ThreadPoolExecutor(thread_name_prefix="jaxevo-compile")
        self._compiled: dict[Any, Future] = {}

    def compile(self) -> None:
        """Trace everything now, the slowest first. Each compiles in the background while the next is traced."""
        number, program = np.int32(0), self._blank
        self._prepare_advance(self.width)
        self._prepare("start", self._start, (number,), self.shapes, self.mesh)
        self._prepare("validate", partial(_validate, self.task), (number, number, program, np.True_), _empty(Verdict))
        self._prepare(
            "shrink", partial(_shrink, self.task, self.genome), (number, number, program, number, np.True_), program
        )

    def start(self, run: int) -> Progress:
        return self._call("start", np.int32(run))

    def advance(self, orders: Sequence[Order]) -> tuple[list[Block], float]:
        """Advance at most `width` runs, and time it. Few widths are compiled; a spare place has nothing to do."""
        width = min(self.width, 1 << (len(orders) - 1).bit_length())
        if width not in self._compiled:
            self._prepare_advance(width)
        idle = (*orders[0][:2], np.int32(0), np.int32(0))
        self._compiled[width].result()  # Waiting for the compiler is no part of a run's time.
        began = time.perf_counter()
        blocks = jax.block_until_ready(self._call(width, [*orders, *[idle] * (width - len(orders))]))
        return blocks[: len(orders)], time.perf_counter() - began

    def validate(self, run: int, attempt: int, program: Any, thorough: bool = False) -> Verdict:
        """Each attempt of a run has cases of its own."""
        return jax.device_get(self._call("validate", np.int32(run), np.int32(attempt), program, np.bool_(thorough)))

    def shrink(self, run: int, attempt: int, program: Any, generations: int, polish: bool = False) -> Any:
        return jax.device_get(
            self._call("shrink", np.int32(run), np.int32(attempt), program, np.int32(generations), np.bool_(polish))
        )

    def _prepare_advance(self, width: int) -> None:
        orders = [(np.int32(0), self.shapes, np.int32(0), np.int32(0))] * width
        blocks = [(self.shapes, _empty(Measures), 0)] * width
        self._prepare(width, partial(_advance, self.task, self.algorithm), (orders,), blocks, self.mesh)

    def _prepare(self, name: Any, function: Callable, arguments: tuple, results: Any, mesh: Mesh | None = None) -> None:
        everywhere: Any = mesh and NamedSharding(mesh, PartitionSpec())
        arguments = (self._seed, *arguments)
        identity = self._identity and [self._identity, name, mesh and mesh.size, kernel.is_wide()]
        with jax.set_mesh(mesh):
            function = traces.traced(function, arguments, results, identity)
            lowered = jax.jit(function, in_shardings=everywhere, out_shardings=everywhere).lower(*arguments)
        self._compiled[name] = self._compilers.submit(lowered.compile)

    def _call(self, name: Any, *arguments: Any) -> Any:
        return self._compiled[name].result()(self._seed, *arguments)


def _empty(record: Any) -> Any:
    return record(*[0] * len(record._fields))


def _key(seed: Array, run: Array) -> Array:
    return jax.random.fold_in(jax.random.key(seed), run)


def _advance(task: Task, algorithm: Any, seed: Array, orders: list[Order]) -> list[Block]:
    def one(run: Array, *arguments: Any) -> Block:
        return loop.advance(task, algorithm, _key(seed, run), *arguments)

    if len(orders) == 1:
        return [one(*orders[0])]
    blocks = jax.vmap(one)(*kernel.stack(*orders))
    return [kernel.at(blocks, index) for index in range(len(orders))]


def _validate(task: Task, seed: Array, run: Array, attempt: Array, *arguments: Any) -> Verdict:
    return validate(task, loop.key_for(_key(seed, run), loop.FOR_VALIDATION, attempt), *arguments)


def _shrink(task: Task, genome: Any, seed: Array, run: Array, attempt: Array, *arguments: Any) -> Any:
    return shrink(task, genome, loop.key_for(_key(seed, run), loop.FOR_SHRINKING, attempt), *arguments)
