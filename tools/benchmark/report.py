"""What the benchmark prints: figures, Markdown tables, the machine, progress and errors."""

import math
import statistics
import sys
from collections.abc import Mapping, Sequence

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
