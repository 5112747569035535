"""Sweeps through submitit: what reaches sbatch, for which a script stands in here, and what local jobs are given."""

import os
import re

import pytest
import submitit

from jaxevo import config
from jaxevo.core.checks import InputError
from jaxevo.runs.store import folder
from jaxevo.sweeps import launchers
from jaxevo.sweeps.submitit_settings import _READERS, launcher_from
from jaxevo.sweeps.sweep import Setting
from tests.support import assert_refused, command, contents, wait_for

SBATCH = """#!/bin/sh
cd "$(dirname "$0")"
if grep -q partition=absent "$1"; then echo "invalid partition specified" >&2; exit 1; fi
number=$((100 + $(ls | grep -c '^script')))
cp "$1" "script$number"
echo "Submitted batch job $number"
"""


@pytest.fixture
def slurm(tmp_path_factory, monkeypatch, here):
    """A folder that gets each batch script, and the arguments of scancel. Waiting for a job is interrupted."""
    tools = tmp_path_factory.mktemp("slurm")
    for name, text in {"sbatch": SBATCH, "srun": "", "scancel": f'#!/bin/sh\necho "$@" >> {tools}/cancelled'}.items():
        (tools / name).write_text(text)
        (tools / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tools}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(submitit.SlurmJob, "wait", lambda _: exec("raise KeyboardInterrupt"))
    return tools


def sweep(*parameters):
    words = [f"hydra.launcher.{parameter}" for parameter in parameters]
    return command("train", "-m", "task=fill", "seed=1,2", "out=a/b", "hydra/launcher=submitit_slurm", *words)


def launcher(cluster, **given):
    given = {f"hydra.launcher.{key}": str(value) for key, value in given.items()}
    return launcher_from({"hydra/launcher": f"submitit_{cluster}"} | given)


@pytest.mark.parametrize(
    ("parameters", "present", "absent"),
    [
        (["setup=[module load cuda]"], ["module load cuda"], "--exclusive"),
        (["setup=['export A=1,2', echo \"$A\"]", "use_srun=false"], ["export A=1,2", 'echo "$A"'], "srun "),
        (
            ["additional_parameters={mail-type:END,'mail-user':a@b.org,begin:16:00,requeue:true,hold:false}"],
            ["#SBATCH --mail-type=END", "#SBATCH --mail-user=a@b.org", "#SBATCH --begin=16:00", "#SBATCH --requeue"],
            "--hold",
        ),
        (["additional_parameters.nice=010", "qos=null"], ["#SBATCH --nice=010"], "--qos"),
        (["exclusive=true", "account=0123"], ["#SBATCH --exclusive", "#SBATCH --account=0123"], "True"),
        (["exclusive=false", "partition=a,b", "nodes=1"], ["#SBATCH --partition=a,b"], "--exclusive"),
        (
            ["mem_gb=0.5", "time=1-02:00", "stderr_to_stdout=true"],
            ["#SBATCH --mem=512MB", "#SBATCH --time=1560"],
            "err=",
        ),
        (["array_parallelism=1", "signal_delay_s=30"], ["#SBATCH --array=0-1%1", "#SBATCH --signal=USR2@30"], "@90"),
    ],
)
def test_parameters_reach_the_batch_script(parameters, present, absent, slurm):
    assert sweep(*parameters).returncode == 130
    script = (slurm / "script100").read_text()
    assert set(present) <= set(script.splitlines()) and absent not in script


def test_every_slurm_parameter_of_submitit_is_taken():
    assert submitit.SlurmExecutor._valid_parameters() - {"additional_parameters"} <= set(_READERS)


def test_srun_gets_its_arguments_and_a_job_its_number_of_timeouts(slurm, here):
    sweep("srun_args=[--cpu-bind=none,'--export=A,B']", "max_num_timeout=7")
    assert re.search(r"^srun .* --cpu-bind=none --export=A,B ", (slurm / "script100").read_text(), re.M)
    job = submitit.core.utils.DelayedSubmission.load(here / "a/b/submitit/100_1_submitted.pkl")
    assert job._timeout_countdown == 7 and [varied for _, varied, _ in job.args[1]] == [{"seed": "2"}]


@pytest.mark.parametrize(
    ("parameter", "mention"),
    [
        ("partition=absent", "invalid partition"),
        ("use_srun=maybe", "true or false"),
        ("nodes=2", "one process"),
        ("time=noon", "12:00:00"),
        ("array_parallelism=0", "at least 1"),
        ("setup=[a", "end with ]"),
        ("additional_parameters={a}", "name:value"),
        ("comment=a\nb", "one line"),
    ],
)
def test_a_refused_sweep_leaves_nothing(parameter, mention, slurm, here):
    assert_refused(sweep(parameter), mention)
    assert not [*here.iterdir()]


