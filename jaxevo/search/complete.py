"""All that follows from an algorithm's `init`, `ask` and `tell`: its generation, its report and its population."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxevo.core import arrays
from jaxevo.core.algorithm import Algorithm, Newcomers, Report, replace_ranked, report_of
from jaxevo.core.checks import InputError
from jaxevo.core.genome import Programs
from jaxevo.core.parameters import bind
from jaxevo.search.scoring import Scorer


class Tracked(NamedTuple):
    """The state of an algorithm that leaves its population, or its initial programs, to `completed`."""

    own: Any
    batch: Programs  # The last that was scored; zeros at first.
    initial: Newcomers | None  # None if there are none, or if the algorithm places them itself.
    entered: Array  # int32[], how many of them have been scored


def completed(algorithm: Algorithm) -> Algorithm:
    """The same search with `members`, and with an `init` that takes initial programs. A complete one is unchanged."""
    if algorithm.members and takes(algorithm.init, "initial"):
        return algorithm
    if algorithm.generation or algorithm.archive or algorithm.front:
        raise InputError(
            "an Algorithm with `generation`, `front` or `archive` also needs `members` and init(key, initial=None)"
        )
    init, ask, tell, members = (bind(function, algorithm, jit=False) for function in (_init, _ask, _tell, _members))
    return algorithm._replace(init=init, ask=ask, tell=tell, members=members)


def next_generation(
    algorithm: Algorithm, key: Array, state: Any, score: Scorer, migrants: Newcomers | None = None
) -> tuple[Any, Report]:
    """The state after one generation on the cases of `score`, and its report."""
    if algorithm.generation:
        return algorithm.generation(key, state, score, **({"migrants": migrants} if migrants else {}))
    for_ask, for_tell = keys_of(algorithm, key)
    programs, state = asked(algorithm, for_ask, state, score, migrants)
    state, report = told(algorithm, for_tell, state, programs, *score(programs))
    return state, report._replace(evaluations=jnp.maximum(report.evaluations, algorithm.least_evaluations))


def keys_of(algorithm: Algorithm, key: Array) -> tuple[Array, Array]:
    """The keys for `ask` and `tell`, from a generation's. An algorithm with its own `generation` splits that itself."""
    return (key, key) if algorithm.generation else tuple(jax.random.split(key))  # type: ignore[return-value]


def asked(
    algorithm: Algorithm, key: Array, state: Any, score: Scorer | None = None, migrants: Newcomers | None = None
) -> tuple[Programs, Any]:
    """`ask`. Unless it places migrants itself, they replace the last programs of its batch."""
    programs, state = _call(algorithm.ask, key, state, score=score, migrants=migrants)
    if migrants and not takes(algorithm.ask, "migrants"):
        programs = replace_ranked(programs, migrants, jnp.arange(arrays.count(programs))[::-1])
    return programs, state


def told(
    algorithm: Algorithm, key: Array, state: Any, programs: Programs, errors: Array, steps: Any = None, **more: Any
) -> tuple[Any, Report]:
    """`tell`, with a report whether or not it returns one."""
    state, found = split_result(state, _call(algorithm.tell, key, state, programs, errors, steps=steps, **more))
    return state, found if isinstance(found, Report) else report_of(programs, errors, steps, metrics=found)


def split_result(before: Any, result: Any) -> tuple[Any, Report | Mapping | None]:
    """What `tell` returned, as its state and its report or metrics. A state may itself be such a pair."""
    pair = type(result) is tuple and len(result) == 2 and isinstance(result[1], Report | Mapping)
    return result if pair and jax.tree.structure(result) != jax.tree.structure(before) else (result, None)  # type: ignore[operator]


def takes(function: Callable, name: str) -> bool:
    """Whether the function has an argument of this name."""
    return name in inspect.signature(function).parameters


def offered(function: Callable, **optional: Any) -> dict[str, Any]:
    """Those of the optional arguments that the function takes."""
    return {name: value for name, value in optional.items() if takes(function, name)}


def _call(function: Callable, *arguments: Any, **optional: Any) -> Any:
    return function(*arguments, **offered(function, **optional))


def _init(algorithm: Algorithm, key: Array, initial: Newcomers | None = None) -> Tracked:
    # As arrays, since a checkpoint and a compiled loop need a dtype for each of Python's numbers.
    own = jax.tree.map(_array, _call(algorithm.init, key, initial=initial))
    batch = jax.tree.map(jnp.zeros_like, jax.eval_shape(lambda: asked(algorithm, key, own)[0]))
    return Tracked(own, batch, None if takes(algorithm.init, "initial") else initial, jnp.int32(0))


def _array(leaf: Any) -> Array:
    return jnp.asarray(leaf, jnp.asarray(leaf).dtype)


def _ask(
    algorithm: Algorithm, key: Array, state: Tracked, score: Scorer | None = None, migrants: Newcomers | None = None
) -> tuple[Programs, Tracked]:
    """Initial programs take the places of the first that are asked for, over as many generations as they need."""
    programs, own = asked(algorithm, key, state.own, score, migrants)
    if state.initial:
        places = state.entered + jnp.arange(arrays.count(programs))
        given = arrays.take(state.initial.programs, places % arrays.count(state.initial.programs))
        programs = arrays.choose(places < state.initial.members, given, programs)
        state = state._replace(entered=jnp.minimum(places[-1] + 1, state.initial.members))
    return programs, state._replace(own=own)


def _tell(
    algorithm: Algorithm, key: Array, state: Tracked, programs: Programs, errors: Array, steps: Any = None
) -> tuple[Tracked, Report]:
    own, report = told(algorithm, key, state.own, programs, errors, steps)
    return state._replace(own=jax.tree.map(_array, own), batch=programs), report


def _members(algorithm: Algorithm, state: Tracked) -> Programs:
    return algorithm.members(state.own) if algorithm.members else state.batch
