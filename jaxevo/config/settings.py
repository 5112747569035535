"""From what a user gives to a whole config: the choices' defaults, then a preset, then the settings given.

A config has a section for each group. That of a user's own part has its `Maker` under `_maker_`.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jaxevo.config import user_files
from jaxevo.config.groups import CHOICES, GROUPS, Config, defaults, options
from jaxevo.config.keys import BASE, SECTIONS, SELECTION, hint, known_keys, override, with_lifted_generations
from jaxevo.config.makers import OWN, Maker
from jaxevo.config.paths import Files, user_file, with_files
from jaxevo.config.values import ANY, stages_of, typed
from jaxevo.core.checks import InputError, one_of, quoted

VOCABULARY = ("registers", "relations", "constants", "actions")  # Keys of every task.


def compose(settings: Mapping[str, Any], files: Files | None = None) -> Config:
    """The config of `settings`: choices such as `task`, and dotted keys such as `task.symbols`.

    A choice is a bundled name, a .py file, a part, or a function that makes one. Every file that is named is read,
    unless `files` has it already, and Python files are run.
    """
    files = {} if files is None else files
    return with_files(_composed(settings, files), files)


def recalled(settings: Mapping[str, Any]) -> Config:
    """As `compose`, for saved settings that are only looked at. No file is read or run, so they may all be gone."""
    own = [key for key in (*GROUPS, BASE, SELECTION) if user_files.is_named(settings.get(key))]
    config = _composed({**settings, **dict.fromkeys(own, OWN), "stages": []}, {})
    for key in own:
        group, _, name = key.partition(".")
        config[group][name or "name"] = settings[key]
    stages = {"stages": settings.get("stages", [])}
    return config | {"stages": stages_of(stages["stages"])} if own else override(config, stages)


def layered(saved: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Saved settings under newly given ones. Choosing another task, say, drops the settings of the saved one."""
    replaced = [key for key in (*GROUPS, SELECTION) if key in given and not is_same(given[key], saved.get(key))]
    if BASE in saved and not is_same(given.get(BASE, saved[BASE]), saved[BASE]):
        replaced, given = [*replaced, "algorithm"], {"algorithm": saved["algorithm"]} | dict(given)
    dropped = tuple(f"{key}." for key in replaced)
    kept = {key: value for key, value in saved.items() if not f"{key}.".startswith(dropped)}
    return kept | (with_lifted_generations(saved, given) if saved else dict(given))


def is_same(choice: Any, saved: Any) -> bool:
    """A Python file is the same under another path, since it may have been moved."""
    if user_files.is_named(choice) and user_files.is_named(saved):
        return Path(choice).name == Path(saved).name
    return (str(choice) if isinstance(choice, str | Path) else OWN) == saved


def task_search(name: str) -> dict[str, Any]:
    """The `search` section of a bundled task."""
    return defaults(task=name)["task"].get("search", {})


def _composed(settings: Mapping[str, Any], files: Files) -> Config:
    choices = {group: _choice(group, settings[group], files) for group in CHOICES if group in settings}
    own_task = _own_task(choices["task"], settings, files) if _is_own(choices.get("task")) else None
    if "experiment" in choices:
        preset = defaults(experiment=str(choices["experiment"]))["experiment"]
    else:
        preset = _checked_search(own_task[1]) if own_task else defaults(**_bundled(choices))["task"].get("search", {})
    choices = {group: _choice(group, preset[group], files) for group in GROUPS if group in preset} | choices
    config = defaults(**_bundled(choices))
    config.pop("experiment", None)
    config["task"].pop("search", None)
    if own_task:
        config["task"] = own_task[0]
    config |= {group: _section(group, choices[group], settings) for group in GROUPS[1:] if _is_own(choices.get(group))}
    if "base" in (wrapper := config["algorithm"]) and "_target_" in wrapper:
        usual = wrapper["base"] if preset.get("algorithm") in (None, wrapper["name"]) else preset["algorithm"]
        base = _choice("algorithm", settings.get(BASE, preset.get(BASE, usual)), files, BASE)
        config["algorithm"] = _wrapped(wrapper, base, settings)
    chosen = (*CHOICES, BASE) if "_base_" in config["algorithm"] else CHOICES
    given = {key: value for key, value in settings.items() if key not in chosen}
    config = override(config, _applicable(preset, config))
    return override(*_with_selection(config, given, files))


def _choice(group: str, value: Any, files: Files, key: str = "") -> str | Maker:
    """A bundled name; OWN, for a saved part that was made in Python; or a user's part."""
    if group != "experiment" and not isinstance(value, str | Path):
        return Maker(group, value)
    if group != "experiment" and user_files.is_named(value):
        return _maker(group, value, files)
    if (group, value) == ("experiment", OWN) or value != OWN:
        one_of(key or group, str(value), [*options(group), *["FILE.py"] * (group != "experiment")])
    return str(value)


def _maker(role: str, path: Any, files: Files) -> Maker:
    """One for each file and role, so that the settings of a sweep share what it makes."""
    file = user_file(path, files)
    makers = vars(file).setdefault("makers", {})
    return makers.get(role) or makers.setdefault(role, Maker(role, file))


def _is_own(choice: str | Maker | None) -> bool:
    return isinstance(choice, Maker) or choice == OWN


def _bundled(choices: Mapping[str, Any]) -> dict[str, str]:
    return {group: choice for group, choice in choices.items() if not _is_own(choice)}


