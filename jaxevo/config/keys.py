"""A config by the dotted keys that users type: reading it, changing it with checks, and its form as YAML.

Hydra's own override grammar would turn the word `1e5` into a number and refuse a path with a comma. Here a setting
takes the type of its default, and one whose default is text takes what was typed. Nothing here imports JAX.
"""

import difflib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from jaxevo.config import yaml_text
from jaxevo.config.groups import CHOICES, GROUPS, Config, copied, unsaved_keys
from jaxevo.config.values import ANY, is_null, mapping_of, number_of, programs_of, stages_of, typed
from jaxevo.core.checks import MAX_INT32, MAX_KEY, InputError, prefixed, quoted, within
from jaxevo.core.files import InputFile, read_text

SECTIONS = (*GROUPS, "study")  # Their keys are written `section.key`.
BASE = "algorithm.base"  # The algorithm within another, such as that of each island.
SELECTION = "algorithm.selection"
MAX_RUNS, MAX_POPULATION = 100_000, 1 << 24
_LISTS = {"stages": stages_of, "initial": programs_of}
BUDGETS = ("generations", "evaluations", "seconds")  # A run ends at the first that it reaches.
_OPTIONAL = {"max_steps": 0, "generations": 0, "evaluations": 0, "seconds": 0.0}  # Null, or of this type.
_OF_WHOLE_SEARCH = (*CHOICES, BASE, *BUDGETS, "seed", "runs", "population", "stages", "initial")


def flattened(config: Mapping[str, Any]) -> dict[str, Any]:
    """A config's values by their keys."""
    settings: dict[str, Any] = {}
    for key, value in config.items():
        if key in SECTIONS and isinstance(value, dict):
            settings |= {key if inner == "name" else f"{key}.{inner}": item for inner, item in public(value).items()}
        else:
            settings[key] = value
    return settings


def public(section: Mapping[str, Any]) -> dict[str, Any]:
    """Without the declarations."""
    return {key: value for key, value in section.items() if not (key.startswith("_") and key.endswith("_"))}


def declared(config: Config, declaration: str) -> list[str]:
    """The keys that the parts list under a declaration, such as `_resumable_`."""
    return [f"{group}.{key}" for group in GROUPS for key in config[group].get(declaration, ())]


def is_users_key(section: Config, name: str) -> bool:
    """Whether a key of a section is an argument of a user's function."""
    return "_maker_" in section.get("_base_", section) or name.startswith("selection.")


def known_keys(config: Config) -> list[str]:
    return [key for key in flattened(config) if key not in GROUPS]


def override(config: Config, settings: Mapping[str, Any]) -> Config:
    """A checked copy of `config` with new values, given as text or as Python values."""
    config = copied(config)
    for key, value in with_lifted_generations(config, settings).items():
        _set(config, key, value)
    _check(config)
    # With their types, so that stages are the same whether they were typed, preset or saved.
    config["stages"] = [
        {key: _as_set(full, key, value) for key, value in stage.items()}
        for stage, full in zip(config["stages"], stage_configs(config), strict=False)
    ]
    return config


