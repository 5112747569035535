"""Sending a sweep to Slurm, or to local processes, through submitit."""

import math
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import submitit
from tqdm import tqdm

from jaxevo.core.checks import InputError
from jaxevo.core.xla import cores
from jaxevo.runs.store import folder
from jaxevo.sweeps.submitit_settings import CHOICE, PREFIX, Launcher
from jaxevo.sweeps.sweep import Setting, from_folders

MAX_ARRAY = 1001  # Slurm's default MaxArraySize.
_SHARED = ("name", "timeout_min", "mem_gb", "cpus_per_task", "gpus_per_node", "stderr_to_stdout")  # By all clusters.
_OF_EXECUTOR = ("max_num_timeout", "python")  # submitit takes these when an executor is made.
_GPUS = "CUDA_VISIBLE_DEVICES"

Work = Callable[[Iterable[Setting]], None]  # Runs settings in the process that calls it.


class Job(submitit.helpers.Checkpointable):
    """A job that Slurm ends at its time limit is queued again, and goes on from its checkpoints."""

    def __call__(self, work: Work, sent: Sequence[tuple], gpus: str | None) -> None:
        if gpus:  # submitit would give every local job the same ones.
            os.environ[_GPUS] = gpus
        work(from_folders(sent))


def check(launcher: Launcher) -> None:
    """Refuse a launcher that cannot be used on this machine, before anything is written."""
    if launcher.cluster == "local":
        _local_jobs(launcher.parameters)
    elif missing := [program for program in ("sbatch", "srun") if not shutil.which(program)]:
        raise InputError(f"{CHOICE}=submitit_slurm cannot be used here: Slurm's {missing[0]} is not on the PATH")


def launch(path: Path, settings: Sequence[Setting], launcher: Launcher, work: Work) -> None:
    """Submit the settings of the sweep in `path`, and wait. Slurm gets a job for each; local jobs share them out."""
    gpus = [None] * len(settings) if launcher.cluster == "slurm" else _local_jobs(launcher.parameters)[: len(settings)]
    shares = [settings[number :: len(gpus)] for number in range(len(gpus))]
    calls = [(work, [setting.for_job() for setting in share], own) for share, own in zip(shares, gpus, strict=True)]
    place = launcher.parameters.get("submitit_folder", "${hydra.sweep.dir}/submitit")
    logs = Path(place.replace("${hydra.sweep.dir}", str(path)))
    earlier, is_new = {setting.path: _failed_at(setting) for setting in settings}, not logs.exists()
    jobs: list[submitit.Job] = []
    try:
        for array in _submitted(logs, launcher, calls):
            jobs += array
        print(f"Submitted {len(jobs):,} jobs, from {jobs[0].job_id}. Their logs are in {logs}.", file=sys.stderr)
        for job, share in zip(tqdm(jobs, "ended", unit="job", leave=False, disable=None), shares, strict=True):
            job.wait()
            for setting in share:
                if not setting.result() and _failed_at(setting) in (None, earlier[setting.path]):
                    cause = f"job {job.job_id} ended as {job.state}; see {job.paths.stderr}\n"
                    folder.replace(setting.path / folder.ERROR, cause.encode())
    except (submitit.core.utils.FailedJobError, submitit.core.utils.FailedSubmissionError) as error:
        _cancel(jobs)
        if is_new and not jobs and logs.parent == path:
            shutil.rmtree(logs, ignore_errors=True)
        raise InputError(f"the jobs were not accepted: {' '.join(str(error).split())}") from None
    except KeyboardInterrupt:
        _cancel(jobs)
        raise


def _submitted(logs: Path, launcher: Launcher, calls: Sequence[tuple]) -> Iterator[list[submitit.Job]]:
    """Each array of jobs, once it is accepted. `array_parallelism` holds for all of them together."""
    cluster, given = launcher
    own = {f"{cluster}_{name}": given[name] for name in _OF_EXECUTOR if name in given}
    if cluster == "local" and given.get("setup"):  # submitit's own local setup leaves a shell that passes no signal on.
        script = " && ".join([*given["setup"], f'exec {given.get("python", shlex.quote(sys.executable))} "$@"'])
        own["local_python"] = shlex.join(["bash", "-c", script, "setup"])
    executor = submitit.AutoExecutor(logs, cluster=cluster, **own)
    names = [name for name in given if name not in (*_OF_EXECUTOR, "submitit_folder")]
    parameters = {name if name in _SHARED else f"slurm_{name}": given[name] for name in names}
    count, at_once = math.ceil(len(calls) / MAX_ARRAY), given.get("array_parallelism", 256)
    parameters["slurm_array_parallelism"] = at_once // count or at_once
    size = math.ceil(len(calls) / count)
    for start in range(0, len(calls), size):
        executor.update_parameters(**parameters)
        yield (jobs := executor.map_array(Job(), *zip(*calls[start : start + size], strict=True)))
        if at_once < count:  # Too few to give each array its part, so they take turns.
            parameters["slurm_dependency"] = f"afterany:{_array_of(jobs[0])}"


def _local_jobs(parameters: dict[str, Any]) -> list[str | None]:
    """The GPUs of each job that this machine has room for. All start at once, so no two have the same core or GPU."""
    room, present = max(1, cores() // parameters.get("cpus_per_task", 1)), _gpus()
    if not (each := parameters.get("gpus_per_node", 1 if present else 0)):
        return [None] * room
    gpus = [str(number) for number in range(each)] if present is None else present
    if each > len(gpus):
        raise InputError(f"{PREFIX}gpus_per_node is {each}, but this machine shows {len(gpus)} GPUs")
    return [",".join(gpus[job * each : (job + 1) * each]) for job in range(min(room, len(gpus) // each))]


def _gpus() -> list[str] | None:
    """CUDA's names for the GPUs that may be used, or None if nothing tells. Asking JAX would claim their memory."""
    if _GPUS in os.environ:
        return [name for name in os.environ[_GPUS].replace(" ", "").split(",") if name not in ("", "-1")]
    if not shutil.which("nvidia-smi"):
        return None
    listed = subprocess.run(["nvidia-smi", "--list-gpus"], capture_output=True, text=True).stdout
    return re.findall(r"^GPU (\d+):", listed, re.MULTILINE)


def _failed_at(setting: Setting) -> int | None:
    """When a setting's error.txt was written, which tells a new one from that of an earlier try."""
    return error.stat().st_mtime_ns if (error := setting.path / folder.ERROR).exists() else None


def _array_of(job: submitit.Job) -> str:
    return job.job_id.partition("_")[0]


def _cancel(jobs: Sequence[submitit.Job]) -> None:
    """One call of scancel ends a whole array. Local jobs are waited for, so that their folders are free again."""
    for name, job in {_array_of(job): job for job in jobs}.items():
        (job if name == job.job_id else submitit.SlurmJob(job.paths.folder, name)).cancel(check=False)
    for job in jobs:
        if isinstance(job, submitit.LocalJob):
            job.wait()
