"""How much memory a search needs, and how much there is."""

import os
import resource
from pathlib import Path
from typing import Any

import jax

from jaxevo.config import Config
from jaxevo.core import arrays, xla
from jaxevo.core.checks import InputError
from jaxevo.core.chunks import ARRAY_BYTES
from jaxevo.core.task import Task
from jaxevo.runs.compile import cache

# From measured peaks; `python -m tools.benchmark scaling` sets the two side by side.
START = 800_000_000  # Python, JAX and its compiler.
_PROGRAMS, _RESULTS, _CASES = 4.5, 2, 4  # Copies that a generation holds of each program, run's result and case.
_CHILDREN = 1.5  # The same, of each further child in a brood.
_RESULT_BYTES = 8  # Errors and steps.
_CHUNK_ARRAYS = 2

_CGROUPS, _PROCESS = Path("/sys/fs/cgroup"), Path("/proc/self")


def check(config: Config, task: Task, program: Any, identity: Any = None) -> int:
    """Refuse at once a search that the system would kill later. `program` is one in the genome's shape.

    Returns how many copies of a run fit at a time. Each run in progress is one, and so is each CPU device that a run
    is shared out over. `identity` is that of the search in the cache.
    """
    one, (room, holder) = needed(config, task, program, identity), available()
    fixed = START if xla.platform() == "cpu" else _CHUNK_ARRAYS * ARRAY_BYTES
    if fixed + one > room:
        raise InputError(
            f"population={config['population']} needs about {_gigabytes(fixed + one)} of memory with these cases and "
            f"this genome, but {holder} {_gigabytes(room)}"
        )
    return (room - fixed) // one


def needed(config: Config, task: Task, program: Any, identity: Any = None) -> int:
    """The bytes of one run on one device. Evaluation adds little, since it works in chunks."""
    cases, size = task.size_of(task.training), arrays.nbytes(program)
    case = cache.remembered(identity and [identity, "case"], lambda: _case_bytes(task))
    member = _PROGRAMS * size + _RESULTS * _RESULT_BYTES * cases
    child = _CHILDREN * (size + _RESULT_BYTES * cases * config["algorithm"].get("brood_cases", 0))
    broods = config["algorithm"].get("broods", 1)
    return int(config["population"] * (member + child * (broods - 1))) + _CASES * case * cases


def _case_bytes(task: Task) -> int:
    return arrays.nbytes(jax.eval_shape(lambda: task.training.draw(jax.random.key(0), jax.numpy.int32(0))))


def available() -> tuple[int, str]:
    """The bytes that a search may use, and what sets that limit, as the start of a sentence."""
    device = jax.local_devices(backend=xla.platform())[0]
    if limit := (device.memory_stats() or {}).get("bytes_limit"):
        return limit, f"JAX may use, of the {device.device_kind},"
    limits = [(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), "this machine has")]
    limits += [(limit, "this container or job may use") for limit in _cgroup_limits()]
    if (addresses := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        # JAX's libraries and threads take up far more addresses than memory.
        mapped, resident = map(int, (_read(_PROCESS / "statm") or "0 0").split()[:2])
        limits.append((max(0, addresses - (mapped - resident) * resource.getpagesize()), "`ulimit -v` leaves"))
    return min(limits)


def _cgroup_limits() -> list[int]:
    """Those of this process's Linux control group and of all above it, in version 1 or 2."""
    files = []
    for _, controllers, group in (line.split(":", 2) for line in _read(_PROCESS / "cgroup").splitlines()):
        folders = [Path(group.lstrip("/")), *Path(group.lstrip("/")).parents]
        if not controllers:
            files += [_CGROUPS / folder / "memory.max" for folder in folders]
        elif "memory" in controllers.split(","):
            files += [_CGROUPS / "memory" / folder / "memory.limit_in_bytes" for folder in folders]
    return [int(text) for text in map(_read, files) if text.isdecimal()]


def _read(path: Path) -> str:
    """Nothing where there is no such file: on macOS, or outside a container's own group."""
    return path.read_text().strip() if os.access(path, os.R_OK) else ""


def _gigabytes(size: int) -> str:
    return f"{size / 1e9:,.1f} GB"
