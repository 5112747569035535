"""Run a paper's experiments, write their report and figures, and print which of its claims hold.

Repeat a command to resume it. A later one with the same --out keeps all runs so far, and adds to them.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from jaxevo import report
from jaxevo.commands import shell
from jaxevo.core.checks import one_of, within
from jaxevo.reporting import canvas
from jaxevo.runs.store import folder
from tools.benchmark.report import table
from tools.papers import fsa, sda, sweeps

PAPERS = {"sda": sda, "fsa": fsa}


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser("python -m tools.papers", description=__doc__)
    parser.add_argument("paper", choices=PAPERS)
    size = parser.add_mutually_exclusive_group()
    size.add_argument("--full", action="store_true", help="as many runs as the paper had, not the quick form's few")
    size.add_argument("--runs", type=int, help="this many for each setting; 0 only reports what is there")
    parser.add_argument("--only", nargs="+", metavar="SWEEP", help="run only these; the table names them all")
    parser.add_argument("--out", type=Path, help="by default runs/PAPER-paper")
    parser.add_argument("--seed", type=int, default=2027)
    given = parser.parse_args(arguments)
    paper, out = PAPERS[given.paper], given.out or Path("runs", f"{given.paper}-paper")
    with shell.reporting_mistakes():
        within("--runs", given.runs or 0, 0)
        named = {sweep.name: sweep for sweep in paper.SWEEPS}
        for name in given.only or ():
            one_of("--only", name, named)
        for sweep in map(named.__getitem__, given.only or named):
            runs = given.runs if given.runs is not None else sweep.full if given.full else sweep.quick
            sweeps.complete(sweep, out, runs, given.seed)
        report.main([str(out.absolute()), f"out={out / 'report.html'}"])
        cells = {sweep.name: sweeps.cells_of(sweep, out) for sweep in paper.SWEEPS}
        for name, figure in paper.figures(cells):
            folder.replace(out / "figures" / f"{name}.png", canvas.render(figure))
        folder.replace(out / "claims.md", (text := tables(paper, cells)).encode())
        print(text, end="")


def tables(paper: ModuleType, cells: sweeps.Cells) -> str:
    done = [
        {"Sweep": sweep.name, "Runs of each setting": sweeps.ended(cells[sweep.name]), "In full": sweep.full}
        for sweep in paper.SWEEPS
    ]
    claims = [{name.title(): text for name, text in claim._asdict().items()} for claim in paper.claims(cells)]
    return "\n".join(f"{table(rows)}\n" for rows in (done, claims) if rows)


if __name__ == "__main__":
    main(sys.argv[1:])
