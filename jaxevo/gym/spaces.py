"""Observations as flat vectors and actions as a list. Spaces are read by their attributes, which libraries share."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxevo.core.checks import InputError, within
from jaxevo.core.world import with_arguments
from jaxevo.worlds.declarations import MAX_NAMES

_UNBOUNDED = 1e7  # Libraries write the largest float32 for "no bound". Below this, a float32 holds every whole number.


class Bounds(NamedTuple):
    """What a space declares of each of its numbers, in the order of `flattened`."""

    low: np.ndarray  # float64[numbers], infinite where there is no bound
    high: np.ndarray
    whole: np.ndarray  # bool[numbers]


def flattened(observation: Any, xp: Any) -> Any:
    """float32[numbers], made with `xp`, which is NumPy or jax.numpy. A dict is read in the order of its sorted keys."""
    if isinstance(observation, Mapping | tuple | list):
        parts = [flattened(part, xp) for part in _parts(observation)]
        return xp.concatenate(parts) if parts else xp.zeros(0, np.float32)
    if (
        not isinstance(observation, int | float)
        and getattr(getattr(observation, "dtype", None), "kind", "?") not in "biuf"
    ):
        raise InputError(
            f"its observation cannot be flattened: it holds a {type(observation).__name__}, but may hold only numbers "
            "and arrays of them, alone or in tuples and dicts"
        )
    return xp.asarray(observation, np.float32).ravel()


def bounds_of(space: Any) -> Bounds:
    """Of a Box, Discrete, MultiDiscrete or MultiBinary, or a Tuple or Dict of those."""
    if hasattr(space, "spaces") and type(space).__name__ != "OneOf":
        return Bounds(*map(np.concatenate, zip(*map(bounds_of, _parts(space.spaces)), strict=True)))
    shape, start = tuple(getattr(space, "shape", None) or ()), getattr(space, "start", 0)
    if hasattr(space, "low"):
        low, high = space.low, space.high
    elif hasattr(space, "nvec"):
        low, high = start, start + space.nvec - 1
    elif hasattr(space, "n"):
        low, high = (0, 1) if shape else (start, start + space.n - 1)  # Only a MultiBinary has a shape.
    else:
        raise InputError(f"a space of the type {type(space).__name__} cannot be flattened to a fixed row of numbers")
    # Through text, so that the float32 nearest to 0.07 stays 0.07.
    low, high = (
        np.ravel(end + np.zeros(shape, np.int8)).astype(str).astype(float) for end in map(np.asarray, (low, high))
    )
    low, high = np.broadcast_arrays(
        np.where(low > -_UNBOUNDED, low, -np.inf), np.where(high < _UNBOUNDED, high, np.inf)
    )
    return Bounds(low, high, np.full(len(low), _dtype_of(space).kind in "biu"))


def action_values(space: Any, levels: int, words: Sequence[str]) -> tuple[tuple[str, ...], np.ndarray]:
    """The names of the actions, and what `env.step` takes for each, stacked. `words` are names, if any are known.

    Each continuous number is cut into `levels` evenly spaced values, from its lowest to its highest.
    """
    within("task.levels", levels, 2, MAX_NAMES, whole=True)
    if hasattr(space, "spaces"):
        raise InputError(f"its actions are a {type(space).__name__}, but must be one number or one array")
    low, high, whole = bounds_of(space)
    if not np.isfinite([low, high]).all():
        raise InputError("its actions have no bounds, so they cannot be cut into levels")
    counts = [int(count) for count in np.where(whole, high - low + 1, levels)]
    if math.prod(counts) > MAX_NAMES:
        mend = "" if whole.all() or levels == 2 else "; lower task.levels"
        raise InputError(f"the {len(counts)} numbers of its action have more than {MAX_NAMES:,} combinations{mend}")
    rows = np.array([*itertools.product(*map(np.linspace, low, high, counts))])
    values = (rows.round() if whole.all() else rows).astype(_dtype_of(space))
    stem = words[0] if len(words) == 1 else "action"
    names = words if len(words) == len(values) else with_arguments(stem, *map(range, counts))
    return tuple(names), values.reshape(len(values), *(getattr(space, "shape", None) or ()))


def _parts(whole: Any) -> list[Any]:
    return [whole[key] for key in sorted(whole)] if isinstance(whole, Mapping) else [*whole]


def _dtype_of(space: Any) -> np.dtype:
    return np.dtype(getattr(space, "dtype", np.float32 if hasattr(space, "low") else np.int32))
