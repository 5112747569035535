"""Populations on cases: the tuned path that training, replay and the API all take."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, NamedTuple

import jax
from jax import Array

from jaxevo.core import arrays, random, xla
from jaxevo.core.chunks import bounded, chunk, stitched
from jaxevo.core.genome import Programs
from jaxevo.core.kind import Seeded, kind_of
from jaxevo.core.task import Task
from jaxevo.core.world import Case, State
from jaxevo.evaluation.fast import lanes, lockstep, tape  # noqa: F401  Each registers its world's shortcut.
from jaxevo.evaluation.interpreter import Observe, tuned

_RUNS_PER_CORE = 1024  # With fewer runs than this, handing them to another core takes longer than running them.


class Outcome(NamedTuple):
    """How each program did on each case.

    Attributes:
        errors: [programs, cases], as the task's `errors` gives them. Lower is better.
        steps: int32[programs, cases], the steps of each run. They are 0 for kinds that take none, such as `dfa`.
    """

    errors: Array
    steps: Array


def cores_for(task: Task, runs: int) -> int:
    """How many cores it pays to wake for this many runs."""
    return max(1, int(runs * task.world.cost_of_run) // _RUNS_PER_CORE)


def evaluate(task: Task, programs: Programs, cases: Case, key: Array | None = None) -> Outcome:
    """Run every program on every case.

    Called directly, it uses every CPU core. Inside `jit`, or under `jax.set_mesh`, it uses the devices of the
    mesh, or one device if none is set. A large population is run in chunks, which changes no result.

    Args:
        task: Its world, `errors` and budget are used. Programs never play each other here.
        programs: A population of one kind, as from `parse` or an algorithm's `ask`.
        cases: Stacked cases, as from `task.cases_from(inputs)` or `task.training.sample(key)`.
        key: A JAX key for programs that draw, such as weighted ones; `jax.random.key(0)` by default.

    Returns:
        An `Outcome`, whose arrays have the shape [programs, cases].

    >>> import jaxevo
    >>> task = jaxevo.load_task("fill")
    >>> programs = jaxevo.parse(["fsa\\nstate 1\\n R1 == 0 -> 1 write1\\n R1 == 1 -> 1 right"], task)
    >>> evaluate(task, programs, task.cases_from(["101", "0"])).steps.tolist()
    [[4, 2]]
    """
    total = arrays.count(programs)
    threads = min(xla.cores(), total, cores_for(task, total * arrays.count(cases)))
    traced = any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves((programs, cases, key)))
    if threads < 2 or traced or xla.is_vectorised() or not jax.sharding.get_abstract_mesh().empty:
        if traced or not (options := xla.compiler_options()):
            return _evaluator()(task, programs, cases, key)
        with jax.core.eval_context():  # Only an outermost call takes options, and a caller's `jit` may be tracing.
            return _evaluator(**options)(task, programs, cases, key)
    return _evaluate_in_threads(task, programs, cases, key, threads)


@partial(jax.jit, static_argnums=0)
def finish(task: Task, programs: Programs, cases: Case, key: Array | None = None) -> tuple[Outcome, State]:
    """Run every program on every case as `evaluate` does, with the same arguments, and keep the final states too.

    Returns:
        The `Outcome`, and the world's state at the end of each run, with the leading axes [programs, cases].
    """
    seeded = with_draws(programs, _or_default(key))
    (errors, states), steps = run(task, lambda case, state: (task.errors(case, state), state), seeded, cases)
    return Outcome(errors, steps), states


@cache
def _evaluator(**options: Any) -> Callable[..., Outcome]:
    return jax.jit(_evaluate, static_argnums=0, compiler_options=options)


def _evaluate(task: Task, programs: Programs, cases: Case, key: Array | None) -> Outcome:
    return Outcome(*run(task, task.errors, with_draws(programs, _or_default(key)), cases))


def run(task: Task, observe: Observe, programs: Programs, cases: Case) -> tuple[Any, Array]:
    """What `observe` keeps of every run, and its steps; under a trace, for programs that have their draws."""
    budgets = budgets_of(task, programs, cases)
    return arrays.sharded(
        partial(bounded, partial(kind_of(programs).run or tuned, task.world, observe)), programs, cases, budgets
    )


def budgets_of(task: Task, programs: Programs, cases: Case) -> Array:
    """The steps that programs of this kind have for each case, int32[cases]."""
    return jax.vmap(lambda case: task.steps_allowed(case, kind_of(programs).step_factor))(cases)


def draws(programs: Programs) -> bool:
    """Whether this kind of program leaves something to chance."""
    return kind_of(programs).draws


def with_draws(programs: Programs, key: Array) -> Programs:
    """Give each program that draws a seed of its own, before the population is split up."""
    return (
        Seeded(programs, random.bits(random.split_array(key, arrays.count(programs)))) if draws(programs) else programs
    )


def _or_default(key: Array | None) -> Array:
    return jax.random.key(0) if key is None else key


def _evaluate_in_threads(task: Task, programs: Programs, cases: Case, key: Array | None, threads: int) -> Outcome:
    """XLA runs one thread's calls in turn, but different threads' at once; so this needs no extra JAX devices."""
    total = arrays.count(programs)
    size, device = -(-total // threads), jax.default_device.value

    def part(start: int) -> Outcome:
        with jax.default_device(device):  # The caller's, since a thread has its own.
            return _evaluate_slice(task, size, programs, cases, key, start)

    others = [_pool().submit(part, start) for start in range(size, total, size)]
    return _gather(total, part(0), *(other.result() for other in others))


@partial(jax.jit, static_argnums=0)
def _gather(total: int, *parts: Outcome) -> Outcome:
    return stitched(arrays.join(*parts), total, arrays.count(parts[0]))


@partial(jax.jit, static_argnums=(0, 1))
def _evaluate_slice(task: Task, size: int, programs: Programs, cases: Case, key: Array | None, start: int) -> Outcome:
    return Outcome(*run(task, task.errors, chunk(with_draws(programs, _or_default(key)), start, size), cases))


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(xla.cores(), thread_name_prefix="jaxevo")
