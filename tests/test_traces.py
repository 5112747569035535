"""The cache of traced functions. It is found through a global JAX setting, so the test has a process of its own."""

import os

from tests.support import python

SCRIPT = """
import os, pathlib
import numpy as np
from jaxevo.runs.traces import traced

def start(amount):
    def add(number):
        print("traced", end=" ")
        return number + amount
    print(traced(add, (np.int32(0),), 0, {"amount": amount})(np.int32(10)))

start(1), start(1), start(2)
for entry in pathlib.Path(os.environ["JAX_COMPILATION_CACHE_DIR"], "traces").iterdir():
    entry.write_bytes(entry.read_bytes()[:-9])
start(1), start(1)
"""


def test_a_function_is_traced_again_only_for_other_settings_or_after_damage(tmp_path):
    done = python("-c", SCRIPT, env=os.environ | {"JAX_COMPILATION_CACHE_DIR": str(tmp_path)})
    assert done.stdout.splitlines() == ["traced 11", "11", "traced 12", "traced 11", "11"], done.stderr
