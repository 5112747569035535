"""Run folders that release 0.1.0 wrote still open, replay, report and resume. See released/README.md."""

import csv
import json
import re
import shutil

import numpy as np
import pytest

import jaxevo
from tests.reference import NAMES
from tests.support import ROOT, command, contents, replay, saved_runs

RELEASED = ROOT / "tests" / "released"
POPULATIONS = json.loads((RELEASED / "populations.json").read_text())
KINDS = ("fsa", "weighted", "tree", "sda", "dfa")


@pytest.fixture
def runs(tmp_path):
    """The runs of a copy of the project, whose files are no longer where config.yaml says."""
    return shutil.copytree(RELEASED, tmp_path / "moved") / "runs"


@pytest.mark.parametrize("name", POPULATIONS)
def test_a_run_opens_whole_and_is_not_changed_by_that(name, runs):
    before, saved, written = contents(runs), jaxevo.load_run(runs / name), saved_runs(runs / name)
    assert [(run.program, run.score) for run in saved.results.values()] == [
        (run["program"], run["score"]) for run in written
    ]
    assert len(saved.history["fitness/best"]) == sum(run["generations"] for run in written)
    numbered = re.sub(
        rf"\b({'|'.join(NAMES)})\b",
        lambda name: f"R{NAMES[name[0]] + 1}",
        json.dumps([saved.population(number) for number in saved.results]),
    )
    assert json.loads(numbered) == POPULATIONS[name]  # That release printed no names.
    assert contents(runs) == before


@pytest.mark.parametrize(
    ("name", "words", "field", "printed"),
    [
        ("fsa", ["input=0101"], "output", ["0101"]),
        ("weighted", [], "after", [[0, 1, 1, 1, 1, 1, 1, 1]] * 2),
        ("tree", [], "distance", [303.645, 281.78]),
        ("dfa", ["input=abba"], "label", ["yes"]),
        ("sweep/000-algorithm.crossover=0", ["input=10"], "output", ["10"]),
    ],
)
def test_a_run_replays_as_it_did(name, words, field, printed, runs):
    assert [record[field] for record in replay(f"run={runs / name}", *words)][:2] == printed


def test_a_record_replays_with_the_score_of_its_run(runs):
    assert [one["score"] for one in replay(f"run={runs / 'sda'}")] == [run["score"] for run in saved_runs(runs / "sda")]


def test_a_report_has_every_run_with_its_figures(runs, here):
    assert command("report", str(runs)).returncode == 0
    assert not re.findall('class="warning">(No |Failed).*', (here / "report.html").read_text())
    tables = [path.read_text("utf-8-sig").splitlines() for path in here.glob("report-files/*-runs.csv")]
    scores = [float(row["score"]) for table in tables for row in csv.DictReader(table)]
    assert sorted(scores) == sorted(run["score"] for name in POPULATIONS for run in saved_runs(runs / name))


@pytest.mark.parametrize("kind", [*KINDS, "sweep"])
def test_a_run_goes_on_from_its_checkpoint(kind, runs):
    before = {name: jaxevo.load_run(runs / name).history for name in POPULATIONS if name.startswith(kind)}
    done = command("train", f"resume={runs / kind}", "generations=6")
    assert done.returncode == 0, done.stderr
    for name, old in before.items():
        new = jaxevo.load_run(runs / name).history
        assert {run["generations"] for run in saved_runs(runs / name)} == {6}
        for column in ("evaluations", "fitness/best", "fitness/mean"):
            np.testing.assert_array_equal(new[column][new["generation"] <= old["generation"].max()], old[column])


def test_a_task_that_is_passed_stands_in_for_the_one_that_a_run_names(runs):
    task = jaxevo.load_task(RELEASED / "lamps.py")
    assert jaxevo.load_run(runs / "weighted", task).task().world is task.world


@pytest.mark.parametrize("ended", [True, False])
def test_a_target_keeps_the_wildcards_that_it_had(ended, tmp_path):
    run = shutil.copytree(RELEASED / "codes", tmp_path / "codes")
    assert replay(f"run={run}")[0]["score"] == saved_runs(run)[0]["score"] == 13
    for name in () if ended else ("best.txt", "result.json"):
        (run / name).unlink()
    assert [text.split()[1] for text in jaxevo.load_run(run).population()] == ["ACGT"] * 2
