"""The caches of traced and compiled code. Global JAX settings name them, so each test has its own process."""

import os

from tests.support import python

TRACES = """
import os, pathlib
import numpy as np
from jaxevo.runs.compile.cache import traced

def start(amount):
    def add(number):
        print("traced", end=" ")
        return number + amount
    print(traced(add, (np.int32(0),), 0, {"amount": amount})(np.int32(10)))

start(1), start(1), start(2)
for entry in pathlib.Path(os.environ["JAX_COMPILATION_CACHE_DIR"]).glob("*trace"):
    entry.write_bytes(entry.read_bytes()[:-9])
start(1), start(1)
"""
COMMAND = """
import jax, numpy as np
from jaxevo.runs.compile import cache

cache.enable()
for amount in range(8):
    jax.jit(cache.traced(lambda number: number + amount, (np.int32(0),), 0, [amount]))(np.int32(1))
"""


def test_a_function_is_traced_again_only_for_other_settings_or_after_damage(tmp_path):
    done = python("-c", TRACES, env=os.environ | {"JAX_COMPILATION_CACHE_DIR": str(tmp_path)})
    assert done.stdout.splitlines() == ["traced 11", "11", "traced 12", "traced 11", "11"], done.stderr


def test_a_shared_folder_keeps_what_others_wrote_and_ours_is_bounded_in_bytes(tmp_path):
    others = {"jit_step-1-cache": b"x" * 50_000, "jit__lambda-2-cache": b"no time of use", ".lockfile": b""}
    for name, content in others.items():
        (tmp_path / name).write_bytes(content)
    limits = {"JAX_COMPILATION_CACHE_DIR": str(tmp_path), "JAX_COMPILATION_CACHE_MAX_SIZE": "10000"}
    done = python("-c", COMMAND, env=os.environ | limits)
    assert (done.returncode, done.stderr) == (0, "")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()} == others
    assert {path.name for path in tmp_path.glob("*-cache")} <= others.keys()  # What their JAX takes for its own.
    ours = [*(tmp_path / "jaxevo-compiled").iterdir()]
    assert {path.name.rpartition("-")[2] for path in ours} == {"cache", "trace"}
    assert 5000 < sum(path.stat().st_size for path in ours) <= 10_000
