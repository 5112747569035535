"""The CPU's loops are each compiled to one native function. That rests on a mark which XLA does not document."""

import os
import re
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import jaxevo
from jaxevo import arrays
from jaxevo.core import xla

pytestmark = pytest.mark.skipif(xla.platform() != "cpu", reason="only a CPU has native loops")


def compiled(function, arguments, folder):
    """The results, and how many loops XLA's runtime drives itself, by the list of thunks that the compiler dumps."""
    options = {"xla_dump_to": str(folder)}
    with jax.enable_compilation_cache(False):
        executable = jax.jit(lambda *given: function(*given)).lower(*arguments).compile(options)
    print(sorted(path.name for path in folder.iterdir()))
    return jax.device_get(executable(*arguments)), folder
