"""Settings: Hydra composes the groups in configs/, and values are then set by the type of their default.

Hydra's own override grammar would turn the word `1e5` into a number and refuse a path with a comma. Here a setting
whose default is text takes what was typed. Nothing here imports JAX.
"""

import copy
import difflib
import math
import numbers
import os
import re
import threading
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import yaml

from jaxevo.checks import InputError, one_of, prefixed, quoted, read_text, within

Config = dict[str, Any]

GROUPS = ("task", "genome", "algorithm")
CHOICES = (*GROUPS, "experiment")
SECTIONS = (*GROUPS, "study")  # Their keys are written `section.key`.
BASE = "algorithm.base"  # The algorithm within another, such as that of each island.
OWN_TASK = "own"  # Stands for a `Task` that was made in Python, which no setting can name.
# These start a program or move a robot. A file may be somebody else's, so they are never read from one.
PLACES = ("task.command", "task.address")
PRIVATE = ("_target_", "_dials_", "_base_")  # In a group's file, but no settings.
MAX_RUNS, MAX_POPULATION = 100_000, 1 << 24
_HYDRA = threading.Lock()  # Hydra keeps its state in a global.


def compose(settings: Mapping[str, Any], own_search: Mapping[str, Any] | None = None) -> Config:
    """The defaults with `settings` applied: group choices such as `task`, and dotted keys such as `task.symbols`.

    In between lies a preset: the experiment's, or else the task's `search`, which for an OWN_TASK is `own_search`.
    """
    choices = {group: str(settings[group]) for group in CHOICES if group in settings}
    if "experiment" in choices:
        preset = _defaults(_arguments({"experiment": choices["experiment"]}))["experiment"]
    elif choices.get("task") == OWN_TASK:
        preset = own_search or {}
    else:
        preset = _defaults(_arguments(choices))["task"].get("search", {})
    choices = {group: preset[group] for group in GROUPS if group in preset} | choices
    config = copy.deepcopy(_defaults(_arguments(choices)))
    if "base" in (wrapper := config["algorithm"]):
        usual = wrapper["base"] if preset.get("algorithm") in (None, wrapper["name"]) else preset["algorithm"]
        config["algorithm"] = _wrapped(wrapper, str(settings.get(BASE, preset.get(BASE, usual))))
    config.pop("experiment", None)
    config["task"].pop("search", None)
    config["task"] = {"name": OWN_TASK} if choices.get("task") == OWN_TASK else config["task"]
    given = {key: value for key, value in settings.items() if key not in CHOICES}
    return override(override(config, _applicable(preset, config)), given)


def stage_configs(config: Config) -> list[Config]:
    """The settings of each stage of an incremental search. The last stage is the task itself."""
    if config["freeze"] and config["stages"] and "transitions" not in config["genome"]:
        raise InputError("freeze keeps transitions as they are, so it needs genome=fsa or genome=weighted")
    stages = []
    for number, stage in enumerate(config["stages"], 1):
        with prefixed(f"stage {number}: "):
            for key in stage:
                if key in (*CHOICES, *PLACES, BASE, "seed", "runs", "population", "generations", "stages", "initial"):
                    raise InputError(f"{key} cannot differ between stages")
            stages.append(override(config | {"stages": []}, stage))
    return [*stages, config]


