"""One seed on 1, 2 and 8 devices, and on two processes, of which one dies."""

import contextlib
import signal

import pytest

from jaxevo.commands import hosts
from jaxevo.runs.saved import load_run
from tests.support import (
    PATIENCE,
    arguments,
    assert_refused,
    command,
    free_port,
    kill,
    last_step,
    saved_runs,
    train,
    wait_for,
)

# Large enough to be shared out over eight devices, and never solved.
LARGE = {"task": "sequence", "task.target": "ACGGTCATTGCAAGTCCGAT" * 20, "genome.states": 2, "population": 2051}
LARGE |= {"algorithm": "generational"}


@contextlib.contextmanager
def two_processes(*words):
    """Two processes with a device each. The second is told nothing but where to join."""
    place = f"coordinator=127.0.0.1:{free_port()}", "processes=2"
    with (
        train(*words, *place, "process=0", JAX_NUM_CPU_DEVICES="1") as leader,
        train(*place, "process=1", JAX_NUM_CPU_DEVICES="1") as follower,
    ):
        yield leader, follower


def test_a_search_is_the_same_on_any_devices_and_outlives_a_dead_process(tmp_path):
    out, threads, pair = (tmp_path / name for name in ("processes", "threads", "pair"))
    with two_processes(*arguments(LARGE | {"generations": 10**9, "checkpoint_seconds": 0, "out": out})) as (
        leader,
        follower,
    ):
        wait_for(lambda: last_step(out) > 3, leader, follower)
        kill(follower, signal.SIGKILL)
        message = leader.communicate(timeout=PATIENCE)[1]
    assert leader.returncode == 1 and "resume=" in message and "Traceback" not in message

    generations = last_step(out) + 5
    with train(f"resume={out}", f"generations={generations}", JAX_NUM_CPU_DEVICES="8") as eight:
        assert eight.wait(PATIENCE) == 0, eight.communicate()
    with two_processes(f"resume={out}", "runs=3") as (leader, follower):  # Now each process advances a run of its own.
        printed = [process.communicate(timeout=PATIENCE) for process in (leader, follower)]
    assert (leader.returncode, follower.returncode) == (0, 0), printed
    assert printed[0][0].startswith("sda ") and printed[1][0] == ""

    for path, runs in ((threads, 3), (pair, 1)):  # A device for each run, and two for one.
        assert (
            command("train", *arguments(LARGE | {"generations": generations, "runs": runs, "out": path})).returncode
            == 0
        )
        assert saved_runs(path) == saved_runs(out)[:runs]
        means = load_run(path).history["fitness/mean"].tolist()
        assert means == load_run(out).history["fitness/mean"][: runs * generations].tolist()


@pytest.mark.parametrize(
    ("words", "mention"),
    [
        ("processes=2", "coordinator=HOST:PORT"),
        ("coordinator=127.0.0.1 processes=2 process=0", "HOST:PORT"),
        ("coordinator=127.0.0.1:1 processes=2 process=2", "from 0 to 1"),
        ("-m seed=1,2 coordinator=127.0.0.1:1 processes=2 process=0", "submitit"),
    ],
)
def test_a_team_that_cannot_be_is_refused(words, mention, here):
    assert_refused(command("train", *words.split()), mention)


@pytest.mark.parametrize(("tasks", "wanted"), [("1", {}), ("4", {"cluster_detection_method": "slurm"})])
def test_the_tasks_of_a_slurm_step_join_only_when_asked(tasks, wanted, monkeypatch):
    step = {"JOB_ID": "7", "STEP_NODELIST": "127.0.0.1", "NTASKS": tasks, "STEP_NUM_TASKS": tasks, "PROCID": "0"}
    for name, value in (step | {"LOCALID": "0"}).items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert hosts.wanted({}) == {}
    assert hosts.wanted({"coordinator": "slurm"}) == wanted
    monkeypatch.delenv("SLURM_STEP_NODELIST")
    assert_refused(command("train", "coordinator=slurm"), "srun")


@pytest.mark.parametrize(("process", "number"), [(0, signal.SIGINT), (1, signal.SIGTERM)])
def test_a_process_that_waits_for_the_others_can_be_stopped(process, number, here):
    with train(f"coordinator=127.0.0.1:{free_port()}", "processes=2", f"process={process}") as alone:
        assert any("Waiting for the other processes" in line for line in alone.stderr)
        assert "Traceback" not in kill(alone, number)
    assert alone.returncode == 128 + number and not [*here.iterdir()]
