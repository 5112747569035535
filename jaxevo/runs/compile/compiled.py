"""The functions of a search, compiled once for all its runs and for all values of its traced parameters."""

import dataclasses
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxevo.core import arrays, random, xla
from jaxevo.core.algorithm import Newcomers
from jaxevo.core.genome import Programs, members
from jaxevo.core.kind import kind_of
from jaxevo.core.task import Task
from jaxevo.evaluation.firing import most_parts
from jaxevo.evaluation.population import with_draws
from jaxevo.evaluation.strays import stray_reading
from jaxevo.runs.compile import cache, clock, distributed, placement
from jaxevo.runs.compile.parts import Parts, taken_apart
from jaxevo.search import loop, shrinking, studies, walking
from jaxevo.search.loop import Block, Progress
from jaxevo.search.scoring import Scorer
from jaxevo.search.validation import ValidationResult, compare, most_runs, validate

_COMPILERS = ThreadPoolExecutor(thread_name_prefix="jaxevo-compile")
_TRACING = threading.RLock()  # Two threads that trace only take turns, and may then trace the same twice.
_DATA: ContextVar[list[Any]] = ContextVar("data")  # The task's, as arguments of the function that is being traced.


class RunId(NamedTuple):
    """The first argument of every compiled function. The run's key and its problem follow from it."""

    seed: np.uint32
    parameters: list[Any]
    number: np.int32


class Function:
    """A function that is compiled in the background, for a device and a mesh. The rest is as for `cache.traced`.

    Every call also passes the task's `data`, which the function finds in `_DATA`.
    """

    def __init__(
        self, function: Callable, arguments: tuple, results: Any, where: tuple[Any, Any], identity: Any, data: list
    ) -> None:
        self._trace = partial(_lowered, function, (data, *arguments), results, *where, identity, xla.vectorised.value)
        self._compiled: Future | None = None
        self.arguments = arguments

    def prepare(self) -> Future:
        """Trace it now, if that has not been done, and start compiling."""
        if self._compiled is None:
            with _TRACING:
                self._compiled = self._compiled or _COMPILERS.submit(self._trace())
        return self._compiled

    def __call__(self, *arguments: Any) -> Any:
        with clock.paused():
            compiled = self.prepare().result()
        return compiled(*arguments)


def _lowered(
    function: Callable, arguments: tuple, results: Any, device: Any, mesh: Mesh | None, identity: Any, vectorised: bool
) -> Callable[[], Callable]:
    def with_data(data: list, *arguments: Any) -> Any:
        (context := copy_context()).run(_DATA.set, data)
        return context.run(function, *arguments)

    everywhere: Any = mesh and NamedSharding(mesh, PartitionSpec())
    with jax.default_device(device), jax.set_mesh(mesh), xla.vectorised(vectorised):
        traced = cache.traced(with_data, arguments, results, identity and [identity, mesh and mesh.size])
        lowered = jax.jit(traced, in_shardings=everywhere, out_shardings=everywhere).lower(*arguments)
        options = xla.compiler_options()
    return lambda: partial(lowered.compile(options), arguments[0])


