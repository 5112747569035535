"""Write docs/reference/api.md from the docstrings of the public names: `python -m tools.reference`."""

import dataclasses
import inspect
import pkgutil
import re
import textwrap
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import jaxevo

PAGE = Path(__file__).parents[1] / "docs/reference/api.md"
INTRODUCTION = """# Python API

This page is made from the docstrings by `python -m tools.reference`, so `help` shows the same text.
[Use jaxevo from Python](../howto/python.md) has examples. Every name is an attribute of `jaxevo`, except for the
records that are only ever returned. `int32[n]` stands for an array of that dtype and shape, and `int32[]` for a
scalar."""

# Each topic has the names that are defined in these modules or packages. The longest match decides.
TOPICS = {
    "Searches and their results": "runs.evolve runs config.loading core.heatmap",
    "Running programs": "evaluation.population evaluation config.plain_task",
    "Writing a task": "core.task core.world core config worlds.small worlds.lockstep",
    "Builders of tasks": "gym "
    "worlds.tape_task worlds.string_task worlds.classifier_task worlds.word_lists worlds.stream",
    "Bundled worlds": "worlds outside",
    "Writing an operator or a kind of program": "core.genome core.kind config.genome_contract genomes",
    "Writing an algorithm": "core.algorithm core.fitness core.parameters config.algorithm_contract search.loop "
    "search.pareto",
    "Bundled algorithms": "search",
    "Checking input": "core.checks config.yaml_text worlds.symbols",
}
RETURNED = ("runs.store.results.Validation", "runs.saved.SavedRun", "core.heatmap.Heatmap", "search.loop.Draws")
RETURNED += ("runs.store.results.FrontMember",)


def topics() -> dict[str, dict[str, Any]]:
    """Every public object, by topic and by the name that the page gives it."""
    homes = [(f"jaxevo.{home}.", topic) for topic, listed in TOPICS.items() for home in listed.split()]
    public = {name: getattr(jaxevo, name) for names in jaxevo._MODULES.values() for name in names}
    public |= {path.rpartition(".")[2]: pkgutil.resolve_name(f"jaxevo.{path}") for path in RETURNED}
    modules = {name: public.pop(name) for name in [*public] if inspect.ismodule(public[name])}

    def place(name: str) -> int:
        matches = [home for home in homes if f"{public[name].__module__}.".startswith(home[0])]
        return homes.index(max(matches, key=lambda home: len(home[0]), default=homes[-1]))

    found: dict[str, dict[str, Any]] = {topic: {} for topic in TOPICS}
    for name in sorted(public, key=place):
        found[homes[place(name)][1]][name] = public[name]
    return found | {f"The module {name}": dict(_contents(name, module)) for name, module in modules.items()}


def _contents(path: str, module: Any) -> Iterator[tuple[str, Any]]:
    """A module, the classes and functions that it exports or else defines, and the same of its packages."""
    yield path, module
    defined = [name for name, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
    for name in getattr(module, "__all__", defined):
        if not name.startswith("_") and callable(value := getattr(module, name)):
            yield f"{path}.{name}", value
    for inner in pkgutil.iter_modules(getattr(module, "__path__", [])):
        if inner.ispkg:
            yield from _contents(f"{path}.{inner.name}", pkgutil.resolve_name(f"{module.__name__}.{inner.name}"))


def methods(value: Any) -> dict[str, Any]:
    """A class's public methods and properties, without those that override a base class's."""
    own = vars(value).items() if inspect.isclass(value) else ()
    return {
        name: getattr(value, name)
        for name, member in own
        if inspect.isfunction(member) or isinstance(member, property | cached_property | classmethod)
        if name[0] != "_" and name not in fields(value) and not any(hasattr(base, name) for base in value.__bases__)
    }


def fields(value: Any) -> list[str]:
    """The names of a record's fields, unless it is a subclass of a public record."""
    if dataclasses.is_dataclass(value):
        return [field.name for field in dataclasses.fields(value)]
    inherited = any(hasattr(base, "_fields") and base.__name__[0] != "_" for base in getattr(value, "__bases__", ()))
    return [] if inherited else [*getattr(value, "_fields", ())]


def docstring(value: Any) -> str:
    """Empty if there is none. A record without one gets its signature from Python, which does not count."""
    text = inspect.cleandoc(value.__doc__ or "")
    return "" if inspect.isclass(value) and text.startswith(f"{value.__name__}(") else text


def _call(name: str, value: Any) -> str:
    """How it is called, with the defaults that are plain values."""
    if not callable(value) or (inspect.isclass(value) and not fields(value) and "__init__" not in vars(value)):
        return name
    words = []
    for one in inspect.signature(value).parameters.values():
        if one.kind == one.KEYWORD_ONLY and not any(word.startswith("*") for word in words):
            words.append("*")
        plain = type(one.default) in (type(None), bool, int, float, str, tuple)
        default = "" if one.default is one.empty else f"={one.default!r}" if plain else "=..."
        words.append({one.VAR_POSITIONAL: "*", one.VAR_KEYWORD: "**"}.get(one.kind, "") + one.name + default)
    return f"{name}({', '.join(word for word in words if word != 'self')})"


def _markdown(text: str) -> Iterator[str]:
    """The paragraphs of a docstring in Google's style."""
    for paragraph in text.split("\n\n"):
        head, _, body = paragraph.partition("\n")
        if head in ("Args:", "Attributes:"):
            yield re.sub(r"^(\*?\w[\w, ]*): ", r"- `\1`: ", textwrap.dedent(body), flags=re.M)
        elif head in ("Returns:", "Raises:"):
            yield f"**{head}** {textwrap.dedent(body)}"
        elif head.startswith((">>> ", " ")):
            yield f"```{'pycon' if head[0] == '>' else 'text'}\n{textwrap.dedent(paragraph)}\n```"
        else:
            yield paragraph


def _entry(name: str, value: Any) -> Iterator[str]:
    yield f"### `{name}`"
    if (call := _call(name, value)) != name:
        yield "```text\n" + textwrap.fill(call, 100, subsequent_indent="    ") + "\n```"
    yield from _markdown(docstring(value))
    for method, member in methods(value).items():
        first, *rest = _markdown(docstring(member))
        yield f"**`{_call(f'{value.__name__}.{method}', member)}`** {first}"
        yield from rest


def page() -> str:
    """The whole reference, as Markdown."""
    index, sections = ["| Topic | Names |", "|---|---|"], []
    for topic, names in topics().items():
        links = (f"[`{name.rpartition('.')[2]}`](#{name.lower().replace('.', '')})" for name in names)
        index.append(f"| {topic} | {', '.join(links)} |")
        sections += [f"## {topic}", *(part for name, value in names.items() for part in _entry(name, value))]
    return "\n\n".join([INTRODUCTION, "\n".join(index), *sections]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
