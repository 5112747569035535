"""A user's task in a file, through every command."""

import dataclasses
import shutil
import sys

import jax
import numpy as np
import pytest

import jaxevo
from jaxevo import config
from jaxevo.runs.schedule import stages
from tests.corridor import corridor
from tests.support import ROOT, assert_refused, command, contents, replay, saved_runs

LAMPS = (ROOT / "docs/lamps.py").read_text()
SOLUTION = "fsa\nstate 1\n  R1 == 0 -> 1 toggle\n  R1 == 1 -> 1 forward\n"
WALK = """\
from __future__ import annotations

import dataclasses
from pathlib import Path

import jax
import jax.numpy as jnp

import jaxevo
from parts.rules import STRIDE

print("loading")
DOORS = jnp.array([int(word) for word in (Path(__file__).parent / "doors.txt").read_text().split()])


@jax.tree_util.register_dataclass
@dataclasses.dataclass
class Walker:
    to_go: jax.Array


@dataclasses.dataclass
class Walk(jaxevo.World):
    registers: tuple = ((0, 1),)
    actions: tuple = ("back", "forward")

    def reset(self, door):
        return Walker(door)

    def sense(self, state):
        return (state.to_go == 0,)

    def step(self, state, action):
        return Walker(state.to_go - STRIDE * (2 * action - 1))


def task(extra=0, scale=1.0, word="0010", limit=None, shown=True, colours=("red",), far=1e999, max_steps=None):
    cases = jaxevo.listed(DOORS + extra)
    return jaxevo.Task(
        Walk(),
        cases,
        cases,
        lambda door, state: scale * abs(state.to_go),
        describe=lambda door, state: {"door": door, "settings": [word, limit, shown, max_steps]},
        search={"algorithm": "anneal", "population": 2 + extra, "genome.states": 1, "tree": {"genome.nodes": 7}},
    )
"""


def write_walk(folder):
    (folder / "parts").mkdir(parents=True)
    (folder / "parts/rules.py").write_text("STRIDE = 1\n")
    (folder / "doors.txt").write_text("3 5")
    (folder / "my walk.py").write_text(WALK)
    return folder / "my walk.py"


def refusal(*words):
    """Without the progress bar, and what the file prints."""
    done = command(*words)
    done.stderr = done.stderr[done.stderr.index("error: ") :]
    return done


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """Two searches, started from the folder of their task's file. The tests run elsewhere."""
    folder = write_walk(tmp_path_factory.mktemp("walk")).parent
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        words = ["task.extra=1", "task.word=1e5", "task.limit=2.5", "task.actions=forward", "max_steps=20"]
        done = command("train", "-m", "task=my walk.py", "seed=1,2", "out=sweep", *words)
    assert done.returncode == 0, done.stderr
    assert "loading" not in done.stdout
    return folder / "sweep"


def test_a_run_keeps_its_settings_and_is_replayed_from_anywhere(sweep, here):
    for run in sorted(sweep.glob("00*")):
        assert saved_runs(run)[0]["program"] == "fsa\nstate 1\n  R1 == 0 -> 1 forward\n"
        assert jaxevo.load_run(run).settings["population"] == 3
    shown = {"settings": ["1e5", 2.5, True, 20], "errors": 0}
    assert replay(f"run={run}") == [{"door": 4, "steps": 4} | shown, {"door": 6, "steps": 6} | shown]
    assert len(jaxevo.load_run(run).population()) == 3


def test_it_is_exported_drawn_and_reported(sweep, here):
    run = next(sweep.glob("000*"))
    for words in (("export", f"run={run}", "to=walk.py"), ("show", f"run={run}", "to=a.svg"), ("report", str(sweep))):
        assert (done := command(*words)).returncode == 0, done.stderr
    assert '"nop", "done", "back", "forward"' in (here / "walk.py").read_text()
    assert "my walk" in (here / "report.html").read_text()


def test_a_moved_file_is_resumed_but_not_after_an_edit_of_it_or_its_imports_or_data(sweep, here):
    run, moved = shutil.copytree(next(sweep.glob("000*")), here / "run"), write_walk(here / "moved")
    assert command("train", "resume=run", f"task={moved}", "runs=2").returncode == 0
    assert len(saved_runs(run)) == 2
    before = contents(run)
    (moved.parent / "parts/rules.py").write_text("STRIDE = 2\n")
    assert_refused(refusal("train", "resume=run"), "changed")
    assert contents(run) == before
    moved.unlink()
    assert [record["errors"] for record in replay("run=run")] == [0, 0]  # With the copies, and so a stride of 1.
    assert jaxevo.load_run(run).results[1].solved
    assert command("show", "run=run").returncode == 0