class Compiled:
    """`start` and `advance` work on whole populations, where `layout` says. The others run on the host."""

    def __init__(
        self, parts: Parts, blank: Any, population: int, layout: placement.Layout, initial: bool, identity: Any
    ) -> None:
        """`blank` has a program's shapes. With `initial`, `start` takes programs. `identity` is for `cache.traced`."""
        self.layout, self.blank, self._parts, self._identity = layout, blank, parts, identity
        self._template, self._data, parameters = taken_apart(parts)
        self._run = RunId(np.uint32(0), parameters, np.int32(0))
        nobody = jax.tree.map(lambda leaf: np.broadcast_to(leaf, (population, *leaf.shape)), self.blank)
        self.no_programs = Newcomers(nobody, np.int32(0)) if initial else None  # type: ignore[arg-type]
        number, program, verdict = np.int32(0), self.blank, ValidationResult(*[0] * len(ValidationResult._fields))
        start = jax.jit(self._of_run(_start))
        shapes = partial(start.eval_shape, self._run, self.no_programs, number)
        self.shapes: Progress = cache.remembered(identity and [identity, "shapes"], shapes)
        self.start = self._function("start", start, (self._run, self.no_programs, number), self.shapes, large=True)
        self.validate, guiding = self._comparing(_validate, parts.task, verdict), shrinking.guiding(parts.task)
        self.compare = self.validate if guiding is parts.task else self._comparing(_compare, guiding, verdict)
        self.trim = self._on_host(_trim, (program, np.zeros(most_parts(program), bool)), program)
        self.worths = self._on_host(_worths, (number, program), 0)
        self.variants = self._on_host(_variants, (number, program), shrinking.Variants(program, 0))  # type: ignore[arg-type]
        self.walk = self._on_host(_walk, (number, program, number, np.zeros(walking.HARD, np.int32)), program)
        self.test = self._on_host(_test, (program,), verdict)
        self.strays = self._on_host(_strays, (program,), (0, 0))
        self.tighten = self._on_host(_tighten, (number, program), program, population)
        self._advances = {width: self._advance(width) for width in layout.widths}
        self._later: dict[Any, Function] = {}

    def prepare_search(self) -> None:
        """What the first generation needs, the slowest first. Each compiles while the next is traced."""
        self._advances[self.layout.width].prepare()
        self.start.prepare()

    def prepare_rest(self, strays: bool, simplifies: bool) -> None:
        task, kind = self._parts.task, kind_of(self.blank)
        edits = simplifies and shrinking.edit_of(self._parts.genome, kind) is not None
        for function in (
            self.trim,
            self.validate,
            *[self.walk if walking.can_walk(task, kind) else self.variants] * edits,
            *[self.test] * bool(task.test),
            *[self.tighten] * task.minimize,
            *[self.strays] * strays,
        ):
            function.prepare()

    def advance(
        self, runs: Sequence[tuple[RunId, Progress, np.int32, np.int32, np.int32]]
    ) -> tuple[list[Block], float]:
        """Give each run's arguments to `loop.advance`, in one call, and time it. A spare place has nothing to do."""
        width = min(width for width in self._advances if width >= len(runs))
        idle = (*runs[0][:2], np.int32(0), *runs[0][3:])
        function = self._advances[width].prepare().result()  # Waiting for the compiler is no part of a run's time.
        began = time.perf_counter()
        if width == 1:
            blocks = [jax.block_until_ready(function(runs[0]))]
        else:  # As whole arrays, since a device takes long over each of thousands of small ones.
            batch = jax.tree.map(lambda *leaves: np.stack(leaves), *runs, *[idle] * (width - len(runs)))
            blocks = members(function(batch))[: len(runs)]
        return blocks, distributed.greatest(time.perf_counter() - began)

    def offspring(self, parents: int, children: int) -> Function:
        arguments, results = (np.int32(0), self.shapes.algorithm), studies.Offspring(0, 0, 0)  # type: ignore[arg-type]
        return self._later.setdefault(
            (parents, children), self._on_host(_offspring, arguments, results, parents, children)
        )

    def extra(self, function: Callable[..., dict[str, Array]]) -> Function:
        """A function of jaxevo's, `(parts, key, problem, program) -> dict`, to call with a run's id and a program."""
        return self._later.setdefault(function, self._on_host(function, (self.blank,), 0))

    def _advance(self, width: int) -> Function:
        def one(arguments: tuple) -> Block:
            return self._of_run(_advance)(*arguments)

        def stacked(leaf: Any) -> jax.ShapeDtypeStruct:
            return jax.ShapeDtypeStruct((width, *leaf.shape), leaf.dtype)

        run, block = (self._run, self.shapes, *[np.int32(0)] * 3), Block(self.shapes, 0, 0, 0, 0)  # type: ignore[arg-type]
        if width == 1:
            return self._function(["advance", width], one, (run,), block, large=True)
        many = partial(arrays.sharded, partial(arrays.inner_map, one))
        return self._function(["advance", width], many, (jax.tree.map(stacked, run),), block, large=True)

    def _comparing(self, function: Callable, task: Task, verdict: ValidationResult) -> Function:
        rival = np.zeros(most_runs(task, self.blank), np.float32)
        return self._on_host(function, (np.int32(0), self.blank, np.float32(0), rival), (verdict, 0))

    def _on_host(self, function: Callable, arguments: tuple, results: Any, *sizes: int) -> Function:
        name, of_run = [function.__name__, *sizes], self._of_run(partial(function, *sizes))
        return self._function(name, of_run, (self._run, *arguments), results, large=False)

    def _function(self, name: Any, function: Callable, arguments: tuple, results: Any, large: bool) -> Function:
        where = (self.layout.device, self.layout.mesh) if large else (placement.host(), None)
        return Function(function, arguments, results, where, self._identity and [self._identity, name], self._data)

    def _of_run(self, function: Callable) -> Callable:
        def call(run: RunId, *arguments: Any) -> Any:
            parts = self._template.filled(_DATA.get(self._data), run.parameters)
            key = loop.run_key(run.seed, run.number)
            return function(parts, key, run.number % parts.task.problem_count, *arguments)

        return call


