"""What `find_target` and `dock` share: where their cases come from, their errors, and their inputs."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo import (
    Descriptor,
    InputError,
    InputFile,
    PlaneWorld,
    Pose,
    Sampler,
    Task,
    arrays,
    bind,
    listed,
    one_of,
    prefixed,
    quoted,
    random,
    read_text,
    within,
)

from .arena_file import ArenaFile, number
from .start_file import parse_start, start_lines

MOST_STARTS = 100_000
_VALIDATION = 2048  # Cases. At 98% right, the share that a result states is within 0.6 points, 19 times in 20.
_LEAST_DRAWN = 1984  # Of those, however many starts are listed.

Objection = Callable[[np.ndarray], str | None]  # What is wrong with a start (x, y, heading), if anything.


class Starts(NamedTuple):
    """The starts of a task."""

    listed: np.ndarray | None  # float[starts, 3]: x, y, heading
    edges: np.ndarray  # The same, for validation: where chance seldom puts a robot.
    draw: Callable[[Array], Any]  # A random case from a key.
    place: Callable[[Pose, Array], Any]  # A case from a start and a key.
    objection: Objection | None  # None if a start alone does not make a case.
    cannot_draw: str = ""  # Why `draw` must not be used.


def robot_task(
    world: PlaneWorld,
    source: Starts,
    *,
    starts: str,
    starts_seed: int,
    cases: int,
    hit_penalty: float,
    tolerance: float,
    formula: str,
    steps: int,
    max_steps: int | None,
) -> Task:
    """Errors are `hit_penalty` a hit, plus what the final distance from the target exceeds `tolerance`.

    With the paper's formula, a distance beyond the tolerance counts whole, and squared.
    """
    one_of("task.formula", formula, ("errors", "paper"))
    within("task.cases", cases, 1, MOST_STARTS)
    within("task.starts_seed", starts_seed, 0, 2**32 - 1)
    within("task.steps", steps, 1)

    def errors(world: PlaneWorld, hit_penalty: Array, tolerance: Array, _: Any, state: Any) -> Array:
        distance = world.distance(state)
        missed = (distance > tolerance) * distance**2 if formula == "paper" else jnp.maximum(distance - tolerance, 0)
        return state.hits * hit_penalty + missed

    def describe(case: Any, state: Any) -> dict[str, Any]:
        x, y, heading = map(_rounded, world.pose(state))
        start, distance = ",".join(str(_rounded(part)) for part in case.start), _rounded(world.distance(state))
        return {"input": start, "x": x, "y": y, "heading": heading % 360, "hits": int(state.hits), "distance": distance}

    def read(inputs: Sequence[str]) -> Any:
        if source.objection is None:
            raise InputError("an input is one start, so it needs one arena: give task.arena=complex, say, or a file")
        return _cases(source, np.array([_read_start(*item, source.objection) for item in enumerate(inputs)]))

    training, validation, test = _samplers(source, starts, starts_seed, cases)
    ends = (
        Descriptor("end y", 0, world.size[1], bind(_end, world, "y", jit=False)),
        Descriptor("end x", 0, world.size[0], bind(_end, world, "x", jit=False)),
    )
    return Task(
        world=world,
        training=training,
        validation=validation,
        test=test,
        errors=bind(errors, world, np.float32(hit_penalty), np.float32(tolerance), jit=False),
        budget=lambda _: steps,
        max_steps=max_steps,
        strict_training=formula != "paper",
        descriptors=ends,
        read=read,
        read_file=start_lines,
        describe=describe,
    )


def _end(world: PlaneWorld, axis: str, _: Any, state: Any) -> Array:
    return world.units(getattr(state, axis))


def read_rectangle(file: ArenaFile) -> tuple[tuple[float, float], tuple[float, float]]:
    """The size, and the target inside it."""
    size, target = file.row("size", "width, height"), file.row("target", "x, y")
    file.require((size > 0).all(), "size", "must be positive")
    complaint = outside(target, (0, 0), size)
    file.require(not complaint, "target", str(complaint))
    return (size[0], size[1]), (target[0], target[1])


def read_starts(file: ArenaFile, objection: Objection) -> np.ndarray:
    starts = file.rows("starts", "x, y, heading", MOST_STARTS)
    file.require(len(starts) > 0, "starts", "is empty, but needs at least one [x, y, heading]")
    file.check_rows("starts", [objection(start) for start in starts])
    return starts


def outside(point: np.ndarray, low: Any, high: Any) -> str | None:
    """A complaint, unless the point is in the box."""
    if ((low <= point[:2]) & (point[:2] <= high)).all():
        return None
    bounds = f"x must be from {low[0]:g} to {high[0]:g}, and y from {low[1]:g} to {high[1]:g}"
    return f"is at ({point[0]:g}, {point[1]:g}), but {bounds}"


def corners(low: Any, high: Any, headings: Sequence[float]) -> np.ndarray:
    return np.array([(x, y, heading) for x in (low[0], high[0]) for y in (low[1], high[1]) for heading in headings])


def anywhere(key: Array, low: Any, high: Any) -> tuple[Array, Array]:
    """A point in a box."""
    x, y = (low[axis] + random.uniform(random.fold_in(key, axis)) * (high[axis] - low[axis]) for axis in range(2))
    return x, y


def _samplers(source: Starts, starts: str, starts_seed: int, cases: int) -> tuple[Sampler, Sampler, Sampler | None]:
    """For training, validation and the test.

    Listed starts are all that a solution must pass, and the test tells how it does on others. Starts that were drawn
    once are validated on others, to see if they suffice.
    """
    name = Path(starts).name  # A count stays one, even if a file has its name.
    choice = name if isinstance(starts, InputFile) and name.isdecimal() else starts.strip().lower()
    is_count = choice.isdecimal() and len(choice) < 10 and 1 <= int(choice) <= MOST_STARTS
    is_file = not (is_count or choice in ("listed", "random"))
    if is_file and (not choice or number(choice) is not None or choice.isalnum()):
        raise InputError(
            f"task.starts is {quoted(starts)}, but must be listed, random, or from 1 to {MOST_STARTS:,}, or a file"
        )
    given = _starts_in(starts, source.objection) if is_file else source.listed if choice == "listed" else None
    fresh = bind(_fresh, source.draw, jit=False)
    if given is not None:
        own = listed(_cases(source, given), traced=True)
        return own, own, None if source.cannot_draw else Sampler(_VALIDATION, fresh)
    if source.cannot_draw:
        raise InputError(source.cannot_draw)
    once, validation = bind(_drawn_once, source.draw, np.uint32(starts_seed), jit=False), fresh
    if count := len(source.edges):
        edge = listed(_poses(source.edges), traced=True).draw
        validation = bind(_edge_or_fresh, source.draw, source.place, edge, np.int32(count), jit=False)
    training = Sampler(int(choice), once, fixed=True) if is_count else Sampler(cases, fresh)
    return training, Sampler(max(_VALIDATION, _LEAST_DRAWN + count), validation), None


def _fresh(draw: Callable, key: Array, _: Array) -> Any:
    return draw(key)


def _drawn_once(draw: Callable, seed: Array, _: Array, index: Array) -> Any:
    return draw(random.fold_in(random.key(seed), index))


def _edge_or_fresh(draw: Callable, place: Callable, edge: Callable, edges: Array, key: Array, index: Array) -> Any:
    return arrays.choose(index < edges, place(edge(key, index), key), draw(key))


def _poses(starts: np.ndarray) -> Any:
    x, y, heading = starts.reshape(-1, 3).T
    return Pose(*np.array([x, y, heading % 360], np.float32))


def _cases(source: Starts, starts: np.ndarray) -> Any:
    return jax.device_put(source.place(_poses(starts), np.uint32(0)))  # type: ignore[arg-type]


def _read_start(index: int, text: str, objection: Objection) -> np.ndarray:
    if (start := parse_start(text)) is None:
        raise InputError(f"input {quoted(text)} must be three numbers, x,y,heading, as in 100,200,90", index)
    if complaint := objection(start):
        raise InputError(f"input {quoted(text)} {complaint}", index)
    return start


def _starts_in(path: str, objection: Objection | None) -> np.ndarray:
    if objection is None:
        raise InputError("a file of starts needs one arena: give task.arena=complex, say, or a file")
    text, starts = read_text(path), []
    with prefixed(f"{path}, "):
        lines = start_lines(text)
    within(f"the number of starts in {path}", len(lines), 1, MOST_STARTS)
    for place, line in lines:
        with prefixed(f"{path}, line {place}: "):
            starts.append(_read_start(0, line, objection))
    return np.array(starts)


def _rounded(value: Any) -> float:
    """To a thousandth, without the noise of float32; a whole number prints as one."""
    rounded = round(float(value), 3)
    return int(rounded) if rounded.is_integer() else rounded
