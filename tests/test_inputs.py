"""A file is read once, and a run depends on those bytes alone: not on its name, its place or its later fate."""

import contextlib
import gzip
import json
import shutil

import pytest

import jaxevo
from jaxevo import config
from jaxevo.commands import hosts
from jaxevo.config import loading, paths
from jaxevo.runs.compile import distributed
from jaxevo.runs.evolve import continued, save
from jaxevo.runs.schedule.stages import static_config
from jaxevo.sweeps.sweep import Setting, from_folders
from tests.support import assert_refused, command, contents, replay, saved_runs

ARENA = "size: [800, 600]\nturn: 60\nshort: 20\nlong: 100\ntarget: [400, {}]\nstarts: [[400, 100, 0]]\nponds: []\n"
GENES = {"first": "GATTACAGATC", "second/β": "CCGGAATTCGA"}
FASTA = "".join(f">{name}\n{letters}\n" for name, letters in GENES.items())


def train(*words):
    done = command("train", *words)
    done.stderr = done.stderr[max(0, done.stderr.find("error:")) :]  # After the progress bar.
    return done


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A project with a file of two records, whose name has no suffix, and a finished search for both."""
    project = tmp_path_factory.mktemp("project")
    (project / "data").mkdir()
    (project / "data/genes").write_text(FASTA)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(project / "data")
        assert train("task=sequence", "task.target=genes", "out=../runs/a").returncode == 0
    return project


@pytest.fixture
def moved(original, here):
    """The project in another place, with nothing left in the first."""
    shutil.copytree(original, here, dirs_exist_ok=True)
    away = original.rename(original.with_name("away"))
    yield here
    away.rename(original)


@pytest.mark.parametrize(
    ("task", "key", "texts"),
    [("find_target", "arena", [ARENA.format(200), ARENA.format(500)]), ("ant", "trail", ["S##\n", "S.#\n"])],
)
def test_files_of_one_name_are_told_apart_by_their_bytes(task, key, texts, here):
    configs = []
    for text in (*texts, texts[0]):
        (here / "room").write_text(text)
        configs.append(config.compose({"task": task, f"task.{key}": "room"}))
    first, second, third = map(static_config, configs)
    assert first == third != second


def test_a_task_is_built_from_the_bytes_that_were_read_at_the_door(here):
    (here / "genes.fa").write_text(FASTA)
    composed = config.compose({"task": "sequence", "task.target": "genes.fa"})
    (here / "genes.fa").write_text(">other\nAC\n")
    assert loading.build_task(composed).problems == tuple(GENES)


def test_a_packed_file_is_its_text(here):
    (here / "words.gz").write_bytes(gzip.compress(b"a\r\nb"))
    assert jaxevo.read_text(here / "words.gz") == "a\nb"


def test_a_job_that_starts_late_gets_the_bytes_of_its_sweep(here):
    (here / "genes.fa").write_text(FASTA)
    save(here / "cell", composed := config.compose({"task": "sequence", "task.target": "genes.fa"}))
    sent = Setting(here / "cell", {}, composed).for_job()
    (here / "genes.fa").write_text(">other\nAC\n")
    assert next(from_folders([sent])).config["task"]["target"].content.decode() == FASTA


def test_each_record_has_its_own_program(original, here):
    run = original / "runs/a"
    programs = [one["program"] for one in saved_runs(run)]
    assert [path.read_text() for path in sorted((run / "best-programs").iterdir())] == programs
    assert {one["problem"]: one["output"] for one in replay(f"run={run}")} == GENES
    for name, letters in GENES.items():
        assert [one["output"] for one in replay(f"run={run}", f"task.record={name}")] == [letters]
        assert command("export", f"run={run}", f"task.record={name}", "to=gene.py").returncode == 0
        exec((here / "gene.py").read_text(), names := {"__name__": "gene"})
        assert names["write"](len(letters)) == letters
    assert len({command("show", f"run={run}", f"task.record={name}").stdout for name in GENES}) == 2


@pytest.mark.parametrize("with_data", [True, False])
def test_a_moved_project_replays_and_resumes(with_data, moved):
    if not with_data:
        shutil.rmtree(moved / "data")
    before = saved_runs(moved / "runs/a")
    assert [one["output"] for one in replay("run=runs/a")] == [*GENES.values()]
    assert (done := train("resume=runs/a", "runs=2")).returncode == 0, done.stderr
    assert saved_runs(moved / "runs/a")[:2] == before
    assert [run["solved"] for run in saved_runs(moved / "runs/a")] == [True] * 4


def test_other_processes_are_told_where_a_moved_file_is_now(moved, monkeypatch):
    leaders, sent = continued(moved / "runs/a", {}), []
    monkeypatch.setattr(distributed, "from_leader", lambda read: sent.append(read()) or sent[0])
    hosts.leaders_config(leaders)
    assert hosts.leaders_config(None)["task"]["target"].content.decode() == FASTA


def test_a_changed_file_is_refused_on_resume_until_the_copy_is_named(original, here):
    run, genes = shutil.copytree(original / "runs/a", here / "a"), original / "data/genes"
    genes.write_text(FASTA.replace("GATT", "CATT"))
    try:
        before = contents(run)
        assert_refused(done := train("resume=a", "runs=2"), "changed")
        assert_refused(train("resume=a", "runs=2", f"task.target={genes}"), "changed")
        assert contents(run) == before
        assert [one["output"] for one in replay("run=a")] == [*GENES.values()]
        (copy,) = run.glob("input-copies/*/genes")
        assert str(copy) in done.stderr
        assert train("resume=a", f"task.target={copy}").returncode == 0
    finally:
        genes.write_text(FASTA)


def test_a_refused_resume_changes_nothing(moved):
    run = moved / "runs/a"
    before = contents(run)
    assert_refused(train("resume=runs/a", "runs=60000"), "120,000 runs", "100,000")
    assert contents(run) == before
    for folder in (moved / "data", *run.glob("input-copies/*/")):
        shutil.rmtree(folder)
    before = contents(run)
    assert_refused(train("resume=runs/a", "runs=2"), "genes")
    assert contents(run) == before


def test_a_bound_goes_back_to_the_runs_that_exist(moved):
    run = moved / "runs/a"

    def interrupt(generation):
        if generation.run >= 4:
            raise KeyboardInterrupt

    before = saved_runs(run)
    with pytest.raises(KeyboardInterrupt):
        jaxevo.evolve(resume=run, runs=6000, callback=interrupt)
    assert jaxevo.load_run(run).planned == 12_000
    assert train("resume=runs/a", "runs=2").returncode == 0
    assert json.loads((run / "result.json").read_text())["bounds"]["runs"] == 2
    assert saved_runs(run)[:2] == before and len(jaxevo.load_run(run).results) == 4
    assert_refused(train("resume=runs/a", "runs=1"), "at least the 2")


SUMS = """
import pathlib, jaxevo
def read(name): return int((pathlib.Path(__file__).parent / name).read_text())
def task(data="a"):
    wanted = read(f"{data}.txt") + read(".secret")
    return jaxevo.generator_task(12, lambda symbols: abs(symbols.sum() - wanted))
