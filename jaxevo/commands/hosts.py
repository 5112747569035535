"""Joining the other processes of a search with `jax.distributed`, and leaving when one of them fails."""

import json
import os
import re
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from jaxevo.commands import shell
from jaxevo.config import Config, compose, flattened
from jaxevo.core.checks import InputError, quoted, within

KEYS = ("coordinator", "processes", "process")
_HEARTBEAT_SECONDS = 20  # Until a process that has gone silent is taken for dead.
_WAIT_SECONDS = 300  # For the other processes to start.
_SLURM_STEP = (
    "SLURM_JOB_ID",
    "SLURM_STEP_NODELIST",
    "SLURM_NTASKS",
    "SLURM_PROCID",
    "SLURM_LOCALID",
)


def wanted(settings: dict[str, str]) -> dict[str, Any]:
    """Take KEYS out of the settings, as arguments for JAX. Empty for a process on its own."""
    given = {key: settings.pop(key) for key in KEYS if key in settings}
    if not given:
        return {}
    if given == {"coordinator": "slurm"}:
        if missing := [name for name in _SLURM_STEP if name not in os.environ]:
            raise InputError(f"coordinator=slurm is for the tasks that srun starts, but {missing[0]} is not set")
        return {"cluster_detection_method": "slurm"} if os.environ["SLURM_NTASKS"] != "1" else {}
    if len(given) < len(KEYS) or not all(re.fullmatch("[0-9]{1,6}", given[key]) for key in KEYS[1:]):
        raise InputError(
            "give all of coordinator=HOST:PORT processes=N process=I, with I from 0 to N - 1; or only coordinator=slurm"
        )
    address, processes, process = given["coordinator"], int(given["processes"]), int(given["process"])
    if not (match := re.fullmatch(r"(\S+):([0-9]{1,5})", address)):
        raise InputError(f"coordinator is {quoted(address)}, but must be HOST:PORT, on the host of process 0")
    within("the coordinator's port", int(match[2]), 1, 65535)
    within("processes", processes, 2)
    within("process", process, 0, processes - 1)
    # JAX would listen on every interface. A host's name may stand for loopback on that host, so only it keeps that.
    bound = address if re.fullmatch(r"[0-9.]+|\[.*\]|localhost", match[1]) else None
    places = {"coordinator_address": address, "coordinator_bind_address": bound}
    return places | {"num_processes": processes, "process_id": process, "cluster_detection_method": "deactivate"}


@contextmanager
def joined(cluster: dict[str, Any]) -> Iterator[bool]:
    """Whether this process leads. On a failure it exits at once, where Python's own exit would wait for the others."""
    if not cluster:
        yield True
        return
    import jax

    from jaxevo.commands.startup import configure_jax

    configure_jax()
    jax.config.update("jax_enable_preemption_service", False)  # It would take over SIGTERM.
    sys.stdout = os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding)  # Gloo greets on standard output.
    os.dup2(2, 1)
    try:
        with shell.reporting_mistakes():
            leading = _connect(cluster)
        yield leading
        sys.stdout.flush()
    except SystemExit as stop:
        os._exit(int(stop.code or 0))
    except (ValueError, RuntimeError) as error:
        cause = str(error).partition("\n")[0][:200]
        print(f"\nerror: the search cannot go on ({cause}). Start all again with resume=", file=sys.stderr, flush=True)
        os._exit(1)


def _connect(cluster: dict[str, Any]) -> bool:
    """Wait for the others, and tell whether this process leads. JAX waits in a thread, as no signal would reach it."""
    import jax

    leading: Future[bool] = Future()

    def connect() -> None:
        try:  # JAX's own time limit would abort the process, so it is the later one.
            jax.distributed.initialize(
                **cluster, heartbeat_timeout_seconds=_HEARTBEAT_SECONDS, initialization_timeout=2 * _WAIT_SECONDS
            )
            leading.set_result(jax.process_index() == 0)
        except Exception as error:
            leading.set_exception(error)

    (thread := threading.Thread(target=connect, daemon=True)).start()
    for waited in range(_WAIT_SECONDS):
        thread.join(1)  # A signal that another thread took is handled when this returns.
        if leading.done():
            return leading.result()
        if waited == 2:
            print("Waiting for the other processes to start.", file=sys.stderr, flush=True)
    raise InputError(f"the other processes did not join within {_WAIT_SECONDS} s; start the same command in each")


def leaders_config(config: Config | None) -> Config:
    """The others make their own from its settings, and read the files that those name for themselves."""
    from jaxevo.runs.compile import distributed

    settings = json.loads(distributed.from_leader(lambda: json.dumps(_located(flattened(config or {}))).encode()))
    return config or compose(settings)


def _located(settings: dict[str, Any]) -> dict[str, Any]:
    """Each file is named where it is now, since a project may have moved before it is resumed."""
    stages = {"stages": [*map(_located, settings["stages"])]} if "stages" in settings else {}
    return {key: getattr(value, "location", value) for key, value in settings.items()} | stages
