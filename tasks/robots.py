"""What `find_target` and `dock` share: where their cases come from, their errors, and their inputs."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo import Descriptor, InputError, Sampler, Task, arrays, bind, listed, one_of, quoted, random, within
from jaxevo.worlds.plane import PlaneWorld, Pose

from .arena_file import ArenaFile, number

MOST_STARTS = 100_000
_VALIDATION = 2048  # Cases. At 98% right, the share that a result states is within 0.6 points, 19 times in 20.

Objection = Callable[[np.ndarray], str | None]  # What is wrong with a start (x, y, heading), if anything.


class Starts(NamedTuple):
    """The starts of a task."""

    listed: np.ndarray | None  # float[starts, 3]: x, y, heading
    edges: np.ndarray  # The same, for validation: where chance seldom puts a robot.
    draw: Callable[[Array], Any]  # A random case from a key.
    place: Callable[[Pose, Array], Any]  # A case from a start and a key.
    objection: Objection | None  # None if a start alone does not make a case.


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

    def errors(hit_penalty: Array, tolerance: Array, _: Any, state: Any) -> Array:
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

    training, validation = _samplers(source, str(starts).strip().lower(), starts_seed, cases)
    ends = (
        Descriptor("end y", 0, world.size[1], lambda _, state: world.units(state.y)),
        Descriptor("end x", 0, world.size[0], lambda _, state: world.units(state.x)),
    )
    return Task(
        world=world,
        training=training,
        validation=validation,
        errors=bind(errors, np.float32(hit_penalty), np.float32(tolerance), jit=False),
        budget=lambda _: steps,
        max_steps=max_steps,
        descriptors=ends,
        read=read,
        describe=describe,
    )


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


def _samplers(source: Starts, starts: str, starts_seed: int, cases: int) -> tuple[Sampler, Sampler]:
    """For training and for validation. Starts that were drawn once are validated on others, to see if they suffice."""
    if starts == "listed" and source.listed is not None:
        return (listed(_cases(source, source.listed)),) * 2
    edges = _poses(source.edges[: _VALIDATION // 32])

    def validation_case(key: Array, index: Array) -> Any:
        if not len(edges.x):
            return source.draw(key)
        return arrays.choose(index < len(edges.x), source.place(arrays.at(edges, index), key), source.draw(key))

    validation = Sampler(_VALIDATION, validation_case)
    if starts in ("listed", "random"):
        return Sampler(cases, lambda key, _: source.draw(key)), validation
    if not (starts.isdecimal() and len(starts) < 10 and 1 <= int(starts) <= MOST_STARTS):
        raise InputError(f"task.starts is {quoted(starts)}, but must be listed, random, or from 1 to {MOST_STARTS:,}")

    def drawn_once(_: Array, index: Array) -> Any:
        return source.draw(random.fold_in(random.key(np.uint32(starts_seed)), index))

    return Sampler(int(starts), drawn_once, fixed=True), validation


def _poses(starts: np.ndarray) -> Any:
    x, y, heading = starts.reshape(-1, 3).T
    return Pose(*np.array([x, y, heading % 360], np.float32))


def _cases(source: Starts, starts: np.ndarray) -> Any:
    return jax.device_put(source.place(_poses(starts), np.uint32(0)))  # type: ignore[arg-type]


def _read_start(index: int, text: str, objection: Objection) -> np.ndarray:
    """As typed, or as a spreadsheet saves it. Where commas do not part the numbers, they are decimal commas."""
    row = text.strip().strip("[]()").rstrip(",;\t")
    separator = next((separator for separator in ";\t," if separator in row), None)
    values = [number(part.strip().strip('"').replace(",", ".")) for part in row.split(separator, 3)]
    if len(values) != 3 or None in values:
        raise InputError(f"input {quoted(text)} must be three numbers, x,y,heading, as in 100,200,90", index)
    if complaint := objection(np.array(values)):
        raise InputError(f"input {quoted(text)} {complaint}", index)
    return np.array(values)


def _rounded(value: Any) -> float:
    """To a thousandth, without the noise of float32; a whole number prints as one."""
    rounded = round(float(value), 3)
    return int(rounded) if rounded.is_integer() else rounded