def _section(prefix: str, choice: Any, settings: Mapping[str, Any]) -> Config:
    """Without its maker, a part has whatever settings were saved for it."""
    if isinstance(choice, Maker):
        return {"name": choice.name, "_maker_": choice} | choice.defaults
    saved = {key.removeprefix(f"{prefix}."): value for key, value in settings.items() if key.startswith(f"{prefix}.")}
    return {"name": OWN, "_maker_": None} | {key: typed(key, value, ANY) for key, value in saved.items()}


def _own_task(choice: Any, settings: Mapping[str, Any], files: Files) -> tuple[Config, Mapping[str, Any]]:
    """The section of a user's task, and its `search`, which may depend on its settings."""
    section = _section("task", choice, settings)
    if not isinstance(choice, Maker):
        return section, {}
    from jaxevo.core.task import Task

    given = {key: value for key, value in settings.items() if key.startswith("task.") or key == "max_steps"}
    if (
        choice.is_value
        and not choice.file
        and (ignored := [key for key, value in given.items() if value not in (None, "null")])
    ):
        raise InputError(f"{ignored[0]} has no effect on a Task that is already made; give it to load_task")
    section |= dict.fromkeys(VOCABULARY, "all") if choice.file or not choice.is_value else {}
    config = with_files(override(defaults() | {"task": section}, given), files)
    if not isinstance(task := choice.make(config["task"], max_steps=config["max_steps"]), Task):
        problem = (
            "a task must be a name, a .py file or" if choice.is_value else f"{choice.name}: its function must return"
        )
        raise InputError(f"{problem} a jaxevo.Task, not {type(task).__name__}")
    return section | {key: value for key, value in task.vocabulary._asdict().items() if key in section}, task.search


def _wrapped(wrapper: Config, base: Any, settings: Mapping[str, Any]) -> Config:
    """An algorithm's section with the keys of the one within it."""
    if base == wrapper["name"]:
        one_of(BASE, base, [name for name in options("algorithm") if name != base])
    own = {key: value for key, value in settings.items() if key.removeprefix("algorithm.") not in wrapper}
    inner = _section("algorithm", base, own) if _is_own(base) else defaults(algorithm=base)["algorithm"]
    if shared := [key for key in inner if key in wrapper and key != "name" and not key.startswith("_")]:
        raise InputError(f"algorithm.{shared[0]} is a setting of {wrapper['name']}; give that argument another name")
    settable = {key: value for key, value in inner.items() if key != "name" and not key.startswith("_")}
    traced = [*wrapper.get("_traced_", []), *inner.get("_traced_", [])]
    return wrapper | settable | {"base": inner["name"], "_base_": inner, "_traced_": traced}


def _with_selection(config: Config, given: dict[str, Any], files: Files) -> tuple[Config, dict[str, Any]]:
    """Add a user's selection to the algorithm's section. Its settings are `algorithm.selection.KEY`."""
    source = given.get(SELECTION, "")
    if "selection" not in config["algorithm"] or not (callable(source) or user_files.is_named(source) or source == OWN):
        return config, given
    choice = Maker("selection", source) if callable(source) else source == OWN or _maker("selection", source, files)
    section = _section(SELECTION, choice, given)
    name, maker = section.pop("name"), section.pop("_maker_")
    given = {key: value for key, value in given.items() if key != SELECTION}
    for key in section:  # `algorithm.KEY` will do too, as it does for the settings of a bundled selection.
        if (short := f"algorithm.{key}") in given:
            full = f"{SELECTION}.{key}"
            given[full] = given.get(full, given[short]) if key in config["algorithm"] else given.pop(short)
    own = {"selection": name, "_selection_": maker} | {f"selection.{key}": value for key, value in section.items()}
    return config | {"algorithm": config["algorithm"] | own}, given


def _checked_search(search: Mapping[str, Any]) -> Mapping[str, Any]:
    """A key that does not apply is passed over, and so would a misspelt one be."""
    for key, value in search.items():
        if key in (*options("genome"), *options("algorithm")) and isinstance(value, dict):
            _checked_search(value)
        elif key in SECTIONS and isinstance(value, dict):
            raise InputError(f"Task.search: {key} must be a name; write its keys with a dot, as in 'genome.states'")
        elif key not in GROUPS and (group := str(key).partition(".")[0]) != "task":
            choices = [{group: name} for name in options(group)] if group in GROUPS else [{}]
            if not any(".".join(str(key).split(".")[:2]) in known_keys(defaults(**choice)) for choice in choices):
                known = [name for choice in choices for name in known_keys(defaults(**choice))]
                raise InputError(f"Task.search: unknown setting {quoted(str(key))}. {hint(str(key), known)}")
    return search


def _applicable(preset: Mapping[str, Any], config: Config) -> dict[str, Any]:
    """A preset's settings that this config has. A section named for a choice, such as `tree`, holds only with it.

    A user's genome or algorithm gives its own meaning to its keys, so it keeps its own defaults.
    """
    sections = {"genome": config["genome"], "algorithm": config["algorithm"].get("_base_", config["algorithm"])}
    own = {f"{group}.{key}" for group, section in sections.items() if "_maker_" in section for key in section}
    known = set(known_keys(config)) - {BASE} - own
    settings = {key: value for key, value in preset.items() if ".".join(key.split(".")[:2]) in known}
    for name in (config["algorithm"].get("base", ""), *(config[group]["name"] for group in GROUPS)):
        settings |= _applicable(preset[name], config) if isinstance(preset.get(name), dict) else {}
    return settings
