"""`report` on 160 settings of 50 runs each, with and without the studies."""

import itertools
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from jaxevo import config as configs
from jaxevo.runs import saved
from jaxevo.runs.store import folder
from tools.benchmark import commands, report
from tools.benchmark.suites import Options

# As long a history as the SDA paper's runs have, but with few mating events in a generation.
_SWEEP = ["experiment=sda_paper", "task.target=seq0,seq1", "algorithm.events=50", "algorithm.patience=0", "shrink=0"]
_STUDIES = ["study.offspring=true", "study.connections=true", "study.every=100", "study.children=10"]
_GRID = {
    "population": (50, 500),
    "genome.target_mutations": (1, 2),
    "genome.response_mutations": (1, 2),
    "algorithm.adjuster": ("static", "d1", "d2", "d3", "d4"),
    "algorithm.cull_every": (1, 5),
}


def run(options: Options) -> Iterator[str]:
    runs, generations, copies = (4, 5, 2) if options.quick else (50, 200, 80)
    yield (
        f"Two real settings of the SDA paper's search, of {runs} runs and {generations} generations, are each copied "
        f"{copies} times under other values. `report` is timed from the start of Python, with an empty cache."
    )
    rows = []
    for studies in ([], _STUDIES):
        with tempfile.TemporaryDirectory() as name:
            real, tree, page = (Path(name, part) for part in ("real", "tree", "report.html"))
            report.progress(f"a sweep {'with' if studies else 'without'} the studies, and its report")
            sizes = [f"runs={runs}", f"generations={generations}", f"seed={options.seed}"]
            commands.python("jaxevo.train", ["-m", *_SWEEP, *studies, *sizes, f"out={real}"])
            replicate(real, tree, copies)
            cache = {"JAX_COMPILATION_CACHE_DIR": str(Path(name, "cache"))}
            seconds, *_ = commands.python("jaxevo.report", [str(tree), f"out={page}"], **cache)
            row = {"Settings": 2 * copies, "Studies": "both" if studies else "none", "Seconds": report.figure(seconds)}
            rows.append(row | {"Page, MB": report.megabytes(page.stat().st_size)})
    yield report.table(rows)


def replicate(sweep: Path, target: Path, copies: int) -> None:
    """Each setting's folder at the first points of the grid. Files are linked, but for the settings."""
    points = list(itertools.product(*_GRID.values()))[:copies]
    for number, (source, values) in enumerate(itertools.product(saved.find(sweep), points)):
        copy = target / f"{number:03d}"
        shutil.copytree(source, copy, copy_function=os.link, ignore=shutil.ignore_patterns(folder.EVENTS))
        folder.save_config(copy, configs.override(saved.load_run(source).config, dict(zip(_GRID, values, strict=True))))
