"""The bundled choices of each group, from their YAML files in configs/. Nothing here imports JAX.

A file gives each setting's default, and with it its type. Keys that begin with `_` declare the rest:

| Key | Meaning |
|---|---|
| `_target_` | the function that makes the part from its settings |
| `_traced_` | settings that the part carries with `bind`, so that all their values share one compilation |
| `_paths_` | settings that may name a file, each with the words that do not |
| `_resumable_` | settings that may change on resume |
| `_unsaved_` | settings that start a program or move a robot, and so are never read from a file |
"""

import threading
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import yaml

from jaxevo.core import memo

Config = dict[str, Any]

GROUPS = ("task", "genome", "algorithm")  # In the order in which their parts are made.
CHOICES = (*GROUPS, "experiment")
_HYDRA = threading.Lock()  # Hydra keeps its state in a global.
cache_folder: Path | None = None  # A command keeps what Hydra composes there, since Hydra is slow to import.


def options(group: str) -> list[str]:
    files = (resources.files("jaxevo.configs") / group).iterdir()
    return sorted(file.name.removesuffix(".yaml") for file in files if file.name.endswith(".yaml"))


@cache
def unsaved_keys() -> tuple[str, ...]:
    """Those of all tasks, since a file of settings need not say which task it is for."""
    texts = ((resources.files("jaxevo.configs") / "task" / f"{name}.yaml").read_text() for name in options("task"))
    return tuple(f"task.{key}" for text in texts for key in yaml.load(text, yaml.CBaseLoader).get("_unsaved_", ()))


def defaults(**choices: str) -> Config:
    """A new copy of the whole config with these choices. Each group's section has the choice under `name`."""
    return copied(_composed(tuple(f"{group}={choices[group]}" for group in CHOICES if group in choices)))


def copied(value: Any) -> Any:
    """Lists and dicts are copied. Files and users' functions are shared."""
    if isinstance(value, dict):
        return {key: copied(item) for key, item in value.items()}
    return [*map(copied, value)] if isinstance(value, list) else value


@cache
def _composed(overrides: tuple[str, ...]) -> Config:
    key = cache_folder and [overrides, memo.files_digest("jaxevo.configs"), Path(__file__).read_text("utf-8")]
    return memo.remembered(cache_folder, key, lambda: _by_hydra(overrides))


def _by_hydra(overrides: tuple[str, ...]) -> Config:
    import hydra
    from hydra.core.global_hydra import GlobalHydra
    from omegaconf import OmegaConf

    with _HYDRA:
        # A caller may be a Hydra application itself, and Hydra does not nest.
        outer = GlobalHydra.instance().hydra
        GlobalHydra.instance().clear()
        try:
            with hydra.initialize_config_module("jaxevo.configs", version_base="1.3"):
                composed = hydra.compose("config", list(overrides), return_hydra_config=True)
        finally:
            GlobalHydra.instance().hydra = outer
    config: Any = OmegaConf.to_container(composed)
    chosen = config.pop("hydra")["runtime"]["choices"]
    return config | {group: {"name": chosen[group]} | config[group] for group in GROUPS}
