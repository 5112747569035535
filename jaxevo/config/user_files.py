"""Running a user's Python file, and noting which other files it reads. Nothing here imports JAX."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

from jaxevo.core.checks import InputError
from jaxevo.core.files import InputFile, read_bytes, read_text
from jaxevo.core.user_errors import explaining

before_running: list[Callable[[], None]] = []  # A command must set JAX up before a file makes its first array.
running: dict[str, set[str]] = {}  # The files whose code is running, each with the paths that it has opened.
_imported: list[str] = []  # The modules that earlier files imported from their own folders.


def is_named(value: Any) -> bool:
    """Whether a setting's value names a Python file."""
    return isinstance(value, str | os.PathLike) and os.fspath(value).lower().endswith(".py")


class UserFile(InputFile):
    """A Python file that defines a task, genome, algorithm or selection. It is run once, when it is first needed."""

    @cached_property
    def companions(self) -> dict[str, InputFile]:
        """The modules and data that it has read from its own folder, by their path within that."""
        return {}

    @cached_property
    def module(self) -> ModuleType:
        """From the source: Python's own cache would miss an edit that is made within a second."""
        while _imported and not running:
            sys.modules.pop(_imported.pop(), None)
        module = ModuleType(f"user_file_{Path(self).stem}")
        module.__file__ = self.location
        sys.modules[module.__name__] = module  # Dataclasses look their module up.
        with self.as_script():
            exec(compile(read_text(self), self.location, "exec"), vars(module))
        return module

    @contextmanager
    def as_script(self) -> Iterator[None]:
        """As in `python FILE`, its folder is searched for imports. What it prints is no part of a command's result."""
        _watch_opens()
        for prepare in before_running:
            prepare()
        if self.location in running:
            raise InputError(f'{self} loads itself; put that call under `if __name__ == "__main__":`')
        folder, known, caching = Path(self.location).resolve().parent, set(sys.modules), sys.dont_write_bytecode
        sys.path.insert(0, str(folder))
        sys.path_importer_cache.pop(str(folder), None)
        sys.dont_write_bytecode = True
        running[self.location] = set()
        try:
            with redirect_stdout(sys.stderr), explaining(self.location):
                yield
        finally:
            opened = running.pop(self.location)
            sys.dont_write_bytecode = caching
            sys.path.remove(str(folder))
            _imported.extend(name for name in sys.modules.keys() - known if _is_from(folder, name))
        modules = {getattr(sys.modules.get(name), "__file__", None) or "" for name in _imported}
        self._note(folder, {Path(path).resolve() for path in opened | modules if path})

    def _note(self, folder: Path, paths: set[Path]) -> None:
        for path in sorted(path for path in paths if path.is_relative_to(folder) and _is_users(path)):
            name = path.relative_to(folder).as_posix()
            # Hidden files, such as ~/.netrc, are the libraries' and may be secret.
            if name not in (Path(self).name, *self.companions) and "/." not in f"/{name}":
                with suppress(InputError):  # One past the limit on size stays where it is.
                    self.companions[name] = InputFile(str(path), read_bytes(path))


@cache
def _watch_opens() -> None:
    def note(event: str, arguments: tuple) -> None:
        if event == "open" and running and not isinstance(arguments[0], int) and not arguments[2] & os.O_ACCMODE:
            for opened in running.values():
                opened.add(os.fsdecode(arguments[0]))

    sys.addaudithook(note)


def _is_users(path: Path) -> bool:
    """A project's folder may also hold a virtual environment, a cache, or a clone of jaxevo."""
    import jaxevo

    packages = [sys.modules.get(name) for name in ("jaxevo.tasks", "jaxevo.configs")]
    homes = [Path(jaxevo.__file__).parent, *(Path(package.__path__[0]) for package in packages if package)]
    homes.append(Path(os.__file__).parent)
    foreign = {"site-packages", "dist-packages", "__pycache__", "jaxevo-compiled"} & {*path.parts}
    return path.is_file() and not foreign and not any(path.is_relative_to(home.resolve()) for home in homes)


def _is_from(folder: Path, name: str) -> bool:
    top, file = name.partition(".")[0], getattr(sys.modules[name], "__file__", None)
    places = [file] if file else getattr(sys.modules[name], "__path__", ())
    return top != "jaxevo" and any(
        Path(place) == folder / f"{top}.py" or Path(place).is_relative_to(folder / top) for place in places
    )
