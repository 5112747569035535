"""Evolve small programs that people can read. docs/reference/api.md describes the names below."""

import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# In a checkout, tasks/ and configs/ stand beside this package, and Python finds it there before any installed copy.
if not (Path(__file__).parent / "configs").is_dir():
    __path__.append(str(Path(__file__).parent.parent))

# Names load on first use, so that `--help` and a mistyped key need not wait for JAX.
_MODULES = {
    "core": ["arrays", "random"],
    "core.parameters": ["bind"],
    "core.files": ["InputFile", "read_text"],
    "core.checks": ["InputError", "at_line", "one_of", "prefixed", "quoted", "within"],
    "evaluation.controller": ["Controller", "start", "step"],
    "evaluation.population": ["Outcome", "evaluate", "finish"],
    "core.genome": ["Genome", "parse", "texts"],
    "core.kind": ["Kind", "register_kind"],
    "": ["genomes"],
    "genomes": ["syntax"],
    "config.genome_contract": ["checked_genome"],
    "genomes.verification": ["check_program"],
    "config.loading": ["load_algorithm", "load_genome", "load_task"],
    "config.plain_task": ["as_python", "plain_task"],
    "runs.evolve": ["evolve"],
    "runs.store.results": ["Generation", "Result", "RunResult"],
    "runs.standalone": ["Simplified", "simplified"],
    "runs.saved": ["load_run"],
    "core.algorithm": ["Algorithm", "Newcomers", "Report", "random_population", "report_of"],
    "config.algorithm_contract": ["check_algorithm", "check_selection"],
    "core.fitness": ["Fitness", "beats", "best_of", "fitness_of"],
    "search.anneal": ["anneal"],
    "search.generational": ["generational", "lexicase"],
    "search.islands": ["islands"],
    "search.loop": ["draws_of"],
    "search.map_elites": ["map_elites"],
    "search.nsga2": ["nsga2"],
    "search.pareto": ["pareto_ranks"],
    "search.novelty": ["novelty"],
    "search.steady_state": ["steady_state"],
    "worlds.string_task": ["generator_task", "stream"],
    "core.task": ["Descriptor", "Guide", "Sampler", "Task", "Vocabulary", "listed"],
    "config.check_task": ["check_task"],
    "gym.task": ["gym_task"],
    "worlds.classifier_task": ["classifier_task"],
    "worlds.word_lists": ["listed_words"],
    "worlds.tape_task": ["tape_task"],
    "core.registers": ["Register", "readings_of", "registers_of"],
    "core.world": ["World", "action_names", "with_arguments"],
    "worlds.stream": ["Output"],
    "worlds.tape": ["Tape", "TapeCase", "TapeWorld"],
    "config.yaml_text": ["yaml_nodes"],
    "outside.protocol": ["Greeting"],
    "outside.world": ["Ending", "OutsideWorld"],
    "worlds.arena": ["ArenaCase", "ArenaWorld", "Layout"],
    "worlds.floor": ["FloorCase", "FloorWorld"],
    "worlds.gridworld": ["Grid", "GridWorld", "Trail", "trail_of"],
    "worlds.lockstep": ["LockstepWorld"],
    "worlds.plane": ["PlaneWorld", "Pose"],
    "worlds.small": ["SmallWorld"],
    "worlds.symbols": ["check_word"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)

if TYPE_CHECKING:
    from jaxevo import genomes
    from jaxevo.config.algorithm_contract import check_algorithm, check_selection
    from jaxevo.config.check_task import check_task
    from jaxevo.config.genome_contract import checked_genome
    from jaxevo.config.loading import load_algorithm, load_genome, load_task
    from jaxevo.config.plain_task import as_python, plain_task
    from jaxevo.config.yaml_text import yaml_nodes
    from jaxevo.core import arrays, random
    from jaxevo.core.algorithm import Algorithm, Newcomers, Report, random_population, report_of
    from jaxevo.core.checks import InputError, at_line, one_of, prefixed, quoted, within
    from jaxevo.core.files import InputFile, read_text
    from jaxevo.core.fitness import Fitness, beats, best_of, fitness_of
    from jaxevo.core.genome import Genome, parse, texts
    from jaxevo.core.kind import Kind, register_kind
    from jaxevo.core.parameters import bind
    from jaxevo.core.registers import Register, readings_of, registers_of
    from jaxevo.core.task import Descriptor, Guide, Sampler, Task, Vocabulary, listed
    from jaxevo.core.world import World, action_names, with_arguments
    from jaxevo.evaluation.controller import Controller, start, step
    from jaxevo.evaluation.population import Outcome, evaluate, finish
    from jaxevo.genomes import syntax
    from jaxevo.genomes.verification import check_program
    from jaxevo.gym.task import gym_task
    from jaxevo.outside.protocol import Greeting
    from jaxevo.outside.world import Ending, OutsideWorld
    from jaxevo.runs.evolve import evolve
    from jaxevo.runs.saved import load_run
    from jaxevo.runs.standalone import Simplified, simplified
    from jaxevo.runs.store.results import Generation, Result, RunResult
    from jaxevo.search.anneal import anneal
    from jaxevo.search.generational import generational, lexicase
    from jaxevo.search.islands import islands
    from jaxevo.search.loop import draws_of
    from jaxevo.search.map_elites import map_elites
    from jaxevo.search.novelty import novelty
    from jaxevo.search.nsga2 import nsga2
    from jaxevo.search.pareto import pareto_ranks
    from jaxevo.search.steady_state import steady_state
    from jaxevo.worlds.arena import ArenaCase, ArenaWorld, Layout
    from jaxevo.worlds.classifier_task import classifier_task
    from jaxevo.worlds.floor import FloorCase, FloorWorld
    from jaxevo.worlds.gridworld import Grid, GridWorld, Trail, trail_of
    from jaxevo.worlds.lockstep import LockstepWorld
    from jaxevo.worlds.plane import PlaneWorld, Pose
    from jaxevo.worlds.small import SmallWorld
    from jaxevo.worlds.stream import Output
    from jaxevo.worlds.string_task import generator_task, stream
    from jaxevo.worlds.symbols import check_word
    from jaxevo.worlds.tape import Tape, TapeCase, TapeWorld
    from jaxevo.worlds.tape_task import tape_task
    from jaxevo.worlds.word_lists import listed_words


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'jaxevo' has no attribute {name!r}")
    globals()[name] = pkgutil.resolve_name(".".join(filter(None, ("jaxevo", _HOMES[name], name))))
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