def test_a_mistyped_launcher_changes_nothing_on_resume(slurm, here):
    sweep()
    (here / "a/b/000-seed=1/error.txt").write_text("why")
    before = contents(here)
    words = "resume=a/b", "runs=5", "hydra/launcher=submitit_slurm", "hydra.launcher.partion=x"
    assert_refused(command("train", *words), "partition")
    assert contents(here) == before


@pytest.mark.parametrize(
    ("count", "at_once", "arrays"),
    [(1001, 256, ["0-1000%256"]), (1003, 50, ["0-501%25", "0-500%25"]), (1002, 1, ["0-500%1", "0-500%1"])],
)
def test_arrays_are_split_at_slurms_limit_and_cancelled_whole(count, at_once, arrays, slurm, here):
    settings = [Setting(here / "one", {}, config.compose({}))] * count
    with pytest.raises(KeyboardInterrupt):
        launchers.launch(here, settings, launcher("slurm", array_parallelism=at_once), print)
    scripts = [path.read_text() for path in sorted(slurm.glob("script*"))]
    assert re.findall("--array=(.*)", "".join(scripts)) == arrays
    assert ("--dependency=afterany:100" in scripts[-1]) == (at_once == 1)
    assert len([*here.glob("submitit/*_submitted.pkl")]) == count
    assert (slurm / "cancelled").read_text().split() == ["100", "101"][: len(arrays)]


@pytest.mark.parametrize(
    ("visible", "given", "jobs"),
    [
        ("2,3,5", {}, ["2", "3", "5"]),
        ("GPU-a,GPU-b,GPU-c,GPU-d,GPU-e", {"gpus_per_node": 2}, ["GPU-a,GPU-b", "GPU-c,GPU-d"]),
        ("0,1", {"gpus_per_node": 0, "cpus_per_task": 4}, [None, None]),
        ("", {}, [None] * 8),
    ],
)
def test_local_jobs_share_the_gpus_and_cores_out(visible, given, jobs, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    monkeypatch.setattr(launchers, "cores", lambda: 8)
    assert launchers._local_jobs(launcher("local", **given).parameters) == jobs
    with pytest.raises(InputError, match="gpus_per_node is 6"):
        launchers.check(launcher("local", gpus_per_node=6))


def saved(folders):
    settings = [Setting(path, {}, config.compose({})) for path in folders]
    for setting in settings:
        folder.save_config(setting.path, setting.config)
    return settings


def test_a_local_job_sees_its_setup_and_its_own_gpu(here, monkeypatch):
    def work(settings):
        for setting in settings:
            (setting.path / "error.txt").write_text(os.environ["READY"] + os.environ["CUDA_VISIBLE_DEVICES"])

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,7")
    monkeypatch.setattr(launchers, "cores", lambda: 8)
    settings = saved(here / name for name in "abc")
    launchers.launch(here, settings, launcher("local", setup="[export READY=gpu]"), work)
    assert [(setting.path / "error.txt").read_text() for setting in settings] == ["gpu4", "gpu7", "gpu4"]


def test_an_interruption_ends_a_local_job_that_has_a_setup(here, monkeypatch):
    def interrupt(*_, **__):
        wait_for(lambda: (here / "pid").exists() and (here / "pid").read_text())
        raise KeyboardInterrupt

    monkeypatch.setattr(launchers, "tqdm", interrupt)
    with pytest.raises(KeyboardInterrupt):
        launchers.launch(here, saved([here / "a"]), launcher("local", setup="[echo $$ > pid, exec sleep 60]"), print)
    with pytest.raises(ProcessLookupError):
        os.kill(int((here / "pid").read_text()), 0)


def test_a_job_is_set_up_before_it_runs_a_users_file(here, monkeypatch):
    def work(settings):
        os.environ["READY"] = "set up"
        for setting in settings:
            (setting.path / "error.txt").write_text(setting.config["genome"]["_maker_"].function())

    (here / "mine.py").write_text(
        "import os\nSEEN = os.getenv('READY', '') + os.environ['CUDA_VISIBLE_DEVICES']\ngenome = lambda task=0: SEEN"
    )
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,7")
    folder.save_config(here / "a", composed := config.compose({"genome": "mine.py"}))
    launchers.launch(here, [Setting(here / "a", {}, composed)], launcher("local"), work)
    assert (here / "a/error.txt").read_text() == "set up4"
