"""What the benchmark prints: figures, Markdown tables, the machine, progress and errors."""

import math
import os
import platform
import re
import statistics
import sys
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path

UNKNOWN = "n/a"


class BenchmarkError(Exception):
    """A comparison cannot be made, or would mean nothing."""


def progress(message: str) -> None:
    print(f"... {message}", file=sys.stderr, flush=True)


def figure(value: float) -> str:
    """A whole number as it is; any other with at least three significant digits, and never an exponent."""
    decimals = 2 - math.floor(math.log10(abs(value))) if value % 1 else 0
    return f"{value:,.{max(0, decimals)}f}"


def spread(values: Sequence[float], scale: float = 1) -> str:
    """The median, then the least and the greatest."""
    median, low, high = (figure(pick(values) * scale) for pick in (statistics.median, min, max))
    return f"{median} ({low} to {high})" if len(values) > 1 else median


def ratio(slow: Sequence[float], fast: Sequence[float]) -> str:
    """How many times faster `fast` is, by the medians of the times."""
    return f"{figure(statistics.median(slow) / statistics.median(fast))}x"


def megabytes(size: float | None) -> str:
    return UNKNOWN if size is None else f"{size / 1e6:,.0f}"


def table(rows: Sequence[Mapping[str, object]]) -> str:
    """A Markdown table. Each row maps the same headings to its cells."""
    lines = [list(rows[0]), *([str(row[heading]) for heading in rows[0]] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def machine() -> str:
    """The hardware, how busy it is, and the versions."""
    import jax

    from jaxevo.core.xla import cores
    from tools.benchmark.native import compiler_version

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
