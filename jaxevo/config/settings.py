"""Settings: Hydra composes the groups in configs/, and values are then set by the type of their default.

Hydra's own override grammar would turn the word `1e5` into a number and refuse a path with a comma. Here a setting
whose default is text takes what was typed. Nothing here imports JAX.
"""

import copy
import difflib
import re
import threading
from collections.abc import Iterator, Mapping
from functools import cache, reduce
from importlib import resources
from pathlib import Path
from typing import Any

import yaml

from jaxevo.config import task_file, yaml_text
from jaxevo.config.values import ANY, anchored, mapping_of, number_of, programs_of, stages_of, typed
from jaxevo.core.checks import MAX_KEY, InputError, one_of, prefixed, quoted, read_text, within

Config = dict[str, Any]

GROUPS = ("task", "genome", "algorithm")
CHOICES = (*GROUPS, "experiment")
SECTIONS = (*GROUPS, "study")  # Their keys are written `section.key`.
BASE = "algorithm.base"  # The algorithm within another, such as that of each island.
OWN_TASK = "own"  # Stands for a `Task` that was made in Python, which no setting can name.
# These start a program or move a robot. A file may be somebody else's, so they are never read from one.
PLACES = ("task.command", "task.address")
VOCABULARY = ("registers", "relations", "constants", "actions")  # Keys of every task.
PRIVATE = ("_target_", "_traced_", "_base_")  # In a group's file, but no settings.
MAX_RUNS, MAX_POPULATION = 100_000, 1 << 24
_LISTS = {"stages": stages_of, "initial": programs_of}
_NO_TASK = {"task": OWN_TASK}
_HYDRA = threading.Lock()  # Hydra keeps its state in a global.


def compose(settings: Mapping[str, Any], own_search: Mapping[str, Any] | None = None) -> Config:
    """The defaults with `settings` applied: group choices such as `task`, and dotted keys such as `task.symbols`.

    In between lies a preset: the experiment's, or else the task's `search`, which for an OWN_TASK is `own_search`.
    """
    choices = {group: str(settings[group]) for group in CHOICES if group in settings}
    own: Config = {"name": OWN_TASK}
    if task_file.is_named(choices.get("task")):
        (own, own_search), choices["task"] = _from_file(choices["task"], settings), OWN_TASK
    if "experiment" in choices:
        preset = _defaults(_arguments({"experiment": choices["experiment"]}))["experiment"]
    elif choices.get("task") == OWN_TASK:
        preset = _checked_search(own_search or {})
    else:
        preset = _defaults(_arguments(choices))["task"].get("search", {})
    choices = {group: preset[group] for group in GROUPS if group in preset} | choices
    config = copy.deepcopy(_defaults(_arguments(choices)))
    if "base" in (wrapper := config["algorithm"]):
        usual = wrapper["base"] if preset.get("algorithm") in (None, wrapper["name"]) else preset["algorithm"]
        config["algorithm"] = _wrapped(wrapper, str(settings.get(BASE, preset.get(BASE, usual))))
    config.pop("experiment", None)
    config["task"].pop("search", None)
    config["task"] = own if choices.get("task") == OWN_TASK else config["task"]
    given = {key: value for key, value in settings.items() if key not in CHOICES}
    return override(override(config, _applicable(preset, config)), given)


def recalled(settings: Mapping[str, Any]) -> Config:
    """As `compose`, for saved settings that are only looked at. A task's file is not run, and may be gone."""
    if not task_file.is_named(settings.get("task")):
        return compose(settings)
    own = {key.removeprefix("task."): value for key, value in settings.items() if key.startswith("task.")}
    config = compose({key: value for key, value in settings.items() if not re.match("task|stages", key)} | _NO_TASK)
    section = {"name": settings["task"]} | {key: typed(key, value, ANY) for key, value in own.items()}
    return config | {"task": section, "stages": stages_of(settings.get("stages", []))}


def stage_configs(config: Config) -> list[Config]:
    """The settings of each stage of an incremental search. The last stage is the task itself."""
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
    # With their types, so that stages are the same whether they were typed, preset or saved.
    config["stages"] = [
        {key: _as_set(full, key, value) for key, value in stage.items()}
        for stage, full in zip(config["stages"], stage_configs(config), strict=False)
    ]
    return config


