"""The docstrings: their examples hold, every public name has one, and the reference is made from them."""

import doctest
import importlib
import re

import pytest

import jaxevo
from tests.support import ROOT
from tools import reference

MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for path in sorted((ROOT / "jaxevo").rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("name", MODULES)
def test_examples(name, here):
    failed, attempted = doctest.testmod(importlib.import_module(name))
    assert failed == 0 < attempted


def test_every_public_name_method_and_field_is_described():
    missing = []
    for name, value in (item for names in reference.topics().values() for item in names.items()):
        described = {name: value} | {f"{name}.{method}": one for method, one in reference.methods(value).items()}
        missing += [path for path, one in described.items() if not reference.docstring(one)]
        text = reference.docstring(value)
        missing += [f"{name}.{field}" for field in reference.fields(value) if not re.search(rf"\b{field}[:`,]", text)]
    assert not missing


def test_the_reference_has_every_public_name():
    listed = {name for names in reference.topics().values() for name in names}
    assert {*jaxevo.__all__, "arrays.at", "random.below", "syntax.of_task", "genomes.fsa.FSA", "SavedRun"} <= listed


def test_the_reference_is_up_to_date():
    up_to_date = reference.PAGE.read_text("utf-8") == reference.page()
    assert up_to_date, "renew docs/reference/api.md with `python -m tools.reference`"
