"""What a task must be like, checked by tracing each of its functions once. Nothing is compiled or run."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.core.checks import InputError, prefixed, quoted, within
from jaxevo.core.registers import Register, is_real, registers_of
from jaxevo.core.task import Sampler, Task
from jaxevo.core.user_errors import explaining, place_of
from jaxevo.core.world import BaseWorld, Case, State, World
from jaxevo.worlds.declarations import check_names, check_readings, check_registers

_RULES = ("reset", "sense", "step", "ended")
_NUMBERS = (jax.Array, np.ndarray, np.number, np.bool_, int, float)


def check_shapes(task: Task) -> jax.stages.Traced:
    """Raise an `InputError` at the first fault. What is returned is a trace of all that a search computes of a task."""
    if not isinstance(task, Task):
        raise InputError(f"a task must be a name, a .py file or a jaxevo.Task, not {type(task).__name__}")
    if not isinstance(task.world, BaseWorld):
        raise InputError(f"Task.world is {task.world!r:.60}, but must be an instance of a World, as in Corridor()")
    if has_own_rules(task.world):
        with prefixed(f"{type(task.world).__name__}: "):
            check_declarations(task.world.as_acting())
    if task.population_errors is not None and not callable(task.population_errors):
        raise InputError("Task.population_errors must be a function of (key, programs, cases), or None")
    if task.max_steps is not None:
        within("max_steps", task.max_steps, 1)
    if task.averaged_over is not None:
        within("Task.averaged_over", task.averaged_over, 1, whole=True)
    samplers = {"training": task.training, "validation": task.validation} | ({"test": task.test} if task.test else {})
    for name, sampler in samplers.items():
        if not isinstance(sampler, Sampler) or not isinstance(sampler.size, Integral) or not callable(sampler.draw):
            raise InputError(f"Task.{name} must be jaxevo.Sampler(size, draw), or jaxevo.listed(cases)")
        within(f"the size of Task.{name}", sampler.size, 0 if task.hopeless else 1)

    def everything(seed: Array, index: Array, action: Array) -> list:
        key = jax.random.key(seed)
        return [_one_case(task, name, one, key, index, action) for name, one in samplers.items() if one.size]

    return jax.jit(everything).trace(np.uint32(0), np.int32(0), np.int32(0))


def has_own_rules(world: BaseWorld) -> bool:
    """Whether a user wrote it. The bundled worlds have tests of their own."""
    modules = (getattr(getattr(world, rule), "__module__", "") for rule in _RULES)
    return world.takes_actions and not all(module.startswith("jaxevo.") for module in modules)


def check_declarations(world: World) -> None:
    registers, actions = getattr(world, "registers", None), getattr(world, "actions", None)  # Perhaps left out.
    check_registers(registers)
    if world.readings is not None:
        check_readings(world.readings, registers_of(world))
    if not _all(actions, lambda name: isinstance(name, str)):
        raise InputError('actions must list names, as in ("left", "right"), or ("go",) for a single one')
    with prefixed("among the actions, "):
        check_names("actions", world.actions)


def _all(items: Any, holds: Callable[[Any], bool]) -> bool:
    return isinstance(items, Sequence) and not isinstance(items, str) and all(map(holds, items))


def _one_case(task: Task, name: str, sampler: Sampler, key: Array, index: Array, action: Array) -> list:
    case = called(f"Task.{name}'s draw", sampler.draw, check_arrays, key, index)
    if sampler.size > 1 and not any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(case)):
        raise InputError(
            f"{place_of(sampler.draw)}Task.{name}'s draw gives every case the same value. It runs only once, to be "
            "compiled, so draw with jax.random and its key, not with random or numpy.random"
        )
    case = jax.tree.map(jnp.asarray, case)
    found = [case, *(called(f"Task.{of}", getattr(task, of), _number, case) for of in ("budget", "full_score"))]
    given = [of for of in ("quick_budget", "auxiliary") if getattr(task, of)]
    found += [called(f"Task.{of}", getattr(task, of), check_arrays, case) for of in given]
    steps = task.world.takes_actions and not task.world.driven_from_host
    state, *readings = _step(task.world, case, action) if steps else [task.world.example_state(case)]
    if state is None:
        return found
    found += [state, readings, called("Task.errors", task.errors, _number, case, state)]
    if task.guide:
        found += [called("Task.guide", task.guide, check_arrays, case, state)]
    for aim, function in task.objectives.items() if isinstance(task.objectives, Mapping) else ():
        found += [called(f"objective {quoted(aim)}", function, check_arrays, case, state)] if callable(function) else []
    measures = [measure for one in task.descriptors if callable(measure := getattr(one, "measure", None))]
    return found + [called("a descriptor", measure, check_arrays, case, state) for measure in measures]


def _step(world: World, case: Case, action: Array) -> list:
    """The state after a step, and all else that the world computes."""
    first = called("reset", world.reset, check_arrays, case)
    ends = called("ended", world.ended, _flag, first)
    first = jax.tree.map(lambda leaf: leaf if isinstance(leaf, jax.core.Tracer) else _unknown(leaf), first)
    registers = called("sense", world.sense, lambda found: _registers(found, registers_of(world)), first)
    # A copy, since a step may change a dict in place.
    second = called(
        "step", world.step, lambda state: check_alike(first, state), jax.tree.map(lambda x: x, first), action
    )
    second = jax.tree.map(_unknown, second)
    return [second, ends, registers, called("ended", world.ended, _flag, second)]


def _unknown(leaf: Any) -> Array:
    """In a loop even a constant is traced."""
    return jax.lax.optimization_barrier(jnp.asarray(leaf))


def called(name: str, function: Callable, check: Callable[[Any], None], *arguments: Any, **keywords: Any) -> Any:
    """The result of a user's function. What it raises, or `check` raises of its result, names it and its place."""
    with explaining(f"{place_of(function)}{name}"):
        result = function(*arguments, **keywords)
    with prefixed(f"{place_of(function)}{name} "):
        check(result)
    return result


