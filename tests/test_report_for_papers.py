"""What a paper takes from a report: comparisons at equal cost, curves, effort, numbers and labels, PDF and LaTeX."""

import io
import itertools
import math
import re
import shutil
import subprocess
from dataclasses import replace
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
import scipy.stats
from PIL import Image

from jaxevo import config as configs
from jaxevo.commands import summary
from jaxevo.exporting.listing import listing
from jaxevo.pictures import pdf, views
from jaxevo.pictures.diagram import diagram
from jaxevo.reporting import across, assembly, effort, measures, naming, over_time, settings, stats, tables
from jaxevo.reporting.details import Progress
from jaxevo.reporting.figures import Style
from jaxevo.reporting.settings import Section, Setting
from jaxevo.runs import evolve
from jaxevo.runs.store import folder
from jaxevo.runs.store.results import Result, RunResult, Validation, to_json
from tests.programs import FILL
from tests.support import PATIENCE, ROOT, assert_refused, command
from tests.test_report import report, rows

INF = math.inf
WORDS = r"50% & $5 #1 a_b {c} ~^\input{x} <|> --"


def run(generations, cost=100, solved=True, **others):
    """Each of its generations took `cost` evaluations."""
    done = RunResult(solved, generations, cost * generations, 1, 0, 0, 2, FILL, Validation(9, 0, False), 1, [], None, 1)
    return replace(done, **({} if solved else {"score": -2.0, "loss": 2.0}) | others)


def section(*samples):
    own = [
        Setting(None, {"folder": f"f{at}"}, dict(enumerate(runs)), len(runs), number=str(at))
        for at, runs in enumerate(samples)
    ]
    return Section("fill", own, ["folder"], True)


def sweep(path, **cells):
    """Folders with results but no history."""
    for number, (name, runs) in enumerate(cells.items()):
        config, cell = configs.compose({"task": "fill", "runs": len(runs), "seed": number}), f"{number:03}-{name}"
        evolve.save(path / cell, config)
        (path / cell / folder.RESULT).write_text(to_json(Result(runs, None), config, "cpu"))
    (path / folder.SWEEP).write_text("{}")


def leaders(*samples, fitness=None):
    return {one.measure: one.against_leader().number for one in measures.tests(section(*samples), fitness or {})}


@pytest.fixture
def no_programs(monkeypatch):
    """Their trajectories would need a compilation."""
    monkeypatch.setattr(assembly, "_program_jobs", lambda *_: [])


def test_fewer_generations_do_not_lead_where_each_costs_65_times_as_much():
    cheap = [run(count) for count in (50, 60, 70)]
    assert leaders([run(count, 6500) for count in (5, 6, 7)], cheap) == {"evaluations to a solution": "1"}
    assert leaders([run(count, 102) for count in (5, 6, 7)], cheap)["generations to a solution"] == "0"


def test_a_solution_beyond_the_other_settings_budget_is_no_win():
    short, long = [run(5), run(10, solved=False), run(10, solved=False)], [run(count) for count in (50, 60, 70)]
    assert leaders(short, long, fitness={"0": np.array([0, -1, -1]), "1": np.array([-3, -3, -2])}) == {
        "evaluations to a solution": "0",
        "generations to a solution": "0",
        "fitness within 1,000 evaluations": "0",
        "score at unequal evaluations": "1",
    }


def test_floors_are_the_same_as_cutting_off_each_pair_by_hand():
    random, floors = np.random.default_rng(0), [-INF, 3, 7, 5, -INF, 3]
    samples = [
        np.where(one < floor, -INF, one) for one, floor in zip(random.integers(0, 12, (6, 7)), floors, strict=True)
    ]
    for pair in stats.rank_tests(samples, floors):
        floor = max(floors[pair.first], floors[pair.second])
        (alone,) = stats.rank_tests([np.where(samples[one] < floor, -INF, samples[one]) for one in pair[:2]])
        assert pair[2:4] == pytest.approx(alone[2:4])


@pytest.mark.parametrize("seed", range(20))
def test_effort_is_the_cheapest_way_to_repeat_runs_until_99_percent(seed):
    random = np.random.default_rng(seed)
    solved = random.integers(1, 40, random.integers(1, 25)) * 50
    evaluations = np.r_[solved, [INF] * random.integers(0, 9)]

    def runs(cut_off):
        return next(count for count in itertools.count(1) if np.mean(evaluations > cut_off) ** count <= 0.01 + 1e-12)

    found = effort.least_effort(evaluations)
    assert found.evaluations.value == min(cut_off * runs(cut_off) for cut_off in range(solved.min(), 2001, 10))
    assert found.runs == runs(found.cut_off)
    assert found.evaluations.low <= found.evaluations.value <= found.evaluations.high