def override(config: Config, settings: Mapping[str, Any]) -> Config:
    """A checked copy of `config` with new values, given as text or as Python values."""
    config = copy.deepcopy(config)
    for key, value in settings.items():
        _set(config, key, value)
    within("seed", config["seed"], 0, 2**32 - 1)
    within("runs", config["runs"], 1, MAX_RUNS)
    if config["population"] > MAX_POPULATION:  # Each algorithm knows its own minimum.
        raise InputError(f"population is {config['population']}, but must be at most {MAX_POPULATION}")
    within("generations", config["generations"], 1)
    within("shrink", config["shrink"], 0)
    within("checkpoint_seconds", config["checkpoint_seconds"], 0)
    if config["max_steps"] is not None:
        within("max_steps", config["max_steps"], 1)
    within("initial_share", config["initial_share"], 0, 1)
    within("extra_generations", config["extra_generations"], 0)
    within("study.every", config["study"]["every"], 1)
    within("study.parents", config["study"]["parents"], 2, 1000)
    within("study.children", config["study"]["children"], 1, (1 << 26) // config["study"]["parents"] ** 2)
    stage_configs(config)
    return config


def layered(saved: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Saved settings under newly given ones. Choosing another task, say, drops the settings of the saved one."""
    replaced = [group for group in GROUPS if given.get(group, saved.get(group)) != saved.get(group)]
    if BASE in saved and given.get(BASE, saved[BASE]) != saved[BASE]:
        replaced, given = [*replaced, "algorithm"], {"algorithm": saved["algorithm"]} | dict(given)
    return {key: value for key, value in saved.items() if key.partition(".")[0] not in replaced} | dict(given)


def task_search(name: str) -> dict[str, Any]:
    """The `search` section of a bundled task."""
    return _defaults(_arguments({"task": name}))["task"].get("search", {})


def options(group: str) -> list[str]:
    files = (resources.files("jaxevo.configs") / group).iterdir()
    return sorted(file.name.removesuffix(".yaml") for file in files if file.name.endswith(".yaml"))


def to_text(config: Config) -> str:
    """YAML that names each group's choice and holds every value. It names no code, so it outlives a release."""
    public = {key: _public(value) for key, value in config.items()}
    return yaml.safe_dump(public, sort_keys=False, allow_unicode=True)


def read_settings(path: str | Path) -> dict[str, Any]:
    """The settings in a file such as a run's config.yaml, ready for `compose`."""
    saved = _yaml(read_text(path), path)
    if not isinstance(saved, dict):
        raise InputError(f"{path} must hold settings, one 'key: value' a line")
    return {key: value for key, value in flattened(saved).items() if key not in PLACES}


def flattened(config: Mapping[str, Any]) -> dict[str, Any]:
    """A config's values by the keys that a user types."""
    settings: dict[str, Any] = {}
    for key, value in config.items():
        if key in SECTIONS and isinstance(value, dict):
            settings |= {key if inner == "name" else f"{key}.{inner}": item for inner, item in _public(value).items()}
        else:
            settings[key] = value
    return settings


def _wrapped(wrapper: Config, base: str) -> Config:
    """An algorithm's section with the keys of the one within it."""
    one_of(BASE, base, [name for name in options("algorithm") if name != wrapper["name"]])
    inner = copy.deepcopy(_defaults((f"algorithm={base}",))["algorithm"])
    dials = [*wrapper.get("_dials_", []), *inner.get("_dials_", [])]
    return wrapper | inner | wrapper | {"base": base, "_base_": inner, "_dials_": dials}


def _arguments(choices: Mapping[str, str]) -> tuple[str, ...]:
    named = {
        group: choices[group] for group in CHOICES if group in choices and (group, choices[group]) != ("task", OWN_TASK)
    }
    for group, name in named.items():
        one_of(group, name, options(group))
    return tuple(f"{group}={name}" for group, name in named.items())


def _applicable(preset: Mapping[str, Any], config: Config) -> dict[str, Any]:
    """A preset's settings that this config has. A section named for a choice, such as `tree`, holds only with it."""
    known, chosen = set(_keys(config)), [config[group]["name"] for group in GROUPS]
    known, chosen = known - {BASE}, [config["algorithm"].get("base", ""), *chosen]
    settings = {key: value for key, value in preset.items() if ".".join(key.split(".")[:2]) in known}
    for name in chosen:
        settings |= _applicable(preset[name], config) if isinstance(preset.get(name), dict) else {}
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
    return {key: item for key, item in value.items() if key not in PRIVATE} if isinstance(value, dict) else value


def _keys(config: Config) -> Iterator[str]:
    return (key for key in flattened(config) if key not in GROUPS)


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
    elif key in _LISTS:
        config[key] = _LISTS[key](value)
    elif parts[0] == "task" and isinstance(holder[parts[-1]], str):
        # A bare word is a bundled name or a choice, except in a target, where it is a file if there is one.
        bare = not re.search(r"[./]", str(value)) and (key != "task.target" or re.fullmatch(r"seq\d", str(value)))
        holder[parts[-1]] = str(value) if bare or key in PLACES else _anchored(str(value))
    else:
        holder[parts[-1]] = _typed(key, value, None if key == "max_steps" else holder[parts[-1]])


def _anchored(text: str) -> str:
    """A file's path is made absolute, so that the run can be resumed and replayed from any directory."""
    path = os.path.expanduser(text)  # noqa: PTH111  Unlike pathlib, these take any text.
    if not os.path.exists(path) or os.path.isdir(path):  # noqa: PTH110, PTH112
        return text
    if not os.path.isfile(path) or path.startswith(("/dev/", "/proc/")):  # noqa: PTH113
        raise InputError(f"{text} is a stream, which could not be read again to resume or replay; save it in a file")
    return os.path.abspath(path)  # noqa: PTH100


def _stages(value: Any) -> list[dict[str, Any]]:
    stages = _yaml(value, "stages") if isinstance(value, str) else value
    if not isinstance(stages, list) or not all(isinstance(stage, dict) for stage in stages):
        raise InputError("stages must be a list of settings, as in stages='[{task.symbols: 2}, {task.symbols: 3}]'")
    return stages


def _initial(value: Any) -> list[str]:
    """The programs' texts, so that config.yaml holds all that the run needs. A path may name a folder of .txt files."""
    if isinstance(value, list):
        return [str(text) for text in value]
    if "\n" in str(value):
        return [value]
    path = Path(os.path.expanduser(value))  # noqa: PTH111
    files = sorted(path.glob("*.txt")) if os.path.isdir(path) else [path]  # noqa: PTH112
    if not files:
        raise InputError(f"initial={value} is a folder without .txt files")
    return [read_text(file) for file in files]


_LISTS = {"stages": _stages, "initial": _initial}


def _yaml(text: str, source: str | Path) -> Any:
    try:
        # Every value is read as text and typed by its default, so the word 0010 stays what it is.
        return yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{source} is not YAML: {' '.join(str(error).split())}") from None


def _hint(key: str, known: list[str]) -> str:
    same_name = [name for name in known if name.rpartition(".")[2] == key.rpartition(".")[2]]
    close = same_name or difflib.get_close_matches(key.lower(), [*known, *CHOICES, "out", "resume"], 1, 0.75)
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
