"""The manual: its commands and examples run, its links lead somewhere, and it names every setting and no other.

Compiling is dear, so most commands are rehearsed: taken up to their search, replay or figures. DOCS_IN_FULL=1 runs all.
"""

import ast
import importlib.util
import os
import re
import shlex
import shutil
import sys

import pytest

import jaxevo
from jaxevo import config
from jaxevo.config import loading
from jaxevo.runs.store import folder
from tests.support import ROOT, command

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
MANUAL = {page.relative_to(ROOT).as_posix().removesuffix(".md"): page.read_text("utf-8") for page in PAGES}
IN_FULL = {"docs/tutorial": 2}  # How many of a page's first blocks of commands always are.
IDLE = {"fsa": "fsa\nstate 1\n", "weighted": "weighted\nstate 1\n", "tree": "tree\nnop\n"}


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", MANUAL[page], re.S)


def commands(block):
    """Each as the module that it runs and its arguments. Installing, and other tools, are left out."""
    for line in re.split(r"\n|&&", block.replace("\\\n", " ")):
        if match := re.search(r"python3? -m (\S+)([^>]*)", re.sub(r"^\s*jaxevo ", "python -m jaxevo.", line)):
            yield match[1], shlex.split(match[2], comments=True)


class Rehearsed(BaseException):
    """The command has got to its costly part."""


def stop(*_):
    raise Rehearsed


def rehearse_searches(searches, *_):
    """Build the parts of each, and leave a program that does nothing for the commands that follow."""
    from jaxevo.outside.session import session

    for search in searches:
        with session():
            for stage in config.stage_configs(search.config):
                task = loading.build_task(stage)
                loading.build_algorithm(stage, loading.build_genome(stage, task))
        (search.path / "best.txt").write_text(idle(stage["genome"]["name"], task.world))
        (search.path / folder.EVENTS).mkdir(exist_ok=True)
    stop()


def idle(genome, world):
    if genome == "sda":
        return f"sda {world.alphabet}\nstart {world.alphabet[0]}\nstate 1\n"
    if genome == "dfa":
        return f"dfa\nstate 1: {world.labels[0]}\n" + "".join(f"{symbol} -> 1\n" for symbol in world.alphabet)
    return IDLE.get(genome, IDLE["fsa"])


@pytest.fixture
def clone(here, monkeypatch):
    """A working directory with the manual's files, in which `python` is this one."""
    shutil.copytree(ROOT / "docs", here / "docs", ignore=shutil.ignore_patterns("*.png", "*.md"))
    shutil.copytree(ROOT / "examples", here / "examples")
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"])  # noqa: PTH120


@pytest.mark.parametrize("page", [page for page in MANUAL if blocks(page, "sh")])
def test_commands_run(page, clone, monkeypatch):
    for number, block in enumerate(blocks(page, "sh")):
        if number == IN_FULL.get(page, 0) and not os.environ.get("DOCS_IN_FULL"):
            monkeypatch.setattr("jaxevo.runs.schedule.scheduler.run", rehearse_searches)
            for costly in ("commands.playback._records", "commands.playback.draw", "reporting.assembly.write"):
                monkeypatch.setattr(f"jaxevo.{costly}", stop)
            monkeypatch.setattr("jaxevo.runs.standalone.of_text", stop)
        if "task=gym" in block and not importlib.util.find_spec("gymnax"):
            continue
        for module, words in commands(block):
            assert importlib.util.find_spec(module), module
            # Servers and what connects to them have tests of their own, on ports of their own.
            networked = any(word.startswith(("task.address=", "coordinator=", "hydra/launcher=")) for word in words)
            needs_log = "view=generations" in words and not os.environ.get("DOCS_IN_FULL")  # A rehearsal writes none.
            if module.startswith("jaxevo.") and module != "jaxevo.simulator" and not (networked or needs_log):
                try:
                    done = command(module.removeprefix("jaxevo."), *words)
                except Rehearsed:
                    continue
                assert done.returncode == 0, (words, done.stderr)


@pytest.mark.parametrize(
    "code",
    [pytest.param(code, id=f"{page}-{n}") for page in MANUAL for n, code in enumerate(blocks(page, "python"))],
)
def test_examples_hold(code, clone):
    """One without an `assert` is a fragment of the reader's own program. What it imports and names must exist."""
    if "assert " in code:
        return exec(code, {})
    imports = [node for node in ast.parse(code).body if getattr(node, "module", "").startswith("jaxevo")]
    exec("\n".join(map(ast.unparse, imports)), {})
    assert all(hasattr(jaxevo, name) for name in re.findall(r"(?<!from )(?<!-m )\bjaxevo\.(\w+)", code))


@pytest.mark.parametrize("page", PAGES, ids=[*MANUAL])
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    assert not [page for page in MANUAL if page != "README" and f"({page}.md)" not in MANUAL["README"]]


def test_the_manual_names_every_setting_and_no_other():
    choices = [{group: name} for group in config.GROUPS for name in config.options(group)]
    known = {key for choice in choices for key in config.flattened(config.compose(choice))}
    listed = set(re.findall(r"`([\w.]+)`", MANUAL["docs/reference/settings"]))
    assert not {key for key in known if not {key, key.rpartition(".")[2]} & listed}, "add them to settings.md"
    known |= {"genome.rate", *(f"task.{name}" for name in jaxevo.Task.__annotations__)}  # The first is an example's.
    for page, text in MANUAL.items():
        assert set(re.findall(r"`((?:task|genome|algorithm)\.[a-z_]+)[`=]", text)) <= known, page