def test_effort_worked_by_hand():
    """Nine in ten need exactly two runs, since 0.1 squared is 0.01. Wilson's interval is from 0.596 to 0.982."""
    assert effort.least_effort([100] * 9 + [INF]) == ((200, 200, 600), 2, 100)
    assert effort.least_effort([INF, INF]).evaluations.value == INF


def test_a_curve_is_the_mean_of_each_runs_latest_value_with_students_interval():
    columns = [0, 0, 1, 1, 1, 2], [10, 30, 20, 25, 90, 15], [1, 5, 2, 3, 9, 7]
    curve = stats.mean_curve(*columns)
    assert (curve.evaluations[0], curve.evaluations[-1]) == (20, 90)
    for place, held in {20: [1, 2, 7], 29: [1, 3, 7], 30: [5, 3, 7], 90: [5, 9, 7]}.items():
        wanted = np.mean(held), *scipy.stats.ttest_1samp(held, 0).confidence_interval()
        assert np.array(curve)[1:, curve.evaluations == place].ravel() == pytest.approx(wanted)
    assert stats.values_at(*columns, 15).tolist() == [1, -INF, 7]


def test_a_setting_keeps_its_colour_where_another_has_no_line():
    curves = [effort.effort_curve(sample) for sample in ([INF], [10, 20])]
    (line,) = across.curves(curves, ["a", "b"], least=True).axes[0].lines
    assert line.get_color() == across.curves(curves[1:] * 2, ["a", "b"]).axes[0].lines[1].get_color()


def test_of_many_settings_all_are_drawn_and_the_quickest_are_named(monkeypatch):
    monkeypatch.setattr(over_time, "captioned", lambda name, caption, figure, *_: figure)
    many = section(*([run(20 - number), run(30)] for number in range(14)))
    fitness = Progress({"fitness": stats.mean_curve([0, 1], [5, 9], [1, 2])}, np.zeros(0))
    solved, _, mean = over_time.figures("task", many, {"13": fitness}, Style(["png"], {}))
    assert (len(solved.axes[0].lines), len(mean.axes[0].lines)) == (14, 1)
    assert [text.get_text().split(":")[0] for text in solved.legends[0].texts] == [f" {n}" for n in range(2, 14)]


def test_the_console_the_folders_and_the_report_agree_on_numbers_and_medians(here, no_programs):
    cells = {"a": [run(150), run(175), run(163), run(400), run(999, solved=False)]}
    cells["b"] = [run(3, 6500), run(9, 6500, solved=False)]
    sweep(here / "s", **cells)
    first, second, _ = summary.of_sweep(here, {name: Result(runs, None) for name, runs in cells.items()}).splitlines()
    assert "4 of 5 runs solved, in a median of 175 generations and 17,500 evaluations" in first
    assert "median" not in second
    report("s", "format=svg,pdf", "label=seed {seed}", f"label.001={WORDS}", "axis.Runs_solved=Gelöst")
    files = here / "report-files"
    found = [(row["setting"], row["label"], row["median_evaluations"]) for row in rows(files / "task-1-summary.csv")]
    assert found == [("0", "seed 0", "17500.0"), ("1", WORDS, "inf")]
    assert [
        (row["evaluations"], row["value"]) for row in rows(files / "task-1-solved.csv") if row["setting"] == "1"
    ] == [
        ("0", "0.0"),
        ("19500", "0.5"),
        ("58500", "0.5"),
    ]
    assert (
        "17,500" in (files / "task-1-summary.tex").read_text()
        and "generations" not in (files / "task-1-tests.tex").read_text()
    )
    assert (
        {path.stem for path in files.glob("*.pdf")} == {path.stem for path in files.glob("*.svg")} > {"task-1-effort"}
    )
    picture = (files / "task-1-solved.svg").read_text("utf-8")
    assert ElementTree.fromstring(picture).tag.endswith("svg") and "Gelöst" in picture and "seed 0" in picture


