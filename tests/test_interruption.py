"""A search as a process: watched while it runs, killed, and resumed."""

import json
import signal
import socket
import urllib.error
import urllib.request

import yaml

from jaxevo.runs import events
from tests.support import (
    PATIENCE,
    SMALL,
    arguments,
    assert_refused,
    background,
    command,
    contents,
    event_files,
    saved_runs,
    scalars,
    wait_for,
)

ENDLESS = SMALL | {"generations": 10**9}


def train(*words):
    return background("-m", "jaxevo.train", *words)


def last_step(folder):
    return max((event.step for path in event_files(folder) for event in events.read(path)), default=0)


def kill(process, number):
    process.send_signal(number)
    return process.communicate(timeout=PATIENCE)[1]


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


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def test_tensorboard_shows_a_run_while_it_goes_on(tmp_path):
    port, direct = free_port(), urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(path):
        try:
            with direct.open(f"http://127.0.0.1:{port}/data/plugin/{path}", timeout=PATIENCE) as response:
                return json.load(response)
        except (urllib.error.URLError, ConnectionError):  # Not up yet, or it has not found the run.
            return {}

    def newest_step():
        return max((step for _, step, _ in get(f"scalars/scalars?run={run}&tag=fitness/best")), default=0)

    options = [f"--logdir={tmp_path}", "--host=127.0.0.1", f"--port={port}", "--reload_interval=1"]
    with (
        background("-m", "tensorboard.main", *options) as server,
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
