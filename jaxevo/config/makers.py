"""A user's task, genome, algorithm or selection: the function that makes it, and the settings that it takes."""

import inspect
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from jaxevo.config.user_files import UserFile
from jaxevo.config.values import is_moderate
from jaxevo.core.checks import InputError, prefixed
from jaxevo.core.files import InputFile
from jaxevo.core.user_errors import explaining

OWN = "own"  # In place of the name of a part that was made in Python, which no setting can name.

# What jaxevo passes to each function. Its further arguments are settings.
GIVEN = {
    "task": (),
    "genome": ("task",),
    "algorithm": ("genome", "population"),
    "selection": ("key", "errors", "count"),
}
# Every task's section has these keys, or gives them a meaning of their own.
_TAKEN = {"task": ("name", "search", "registers", "relations", "constants", "actions", "command", "address")}


class Maker:
    """From a file, a function, or the part itself.

    `defaults` are the settings: those further arguments of the function that default to a number, text or None.
    """

    def __init__(self, role: str, source: Any) -> None:
        self.role, self.file = role, source if isinstance(source, UserFile) else None
        self.name = self.file or OWN
        source = _defined(self.file, role) if self.file else source
        self.is_value = not callable(source)
        self.function = (lambda *given: source) if self.is_value else source
        self._parameters = inspect.signature(self.function).parameters
        self._made: dict[str, Any] = {}
        with prefixed(f"{self.file}: " if self.file else ""):
            self.defaults = _defaults(role, [*self._parameters.values()])

    def keywords(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """The function's own settings. It may open a file itself, so it gets the path at which that is now."""
        own = {key: value for key, value in settings.items() if key in self.defaults}
        return own | {key: InputFile(v.location, v.content) for key, v in own.items() if isinstance(v, InputFile)}

    def make(self, settings: Mapping[str, Any], *given: Any, **offered: Any) -> Any:
        """The part. Of what is `offered`, such as `max_steps`, the function gets what it has an argument for."""
        keywords = self.keywords(settings) | {key: v for key, v in offered.items() if v and key in self._parameters}
        # A task is needed for its `search` first, and may be slow to make.
        if given or repr(keywords) not in self._made:
            names = [name for name, one in self._parameters.items() if one.kind == one.KEYWORD_ONLY]
            last = {name: value for name, value in zip(GIVEN[self.role], given, strict=True) if name in names}
            with self.running():
                self._made[repr(keywords)] = self.function(*given[: len(given) - len(last)], **last, **keywords)
        return self._made[repr(keywords)]

    def running(self) -> AbstractContextManager[None]:
        return self.file.as_script() if self.file else explaining(f"the {self.role}")


def _defined(file: UserFile, role: str) -> Any:
    names = vars(file.module)
    if role == "task":
        return _task_among(names, file)
    if role not in names:
        raise InputError(f"{file} has no {role}; define `{role}({', '.join(GIVEN[role])})` in it")
    return names[role]


def _task_among(names: Mapping[str, Any], file: UserFile) -> Any:
    """What is called `task`; or else the only `Task`, or the only function that says that it makes one."""
    from jaxevo.core.task import Task

    def makes_one(name: str, value: Any) -> bool:
        if not inspect.isfunction(value) or value.__module__ != names["__name__"] or name.startswith("_"):
            return False
        returned = value.__annotations__.get("return")
        return returned in (Task, "Task", "jaxevo.Task") or name == Path(file).stem or name.endswith("_task")

    if isinstance(names.get("task"), Task) or callable(names.get("task")):
        return names["task"]
    found = {name: value for name, value in names.items() if isinstance(value, Task)}
    found = found or {name: value for name, value in names.items() if makes_one(name, value)}
    if len(found) != 1:
        has = f"has several tasks, {', '.join(found)}" if found else "has no task"
        raise InputError(f"{file} {has}; give the name `task` to one jaxevo.Task, or to a function that returns one")
    return next(iter(found.values()))


def _defaults(role: str, parameters: list[inspect.Parameter]) -> dict[str, Any]:
    named = [one for one in parameters if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]
    given = GIVEN[role]
    if len(named) < len(given) and len(named) == len(parameters):
        raise InputError(f"the {role} function must take the arguments ({', '.join(given)})")
    defaults = {}
    for parameter in named[len(given) :]:
        name = parameter.name
        if parameter.default is parameter.empty:
            raise InputError(f"the argument {name} of its function needs a default, as in {name}=10")
        if _can_be_saved(parameter.default) and name != "max_steps" and not name.startswith("_"):
            if name in _TAKEN.get(role, ("name",)):
                raise InputError(f"{role}.{name} has a meaning of its own; give that argument another name")
            if parameter.kind != parameter.POSITIONAL_ONLY:
                defaults[name] = parameter.default
    return defaults


def _can_be_saved(value: Any) -> bool:
    """By exact type: NumPy's numbers and enumerations would not be read back as they were, and nor would infinity."""
    return value is None or type(value) in (bool, str) or (type(value) in (int, float) and is_moderate(value))
