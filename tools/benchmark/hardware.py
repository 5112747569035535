"""The machine that a benchmark runs on, for the head of its report."""

import os
import platform
import re
from importlib import metadata
from pathlib import Path

from tools.benchmark.native import compiler_version
from tools.benchmark.report import UNKNOWN


def machine() -> str:
    """The hardware, how busy it is, and the versions."""
    import jax

    from jaxevo.core.xla import cores

    devices = jax.local_devices()
    facts = {
        "Processor": f"{_processor()}, {cores()} cores",
        "Load average at the start": f"{os.getloadavg()[0]:.2f}",
        "JAX devices": f"{len(devices)} x {devices[0].device_kind}",
        "System": f"{platform.system()} {platform.machine()}",
        "Python": platform.python_version(),
        "Packages": ", ".join(f"{name} {_version(name)}" for name in ("jaxevo", "jax", "jaxlib", "numpy", "deap")),
        "C compiler": compiler_version(),
    }
    return "\n".join(f"- {name}: {fact}" for name, fact in facts.items())


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    named = info.exists() and re.search(r"model name\s*: (.+)", info.read_text())
    return named[1] if named else platform.processor() or UNKNOWN


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return UNKNOWN