def test_an_axis_that_no_figure_has_is_refused(here, no_programs):
    sweep(here / "s", a=[run(1, solved=False)])
    assert_refused(command("report", "s", "axis.scor=Boxes"), "Did you mean 'score'")
    assert not (here / "report.html").exists()


def test_several_sweeps_and_problems_get_numbers_of_their_own(here):
    for name in "st":
        sweep(here / name, a=[run(1)], b=[run(1)])
    a, b, other, copy = here / "s/000-a", here / "s/001-b", here / "t/001-b", here / "s/001-b copy"
    assert naming.numbers([a, a, b]) == ["0.1", "0.2", "1"]
    assert naming.numbers([b, other, here / "x", here / "x", copy]) == ["A1", "B1", "C1", "C2", "C3"]
    (released,) = settings.sections(settings.gather([ROOT / "tests/released/runs/sweep"]))
    assert [int(one.number) for one in released.settings] == [int(one.folder.name[:3]) for one in released.settings]


def test_a_task_with_only_a_score_is_never_called_solved(here, no_programs):
    scored = {"solvable": False, "test": Validation(9, 3, False)}
    cells = {
        name: [run(9, solved=score > 2, score=score, **scored) for score in scores]
        for name, scores in {"a": (1, 2), "b": (3, 4)}.items()
    }
    sweep(here / "s", **cells)
    report("s")
    texts = [path.read_text("utf-8") for path in here.glob("report-files/*") if path.suffix in (".csv", ".tex")]
    texts += [re.sub('src="[^"]*"', "", (here / "report.html").read_text("utf-8"))]
    texts += [summary.of_sweep("s", {name: Result(runs, None) for name, runs in cells.items()})]
    assert not re.findall("solved|solution|success|effort", " ".join(texts), re.I)
    assert [(row["measure"], row["effect"]) for row in rows(here / "report-files/task-1-tests.csv")] == [
        ("score", "0.0")
    ]


@pytest.mark.parametrize(("solvable", "averaged_over"), [(False, None), (True, 100)])
def test_a_panel_is_titled_by_its_score_where_errors_mean_nothing(solvable, averaged_over):
    task = SimpleNamespace(solvable=solvable, averaged_over=averaged_over, full_score=lambda _: 10)
    assert views.summary(task, [SimpleNamespace(steps=[0, 1], case=None, errors=3)]) == "score 7"


def printed(*words):
    return subprocess.run(words, capture_output=True, check=True, timeout=PATIENCE).stdout


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs LaTeX and Poppler")
def test_latex_prints_a_users_words_as_they_are(here):
    cells = [tables.Cell(WORDS), tables.Cell("≥ -1.5", "± 2", bold=True)]
    (here / "table.tex").write_bytes(tables.latex([tables.Column(tables.Cell("#"), cells)]))
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (here / "paper.tex").write_text(start + r"\input{table}\end{document}")
    printed("pdflatex", "-halt-on-error", "paper.tex")
    text = printed("pdftotext", "-layout", "paper.pdf", "-").decode()
    assert all(words in text for words in ("50% & $5 #1", r"\input{x} <|> --", "≥ \N{MINUS SIGN}1.5"))


@pytest.mark.skipif(not shutil.which("pdftoppm"), reason="needs Poppler")
@pytest.mark.parametrize("program", [FILL, "tree\n(while (R1 != -1) (seq write1 right) done)"])
def test_a_programs_pdf_has_the_words_and_colours_of_its_svg(here, program):
    document = diagram(listing(program, None).graph())
    (here / "a.pdf").write_bytes(pdf.of_diagram(document))
    page, text = ElementTree.fromstring(document), printed("pdftotext", "a.pdf", "-").decode()
    assert all(element.text in text for element in page if element.text)
    picture = Image.open(io.BytesIO(printed("pdftoppm", "-r", "96", "a.pdf")))
    left, top, *size = map(int, page.attrib["viewBox"].split())
    assert picture.size == pytest.approx(size, abs=1)
    for shape in (element.attrib for element in page if element.get("fill") == "#DDEEF8"):
        x = float(shape.get("cx") or float(shape["x"]) + float(shape["width"]) / 2)
        y = float(shape["cy"]) - 17 if "cy" in shape else float(shape["y"]) + 3
        assert picture.getpixel((round(x - left), round(y - top))) == pytest.approx((0xDD, 0xEE, 0xF8), abs=2)
