"""A user's task in a Python file. It is run anew each time that it is needed, so an edit always counts.

Nothing here imports JAX until a file is run.
"""

import inspect
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from jaxevo.config.values import is_moderate
from jaxevo.core.checks import InputError, prefixed, read_text
from jaxevo.core.user_errors import explaining

if TYPE_CHECKING:
    from jaxevo.core.task import Task

# Every task's section has these keys, or gives them a meaning of their own.
_TAKEN = ("name", "search", "registers", "relations", "constants", "actions", "command", "address")

before_running: list[Callable[[], None]] = []  # A command must set JAX up before a file makes its first array.
running: list[Path] = []
_siblings: list[str] = []  # The modules that the last file imported from its own folder.


def is_named(task: Any) -> bool:
    return isinstance(task, str | os.PathLike) and os.fspath(task).lower().endswith(".py")


def located(task: str | os.PathLike) -> str:
    """The absolute path, so that a run can be resumed and replayed from any directory."""
    return os.path.abspath(os.path.expanduser(task))  # noqa: PTH100, PTH111  Unlike pathlib, these take any text.


class TaskFile:
    """`defaults` are the task's settings: those arguments of its function that default to a number, text or None."""

    def __init__(self, path: str) -> None:
        self.path = Path(path)
        for name in [*_siblings]:
            sys.modules.pop(name, None)
        _siblings.clear()
        with self._running():
            self._make = _maker(self._module(), self.path)
        self._parameters = inspect.signature(self._make).parameters
        with prefixed(f"{path}: "):
            self.defaults = _defaults(self._parameters)

    def task(self, settings: Mapping[str, Any], max_steps: int | None = None, checked: bool = False) -> "Task":
        """The file's task. A function with the argument `max_steps` is told of that setting."""
        from jaxevo.config.contract import check_shapes
        from jaxevo.core.task import Task

        arguments = {key: value for key, value in settings.items() if key in self.defaults}
        arguments |= {"max_steps": max_steps} if max_steps and "max_steps" in self._parameters else {}
        with self._running():
            if not isinstance(task := self._make(**arguments), Task):
                raise InputError(f"{self.path}: its function must return a jaxevo.Task, not {type(task).__name__}")
            if checked:
                check_shapes(task)
        return task

    def _module(self) -> ModuleType:
        """From the source: Python's own cache would miss an edit that is made within a second."""
        module = ModuleType(f"task_file_{self.path.stem}")
        module.__file__ = str(self.path)
        sys.modules[module.__name__] = module  # Dataclasses look their module up.
        exec(compile(read_text(self.path), self.path, "exec"), vars(module))
        return module

    @contextmanager
    def _running(self) -> Iterator[None]:
        """As in `python FILE`, its folder is searched for imports. What it prints is no part of a command's result."""
        for prepare in before_running:
            prepare()
        if self.path in running:
            raise InputError(f'{self.path} loads itself; put that call under `if __name__ == "__main__":`')
        folder, known, caching = self.path.resolve().parent, set(sys.modules), sys.dont_write_bytecode
        sys.path.insert(0, str(folder))
        sys.path_importer_cache.pop(str(folder), None)
        sys.dont_write_bytecode = True
        running.append(self.path)
        try:
            with redirect_stdout(sys.stderr), explaining(str(self.path)):
                yield
        finally:
            running.pop()
            sys.dont_write_bytecode = caching
            sys.path.remove(str(folder))
            _siblings.extend(name for name in sys.modules.keys() - known if _is_from(folder, name))


def _is_from(folder: Path, name: str) -> bool:
    top, file = name.partition(".")[0], getattr(sys.modules[name], "__file__", None)
    places = [file] if file else getattr(sys.modules[name], "__path__", ())
    return top != "jaxevo" and any(
        Path(place) == folder / f"{top}.py" or Path(place).is_relative_to(folder / top) for place in places
    )


def _maker(module: ModuleType, path: Path) -> Callable[..., Any]:
    """What is called `task`; or else the only `Task`, or the only function that says that it makes one."""
    from jaxevo.core.task import Task

    def makes_one(name: str, value: Any) -> bool:
        if not inspect.isfunction(value) or value.__module__ != module.__name__ or name.startswith("_"):
            return False
        returned = value.__annotations__.get("return")
        return returned in (Task, "Task", "jaxevo.Task") or name == path.stem or name.endswith("_task")

    names = vars(module)
    if isinstance(names.get("task"), Task) or callable(names.get("task")):
        found = {"task": names["task"]}
    else:
        found = {name: value for name, value in names.items() if isinstance(value, Task)}
        found = found or {name: value for name, value in names.items() if makes_one(name, value)}
    if len(found) != 1:
        has = f"has several tasks, {', '.join(found)}" if found else "has no task"
        raise InputError(f"{path} {has}; give the name `task` to one jaxevo.Task, or to a function that returns one")
    (value,) = found.values()
    return (lambda: value) if isinstance(value, Task) else value


def _defaults(parameters: Mapping[str, inspect.Parameter]) -> dict[str, Any]:
    defaults = {}
    for name, parameter in parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if parameter.default is parameter.empty:
            raise InputError(f"the argument {name} of its function needs a default, as in {name}=10")
        if _can_be_saved(parameter.default) and name != "max_steps" and not name.startswith("_"):
            if name in _TAKEN:
                raise InputError(f"task.{name} has a meaning of its own; give that argument another name")
            if parameter.kind != parameter.POSITIONAL_ONLY:
                defaults[name] = parameter.default
    return defaults


def _can_be_saved(value: Any) -> bool:
    """By exact type: NumPy's numbers and enumerations would not be read back as they were, and nor would infinity."""
    return value is None or type(value) in (bool, str) or (type(value) in (int, float) and is_moderate(value))
