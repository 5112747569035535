"""A hash of Python values and of all the code and data that they refer to, which is the same in every process."""

import builtins
import functools
import hashlib
import marshal
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import jax
import numpy as np

_MOST_VALUES = 200_000  # Beyond this, tracing again is quicker.
_LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
_PLAIN = (type(None), type(...), bool, int, float, complex, str, bytes)
_WRAPPERS = (type(jax.jit(abs)), type(functools.cache(abs)), staticmethod, classmethod)
# What Python notes in modules and classes for itself.
_NOTES = {"__builtins__", "__loader__", "__spec__", "__cached__", "__dict__", "__weakref__", "_abc_impl"}
_NOTES |= {"__annotations__", "__dataclass_fields__", "__dataclass_params__", "__orig_bases__", "__slotnames__"}


def fingerprint(value: Any) -> str | None:
    """None if something in `value` cannot be described, such as an open file.

    A user's functions, classes and modules count by their content, with the globals that they use. Those of jaxevo
    count by their names, and those of other installed libraries also by the size and time of their files.
    """
    digest, waiting, seen = hashlib.sha256(), [value], {}  # type: ignore[var-annotated]
    for _ in range(_MOST_VALUES):
        if not waiting:
            return digest.hexdigest()
        if type(item := waiting.pop()) in _PLAIN:
            digest.update(marshal.dumps(item, 2))  # Later versions of the format depend on reference counts.
        elif id(item) in seen:
            digest.update(b"again %d " % seen[id(item)][0])
        else:
            if not isinstance(item, tuple):  # Whether equal tuples are one object is chance.
                seen[id(item)] = len(seen), item
            try:
                parts = [*_parts(item)]
            except Exception:  # An object refuses to be pickled with an error of its own choice.
                return None
            digest.update(f"{type(item).__qualname__} of {len(parts)} ".encode())
            waiting += parts
    return None


def _parts(item: Any) -> Iterator[Any]:
    """The values that make up an item."""
    if type(item) in (tuple, list):
        yield from item
    elif type(item) in (set, frozenset):
        yield from sorted(item, key=repr)
    elif type(item) is dict or type(item) is type(vars(type)):
        yield from item.items()
    elif name := _installed_name(item):
        yield from name
    elif isinstance(item, jax.Array) and jax.dtypes.issubdtype(item.dtype, jax.dtypes.prng_key):
        yield from (str(item.dtype), jax.random.key_data(item))
    elif type(item) is np.ndarray or isinstance(item, np.generic | jax.Array):
        content = item.tolist() if item.dtype.hasobject else hashlib.sha256(np.asarray(item).tobytes()).digest()
        yield from (str(item.dtype), item.shape, content)
    elif isinstance(item, FunctionType):
        cells = [cell.cell_contents for cell in item.__closure__ or () if cell != type(cell)()]
        yield from (item.__code__, item.__defaults__, item.__kwdefaults__, vars(item), cells)
        if not _is_installed(item.__globals__):
            yield from ((name, item.__globals__[name]) for name in _names(item.__code__) if name in item.__globals__)
    elif isinstance(item, CodeType):
        yield marshal.dumps(item.replace(co_filename=""), 2)
    elif isinstance(item, type | ModuleType):
        yield from ((name, value) for name, value in vars(item).items() if name not in _NOTES)
        yield getattr(item, "__bases__", ())
    elif isinstance(item, jax.tree_util.PyTreeDef):
        yield from (item.node_data(), item.children())
    elif isinstance(item, MethodType):
        yield from (item.__func__, item.__self__)
    elif isinstance(item, _WRAPPERS):
        yield item.__wrapped__  # type: ignore[union-attr]
    elif isinstance(item, property | functools.cached_property):
        yield item.fget if isinstance(item, property) else item.func
    elif isinstance(reduced := item.__reduce_ex__(4), str):
        yield reduced
    else:
        yield from (list(part) if isinstance(part, Iterator) else part for part in reduced)


def _installed_name(item: Any) -> tuple:
    """What identifies a module of an installed library, or a thing that has a name in one; otherwise nothing."""
    module: Any = item
    name: Any = ""
    if not isinstance(item, ModuleType):
        name = callable(item) and getattr(item, "__qualname__", getattr(item, "__name__", ""))
        module = name and sys.modules.get(getattr(item, "__module__", ""))
        found = functools.reduce(lambda at, key: getattr(at, key, None), name.split("."), module) if module else None
        # Some of Python's own classes, such as that of functions, are missing from their module.
        if not module or (found is not item and not (isinstance(item, type) and module is builtins)):
            return ()
    if not _is_installed(vars(module)):
        return ()
    file = not module.__name__.startswith("jaxevo") and vars(module).get("__file__")
    status = Path(file).stat() if file else None
    return module.__name__, name, status and (status.st_size, status.st_mtime_ns)


def _is_installed(names: Mapping[str, Any]) -> bool:
    """Whether the module with these globals is jaxevo's, Python's own or an installed library's."""
    top, file = names.get("__name__", "").partition(".")[0], names.get("__file__") or ""
    if not file:
        return top in sys.stdlib_module_names
    return top == "jaxevo" or file.startswith(_LIBRARIES)


def _names(code: CodeType) -> list[str]:
    """All that code may look up among its globals, in the functions within it too."""
    within = (inner for inner in code.co_consts if isinstance(inner, CodeType))
    return [*code.co_names, *(name for inner in within for name in _names(inner))]
