"""The wheel, and what importing the package does."""

import ast
import os
import re
import shutil
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions

import pytest

from tests.support import ROOT, SMALL, arguments, python, saved_runs

PACKAGES = {"jaxevo": "jaxevo", "tasks": "jaxevo/tasks", "configs": "jaxevo/configs"}


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    """The wheel's files. It is built from a copy, so that the checkout gets no build folder."""
    source, target = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("wheel")
    for name in (*PACKAGES, "tests", "tools"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    done = python("-c", "from setuptools import build_meta; build_meta.build_wheel('dist')", cwd=source)
    assert done.returncode == 0, done.stderr
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(target)
    return target


def test_the_wheel_has_one_top_level_name_and_every_file(unpacked):
    assert [path.name for path in unpacked.iterdir() if path.suffix != ".dist-info"] == ["jaxevo"]
    for folder, place in PACKAGES.items():
        files = [path for path in (ROOT / folder).rglob("*") if path.suffix in (".py", ".yaml", ".typed")]
        assert [path for path in files if not (unpacked / place / path.relative_to(ROOT / folder)).exists()] == []
    assert "jaxevo = jaxevo.__main__:main" in next(unpacked.glob("*.dist-info/entry_points.txt")).read_text()


def test_every_library_that_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = project["dependencies"], project["optional-dependencies"]["gym"]
    names, optional = ({re.split("[<>=]", line)[0] for line in lines} for lines in declared)
    homes = packages_distributions()
    files = [file for folder in PACKAGES for file in (ROOT / folder).rglob("*.py")]
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_text("utf-8")))]
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level}
    modules |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    libraries = {module.partition(".")[0] for module in modules} - {"jaxevo", *optional, *sys.stdlib_module_names}
    assert {homes[library][0].lower().replace("_", "-") for library in libraries} <= names


def test_the_wheel_trains_outside_the_checkout(unpacked, here):
    # With -S no .pth file is read, so an editable install cannot stand in for what the wheel lacks.
    libraries = [path for path in sys.path if path.endswith("-packages")]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(unpacked), *libraries])}
    done = python("-S", "-m", "jaxevo", "train", *arguments(SMALL), "generations=3", "out=1.10", env=environment)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(saved_runs(here / "1.10")[0]["program"])


def test_evolve_makes_each_core_a_device_unless_jax_has_started():
    script = """
import os, sys
del os.environ["JAX_NUM_CPU_DEVICES"]
import jax, jaxevo
from jaxevo.core import xla
from jaxevo.runs.schedule import search
xla.cores, search.Search = lambda: 3, lambda *_, **__: sys.exit(print(len(jax.devices())))
%s
jaxevo.evolve("fill")
"""
    assert [python("-c", script % first).stdout for first in ("", "jax.numpy.zeros(1)")] == ["3\n", "1\n"]


def test_importing_makes_no_array_and_the_api_changes_no_setting():
    script = """
import jax, jaxevo
before = dict(jax.config.values)
import jaxevo.runs.schedule.scheduler, jaxevo.commands.playback
import jaxevo.tasks.switch, jaxevo.tasks.bits, jaxevo.tasks.abcd
[getattr(jaxevo, name) for name in dir(jaxevo)]
assert before.items() <= jax.config.values.items()
jax.config.update("jax_num_cpu_devices", 3)  # Raises once an array exists.
jaxevo.load_task("switch")
print(len(jax.devices()))
"""
    done = python("-c", script)
    assert done.stdout == "3\n", done.stderr
