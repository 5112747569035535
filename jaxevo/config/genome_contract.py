"""What a user's operators and kind of program must be like: each is traced once, and then tried on random programs."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.config.contract import check_leaves, described
from jaxevo.core import arrays, random
from jaxevo.core.checks import InputError, prefixed
from jaxevo.core.genome import Genome, Origin, Program
from jaxevo.core.kind import Kind, Seeded, bundled, kind_of, trim
from jaxevo.core.parameters import bind
from jaxevo.core.registers import readings_of
from jaxevo.core.task import Task
from jaxevo.core.user_errors import explaining, place_of
from jaxevo.genomes.direct import Conditional, Weighing
from jaxevo.genomes.table import Direct, Machine, lower
from jaxevo.genomes.verification import check_programs

_PROGRAMS, _ROUNDS = 100, 3  # Each round varies the programs of the one before.
# What each operator takes after its key, given two programs.
_ARGUMENTS: dict[str, Callable[[Program, Program], tuple]] = {
    "random": lambda one, other: (),
    "mutate": lambda one, other: (one,),
    "cross": lambda one, other: (one, other),
    "simplify": lambda one, other: (one,),
    "tighten": lambda one, other: (one,),
    "renew": lambda one, other: (one,),
    "mutate_at": lambda one, other: (one, jnp.int32(1)),
    "mutate_by": lambda one, other: (one, jnp.int32([2, 2])),
}


def checked_genome(genome: Genome, task: Task | None = None) -> Genome:
    """A genome as a search takes it, in which the user's operators get keys that all of `jax.random` accepts.

    It raises an `InputError` that names the operator, its file and line, and the fault, if one cannot be traced,
    returns other arrays than `random` does, or writes an invalid program among a few hundred. The last needs the task,
    which by default is the one that `load_genome` was given. A bundled genome is returned at once, as it is.
    """
    if not isinstance(genome, Genome):
        raise InputError(f"a genome must be a name, a .py file or a jaxevo.Genome, not {type(genome).__name__}")
    given = {name: field for name, field in genome._asdict().items() if name in _ARGUMENTS}
    for name, operator in given.items():
        if not callable(operator) and (operator is not None or name in ("random", "mutate", "cross")):
            raise InputError(f"Genome.{name} is {operator!r:.60}, but must be a function")
    own = {name: operator for name, operator in given.items() if operator and not _is_bundled(operator)}
    task = task or genome.origin.task
    if not own and task is genome.origin.task:
        return genome
    model = _traced("random", genome.random, random.standard(random.key(0)))
    with prefixed(f"{_place('random', genome.random)} returns no program: "):
        kind = kind_of(model)
    for name, operator in own.items():
        _check_shapes(name, operator, model)
    if genome.tighten and not kind.states:
        raise InputError("Genome.tighten takes a state away, so its Kind needs `states`")
    wrapped = {name: bind(_with_standard_key, operator, jit=False) for name, operator in own.items()}
    genome = Genome._make((genome._asdict() | wrapped).values())  # `_replace` would drop these operators' variants.
    if task:
        if kind.act or kind.lower:
            task.world.as_acting()
        if kind.name not in bundled():
            _check_kind(kind, model, task.world)
        _try_out(genome, own, task.world)
    return genome._replace(origin=Origin(task))


def _with_standard_key(operator: Callable, key: Array, *arguments: Any) -> Any:
    # A Python number among the results would change its type from one turn of a loop to the next.
    made = operator(random.standard(key), *arguments)
    made = jax.tree.map(lambda leaf: lax.convert_element_type(leaf, jnp.result_type(leaf)), made)
    return tuple(made) if type(made) is list else made


def _innermost(function: Any) -> Any:
    function = inspect.unwrap(function)
    return _innermost(function.func) if isinstance(function, partial) else function


def _is_bundled(operator: Callable) -> bool:
    return (_innermost(operator).__module__ or "").startswith("jaxevo.")


def _place(name: str, function: Callable) -> str:
    return f"{place_of(_innermost(function))}{name}"


def _traced(name: str, function: Callable, *arguments: Any) -> Any:
    with explaining(_place(name, function)):
        return jax.eval_shape(lambda *arguments: function(*arguments), *arguments)


def _check_shapes(name: str, operator: Callable, model: Program) -> None:
    made = _traced(name, operator, random.standard(random.key(0)), *_ARGUMENTS[name](model, model))
    with prefixed(f"{_place(name, operator)} "):
        if name == "cross" and (type(made) not in (tuple, list) or len(made) != 2):
            raise InputError(f"returns {described(made)}, but must return two children")
        for child in made if name == "cross" else [made]:
            _check_alike("program", model, child, "`random`")


def _check_kind(kind: Kind, model: Program, world: Any) -> None:
    for name, count in (("size", kind.program.size), ("Kind.states", kind.states)):  # type: ignore[attr-defined]
        if count:
            _check_whole(_place(name, count), "its result", _traced(name, count, model))
    with explaining(_place("Kind.trim", kind.trim)):
        trimmed = jax.eval_shape(lambda program: trim(program, world), model)
    with prefixed(f"{_place('Kind.trim', kind.trim)} "):
        _check_alike("program", model, trimmed, "`random`")
    if kind.run:
        return
    if kind.act:
        _check_act(kind.act, kind.first_memory, model, np.zeros(len(world.registers), readings_of(world).dtype))
    with explaining(place := _place("Kind.lower", kind.lower or lower)):
        machine = jax.eval_shape(lambda one: lower(Seeded(one, np.uint32(0)) if kind.draws else one, world), model)
    if not isinstance(machine, Machine | Direct | Conditional | Weighing):
        raise InputError(f"{place} returns {described(machine)}, but must return a machine of jaxevo.genomes.table")


def _check_act(act: Callable, first_memory: Callable | None, model: Program, registers: np.ndarray) -> None:
    memory = _traced("Kind.first_memory", first_memory, model) if first_memory else np.int32(0)
    made, place = _traced("act", act, model, memory, registers), _place("act", act)
    if type(made) is not tuple or len(made) != 2:
        raise InputError(f"{place} returns {described(made)}, but must return the memory and an action")
    _check_whole(place, "the action", made[1])
    if not first_memory:
        return _check_whole(place, "without Kind.first_memory, the memory", made[0])
    with prefixed(f"{place} "):
        _check_alike("memory", memory, made[0], "`first_memory`")


def _check_whole(place: str, what: str, value: Any) -> None:
    if not isinstance(value, jax.ShapeDtypeStruct) or value.shape or not jnp.issubdtype(value.dtype, jnp.integer):
        raise InputError(f"{place} gives {described(value)}, but {what} must be one whole number")


def _check_alike(name: str, before: Any, after: Any, source: str) -> None:
    if jax.tree.structure(before) != jax.tree.structure(after):  # type: ignore[operator]
        raise InputError(f"returns {described(after)}, but must return a {name} as {source} does: {described(before)}")
    check_leaves(name, before, after, source)


def _try_out(genome: Genome, own: dict[str, Callable], world: Any) -> None:
    """Check random programs, and then their children by each of the user's operators, and the children of those."""
    operators, seeds = genome._asdict(), np.arange((1 + _ROUNDS) * _PROGRAMS, dtype=np.uint32).reshape(-1, _PROGRAMS)

    def trial(name: str) -> Callable[[np.ndarray, Any], Any]:
        def vary(item: tuple) -> Any:
            made = operators[name](random.key(item[0]), *_ARGUMENTS[name](*item[1:]))
            return arrays.stack(*made) if name == "cross" else arrays.stack(made)

        def run(seeds: np.ndarray, parents: Any) -> Any:
            with explaining(place):
                made = jax.device_get(
                    compiled((seeds, parents, jax.tree.map(partial(np.roll, shift=1, axis=0), parents)))
                )
            with prefixed(f"{place} writes an invalid program: "):
                check_programs(arrays.flatten(made), world)
            return jax.tree.map(lambda leaf: leaf[:, 0], made)

        place, compiled = _place(name, own.get(name) or operators[name]), jax.jit(partial(lax.map, vary))
        return run

    first = trial("random")(seeds[: _ROUNDS if "random" in own else 1].ravel(), None)
    for name in own:
        if name != "random":
            run, programs = trial(name), arrays.first(first, _PROGRAMS)
            for turn in seeds[1:]:
                programs = run(turn + seeds.size, programs)
