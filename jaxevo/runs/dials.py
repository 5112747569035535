"""Dials: the settings that change only numbers in a compiled search, and so are passed to it as arguments.

A group's file lists them under `_traced_`. Searches that differ in nothing else share their compiled functions.
"""

from typing import Any

import jax
import numpy as np

from jaxevo.config.settings import GROUPS, Config
from jaxevo.core.checks import MAX_INT32

Dials = dict[str, dict[str, Any]]  # By group and key: a scalar, or scalars by name.

_COMPILED = (*GROUPS, "population", "max_steps")  # The other settings concern only the host.


def dials_of(config: Config) -> Dials:
    return {group: {key: _dial(config[group][key]) for key in config[group].get("_traced_", ())} for group in GROUPS}


def _dial(value: Any) -> Any:
    if isinstance(value, dict):  # A weight is the same dial whether it was written as 8 or as 8.0.
        return {name: np.float32(weight) for name, weight in value.items()}
    # A count that is clipped here is refused when its part is built.
    return np.int32(np.clip(value, -MAX_INT32, MAX_INT32)) if isinstance(value, int) else np.float32(value)


def turned(config: Config, dials: Dials) -> Config:
    return config | {group: config[group] | dials[group] for group in GROUPS}


def shape_of(config: Config) -> Config:
    """All that tracing a search depends on."""
    blank = turned(config, jax.tree.map(lambda value: value.dtype.name, dials_of(config)))
    return {key: blank[key] for key in _COMPILED}
