"""Building blocks for a kind's `check`, which tells the writer of an operator what is wrong with a program."""

from typing import Any

import numpy as np

from jaxevo.core.checks import InputError


def check_range(place: str, values: Any, used: Any, low: Any, high: Any, what: str) -> None:
    """Raise an `InputError` at the first of the `values` that is `used` and not from `low` to `high`.

    `place` names it, with `{}` for its index, and `what` is the plural of what it stands for.

    >>> check_range("targets[{}]", np.array([0, 5]), True, 0, 2, "this program's states")
    Traceback (most recent call last):
    jaxevo.core.checks.InputError: targets[1] is 5, but this program's states are 0 to 2
    """
    values, used, low, high = np.broadcast_arrays(values, used, low, high)
    if (wrong := used & ~((low <= values) & (values <= high))).any():
        index = tuple(np.argwhere(wrong)[0])
        allowed = low[index] if low[index] == high[index] else f"{low[index]} to {high[index]}"
        raise InputError(f"{place.format(', '.join(map(str, index)))} is {values[index]}, but {what} are {allowed}")


def check_padding(name: str, values: np.ndarray, used: np.ndarray) -> None:
    """Raise an `InputError` unless all is zero outside what is `used`, which lines up with the leading axes."""
    unused = ~used.reshape(used.shape + (1,) * (values.ndim - used.ndim))
    check_range(f"{name}[{{}}]", values, unused, 0, 0, "unused entries, which are padding,")
