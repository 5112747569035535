"""Sending a sweep to Slurm, or to local processes, through submitit. The keys are those of Hydra's plugin."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import submitit

from jaxevo.core.arrays import cores
from jaxevo.core.checks import InputError, one_of
from jaxevo.runs import folder
from jaxevo.sweeps.sweep import Setting

CHOICE, PREFIX = "hydra/launcher", "hydra.launcher."
_CLUSTERS = {"submitit_slurm": "slurm", "submitit_local": "local"}
_GENERAL = ("timeout_min", "cpus_per_task", "gpus_per_node", "mem_gb", "name")  # The others are Slurm's.
_LOGS = "submitit"

Work = Callable[[Sequence[Setting]], None]  # Runs settings in the process that calls it.


class Job(submitit.helpers.Checkpointable):
    """A job that Slurm ends at its time limit is queued again, and goes on from its checkpoints."""

    def __call__(self, work: Work, settings: Sequence[Setting]) -> None:
        work([setting for setting in settings if not setting.result()])


def launch(path: Path, settings: Sequence[Setting], given: dict[str, str], work: Work) -> None:
    """Submit, and wait. Slurm gets a job for each setting; local jobs all start at once, so there is one a core."""
    executor, cluster = _executor(path, given)
    count = len(settings) if cluster == "slurm" else min(len(settings), cores())
    shares = [[one._replace(path=one.path.absolute()) for one in settings[start::count]] for start in range(count)]
    try:
        jobs = executor.map_array(Job(), [work] * count, shares)
    except (submitit.core.utils.FailedJobError, submitit.core.utils.FailedSubmissionError) as error:
        raise InputError(f"the jobs were not accepted: {' '.join(str(error).split())}") from None
    print(f"Submitted {count} jobs, from {jobs[0].job_id}. Their logs are in {path / _LOGS}.", file=sys.stderr)
    try:
        for job, share in zip(jobs, shares, strict=True):
            job.wait()
            for setting in share:
                if not (setting.result() or (setting.path / folder.ERROR).exists()):
                    cause = f"job {job.job_id} ended as {job.state}; see {job.paths.stderr}\n"
                    folder.replace(setting.path / folder.ERROR, cause.encode())
    except KeyboardInterrupt:
        for job in jobs:
            job.cancel(check=False)
        raise


def _executor(path: Path, given: dict[str, str]) -> tuple[submitit.AutoExecutor, str]:
    one_of(CHOICE, given.get(CHOICE, ""), _CLUSTERS)
    cluster, parameters = (
        _CLUSTERS[given[CHOICE]],
        {key.removeprefix(PREFIX): given[key] for key in given if key != CHOICE},
    )
    known = {*_GENERAL, *submitit.SlurmExecutor._valid_parameters()} - {"nodes", "ntasks_per_node"}
    typed: dict[str, Any] = {"name": "jaxevo", "timeout_min": 60}
    for key, text in parameters.items():
        one_of(f"key of {PREFIX[:-1]}", key, sorted(known))
        if key in _GENERAL[:-1] and not text.isdecimal():
            raise InputError(f"{PREFIX}{key} is {text!r}, but must be a whole number")
        typed[key if key in _GENERAL else f"slurm_{key}"] = int(text) if text.isdecimal() and key != "name" else text
    try:
        executor = submitit.AutoExecutor(path / _LOGS, cluster=cluster)
    except RuntimeError as error:
        raise InputError(f"{CHOICE}={given[CHOICE]} cannot be used here: {error}") from None
    executor.update_parameters(**typed)
    return executor, cluster
