"""Evolve small programs that people can read. docs/api.md describes the names below."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# In a checkout, tasks/ and configs/ stand beside this package, and Python finds it there before any installed copy.
if not (Path(__file__).parent / "configs").is_dir():
    __path__.append(str(Path(__file__).parent.parent))

# Names load on first use, so that `--help` and a mistyped key need not wait for JAX.
_MODULES = {
    "checks": ["InputError", "one_of", "quoted", "read_text", "within"],
    "evaluation.population": ["Outcome", "evaluate", "finish"],
    "genomes.base": ["parse", "texts"],
    "loading": ["load_algorithm", "load_genome", "load_task"],
    "plain": ["as_python", "plain_task"],
    "runs.evolve": ["evolve"],
    "runs.results": ["Result"],
    "runs.saved": ["load_run"],
    "strings": ["generator_task", "stream"],
    "task": ["Descriptor", "Guide", "Sampler", "Task", "Vocabulary", "listed"],
    "trial": ["check_task"],
    "words": ["tape_task"],
    "worlds.base": ["World", "with_arguments"],
    "worlds.stream": ["Output"],
    "worlds.tape": ["Tape", "TapeCase"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}

if TYPE_CHECKING:
    from jaxevo.checks import InputError, one_of, quoted, read_text, within
    from jaxevo.evaluation.population import Outcome, evaluate, finish
    from jaxevo.genomes.base import parse, texts
    from jaxevo.loading import load_algorithm, load_genome, load_task
    from jaxevo.plain import as_python, plain_task
    from jaxevo.runs.evolve import evolve
    from jaxevo.runs.results import Result
    from jaxevo.runs.saved import load_run
    from jaxevo.strings import generator_task, stream
    from jaxevo.task import Descriptor, Guide, Sampler, Task, Vocabulary, listed
    from jaxevo.trial import check_task
    from jaxevo.words import tape_task
    from jaxevo.worlds.base import World, with_arguments
    from jaxevo.worlds.stream import Output
    from jaxevo.worlds.tape import Tape, TapeCase


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'jaxevo' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"jaxevo.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
