"""From `hydra/launcher=` and `hydra.launcher.*` to submitit's parameters, as Hydra's submitit plugin names them."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from jaxevo.core.checks import InputError, one_of, quoted
from jaxevo.sweeps import grammar

CHOICE, PREFIX = "hydra/launcher", "hydra.launcher."
_CLUSTERS = {"submitit_slurm": "slurm", "submitit_local": "local"}
_ADDITIONAL = "additional_parameters"


class Launcher(NamedTuple):
    """Where a sweep's jobs go, and with what."""

    cluster: str  # slurm or local
    parameters: dict[str, Any]  # By submitit's names, without a cluster's prefix.


def launcher_from(given: Mapping[str, str]) -> Launcher | None:
    """The launcher that these settings ask for, checked. None stands for this process."""
    if not given or given == {CHOICE: "basic"}:
        return None
    if CHOICE not in given:
        raise InputError(f"{next(iter(given))} needs {CHOICE}=submitit_slurm or {CHOICE}=submitit_local")
    one_of(CHOICE, given[CHOICE], _CLUSTERS)
    parameters: dict[str, Any] = {"name": "jaxevo", "timeout_min": 60}
    for key, text in given.items():
        name, dot, option = key.removeprefix(PREFIX).partition(".")
        if name == _ADDITIONAL:
            options = {option: grammar.unquoted(text)} if dot else grammar.mapping_of(key, text)
            flags = {option: _word_or_flag(key, word) for option, word in options.items()}
            parameters[name] = parameters.get(name, {}) | {name: flag for name, flag in flags.items() if flag}
        elif key != CHOICE:
            one_of(f"key of {PREFIX[:-1]}", name + dot + option, sorted([*_READERS, _ADDITIONAL]))
            read = _READERS[name]
            word = text if read is grammar.list_of else grammar.unquoted(text)
            parameters[name] = None if text == "null" else read(key, word)
    return Launcher(_CLUSTERS[given[CHOICE]], {name: value for name, value in parameters.items() if value is not None})


def _refuse(key: str, text: str, wanted: str) -> InputError:
    return InputError(f"{key} is {quoted(text)}, but must be {wanted}")


def _word(key: str, text: str) -> str:
    if not text.isprintable():  # What follows a line's end in the batch script would be run.
        raise _refuse(key, text, "one line of text")
    return text


def _flag(key: str, text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise _refuse(key, text, "true or false")
    return text.lower() == "true"


def _word_or_flag(key: str, text: str) -> str | bool | None:
    """sbatch has no `--exclusive=False`, so false leaves an option out."""
    return {"true": True, "": True, "false": None, "null": None}.get(text.lower(), _word(key, text))


def _whole(key: str, text: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text):
        raise _refuse(key, text, "a whole number")
    return int(text)


def _positive(key: str, text: str) -> int:
    if not (number := _whole(key, text)):
        raise _refuse(key, text, "at least 1")
    return number


def _one(key: str, text: str) -> None:
    if text != "1":
        raise _refuse(key, text, "1, since a job is one process")


def _gigabytes(key: str, text: str) -> float:
    if not re.fullmatch(r"[0-9]{0,9}\.?[0-9]{1,9}", text):
        raise _refuse(key, text, "a number")
    return float(text)


def _minutes(key: str, text: str) -> int:
    """One of sbatch's forms of a time. submitit reckons with it in minutes, to tell a timeout from a preemption."""
    if not (match := re.fullmatch(r"(?:([0-9]{1,9})-)?([0-9]{1,9}(?::[0-9]{1,9}){0,2})", text)):
        raise _refuse(key, text, "minutes, or a time such as 12:00:00 or 2-00:00:00")
    numbers = [int(number) for number in match[2].split(":")]
    units = (3600, 60, 1) if match[1] or len(numbers) == 3 else (60, 1)
    seconds = int(match[1] or 0) * 86400 + sum(number * unit for number, unit in zip(numbers, units, strict=False))
    return math.ceil(seconds / 60)


_NAMES: dict[Callable[[str, str], Any], str] = {
    _word: "name job_name partition qos comment constraint exclude account gres mem mem_per_gpu mem_per_cpu mail_type "
    "mail_user nodelist dependency wckey python submitit_folder",
    _whole: "timeout_min gpus_per_node gpus_per_task num_gpus signal_delay_s max_num_timeout",
    _positive: "cpus_per_task cpus_per_gpu array_parallelism",
    _one: "nodes tasks_per_node ntasks_per_node",
    _flag: "stderr_to_stdout use_srun",
    _word_or_flag: "exclusive",
    _gigabytes: "mem_gb",
    _minutes: "time",
    grammar.list_of: "setup teardown srun_args",
}
_READERS = {name: read for read, names in _NAMES.items() for name in names.split()}