def check_arrays(value: Any) -> None:
    """A result must be a pytree of arrays and numbers."""
    if not (leaves := jax.tree.leaves(value)):
        raise InputError("returns nothing, but must return arrays or numbers")
    for leaf in leaves:
        if not isinstance(leaf, _NUMBERS) or (isinstance(leaf, np.ndarray) and leaf.dtype.kind not in "biuf"):
            raise InputError(
                f"returns a {type(leaf).__name__}, but may return only arrays and numbers: alone, or in a tuple, "
                "a dict, a NamedTuple or a dataclass under @jax.tree_util.register_dataclass"
            )


def _number(value: Any) -> None:
    if not isinstance(value, _NUMBERS) or np.shape(value):
        raise InputError(f"returns {described(value)}, but must return one number, such as a sum")
    if np.dtype(jnp.result_type(value)).kind not in "if":
        raise InputError(f"returns {described(value)}, but must return a signed number; add .astype(int)")


def _flag(value: Any) -> None:
    if isinstance(value, bool):  # `~True` is -2.
        raise InputError("returns a Python bool; wrap it in jnp.bool_(...)")
    if not isinstance(value, _NUMBERS) or np.shape(value) or jnp.result_type(value) != jnp.bool_:
        raise InputError(f"returns {described(value)}, but must return one bool, such as a comparison")


def _registers(value: Any, registers: Sequence[Register]) -> None:
    count = len(registers)
    values = value if isinstance(value, tuple | list) else [*value] if np.ndim(value) == 1 else []
    if len(values) != count or not all(isinstance(one, _NUMBERS) and not np.shape(one) for one in values):
        raise InputError(
            f"returns {described(value)}, but must return {count} value{'s' * (count > 1)} in a row, one for each "
            "of `registers`, as in jnp.array([a, b])"
        )
    allowed = (jnp.int32, jnp.bool_, jnp.float32)[: 2 + is_real(registers)]
    if any(jnp.result_type(one) not in allowed for one in values):
        mend = "float32; add .astype(float)"
        if not is_real(registers):
            mend = "int32; add .astype(int), or declare a real register with floats, as in (0.0, 1.0)"
        raise InputError(f"returns {described(value)}, but these registers are {mend}")


def check_alike(before: State, after: State, maker: str = "reset") -> None:
    """A state must keep the form in which the function `maker` returned it."""
    check_arrays(after)
    if jax.tree.structure(before) != jax.tree.structure(after):  # type: ignore[operator]
        raise InputError(f"returns {described(after)}, but must keep the form that {maker} gives: {described(before)}")
    check_leaves("state", before, after, maker)


def check_leaves(name: str, before: Any, after: Any, maker: str) -> None:
    """In two pytrees of one structure, called `name`, each array must keep the dtype and shape that `maker` gave it."""
    for (path, old), new in zip(jax.tree.leaves_with_path(before), jax.tree.leaves(after), strict=True):
        if described(old) != described(new):
            raise InputError(
                f"turns {name}{jax.tree_util.keystr(path)} from {described(old)} into {described(new)}, but every "
                f"array must keep the dtype and shape that {maker} gives it"
            )


def described(value: Any) -> str:
    """The form of a value, such as `tuple(int32[3], float32)`, for a message."""
    if isinstance(value, (*_NUMBERS, jax.ShapeDtypeStruct)):
        return f"{jax.typeof(value).dtype}{list(np.shape(value)) or ''}"
    if isinstance(value, tuple | list | dict):
        items = [f"{k}: {described(v)}" for k, v in value.items()] if isinstance(value, dict) else map(described, value)
        return f"{type(value).__name__}({', '.join(items):.120})"
    return "nothing" if value is None else f"a {type(value).__name__}"
