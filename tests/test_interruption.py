"""A search as a process: watched while it runs, killed, and resumed."""

import signal
import threading

import pytest
import yaml

import jaxevo
from jaxevo.runs.compile.compiled import Compiled
from jaxevo.runs.schedule.stages import Stage
from tests.support import (
    PATIENCE,
    SMALL,
    arguments,
    assert_refused,
    background,
    command,
    contents,
    event_files,
    kill,
    last_step,
    python,
    replay,
    saved_runs,
    scalars,
    tensorboard,
    train,
    wait_for,
)

ENDLESS = SMALL | {"generations": 10**9}


def test_killed_again_and_again_a_run_ends_as_an_undisturbed_one(tmp_path):
    out, calm = tmp_path / "a (1),b", tmp_path / "calm"
    resume, settings = f"resume={out}", out / "config.yaml"

    # Before the first generation.
    with train(*arguments(ENDLESS | {"out": out, "checkpoint_seconds": 10**6})) as process:
        wait_for(settings.exists, process)
        kill(process, signal.SIGKILL)

    # SIGTERM writes a checkpoint, where the timer never would.
    with train(resume) as process:
        wait_for(lambda: last_step(out), process)
        assert_refused(command("train", resume), "in use")
        advice = kill(process, signal.SIGTERM)
    assert process.returncode == 128 + signal.SIGTERM
    assert resume in advice
    assert "Traceback" not in advice
    checkpoint, step = contents(out / "checkpoints"), last_step(out)
    assert checkpoint

    # Some generations after that checkpoint, and in the middle of writing an event.
    with train(resume) as process:
        wait_for(lambda: last_step(out) > step + 5, process)
        kill(process, signal.SIGKILL)
    assert contents(out / "checkpoints") == checkpoint
    newest = event_files(out)[-1]
    newest.write_bytes(newest.read_bytes()[:-3])

    # The run had no end, so that no signal could come too late. It gets one now, beyond where it was killed.
    generations = last_step(out) + 20
    settings.write_text(yaml.safe_dump(yaml.safe_load(settings.read_text()) | {"generations": generations}))
    assert command("train", resume).returncode == 0
    assert command("train", *arguments(SMALL | {"generations": generations, "out": calm})).returncode == 0
    assert saved_runs(out) == saved_runs(calm)
    assert (out / "best.txt").read_text() == (calm / "best.txt").read_text()
    logged = scalars(out, "fitness/mean")
    assert [step for step, _ in logged] == list(range(1, generations + 1))
    assert logged == scalars(calm, "fitness/mean")


def test_tensorboard_shows_a_run_while_it_goes_on(tmp_path):
    def newest_step():
        return max((step for _, step, _ in get(f"scalars/scalars?run={run}&tag=fitness/best")), default=0)

    with (
        tensorboard(tmp_path) as (server, get),
        train(*arguments(ENDLESS | {"out": tmp_path / "live", "checkpoint_seconds": 0.1})) as search,
    ):
        (run,) = wait_for(lambda: get("scalars/tags"), server, search)
        first = wait_for(newest_step, server, search)
        wait_for(lambda: newest_step() > first, server, search)
        assert {"fitness/best", "fitness/mean", "size/mean", "diversity/genomes", "diversity/behaviours"} <= set(
            get("scalars/tags")[run]
        )
        assert "fitness/population" in wait_for(lambda: get("histograms/tags"), server, search)[run]
        assert "state 1" in wait_for(lambda: get(f"text/text?run={run}&tag=best/program"), server, search)[0]["text"]
        wait_for(lambda: list(tmp_path.glob("live/checkpoints/*.npz")), search)  # On the timer.
        kill(search, signal.SIGINT)
    assert search.returncode == 128 + signal.SIGINT


def test_a_signal_that_arrives_during_garbage_collection_is_not_lost():
    code = """if True:
        import gc, signal, time
        from jaxevo.commands import shell
        shell.interrupt_on_sigterm()
        gc.callbacks.append(lambda *_: (gc.callbacks.clear(), signal.raise_signal(signal.SIGTERM)))
        with shell.reporting_mistakes():
            gc.collect(), time.sleep(60)
    """
    assert python("-c", code).returncode == 128 + signal.SIGTERM


def test_a_search_ends_although_nobody_reads_its_progress(tmp_path):
    with train(*arguments(SMALL | {"generations": 200, "out": tmp_path})) as process:
        process.stderr.read(1)
        process.stderr.close()
        process.wait(PATIENCE)
    assert saved_runs(tmp_path)[0]["generations"] == 200


SLOW_SHRINKING = """
import sys, time
from jaxevo import train
from jaxevo.commands import shell
from jaxevo.runs.schedule.stages import Stage

Stage.walk = lambda *given: time.sleep(3600)
shell.run(train.main, sys.argv[1:])
"""


def test_a_solution_is_saved_when_found_and_a_signal_does_not_wait_for_its_shrinking(tmp_path):
    out, calm = tmp_path / "stopped", tmp_path / "calm"
    with background("-c", SLOW_SHRINKING, "task=fill", f"out={out}") as process:
        wait_for((out / "best.txt").exists, process)
        checkpoint = contents(out / "checkpoints")
        shown = []
        wait_for(lambda: shown.append(process.stderr.readline()) or "shrinking" in shown[-1], process)
        kill(process, signal.SIGTERM)  # It would take an hour if the signal waited.
    assert process.returncode == 128 + signal.SIGTERM and checkpoint
    assert replay(f"run={out}", "input=0101")[0]["output"] == "1111"
    assert command("train", f"resume={out}").returncode == command("train", "task=fill", f"out={calm}").returncode == 0
    assert saved_runs(out) == saved_runs(calm)


def test_a_run_that_was_interrupted_before_it_began_writes_nothing_afterwards(tmp_path, monkeypatch):
    start, workers, waiting, returned = Stage.start, [], threading.Event(), threading.Event()

    def late(*arguments):
        workers.append(threading.current_thread())
        waiting.set()
        returned.wait(PATIENCE)
        return start(*arguments)

    def interrupt(*_):
        waiting.wait(PATIENCE)
        raise KeyboardInterrupt

    monkeypatch.setattr(Stage, "start", late)
    monkeypatch.setattr(Compiled, "prepare_rest", interrupt)
    with pytest.raises(KeyboardInterrupt):
        jaxevo.evolve("sequence", population=2, generations=1, out=tmp_path)
    before = contents(tmp_path)
    returned.set()
    workers[0].join(PATIENCE)
    assert contents(tmp_path) == before
