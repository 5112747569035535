"""Build a peer in C or CUDA C, and call it."""

import ctypes
import os
import shlex
import subprocess
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np

from tools.benchmark.report import UNKNOWN, BenchmarkError

FLAGS = ("-O3", "-march=native", "-fopenmp")
CUDA_FLAGS = ("-O3", "-arch=native")
_PEERS = Path(__file__).with_name("peers")


def bind(source: str, function: str, *arguments: np.ndarray | int) -> Callable[[], None]:
    """A call of a void function in peers/`source`, marshalled beforehand: arrays as pointers, numbers as `int`."""
    return partial(ctypes.CFUNCTYPE(None)((function, library(source))), *map(_marshal, arguments))


def compiler_version() -> str:
    try:
        return _compile(*_c_compiler(), "--version").partition("\n")[0]
    except BenchmarkError:
        return UNKNOWN


def _marshal(argument: np.ndarray | int) -> object:
    if not isinstance(argument, np.ndarray):
        return ctypes.c_int(argument)
    if not argument.flags.c_contiguous:
        raise ValueError("an array for C must be contiguous")
    return argument.ctypes.data_as(ctypes.c_void_p)  # This keeps the array alive.


@cache
def library(source: str) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        built = str(Path(folder, source).with_suffix(".so"))
        compiler = ["nvcc", *CUDA_FLAGS, "-Xcompiler"] if source.endswith(".cu") else [*_c_compiler(), *FLAGS]
        _compile(*compiler, "-fPIC", "-shared", str(_PEERS / source), "-o", built)
        return ctypes.CDLL(built)


def _c_compiler() -> list[str]:
    return shlex.split(os.environ.get("CC") or "cc")


def _compile(*command: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout
    except OSError as error:
        raise BenchmarkError(f"cannot run {command[0]}: {error.strerror}; set CC to a C compiler with OpenMP") from None
    except subprocess.CalledProcessError as error:
        raise BenchmarkError(f"{shlex.join(command)} failed:\n{error.stderr}") from None