def layered(saved: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Saved settings under newly given ones. Choosing another task, say, drops the settings of the saved one."""
    replaced = [group for group in GROUPS if not is_same(given.get(group, saved.get(group)), saved.get(group))]
    if BASE in saved and given.get(BASE, saved[BASE]) != saved[BASE]:
        replaced, given = [*replaced, "algorithm"], {"algorithm": saved["algorithm"]} | dict(given)
    return {key: value for key, value in saved.items() if key.partition(".")[0] not in replaced} | dict(given)


def is_same(choice: Any, other: Any) -> bool:
    """A task's file is the same under another path, since it may have been moved."""
    return Path(choice).name == Path(other).name if all(map(task_file.is_named, (choice, other))) else choice == other


def task_search(name: str) -> dict[str, Any]:
    """The `search` section of a bundled task. That of a task's file is known only once it is run."""
    return {} if task_file.is_named(name) else _defaults(_arguments({"task": name}))["task"].get("search", {})


def options(group: str) -> list[str]:
    files = (resources.files("jaxevo.configs") / group).iterdir()
    return sorted(file.name.removesuffix(".yaml") for file in files if file.name.endswith(".yaml"))


def to_text(config: Config) -> str:
    """YAML that names each group's choice and holds every value. It names no code, so it outlives a release."""
    public = {key: _public(value) for key, value in config.items()}
    return yaml.safe_dump(public, sort_keys=False, allow_unicode=True)


def read_settings(path: str | Path) -> dict[str, Any]:
    """The settings in a file such as a run's config.yaml, ready for `compose`."""
    saved = yaml_text.values(read_text(path), str(path))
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


def _from_file(name: str, settings: Mapping[str, Any]) -> tuple[Config, Mapping[str, Any]]:
    """The section of a task's file, and its `search`, which may depend on its settings."""
    file = task_file.TaskFile(path := task_file.located(name))
    section = {"name": path} | file.defaults | dict.fromkeys(VOCABULARY, "all")
    given = {key: value for key, value in settings.items() if key.startswith("task.") or key == "max_steps"}
    config = override(compose(_NO_TASK) | {"task": section}, given)
    task = file.task(config["task"], config["max_steps"])
    return section | task.vocabulary._asdict(), task.search


def _checked_search(search: Mapping[str, Any]) -> Mapping[str, Any]:
    """A key that does not apply is passed over, and so would a misspelt one be."""
    for key, value in search.items():
        if key in (*options("genome"), *options("algorithm")) and isinstance(value, dict):
            _checked_search(value)
        elif key in SECTIONS and not isinstance(value, str):
            raise InputError(f"Task.search: {key} must be a name; write its keys with a dot, as in 'genome.states'")
        elif key not in GROUPS and (group := str(key).partition(".")[0]) != "task":
            choices = [(f"{group}={name}",) for name in options(group)] if group in GROUPS else [()]
            if not any(".".join(str(key).split(".")[:2]) in _keys(_defaults(choice)) for choice in choices):
                known = [name for choice in choices for name in _keys(_defaults(choice))]
                raise InputError(f"Task.search: unknown setting {quoted(str(key))}. {_hint(str(key), known)}")
    return search


def _wrapped(wrapper: Config, base: str) -> Config:
    """An algorithm's section with the keys of the one within it."""
    one_of(BASE, base, [name for name in options("algorithm") if name != wrapper["name"]])
    inner = copy.deepcopy(_defaults((f"algorithm={base}",))["algorithm"])
    dials = [*wrapper.get("_traced_", []), *inner.get("_traced_", [])]
    return wrapper | inner | wrapper | {"base": base, "_base_": inner, "_traced_": dials}


def _arguments(choices: Mapping[str, str]) -> tuple[str, ...]:
    named = {
        group: choices[group] for group in CHOICES if group in choices and (group, choices[group]) != ("task", OWN_TASK)
    }
    for group, name in named.items():
        one_of(group, name, [*options(group), *["FILE.py"] * (group == "task")])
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
    if (
        len(parts) == 3
        and len(key) <= MAX_KEY
        and ".".join(parts[:2]) in known
        and isinstance(config[parts[0]][parts[1]], dict)
    ):
        config[parts[0]][parts[1]][parts[2]] = number_of(key, value)
        return
    if key not in known:
        raise InputError(f"unknown setting {quoted(key)}. {_hint(key, known)}")
    holder = config[parts[0]] if len(parts) == 2 else config
    if isinstance(holder[parts[-1]], dict):
        for name, weight in mapping_of(key, value).items():
            _set(config, f"{key}.{name}", weight)
    elif key in _LISTS:
        config[key] = _LISTS[key](value)
    elif parts[0] == "task" and isinstance(holder[parts[-1]], str):
        # A bare word is a bundled name or a choice, except in a target, where it is a file if there is one.
        bare = not re.search(r"[./]", str(value)) and (key != "task.target" or re.fullmatch(r"seq\d", str(value)))
        bare = bare and key not in ("task.file", "task.test")
        holder[parts[-1]] = str(value) if bare or key in PLACES else anchored(str(value))
    else:
        default = None if key == "max_steps" else holder[parts[-1]]
        holder[parts[-1]] = typed(key, value, ANY if default is None and parts[0] == "task" else default)


def _as_set(config: Config, key: str, value: Any) -> Any:
    """What `_set` made of `value`."""
    found = reduce(dict.__getitem__, key.split(".", 2), config)
    return {name: found[name] for name in mapping_of(key, value)} if isinstance(found, dict) else found


def _hint(key: str, known: list[str]) -> str:
    same_name = [name for name in known if name.rpartition(".")[2] == key.rpartition(".")[2]]
    close = same_name or difflib.get_close_matches(key[:100].lower(), [*known, *CHOICES, "out", "resume"], 1, 0.75)
    if close:
        return f"Did you mean '{close[0]}'?"
    siblings = [name for name in known if name.rpartition(".")[0] == key.rpartition(".")[0]]
    return f"Choose from: {', '.join(siblings or GROUPS)}"
