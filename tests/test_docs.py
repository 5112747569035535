"""The manual: its Python examples run, its links lead somewhere, and the settings that it names exist."""

import re

import pytest

from jaxevo import config
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [
    pytest.param(code, id=f"{name}-{number}")
    for name in ("api", "sequences")
    for number, code in enumerate(
        re.findall(r"```python\n(.*?)```", (ROOT / f"docs/{name}.md").read_text("utf-8"), re.S)
    )
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_examples_hold(code, here):
    assert "assert " in code
    exec(code, {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_settings_that_the_manual_names_exist():
    known = set()
    for group in config.GROUPS:
        for name in config.options(group):
            known |= {f"{group}.{key}" for key in config.compose({group: name})[group]}
    for page in PAGES:
        named = set(re.findall(r"`((?:task|genome|algorithm)\.\w+)[`=]", page.read_text("utf-8")))
        assert named <= known, page.name
