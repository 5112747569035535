"""`report`, from run folders to a page in a real browser."""

import csv
import dataclasses
import html
import multiprocessing
import re
import shutil
import sys
import time
from functools import partial
from urllib.parse import unquote

import numpy as np
import pytest

import jaxevo
from jaxevo import config as configs
from jaxevo.core import xla
from jaxevo.reporting import assembly, settings
from jaxevo.runs import evolve
from jaxevo.runs.store import checkpoint, folder
from jaxevo.runs.store.results import Result, RunResult, Validation, to_json
from tests import chromium
from tests.programs import FILL
from tests.support import PATIENCE, arguments, assert_refused, command, contents, python

HOSTILE = "=1+1,\"<img src=x onerror=alert(1)>'$_{$ é&amp;"
RECORDS = ("@SUM(1)<b>$^$", "second")
SEARCH = {"experiment": "sda_paper", "genome.states": 4, "population": 12, "algorithm.events": 10, "generations": 4}
SEARCH |= {"study.offspring": True, "study.connections": True, "study.children": 3, "runs": 2, "shrink": 0}


def written(path, generations, program=FILL, **given):
    """A folder with results but no history. A run of 99 generations is unsolved."""
    config = configs.compose({"task": "fill", "runs": len(generations), "generations": 99} | given)
    solved = RunResult(True, 0, 0, 1.0, 0.0, 0.0, 2, program, Validation(9, 0, False), 1, [], None, 1, 3, None)
    unsolved = dataclasses.replace(solved, solved=False, score=-2.0, loss=2.0)
    runs = [
        dataclasses.replace(solved if count < 99 else unsolved, generations=count, evaluations=300 * count)
        for count in generations
    ]
    evolve.save(path, config)
    (path / folder.RESULT).write_text(to_json(Result(runs, path), config, "cpu"))
    return path


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def report(*words):
    done = command("report", *map(str, words))
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A report, made by worker processes, on a real search of two problems and on folders with known results."""
    home = tmp_path_factory.mktemp("report")
    (home / "two.fasta").write_text(
        f">{RECORDS[0]}\n{'GATTACACCGTAGGCTATCGGATCCATG'}\n>{RECORDS[1]}\n{'ACCGTTGA' * 3}\n"
    )
    done = command("train", *arguments(SEARCH), f"task.target={home / 'two.fasta'}", f"out={home / 'runs/real'}")
    assert done.returncode == 0, done.stderr
    written(home / "runs/x" / HOSTILE, [1, 2, 3, 4, 5], population=10)
    written(home / "runs/x/slow", [6, 7, 8, 99, 99], population=20)
    written(home / "runs/x/slow=2", [9, 10, 11, 12, 13], population=20)
    folder.save_config(home / "runs/x/zero", configs.compose({"task": "fill", "runs": 5}))
    (home / "runs/x/zero" / folder.ERROR).write_text("<script>alert(2)</script>")
    before = contents(home / "runs")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(assembly, "_SETTINGS_A_PROCESS", 3)
        report(home / "runs/real", home / "runs/x", home / "runs/x/slow=2", f"out={home / 'a #1.html'}")
    assert contents(home / "runs") == before
    return home


def test_the_table_counts_unsolved_runs_and_failed_settings(home):
    quick, slow, _, failed = rows(home / "a #1-files/task-2-summary.csv")
    assert [quick[name] for name in ("folder", "population", "solved")] == [f"x/{HOSTILE}", "10", "5"]
    figures = [float(slow[name]) for name in ("success", "mean_score", "mean_generations", "median_generations")]
    assert figures == pytest.approx([0.6, -0.8, 43.8, 8])
    assert (failed["status"], failed["ended"], failed["success"]) == ("failed", "0", "")
    assert "≥ 43.8" in (home / "a #1.html").read_text("utf-8")


def test_only_complete_settings_of_one_task_are_tested(home):
    tests = [row for row in rows(home / "a #1-files/task-2-tests.csv") if row["measure"].startswith("generations")]
    assert [(row["setting"], row["against"]) for row in tests] == [("3", "4"), ("3", "5"), ("4", "5")]
    assert [float(row["effect"]) for row in tests] == pytest.approx([1, 1, 0.6])
    assert float(tests[1]["corrected_p"]) == pytest.approx(3 * 2 / 252)
    assert not (home / "a #1-files/task-1-tests.csv").exists()


def test_each_problem_has_the_figures_of_its_own_best_run(home):
    run, files = jaxevo.load_run(home / "runs/real"), home / "a #1-files"
    assert [row["problem"] for row in rows(files / "task-1-summary.csv")] == [f"'{RECORDS[0]}", RECORDS[1]]
    for number, problem in enumerate(RECORDS, 1):
        own = {index: result for index, result in run.results.items() if result.problem == problem}
        best = max(own, key=lambda index: (own[index].score, -own[index].size))
        stem, history = f"setting-00{number}", run.history
        assert (files / f"{stem}-program.txt").read_text() == own[best].program
        assert float(rows(files / f"{stem}-trajectories.csv")[0]["score"]) == own[best].score
        fitness = [float(row["fitness/mean"]) for row in rows(files / f"{stem}-convergence.csv")]
        assert fitness == pytest.approx(history["fitness/mean"][history["run"] == best])
        last = np.mean([history["fitness/best"][history["run"] == index][-1] for index in own])
        assert float(rows(files / f"{stem}-fitness-best.csv")[-1]["mean"]) == pytest.approx(last)
        members = sum(float(row["members"]) for row in rows(files / f"{stem}-connections.csv"))
        assert members == sum(heatmap.values.sum() for heatmap in run.connections(best).values())
        assert len(rows(files / f"{stem}-offspring.csv")) == len(run.offspring(best)["score"]) > 0


def test_a_trajectory_is_the_programs_run(home):
    *steps, end = (row for row in rows(home / "a #1-files/setting-003-trajectories.csv") if row["case"] == "1")
    assert steps and all(row["next action"] == {"0": "write1", "1": "right"}[row["R1"]] for row in steps)
    assert (end["step"], end["next action"]) == (str(len(steps)), "")


def test_the_page_links_to_every_file_and_no_other(home):
    links = re.findall(r'href="([^"#]+)" title', (home / "a #1.html").read_text("utf-8"))
    assert {home / unquote(html.unescape(link)) for link in links} == set((home / "a #1-files").glob("[!.]*"))


@pytest.mark.skipif(not chromium.PATH, reason="chromium is not on PATH")
def test_a_browser_shows_every_image_and_users_text_as_text(home, tmp_path):
    alone = shutil.copy(home / "a #1.html", tmp_path / "alone.html")
    with chromium.tab() as tab:
        tab.open(alone)
        tab.value("for (const one of document.querySelectorAll('details')) one.open = true")
        decoded = "image => (image.loading = 'eager', image.decode().then(() => image.naturalWidth))"
        widths = tab.value(f"Promise.all([...document.images].map({decoded}))")
        text = tab.value("document.body.innerText")
        assert tab.value("document.querySelectorAll('script, b, [onerror]').length") == 0
        assert tab.value("document.documentElement.scrollWidth <= innerWidth")
    assert len(widths) == len([path for path in (home / "a #1-files").iterdir() if path.suffix in (".png", ".svg")])
    assert min(widths) > 100
    assert all(words in text for words in (HOSTILE, RECORDS[0], "<script>alert(2)</script>"))
    assert tab.seen("Log.entryAdded") + tab.seen("Runtime.exceptionThrown") + tab.seen("Network.loadingFailed") == []
    asked = [event["request"]["url"] for event in tab.seen("Network.requestWillBeSent")]
    assert [url for url in asked if not url.startswith("data:")] == [alone.as_uri()]


def test_an_interrupted_search_and_a_damaged_one_are_shown_as_such(home, here):
    shutil.copytree(home / "runs/real", here / "cut")
    (here / "cut" / folder.RESULT).unlink()
    for number in (1, 2, 3):
        checkpoint.path_of(here / "cut", number).unlink()
    (written(here / "damaged", [1]) / folder.RESULT).write_text("{")
    first, waiting, damaged = settings.gather([here])
    assert (first.status, waiting.status) == ("interrupted: 1 of 2 runs ended", "interrupted: 0 of 2 runs ended")
    assert "is damaged" in damaged.error


def test_presets_for_training_do_not_keep_settings_apart_but_another_task_does(here):
    for name, given in {"a": {"genome": "fsa"}, "b": {"genome": "tree"}, "c": {"task.symbols": 2}}.items():
        written(here / name, [1], task="switch", **given)
    both, other = settings.sections(settings.gather([here]))
    assert [both.label(setting) for setting in both.settings] == ["genome=fsa", "genome=tree"]
    assert (both.title, both.comparable, both.trained_alike) == ("switch, task.symbols=4", True, False)
    assert [setting.folder.name for setting in other.settings] == ["c"]


def test_runs_on_a_file_that_was_edited_in_between_are_not_compared(here):
    for name, letters in {"a": "ACGT", "b": "AAAA", "c": "ACGT"}.items():
        (here / "gene.fa").write_text(f">gene\n{letters}\n")
        written(here / "runs" / name, [1], task="sequence", **{"task.target": "gene.fa"})
    found = settings.sections(settings.gather([here / "runs"]))
    assert [[setting.folder.name for setting in section.settings] for section in found] == [["a", "c"], ["b"]]


def test_an_outside_world_is_not_started_and_only_an_earlier_report_is_replaced(here):
    written(here / "run", [3], task="outside", **{"task.command": f"{sys.executable} -c \"open('started', 'w')\""})
    report("run")
    (here / "report-files/notes.txt").write_text("mine")
    report("run", "format=PDF")
    page, files = (here / "report.html").read_text("utf-8"), contents(here / "report-files")
    assert "No trajectories: its world is an outside one" in page and not (here / "started").exists()
    assert files["notes.txt"] == b"mine" and files["task-1-scores.pdf"].startswith(b"%PDF")
    assert "setting-001-program.svg" in files and not any(name.endswith(".png") for name in files)
    (here / "report-files/task-1-scores.png").write_text("mine too")
    before = contents(here)
    assert_refused(command("report", "run"), "task-1-scores.png", "not from a report")
    assert contents(here) == before


@pytest.mark.parametrize(
    ("words", "mention"),
    [
        ([], "no runs"),
        (["missing"], "missing holds no run"),
        (["run", "mine.html"], "mine.html holds no run"),
        (["run", "out=mine.html"], "is not a report"),
        (["run", "out=run/result.json"], "must end in .html"),
        (["run", "out=mine.html/report.html"], "cannot write"),
        (["run", "format=gif"], "png, pdf"),
        (["run", "format=pdf,eps"], "png, pdf, svg"),
        (["run", "label.2=Trees"], "label.2: unknown setting '2'"),
        (["run", "label={populaton}"], "Did you mean 'population'"),
        (["run", "axis=Boxes"], "axis.mean_best_fitness"),
        (["run", "fromat=pdf"], "Did you mean 'format'"),
    ],
)
def test_mistakes_are_refused_and_nothing_is_written(here, words, mention):
    written(here / "run", [1])
    (here / "mine.html").write_text("<p>mine")
    before = contents(here)
    assert_refused(command("report", *words), mention)
    assert contents(here) == before


@pytest.mark.skipif(xla.cores() < 2, reason="one core starts no workers")
def test_an_interruption_stops_the_workers():
    with pytest.raises(KeyboardInterrupt):
        assembly._work([partial(exec, "raise KeyboardInterrupt"), *[partial(time.sleep, PATIENCE)] * 9], settings=160)
    assert not multiprocessing.active_children()


def test_help_does_not_wait_for_jax():
    done = python("-X", "importtime", "-m", "jaxevo", "report", "--help")
    assert "out=report.html" in done.stdout
    assert not re.search(r"\| +(jax|matplotlib|scipy)$", done.stderr, re.M)