def with_lifted_generations(before: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """A first budget of evaluations or seconds takes the place of `generations`, which would otherwise cut it short."""
    had, has = (any(not is_null(one.get(key)) for key in BUDGETS[1:]) for one in (before, settings))
    return {"generations": None, **settings} if has and not had else {**settings}


def stage_configs(config: Config) -> list[Config]:
    """The settings of each stage of an incremental search. The last stage is the task itself."""
    stages = []
    for number, stage in enumerate(config["stages"], 1):
        with prefixed(f"stage {number}: "):
            own = [SELECTION] * ("_selection_" in config["algorithm"])
            if fixed := [key for key in stage if key in (*_OF_WHOLE_SEARCH, *own, *unsaved_keys())]:
                raise InputError(f"{fixed[0]} cannot differ between stages")
            stages.append(override(config | {"stages": []}, stage))
    return [*stages, config]


def to_text(config: Config) -> str:
    """YAML that names each group's choice and holds every value. It names no code of ours, so it outlives a release."""
    return yaml.safe_dump(_plain(config), sort_keys=False, allow_unicode=True)


def read_settings(path: str | Path) -> dict[str, Any]:
    """The settings in a file such as a run's config.yaml, ready for `compose`."""
    saved = yaml_text.values(read_text(path), str(path))
    if not isinstance(saved, dict):
        raise InputError(f"{path} must hold settings, one 'key: value' a line")
    return {key: value for key, value in flattened(saved).items() if key not in unsaved_keys()}


def hint(key: str, known: list[str]) -> str:
    """What might have been meant by an unknown key."""
    same_name = [name for name in known if name.rpartition(".")[2] == key.rpartition(".")[2]]
    close = same_name or difflib.get_close_matches(key[:100].lower(), [*known, *CHOICES, "out", "resume"], 1, 0.75)
    if close:
        return f"Did you mean '{close[0]}'?"
    siblings = [name for name in known if name.rpartition(".")[0] == key.rpartition(".")[0]]
    if not siblings and key.partition(".")[0] in GROUPS:
        return f"This {key.partition('.')[0]} has no settings"
    return f"Choose from: {', '.join(siblings or GROUPS)}"


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in public(value).items()}
    return [*map(_plain, value)] if isinstance(value, list) else str(value) if isinstance(value, str) else value


def _check(config: Config) -> None:
    within("seed", config["seed"], 0, 2**32 - 1)
    within("runs", config["runs"], 1, MAX_RUNS)
    if config["population"] > MAX_POPULATION:  # Each algorithm knows its own minimum.
        raise InputError(f"population is {config['population']}, but must be at most {MAX_POPULATION}")
    _check_budgets(config)
    within("shrink", config["shrink"], 0)
    within("tolerance", config["tolerance"], 0)
    within("checkpoint_seconds", config["checkpoint_seconds"], 0)
    if config["max_steps"] is not None:
        within("max_steps", config["max_steps"], 1)
    within("initial_share", config["initial_share"], 0, 1)
    within("extra_generations", config["extra_generations"], 0)
    within("study.every", config["study"]["every"], 1)
    within("study.parents", config["study"]["parents"], 2, 1000)
    within("study.children", config["study"]["children"], 1, (1 << 26) // config["study"]["parents"] ** 2)


def _check_budgets(config: Config) -> None:
    if all(config[key] is None for key in BUDGETS):
        raise InputError("generations, evaluations and seconds are all null, but a run needs one of them to end")
    for key, (low, high) in {
        "generations": (1, MAX_INT32),
        "evaluations": (1, 10**15),
        "seconds": (0.001, 10**9),
    }.items():
        if config[key] is not None:
            within(key, config[key], low, high)


def _place(config: Config, key: str) -> tuple[dict[str, Any], str]:
    """The dict that holds a key's value, and its name there."""
    known, (weights, _, last) = known_keys(config), key.rpartition(".")
    section, _, name = (key if key in known else weights).partition(".")
    if key in known:
        return (config[section], name) if name else (config, key)
    if weights in known and name and len(key) <= MAX_KEY and isinstance(config[section][name], dict):
        return config[section][name], last
    raise InputError(f"unknown setting {quoted(key)}. {hint(key, known)}")


def _set(config: Config, key: str, value: Any) -> None:
    holder, name = _place(config, key)
    default = holder.get(name)
    if key in _OPTIONAL:
        config[key] = None if is_null(value) else typed(key, value, _OPTIONAL[key])
    elif holder is not config and holder is not config[key.partition(".")[0]]:
        holder[name] = number_of(key, value)
    elif isinstance(default, dict):
        for inner, weight in mapping_of(key, value).items():
            _set(config, f"{key}.{inner}", weight)
    elif key in _LISTS:
        config[key] = _LISTS[key](value)
    elif isinstance(value, InputFile):
        holder[name] = value
    else:
        holder[name] = typed(key, value, ANY if default is None and is_users_key(holder, name) else default)


def _as_set(config: Config, key: str, value: Any) -> Any:
    """What `_set` made of `value`."""
    holder, name = _place(config, key)
    found = holder[name]
    return {inner: found[inner] for inner in mapping_of(key, value)} if isinstance(found, dict) else found
