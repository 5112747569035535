"""jaxevo's settings, as the peers read them."""

from collections.abc import Mapping
from typing import Any


def setting(config: Mapping[str, Any], key: str) -> Any:
    group, _, name = key.rpartition(".")
    return (config[group] if group else config)[name]


def unmatched(config: Mapping[str, Any], fixed: Mapping[str, Any]) -> list[str]:
    """The settings that a peer cannot follow, since it does what `fixed` says."""
    return [key for key, value in fixed.items() if setting(config, key) != value]


def spelled_out(config: Mapping[str, Any]) -> dict[str, Any]:
    """The settings of `switch`, with the numbers that their default of null stands for."""
    task, algorithm = dict(config["task"]), dict(config["algorithm"])
    task["validation_length"] = task["validation_length"] or max(500, task["max_length"])
    algorithm["restart"] = 40 if algorithm["restart"] is None else algorithm["restart"]
    return {**config, "task": task, "algorithm": algorithm}
