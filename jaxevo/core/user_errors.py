"""An exception in a user's own code, as a line or two that name the place and, for JAX's, the cure."""

import inspect
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import CodeType
from typing import Any

from jaxevo.core.checks import InputError

_TRACED = "a value that is known only when compiled code runs"
_CURES = {
    "TracerBoolConversionError": f"Python's if, while, and, or, not, min and max cannot test {_TRACED}. "
    "Use jnp.where(test, a, b), & | ~, jnp.minimum and jnp.maximum",
    "TracerArrayConversionError": f"NumPy cannot take {_TRACED}, even as an index. "
    "Use jax.numpy, as in jnp.asarray(table)[index]",
    "TracerIntegerConversionError": f"a list, a string or range() cannot take {_TRACED}. "
    "Use jnp.asarray(items)[index], or jax.lax.fori_loop",
    "ConcretizationTypeError": f"int(), float(), math and the size of an array cannot take {_TRACED}. "
    "Use .astype(int) and jax.numpy, and fixed sizes",
    "NonConcreteBooleanIndexError": f"a mask cannot pick items by {_TRACED}. Use jnp.where(mask, items, 0)",
    "UnexpectedTracerError": "a value was kept between calls, as in self.x = ...; return it in the state instead",
}
_LONGEST = 300  # Characters of another library's message.


def explanation(error: BaseException, place: str = "") -> str | None:
    """The message, at the innermost line of the user's that led to it, or else at `place`. None without either."""
    frames = traceback.walk_tb(error.__traceback__)
    lines = [(frame.f_code.co_filename, line) for frame, line in frames if _own(frame.f_code, frame.f_globals)]
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        lines.append((error.filename, error.lineno))
    if not (place := f"{lines[-1][0]}, line {lines[-1][1]}" if lines else place):
        return None
    return f"{place}: {_cause(error)}"


@contextmanager
def explaining(place: str) -> Iterator[None]:
    """Turn whatever a user's code raises within into an `InputError`. Its `__cause__` keeps the traceback."""
    try:
        yield
    except InputError as error:
        raise InputError(explanation(error) or str(error), error.item) from error.__cause__
    except (Exception, SystemExit) as error:
        raise InputError(explanation(error, place) or "") from error


def place_of(function: Any) -> str:
    """Where a user's function is defined, as the start of a message; nothing for other functions."""
    function = inspect.unwrap(function)
    code = getattr(function, "__code__", None)
    return f"{code.co_filename}, line {code.co_firstlineno}: " if code and _own(code, function.__globals__) else ""


def _own(code: CodeType, names: dict[str, Any]) -> bool:
    package = getattr(names.get("__spec__"), "name", "").partition(".")[0]
    library = package == "jaxevo" or package in sys.stdlib_module_names or code.co_filename == "<string>"
    return not library and not {"site-packages", "dist-packages"} & {*Path(code.co_filename).parts}


def _cause(error: BaseException) -> str:
    kind = type(error).__name__
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, SystemExit):
        return 'it ends the program; put that under `if __name__ == "__main__":`'
    if re.match(r"unhashable type: '\w*Tracer'", str(error)):
        return f"a dict or a set cannot look up {_TRACED}. Use jnp.asarray(items)[index]"
    text = str(error.msg if isinstance(error, SyntaxError) else error).strip().partition("\n")[0]
    return _CURES.get(kind) or f"{kind}: {text[:_LONGEST]}{'...' * (len(text) > _LONGEST)}".removesuffix(": ")
