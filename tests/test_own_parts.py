"""A user's genome, algorithm and selection, as files and as values, through the commands and through `evolve`."""

import runpy
import shutil

import jax.numpy as jnp
import pytest

import jaxevo
from jaxevo import config
from jaxevo.runs.saved import find
from tests.support import ROOT, arguments, assert_refused, command, contents, replay, saved_runs, scalars, timeless

EXAMPLES = ROOT / "examples"
one_plus_lambda = runpy.run_path(EXAMPLES / "one_plus_lambda.py")["algorithm"]
# A string task has the least to compile.
TASK = {"task": "sequence", "task.target": "GATTACAGATCCATGGA", "genome.states": 3}
SEARCH = TASK | {"population": 9, "generations": 5}


def train(*words):
    done = command("train", *words)
    done.stderr = done.stderr[max(0, done.stderr.find("error:")) :]  # After the progress bar.
    return done


def test_an_algorithms_file_and_its_function_give_one_run_which_resumes_when_the_file_is_gone(here):
    file = shutil.copy(EXAMPLES / "one_plus_lambda.py", here)
    done = train(*arguments(SEARCH | {"algorithm": file, "algorithm.mutations": 2, "generations": 3, "out": "a"}))
    assert done.returncode == 0, done.stderr
    (here / "one_plus_lambda.py").unlink()
    assert train("resume=a", "generations=5").returncode == 0
    result = jaxevo.evolve(**SEARCH, algorithm=one_plus_lambda, out="b", **{"algorithm.mutations": 2})
    assert saved_runs(here / "a") == saved_runs(here / "b") and result.runs[0].evaluations == 5 * 9
    assert [step for step, _ in scalars(here / "a", "fitness/best")] == [1, 2, 3, 4, 5]
    assert jaxevo.load_run("a").settings["algorithm.mutations"] == 2
    assert replay("run=b")[0]["score"] == result.runs[0].score
    before = contents(here / "b")
    with pytest.raises(jaxevo.InputError, match=r"pass it again, as in jaxevo.evolve\(algorithm="):
        jaxevo.evolve(resume="b", generations=6)
    assert contents(here / "b") == before


def test_a_selections_file_is_swept_and_reported(here):
    own = {
        "algorithm": "generational",
        "algorithm.selection": EXAMPLES / "selection.py",
        "algorithm.selection.cases": 1,
    }
    done = train("-m", *arguments(SEARCH | own | {"algorithm.crossover": "0,1", "out": "a"}))
    assert done.returncode == 0, done.stderr
    means = [jaxevo.load_run(cell).history["fitness/mean"].tolist() for cell in find(here / "a")]
    assert len(means) == 2 and means[0] != means[1]
    assert command("report", "a").returncode == 0


def test_a_mutations_file_solves_a_task():
    result = jaxevo.evolve("fill", genome=EXAMPLES / "mutation.py", shrink=0, **{"genome.rate": 0.5})
    assert result.solved


def test_parts_may_be_values_and_a_callback_sees_each_generation_and_stops_its_run(here):
    task, seen = jaxevo.generator_task(12, jnp.sum), []
    algorithm = jaxevo.load_algorithm("anneal", jaxevo.load_genome("sda", task, states=2), 2, moves=1)

    def callback(generation):
        seen.append(generation)
        return generation.generation == 3 + generation.run

    result = jaxevo.evolve(task, algorithm=algorithm, runs=2, callback=callback, out="a")
    assert [run.generations for run in result.runs] == [3, 4]
    history = jaxevo.load_run("a").history
    logged = zip(
        *(history[name].tolist() for name in ("run", "generation", "evaluations", "fitness/best")), strict=True
    )
    assert sorted((one.run, one.generation, one.evaluations, one.metrics["fitness/best"]) for one in seen) == [*logged]
    assert all(one.best.startswith("sda 01") for one in seen)
    longer = jaxevo.evolve(task, algorithm=algorithm, resume="a", generations=6)
    assert [run.generations for run in timeless(longer)] == [6, 6]
    with pytest.raises(jaxevo.InputError, match="give it to load_algorithm"):
        jaxevo.evolve(task, algorithm=algorithm, population=7)


def test_a_task_with_only_a_score_is_never_called_unsolved(here):
    (here / "ones.py").write_text(
        "import dataclasses, numpy, jaxevo\nfigures = {'half': numpy.float32(0.5), 'undefined': numpy.nan}\n"
        "task = dataclasses.replace(jaxevo.generator_task(12, sum), metrics=lambda programs: figures)"
    )
    done = train("task=ones.py", "population=2", "generations=2", "algorithm.moves=1", "runs=2", "out=a")
    assert "Mean score of 2 runs" in done.stdout and "olved" not in done.stdout
    assert saved_runs(here / "a")[0]["metrics"] == {"half": 0.5}
    assert command("report", "a").returncode == 0
    assert "success rate" not in (here / "report.html").read_text()


def test_further_arguments_are_settings_that_survive_their_file(here):
    (here / "parts.py").write_text(
        "def genome(task, rate=0.5, word='0010'): ...\n"
        "def algorithm(genome, *, population, selection='', elites=None): ...\n"
        "def selection(key, errors, count, size=3): ...\n"
    )
    given = dict.fromkeys(("genome", "algorithm", "algorithm.selection"), "parts.py")
    composed = config.compose(given | {"genome.rate": "1", "algorithm.elites": "2", "algorithm.size": "5"})
    wanted = {"genome.rate": 1.0, "genome.word": "0010", "algorithm.elites": 2, "algorithm.selection.size": 5}
    (here / "config.yaml").write_text(config.to_text(composed))
    saved = config.read_settings("config.yaml")
    assert config.flattened(config.compose(saved)) == config.flattened(composed)
    (here / "parts.py").unlink()
    for one in (composed, config.recalled(saved)):
        assert wanted.items() <= config.flattened(one).items()


@pytest.mark.parametrize(
    ("source", "words", "mentions"),
    [
        ("x = 1", "genome=mine.py", ["mine.py", "genome(task)"]),
        ("def genome(task): return 3", "genome=mine.py", ["mine.py", "jaxevo.Genome", "int"]),
        ("def genome(task, rate): ...", "genome=mine.py", ["rate", "default"]),
        ("def genome(task, rate=1): ...", "genome=mine.py genome.rat=2", ["genome.rate"]),
        ("def algorithm(genome): ...", "algorithm=mine.py", ["(genome, population)"]),
        ("def algorithm(genome, population):\n 1 / 0", "algorithm=mine.py", ["mine.py, line 2", "ZeroDivisionError"]),
        ("def selection(key, errors, count):\n return count", "algorithm.selection=mine.py", ["mine.py", "selection"]),
        ("", "algorithm.selection=missing.py", ["missing.py"]),
    ],
)
def test_a_faulty_file_is_explained_and_leaves_nothing(source, words, mentions, here):
    (here / "mine.py").write_text(source)
    (here / "out").mkdir()
    assert_refused(train("task=fill", *words.split(), "out=out"), *mentions)
    assert sorted(path.name for path in here.rglob("*")) == ["mine.py", "out"]


def test_no_setting_of_a_selection_is_passed_over():
    own = {"algorithm.selection": EXAMPLES / "selection.py"}
    saved = config.flattened(config.compose(own))
    assert config.compose(config.layered(saved, {"algorithm.entrants": 3}))["algorithm"]["selection.entrants"] == 3
    with pytest.raises(jaxevo.InputError, match=r"algorithm\.selection cannot differ"):
        config.compose(own | {"stages": [{"algorithm.selection": "roulette"}]})