def test_the_digest_follows_imports_and_data_even_within_a_process(tmp_path):
    path, paths = write_walk(tmp_path), list(sys.path)

    def digest():
        return stages.task_digest(jaxevo.load_task(path))

    digests = [digest(), digest()]
    for file, text in (("parts/rules.py", "STRIDE = 2\n"), ("doors.txt", "3 6")):
        (tmp_path / file).write_text(text)
        digests.append(digest())
    assert digests[0] == digests[1]
    assert len(set(digests)) == 3
    assert sys.path == paths


@pytest.mark.parametrize("field", ["objectives", "auxiliary", "quick_budget"])
def test_the_digest_follows_a_file_that_an_optional_function_reads(field, tmp_path):
    def function(case, *_):
        return case + int((tmp_path / "number.txt").read_text())

    task = dataclasses.replace(corridor(), **{field: {"own": function} if field == "objectives" else function})
    digests = []
    for text in "112":
        (tmp_path / "number.txt").write_text(text)
        digests.append(stages.task_digest(task))
    assert digests[0] == digests[1] != digests[2]


@pytest.mark.parametrize(
    "ending",
    ["task = build()", "lamps = build()", "task = lambda: build()", "def made() -> jaxevo.Task: return build()"],
)
def test_a_task_is_found_under_its_natural_names(ending, tmp_path):
    source = LAMPS.replace("def task(", "def build(") + f"{ending}\nif __name__ == '__main__': 1 / 0\n"
    (tmp_path / "row.py").write_text(source)
    assert jaxevo.load_task(tmp_path / "row.py", max_steps=5).max_steps == 5


def test_its_search_lies_between_the_defaults_and_the_command(tmp_path):
    task = str(write_walk(tmp_path))
    tree = config.compose({"task": task, "genome": "tree", "population": "9"})
    assert (tree["algorithm"]["name"], tree["genome"]["nodes"], tree["population"]) == ("anneal", 7, 9)
    assert config.compose({"task": task, "algorithm": "islands"})["algorithm"]["base"] == "anneal"


def test_a_string_task_brings_its_own_genome(tmp_path):
    (tmp_path / "ones.py").write_text("import jaxevo\ndef task(n=5): return jaxevo.generator_task(n, sum, goal=n)")
    (tmp_path / "best.txt").write_text("sda 01\nstart 0\nstate 1\n 0 -> 1 1\n 1 -> 1 1\n")
    assert config.compose({"task": tmp_path / "ones.py"})["genome"]["name"] == "sda"
    words = f"task={tmp_path}/ones.py", "task.n=4", f"program={tmp_path}/best.txt"
    assert replay(*words) == [{"output": "0111", "errors": 1}]


@pytest.mark.parametrize(
    ("words", "mentions"),
    [
        ("train task=missing.py", ["missing.py"]),
        ("train task=lamps", ["FILE.py"]),
        ("train task=lamps.py task.lamp=3", ["'task.lamps'"]),
        ("train task=lamps.py task.lamps=many", ["whole number"]),
        ("train task=lamps.py task.actions=jump", ["forward"]),
        ("train task=wide.py", ["wide.py, line 23", "R1 = 2"]),
        ("replay task=typo.py program=best.txt", ["typo.py, line 44", "AttributeError"]),
    ],
)
def test_a_mistake_is_a_line_and_leaves_nothing(words, mentions, here):
    (here / "lamps.py").write_text(LAMPS)
    (here / "wide.py").write_text(LAMPS.replace("[row.lit[row.place]]", "[row.place]"))
    (here / "typo.py").write_text(LAMPS.replace("row.lit.astype", "row.lid.astype"))
    (here / "best.txt").write_text(SOLUTION)
    before = sorted(here.rglob("*"))
    assert_refused(refusal(*words.split()), *mentions)
    assert sorted(here.rglob("*")) == before


def test_a_world_in_plain_python_runs_programs_as_jaxevo_does():
    plain, task = jaxevo.plain_task([(0, 1)], ["forward", "toggle"]), jaxevo.load_task(ROOT / "docs/lamps.py", lamps=3)
    text = "tree\n(while always (if (R1 == 1) forward toggle) done)"
    controller, lit, place = jaxevo.as_python(text, plain).Controller(), [False, True, False], 0
    while place < 3:
        action = controller.next([lit[place]])
        lit[place] ^= action == "toggle"
        place += action == "forward"
    cases = np.array([[False, True, False]])
    outcome = jaxevo.evaluate(task, jaxevo.parse([text], task), cases, jax.random.key(0))
    assert (outcome.errors.item(), outcome.steps.item()) == (3 - sum(lit), controller.steps)
    with pytest.raises(jaxevo.InputError, match="ask and tell"):
        jaxevo.evolve(plain)
