"""Settings: Hydra composes the groups in configs/, and values are then set by the type of their default.

Hydra's own override grammar would turn the word `1e5` into a number and refuse a path with a comma. Here a setting
whose default is text takes what was typed. Nothing here imports JAX.
"""

import copy
import difflib
import math
import numbers
import threading
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import yaml

from jaxevo.checks import InputError, one_of, quoted, read_text, within

Config = dict[str, Any]

GROUPS = ("task", "genome", "algorithm")
OWN_TASK = "own"  # Stands for a `Task` that was made in Python, which no setting can name.
MAX_RUNS, MAX_POPULATION = 100_000, 1 << 24
_HYDRA = threading.Lock()  # Hydra keeps its state in a global.


def compose(settings: Mapping[str, Any]) -> Config:
    """The defaults with `settings` applied: group choices such as `task`, and dotted keys such as `task.symbols`."""
    choices = {group: str(settings[group]) for group in GROUPS if group in settings}
    named = {group: name for group, name in choices.items() if (group, name) != ("task", OWN_TASK)}
    for group, name in named.items():
        one_of(group, name, options(group))
    defaults = _defaults(tuple(f"{group}={name}" for group, name in named.items()))
    defaults = defaults if named == choices else defaults | {"task": {"name": OWN_TASK}}
    return override(defaults, {key: value for key, value in settings.items() if key not in choices})


def override(config: Config, settings: Mapping[str, Any]) -> Config:
    """A checked copy of `config` with new values, given as text or as Python values."""
    config = copy.deepcopy(config)
    for key, value in settings.items():
        _set(config, key, value)
    within("seed", config["seed"], 0, 2**32 - 1)
    within("runs", config["runs"], 1, MAX_RUNS)
    within("population", config["population"], 2, MAX_POPULATION)
    within("generations", config["generations"], 1)
    within("shrink", config["shrink"], 0)
    within("checkpoint_seconds", config["checkpoint_seconds"], 0)
    if config["max_steps"] is not None:
        within("max_steps", config["max_steps"], 1)
    return config


def layered(saved: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Saved settings under newly given ones. Choosing another task, say, drops the settings of the saved one."""
    replaced = [group for group in GROUPS if given.get(group, saved.get(group)) != saved.get(group)]
    return {key: value for key, value in saved.items() if key.partition(".")[0] not in replaced} | dict(given)


def options(group: str) -> list[str]:
    files = (resources.files("jaxevo.configs") / group).iterdir()
    return sorted(file.name.removesuffix(".yaml") for file in files if file.name.endswith(".yaml"))


def to_text(config: Config) -> str:
    """YAML that names each group's choice and holds every value. It names no code, so it outlives a release."""
    public = {key: _public(value) for key, value in config.items()}
    return yaml.safe_dump(public, sort_keys=False, allow_unicode=True)


def read_settings(path: str | Path) -> dict[str, Any]:
    """The settings in a file such as a run's config.yaml, ready for `compose`."""
    try:
        # Every value is read as text and typed by its default, so the word 0010 stays what it is.
        saved = yaml.load(read_text(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not YAML: {' '.join(str(error).split())}") from None
    if not isinstance(saved, dict):
        raise InputError(f"{path} must hold settings, one 'key: value' a line")
    settings = {}
    for key, value in saved.items():
        if key in GROUPS and isinstance(value, dict):
            settings |= {key if inner == "name" else f"{key}.{inner}": item for inner, item in value.items()}
        else:
            settings[key] = value
    return settings


@cache
def _defaults(choices: tuple[str, ...]) -> Config:
    import hydra
    from hydra.core.global_hydra import GlobalHydra
    from omegaconf import OmegaConf

    with _HYDRA:
        # A caller may be a Hydra application itself, and Hydra does not nest.
        outer = GlobalHydra.instance().hydra
        GlobalHydra.instance().clear()
        try:
            with hydra.initialize_config_module("jaxevo.configs", version_base="1.3"):
                composed = hydra.compose("config", list(choices), return_hydra_config=True)
        finally:
            GlobalHydra.instance().hydra = outer
    config: Any = OmegaConf.to_container(composed)
    chosen = config.pop("hydra")["runtime"]["choices"]
    return config | {group: {"name": chosen[group]} | config[group] for group in GROUPS}


def _public(value: Any) -> Any:
    return {key: item for key, item in value.items() if key != "_target_"} if isinstance(value, dict) else value


def _keys(config: Config) -> Iterator[str]:
    for key, value in config.items():
        yield from (f"{key}.{inner}" for inner in _public(value) if inner != "name") if key in GROUPS else [key]


def _set(config: Config, key: str, value: Any) -> None:
    known, parts = list(_keys(config)), key.split(".", 2)
    if len(parts) == 3 and ".".join(parts[:2]) in known and isinstance(config[parts[0]][parts[1]], dict):
        config[parts[0]][parts[1]][parts[2]] = _number(key, value)
        return
    if key not in known:
        raise InputError(f"unknown setting {quoted(key)}. {_hint(key, known)}")
    holder = config[parts[0]] if len(parts) == 2 else config
    if isinstance(holder[parts[-1]], dict):
        for name, weight in _mapping(key, value).items():
            _set(config, f"{key}.{name}", weight)
    else:
        holder[parts[-1]] = _typed(key, value, None if key == "max_steps" else holder[parts[-1]])


def _hint(key: str, known: list[str]) -> str:
    same_name = [name for name in known if name.rpartition(".")[2] == key.rpartition(".")[2]]
    close = same_name or difflib.get_close_matches(key.lower(), [*known, *GROUPS, "out", "resume"], 1, 0.75)
    if close:
        return f"Did you mean '{close[0]}'?"
    siblings = [name for name in known if name.rpartition(".")[0] == key.rpartition(".")[0]]
    return f"Choose from: {', '.join(siblings or GROUPS)}"


def _typed(key: str, value: Any, default: Any) -> Any:
    """`value` in the type of `default`. A default of None stands for a whole number that may be left out."""
    if isinstance(default, str):
        return str(value)
    if isinstance(default, bool):
        if str(value).lower() not in ("true", "false"):
            raise InputError(f"{key} is {quoted(str(value))}, but must be true or false")
        return str(value).lower() == "true"
    if isinstance(default, float):
        return _number(key, value)
    if default is None and str(value).lower() in ("none", "null"):
        return None
    if not (number := _number(key, value, "a whole number")).is_integer():
        raise InputError(f"{key} is {value}, but must be a whole number")
    return int(number)


def _number(key: str, value: Any, kind: str = "a number") -> float:
    try:
        if isinstance(value, str | numbers.Real) and not isinstance(value, bool) and math.isfinite(float(value)):
            return float(value)
    except (ValueError, OverflowError):
        pass
    raise InputError(f"{key} is {quoted(str(value))}, but must be {kind}")


def _mapping(key: str, value: Any) -> Mapping[str, Any]:
    if isinstance(value, Mapping):
        return value
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from hydra.errors import HydraException

    try:
        if isinstance(parsed := OverridesParser.create().parse_override(f"x={value}").value(), dict):
            return parsed
    except HydraException:
        pass
    raise InputError(f"{key} is {quoted(str(value))}, but must be weights, as in {key}.NAME=2 or '{{NAME: 2}}'")
