"""What a search reports and writes, and what its runs depend on."""

import json
import shutil

import numpy as np
import pytest
import yaml

import jaxevo
from jaxevo import config
from jaxevo.config import paths
from jaxevo.runs.store import results
from tests import reference
from tests.support import (
    SMALL,
    arguments,
    assert_refused,
    command,
    compilations,
    contents,
    replay,
    saved_runs,
    scalars,
    strict_json,
)

GENERATIONS = 50


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    """The folder and the output of three unsolved runs, each on one device. The name is hard for Hydra's grammar."""
    out = tmp_path_factory.mktemp("runs") / "pop=50" / "données (1), '${x}' #[1e5]"
    done = command("train", *arguments(SMALL | {"runs": 3, "generations": GENERATIONS, "seed": 7, "out": out}))
    assert done.returncode == 0, done.stderr
    return out, done


@pytest.fixture
def copy(three, tmp_path):
    return shutil.copytree(three[0], tmp_path / "a,b")


def test_result_json(three):
    saved = strict_json(three[0] / "result.json")
    assert saved["format_version"] == 1
    assert saved["versions"]["jaxevo"] == jaxevo.__version__
    assert saved["device"]
    assert len({run["program"] for run in saved["runs"]}) > 1
    for run in saved["runs"]:
        assert (run["solved"], run["generations"]) == (False, GENERATIONS)
        assert run["evaluations"] == GENERATIONS * SMALL["population"]
        assert run["score"] < 0 < run["seconds"]
        assert run["size"] == reference.parse(run["program"]).size


def test_an_unsolved_search_says_so_and_prints_the_run_with_the_highest_score(three):
    out, done = three
    runs, best = saved_runs(out), (out / "best.txt").read_text()
    assert best in [run["program"] for run in runs if run["score"] == max(run["score"] for run in runs)]
    assert done.stdout.startswith(best)
    assert "not solved" in done.stdout.lower()
    assert str(out) in done.stdout
    assert "3/3" in done.stderr


def test_the_best_run_has_the_highest_score_and_one_without_a_score_is_last():
    def run(score, size):
        loss, validation = score and -score, results.Validation(9, 9, False)
        return results.RunResult(False, 1, 1, 1.0, score, loss, size, f"{score} {size}", validation, None, [], None, 1)

    result = results.Result([run(None, 1), run(-3.0, 1), run(-2.0, 9), run(-2.0, 8)], None)
    assert result.best == "-2.0 8"
    assert json.loads(results.to_json(result, config.compose({}), "cpu"))["runs"][0]["score"] is None


def test_every_run_logs_every_generation(three):
    folders = sorted((three[0] / "tensorboard").iterdir())
    assert len(folders) == 3
    for folder in folders:
        best, mean, distinct = (
            dict(scalars(folder, tag)) for tag in ("fitness/best", "fitness/mean", "diversity/genomes")
        )
        assert list(best) == list(range(1, GENERATIONS + 1))
        assert all(mean[step] <= best[step] <= 0 < distinct[step] <= 1 for step in best)


def test_replay_takes_the_task_the_limit_and_the_program_from_a_run(three):
    machine, word = reference.parse((three[0] / "best.txt").read_text()), "0010110101110101"
    assert replay(f"run={three[0]}", f"input={word}") == [reference.TASKS["pack"].play(machine, word, 40)]


def test_a_run_is_the_same_alone_on_two_devices_and_its_length_costs_no_compilations(three, here):
    """`config=` repeats the search, into a new folder under runs/."""
    counts = []
    for generations in (GENERATIONS, 503):
        with compilations() as seen:
            done = command("train", f"config={three[0] / 'config.yaml'}", "runs=1", f"generations={generations}")
        assert done.returncode == 0, done.stderr
        counts.append(len(seen))
    short, long = sorted((here / "runs").iterdir(), key=lambda folder: saved_runs(folder)[0]["generations"])
    assert saved_runs(short) == saved_runs(three[0])[:1]
    assert scalars(long, "fitness/mean")[:GENERATIONS] == scalars(three[0] / "tensorboard/run-000", "fitness/mean")
    assert 0 < counts[1] <= counts[0] <= 12
    sizes = [sum(map(len, contents(folder / "checkpoints").values())) for folder in (short, long)]
    # A run's state does not grow; only its program's text may, and its history by a row a generation.
    assert sizes[1] < sizes[0] + 1000 + 64 * (503 - GENERATIONS)
    assert [path.name for path in here.iterdir()] == ["runs"]


def test_resuming_keeps_finished_runs_and_adds_new_ones(three, copy):
    assert command("train", f"resume={copy}", "runs=4").returncode == 0
    assert strict_json(copy / "result.json")["runs"][:3] == strict_json(three[0] / "result.json")["runs"]
    assert len(saved_runs(copy)) == yaml.safe_load((copy / "config.yaml").read_text())["runs"] == 4
    assert contents(copy / "tensorboard/run-000") == contents(three[0] / "tensorboard/run-000")


def test_fewer_generations_end_the_runs_where_they_stand(three, copy):
    assert command("train", f"resume={copy}", "generations=1", "runs=4").returncode == 0
    assert [run["generations"] for run in saved_runs(copy)] == [GENERATIONS] * 3 + [1]


def test_checkpoints_hold_no_pickle(three):
    paths = list((three[0] / "checkpoints").iterdir())
    assert len(paths) == 3
    for path in paths:
        with np.load(path, allow_pickle=False) as archive:
            assert all(array.dtype != object for array in archive.values())


def test_a_damaged_checkpoint_is_named_and_nothing_is_lost(copy):
    damaged = min((copy / "checkpoints").iterdir())
    damaged.write_bytes(damaged.read_bytes()[:500])
    before = contents(copy)
    done = command("train", f"resume={copy}")
    done.stderr = done.stderr[done.stderr.find("error:") :]  # After the progress bar.
    assert_refused(done, damaged.name, "damaged")
    assert contents(copy) == before


@pytest.mark.parametrize(
    ("words", "mention"),
    [
        (["task=fill", "out={}"], "resume="),
        (["resume={}", "seed=1"], "seed"),
        (["resume={}", "task=fill"], "task"),
        (["resume={}", "population=9"], "population"),
        (["resume={}", "runs=2"], "runs"),
        (["resume={}", "out=elsewhere"], "out"),
    ],
)
def test_an_earlier_run_is_never_overwritten(copy, here, words, mention):
    before = contents(here)
    assert_refused(command("train", *(word.format(copy) for word in words)), mention)
    assert contents(here) == before


def test_a_file_that_is_only_named_like_a_choice_is_no_input(here):
    for name in ("errors", "switch", "words.csv"):
        (here / name).write_text(name)
    assert paths.digests(config.compose({})) == []
    assert len(paths.digests(config.compose({"task": "classify", "task.file": "words.csv"}))) == 1
