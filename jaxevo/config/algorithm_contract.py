"""What a user's algorithm or selection must be like. An algorithm is only traced; a selection is also tried out."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.config.contract import called, check_alike, check_arrays, described
from jaxevo.core import arrays, random
from jaxevo.core.algorithm import Algorithm, Newcomers, Report
from jaxevo.core.checks import InputError
from jaxevo.core.genome import Genome, blank
from jaxevo.core.task import Task
from jaxevo.core.user_errors import place_of
from jaxevo.search.complete import completed, offered, split_result
from jaxevo.search.scoring import Scorer
from jaxevo.search.selection import selected_by

_TRIALS, _MOST_PROGRAMS = 32, 64  # Of a selection's trial.


def check_algorithm(algorithm: Algorithm, genome: Genome, task: Task) -> None:
    """Raise an `InputError` that says what is wrong with an algorithm, where, and what would be right.

    It traces each function once, on the programs of `genome` and the errors of `task`, and runs nothing. `train` and
    `evolve` call it for every algorithm of a user's own.
    """
    if not isinstance(algorithm, Algorithm):
        raise InputError(f"an algorithm must be a jaxevo.Algorithm, not {type(algorithm).__name__}")
    for name in ("init", "ask", "tell", "generation", "members", "archive"):
        if not callable(field := getattr(algorithm, name)) and (field is not None or name in ("init", "ask", "tell")):
            raise InputError(f"Algorithm.{name} is {field!r:.60}, but must be a function")
    completed(algorithm)
    jax.eval_shape(partial(_one_generation, algorithm, blank(genome), task), jax.random.key(0))


def check_selection(selection: Callable, population: int, cases: int) -> None:
    """Raise an `InputError` unless `selection(key, errors, count)` returns `count` indices of programs.

    It is tried on errors of the shape [`population`, `cases`], but for at most 64 programs. They are all different,
    often tied, all equal or infinite.
    """
    programs, rng = min(population, _MOST_PROGRAMS), np.random.default_rng(0)
    errors = rng.random((_TRIALS, programs, cases), np.float32) * 4
    errors[::2], errors[::4], errors[1::4, 0] = errors[::2].round(), 0, np.inf
    trial = partial(jax.lax.map, lambda item: selected_by(selection, item[0], item[1], max(2, programs - 2)))
    chosen = np.asarray(jax.jit(trial)((random.split_array(random.key(0), _TRIALS), errors)))
    if (outside := chosen[(chosen < 0) | (chosen >= programs)]).size:
        raise InputError(
            f"{place_of(selection)}selection returns the index {outside[0]} for {programs} programs, but each must be "
            "from 0 to len(errors) - 1"
        )


def _one_generation(algorithm: Algorithm, program: Any, task: Task, key: Array) -> None:
    score = Scorer(task, task.cases_of(task.training, key, jnp.int32(0)), key)
    nobody = Newcomers(arrays.stack(program), jnp.int32(0))

    def call(name: str, check: Callable[[Any], None], *arguments: Any, **optional: Any) -> Any:
        function = getattr(algorithm, name)
        arguments = jax.tree.map(lambda leaf: leaf, arguments)  # A copy, since it may change a dict in place.
        return called(name, function, check, *arguments, **offered(function, **optional))

    # In a loop even a constant is traced.
    state = jax.lax.optimization_barrier(call("init", _check_state, key, initial=nobody))
    if algorithm.members:
        call("members", partial(_check_batch, program), state)
    if algorithm.generation:
        call("generation", partial(_check_generation, state), key, state, score)
        return
    programs, asked = call("ask", partial(_check_asked, program, state), key, state, score=score, migrants=nobody)
    outcome = score(programs)
    call("tell", partial(_check_told, state), key, asked, programs, outcome.errors, steps=outcome.steps)


def _check_state(state: Any) -> None:
    if jax.tree.leaves(state):  # A random search needs none.
        check_arrays(state)
    if any(jnp.issubdtype(jnp.result_type(leaf), jax.dtypes.prng_key) for leaf in jax.tree.leaves(state)):
        raise InputError("returns a state with a key in it, which no checkpoint can hold. Each call gets a new key")


def _check_same_state(before: Any, after: Any) -> None:
    if jax.tree.leaves(before) or jax.tree.structure(before) != jax.tree.structure(after):  # type: ignore[operator]
        check_alike(before, after, "init")


def _check_batch(program: Any, batch: Any) -> None:
    name = type(program).__name__
    if jax.tree.structure(batch) != jax.tree.structure(program):  # type: ignore[operator]
        raise InputError(f"returns {described(batch)} for its programs, but must return one {name} of stacked arrays")
    rows = np.shape(jax.tree.leaves(batch)[0])[:1]
    for (path, one), leaf in zip(jax.tree.leaves_with_path(program), jax.tree.leaves(batch), strict=True):
        if rows in ((), (0,)) or (np.shape(leaf), jnp.result_type(leaf)) != (rows + one.shape, one.dtype):
            raise InputError(
                f"returns programs{jax.tree_util.keystr(path)} as {described(leaf)}, but it must be "
                f"{one.dtype}[{', '.join(map(str, ('programs', *one.shape)))}]. jax.vmap and arrays.stack make a batch"
            )


def _check_asked(program: Any, state: Any, result: Any) -> None:
    if type(result) not in (tuple, list) or len(result) != 2:
        raise InputError(f"returns {described(result)}, but must return `programs, state`")
    _check_batch(program, result[0])
    _check_same_state(state, result[1])


def _check_told(state: Any, result: Any) -> None:
    after, found = split_result(state, result)
    _check_same_state(state, after)
    if isinstance(found, Report) and np.shape(found.finished):
        raise InputError(f"returns `finished` as {described(found.finished)}, but it must be one bool")
    metrics: Mapping = found.metrics if isinstance(found, Report) else found or {}
    for tag, value in metrics.items():
        if not isinstance(tag, str) or not isinstance(value, Array | np.generic | int | float) or np.shape(value):
            raise InputError(f"returns the metric {tag!r} as {described(value)}, but must name one number by a string")


def _check_generation(state: Any, result: Any) -> None:
    if not isinstance(split_result(state, result)[1], Report):
        raise InputError(f"returns {described(result)}, but must return `state, report`")
    _check_told(state, result)