def genome(task): return jaxevo.load_genome("sda", task, states=read("states.txt"))
"""


def test_a_sweep_keeps_what_its_python_file_read_and_each_setting_resumes_alone(here):
    (project := here / "project").mkdir()
    for name, text in {"sums.py": SUMS, "a.txt": "3", "b.txt": "4", "states.txt": "2", ".secret": "0"}.items():
        (project / name).write_text(text)
    small = ["population=2", "generations=1", "algorithm.moves=1"]
    words = ["-m", "task=sums.py", "genome=sums.py", "task.data=a,b", *small, "out=s"]
    with contextlib.chdir(project):
        assert (done := train(*words)).returncode == 0, done.stderr
    cell = project.rename(here / "moved") / "s/000-task.data=a"
    assert {path.name for path in cell.glob("input-copies/*/*")} == {"sums.py", "a.txt", "b.txt", "states.txt"}
    for again in ({}, {"task": "moved/sums.py", "genome": "moved/sums.py"}):
        assert continued(cell, again)["task"]["data"] == "a"
    with contextlib.chdir("moved"):
        assert (done := train(*words)).returncode == 0, done.stderr


def test_a_sweep_takes_a_mended_file_only_for_a_setting_that_never_began(here):
    (here / "good.fa").write_text(FASTA)
    (here / "bad.fa").write_text(">empty\n")
    assert "1 of 2 settings failed" in train("-m", "task=sequence", "task.target=good.fa,bad.fa", "out=s").stderr
    (here / "bad.fa").write_text(FASTA.replace("GATT", "CATT"))
    assert (done := train("resume=s")).returncode == 0, done.stderr
    before = contents(here / "s")
    assert "120,000 runs" in train("resume=s", "runs=60000").stderr and contents(here / "s") == before
    with pytest.raises(jaxevo.InputError, match="changed"):
        continued(here / "s/000-task.target=good.fa", {"task.target": "bad.fa"})


def test_a_file_that_the_algorithm_of_islands_names_is_an_input(here):
    (here / "mine.py").write_text("def algorithm(genome, population, table=''): ...")
    (here / "table.txt").write_text("1")
    composed = config.compose({"algorithm": "islands", "algorithm.base": "mine.py", "algorithm.table": "table.txt"})
    assert composed["algorithm"]["table"].content == b"1"


def test_a_file_too_large_to_copy_still_counts_by_its_bytes(here, monkeypatch):
    monkeypatch.setattr(paths, "MAX_FILE_BYTES", 3)
    (here / "mine.py").write_text("def genome(task, data=''): ...")
    found = []
    for text in ("first", "second"):
        (here / "data.bin").write_text(text)
        found.append(paths.digests(config.compose({"genome": "mine.py", "genome.data": "data.bin"})))
    assert found[0][0] == found[1][0] and found[0][1] != found[1][1]
