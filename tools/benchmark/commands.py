"""Time whole commands, from the start of Python to its exit."""

import json
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxevo.runs.saved import load_run
from tools.benchmark.report import BenchmarkError

_ROOT = Path(__file__).parents[2]
_ERROR_CHARACTERS = 2000


class Finished(NamedTuple):
    seconds: float
    memory: int  # Peak resident bytes.
    runs: list[dict[str, Any]]  # As in result.json: solved, generations, seconds and program, at least.
    generation: float = math.nan  # The median seconds of the first run's generations, within compiled calls.


def train(settings: Mapping[str, Any], cache: Path, **variables: str) -> Finished:
    """`python -m jaxevo.train`, with its compiled code in `cache`. If that is empty, this is a first start.

    `variables` are for its environment; BENCHMARK_CORES confines it to so many cores.
    """
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "run")
        arguments = [f"{key}={value}" for key, value in {**settings, "out": out}.items()]
        seconds, memory, _ = python("jaxevo.train", arguments, JAX_COMPILATION_CACHE_DIR=str(cache), **variables)
        history = load_run(out).history
        first = history["run"] == 0
        times = np.diff(history["evaluations"][first], prepend=0) / history["speed/evaluations_per_second"][first]
        return Finished(seconds, memory, json.loads((out / "result.json").read_text())["runs"], float(np.median(times)))


def peer(module: str, config: Mapping[str, Any]) -> Finished:
    """A module that takes jaxevo's settings as JSON, and prints one run as JSON."""
    seconds, memory, output = python(module, [json.dumps(config)])
    return Finished(seconds, memory, [json.loads(output)])


def python(module: str, arguments: list[str], **variables: str) -> tuple[float, int, str]:
    """The seconds, peak bytes and standard output of `python -m module`."""
    found = measured(["-m", module, *arguments], **variables)
    return found["seconds"], found["memory"], found["output"]


def measured(arguments: list[str], **variables: str) -> dict[str, Any]:
    """What tools/benchmark/stopwatch.py prints of `python` with these arguments."""
    command = [sys.executable, "-m", "tools.benchmark.stopwatch", sys.executable, *arguments]
    done = subprocess.run(command, cwd=_ROOT, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode:
        raise BenchmarkError(f"python {' '.join(arguments[:2])} failed:\n{done.stderr[-_ERROR_CHARACTERS:]}")
    return json.loads(done.stdout)