def _start(parts: Parts, key: Array, problem: Array, initial: Newcomers | None, generation: Array) -> Progress:
    return loop.start(parts.algorithm, key, initial, generation)


def _advance(parts: Parts, key: Array, problem: Array, progress: Progress, *limits: Array) -> Block:
    until, eager_from, allowance = limits
    return loop.advance(parts.task, parts.algorithm, key, progress, until, eager_from, problem, allowance)


def _validate(parts: Parts, key: Array, problem: Array, attempt: Array, *rest: Any) -> tuple[ValidationResult, Array]:
    program, tolerance, rival = rest
    return compare(parts.task, loop.key_for(key, loop.FOR_VALIDATION, attempt), program, tolerance, rival, problem)


def _compare(parts: Parts, *rest: Any) -> tuple[ValidationResult, Array]:
    return _validate(parts._replace(task=shrinking.guiding(parts.task)), *rest)


def _test(parts: Parts, key: Array, problem: Array, program: Any) -> ValidationResult:
    task = dataclasses.replace(parts.task, validation=parts.task.test)  # type: ignore[arg-type]
    return validate(task, loop.key_for(key, loop.FOR_TEST, 0), program, np.float32(np.inf), problem)  # type: ignore[arg-type]


def _strays(parts: Parts, key: Array, problem: Array, program: Any) -> tuple[Array, Array]:
    key = loop.key_for(key, loop.FOR_VALIDATION, 0)
    cases = parts.task.cases_of(parts.task.validation, key, problem)
    return stray_reading(parts.task, with_draws(arrays.stack(program), key), cases)


def _trim(parts: Parts, key: Array, problem: Array, program: Any, chosen: Array) -> Any:
    return shrinking.without(parts.task, loop.key_for(key, loop.FOR_SHRINKING, 0), program, chosen, problem)


def _worths(parts: Parts, key: Array, problem: Array, attempt: Array, program: Any) -> Array:
    key = loop.key_for(key, loop.FOR_VALIDATION, attempt)
    return shrinking.worths(shrinking.guiding(parts.task), key, program, problem)


def _variants(parts: Parts, key: Array, problem: Array, attempt: Array, program: Any) -> shrinking.Variants:
    edit: Any = shrinking.edit_of(parts.genome, kind_of(program))
    return shrinking.variants(parts.task, edit, loop.key_for(key, loop.FOR_SHRINKING, attempt), program, problem)


def _walk(parts: Parts, key: Array, problem: Array, attempt: Array, program: Any, rounds: Array, hard: Array) -> Any:
    edit: Any = shrinking.edit_of(parts.genome, kind_of(program))
    key = loop.key_for(key, loop.FOR_VALIDATION, attempt)
    return walking.walk(parts.task, edit, key, program, rounds, hard, problem)


def _tighten(population: int, parts: Parts, key: Array, problem: Array, attempt: Array, program: Any) -> Programs:
    keys = random.split_array(loop.key_for(key, loop.FOR_SHRINKING, attempt), population)
    return arrays.batch_map(parts.genome.tighten, keys, program)  # type: ignore[arg-type]


def _offspring(
    parents: int, children: int, parts: Parts, key: Array, problem: Array, generation: Array, state: Any
) -> studies.Offspring:
    task, genome, algorithm = parts
    for_scoring, for_children = random.split(loop.key_for(key, loop.FOR_STUDIES, generation), 2)
    score = Scorer(task, loop.cases_in(task, algorithm, key, generation, problem), for_scoring)
    return studies.offspring(genome, for_children, algorithm.members(state), score, parents, children)  # type: ignore[misc]
