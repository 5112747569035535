"""The settings of a folder that release 0.1.0 wrote, as they must read today to mean the same."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from jaxevo.core.checks import InputError
from jaxevo.core.files import read_text


def migrated(run: Path, settings: dict[str, Any]) -> dict[str, Any]:
    """A run of `examples` that does not name `task.prefixes` was trained without them."""
    return {"task.prefixes": False} | settings if settings.get("task") == "examples" else _with_alphabet(run, settings)


def _with_alphabet(run: Path, settings: dict[str, Any]) -> dict[str, Any]:
    """`task.alphabet=auto` took a target for a nucleic acid more readily. The run's logged programs say if it did."""
    is_first_format = settings.get("task") == "sequence" and "task.program_alphabet" not in settings
    if not is_first_format or settings.get("task.alphabet") != "auto" or not _may_have_codes(settings["task.target"]):
        return settings
    logs = (file.read_bytes() for file in (*run.glob("best.txt"), *run.glob("tensorboard/run-*/*tfevents*")))
    if header := next(filter(None, (re.search(rb"sda (\S+)\n", log) for log in logs)), None):
        nucleic = {b"ACGT": "dna", b"ACGU": "rna"}.get(header[1].rstrip(b"-.*"), "auto")
        return settings | {"task.alphabet": nucleic}
    return settings


def _may_have_codes(target: str) -> bool:
    if target.startswith("/"):
        with suppress(InputError):
            target = re.sub(r"(?m)^\s*[>;].*", "", read_text(target))
    return not re.fullmatch(r"seq\d|[ACGTU\s]*", target, re.IGNORECASE)
