"""usage: python -m jaxevo.report DIR... [key=value ...]

Make one HTML page of tables and figures from runs and sweeps.

  python -m jaxevo.report runs/sweep
  python -m jaxevo.report runs/fsa runs/trees out=paper/switch.html format=pdf

  DIR              a run's folder, a sweep's, or any folder above them
  out=report.html  the page; its figures and their data as CSV go into report-files/ beside it.
                   Only an earlier report is ever replaced
  format=png       or pdf, for the figures in that folder
"""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from jaxevo.commands import shell
from jaxevo.core.checks import InputError, one_of
from jaxevo.reporting import output

_KEYS = ("out", "format")


def main(arguments: Sequence[str]) -> None:
    with shell.reporting_mistakes():
        settings = shell.settings_from([word for word in arguments if not _is_folder(word)], __doc__)
        for key in settings:
            one_of("setting", key, _KEYS)
        target, form = shell.path_from(settings, "out") or Path("report.html"), settings.get("format", "png").lower()
        one_of("format", form, ("png", "pdf"))
        if not (folders := [Path(word) for word in arguments if _is_folder(word)]):
            raise InputError("no runs to report on: give their folders, as in `report runs/sweep`")
        output.check(target)
        shell.interrupt_on_sigterm()

        from jaxevo.reporting.settings import gather

        found = gather(folders)

        from jaxevo.commands.startup import configure_jax_for_cpu
        from jaxevo.reporting import assembly

        assembly.write(found, target, form, configure_jax_for_cpu)
        print(f"wrote {target}, and its figures and data to {output.folder_of(target)}", file=sys.stderr)


def _is_folder(word: str) -> bool:
    """A folder's name may have a `=`, as those of a sweep do."""
    key, equals, _ = word.partition("=")
    if equals and key in _KEYS:
        return False
    return os.path.isdir(word) or os.sep in key or not (equals or word.startswith("-"))  # noqa: PTH112  It takes any text.


if __name__ == "__main__":
    shell.run(main, sys.argv[1:])
