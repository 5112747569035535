"""usage: python -m jaxevo.report DIR... [key=value ...]

Make one HTML page of tables and figures from runs and sweeps.

  python -m jaxevo.report runs/sweep
  python -m jaxevo.report runs/fsa runs/trees out=paper/switch.html format=pdf,svg label.1=Automata label.2=Trees

  DIR              a run's folder, a sweep's, or any folder above them
  out=report.html  the page; its figures, its tables as LaTeX and their data as CSV go into report-files/ beside it.
                   Only an earlier report is ever replaced
  format=png       or pdf or svg, or several with commas, for the figures in that folder
  label=TEXT       what to call each setting; {population} in it stands for that key's value
  label.3=TEXT     what to call setting 3
  axis.NAME=TEXT   another title for the axes that have that one, as in axis.mean_best_fitness=Boxes
"""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from jaxevo.commands import shell
from jaxevo.core.checks import InputError, one_of
from jaxevo.reporting import output

_KEYS = ("out", "format", "label", "axis")


def main(arguments: Sequence[str]) -> None:
    with shell.reporting_mistakes():
        settings = shell.settings_from([word for word in arguments if not _is_folder(word)], __doc__)
        for key in settings:
            one_of("setting", key.partition(".")[0] if key.startswith(("label.", "axis.")) else key, _KEYS)
        target = shell.path_from(settings, "out") or Path("report.html")
        formats = [word.strip() for word in settings.get("format", "png").lower().strip("[]").split(",")]
        for form in formats:
            one_of("format", form, ("png", "pdf", "svg"))
        if "axis" in settings:
            raise InputError("axis needs the title that it replaces, as in axis.mean_best_fitness=Boxes")
        if not (folders := [Path(word) for word in arguments if _is_folder(word)]):
            raise InputError("no runs to report on: give their folders, as in `report runs/sweep`")
        output.check(target)
        shell.interrupt_on_sigterm()

        from jaxevo.reporting.settings import gather, sections

        found = sections(gather(folders), {key: text for key, text in settings.items() if key.startswith("label")})

        from jaxevo.commands.startup import configure_jax_for_cpu
        from jaxevo.reporting import assembly
        from jaxevo.reporting.figures import Style, axis_key

        axes = {axis_key(key.removeprefix("axis.")): text for key, text in settings.items() if key.startswith("axis.")}
        assembly.write(found, target, Style(formats, axes), configure_jax_for_cpu)
        print(f"wrote {target}, and its figures and data to {output.folder_of(target)}", file=sys.stderr)


def _is_folder(word: str) -> bool:
    """A folder's name may have a `=`, as those of a sweep do."""
    key, equals, _ = word.partition("=")
    if equals and key.partition(".")[0] in _KEYS and os.sep not in key:
        return False
    return os.path.isdir(word) or os.sep in key or not (equals or word.startswith("-"))  # noqa: PTH112  It takes any text.


if __name__ == "__main__":
    shell.run(main, sys.argv[1:])
