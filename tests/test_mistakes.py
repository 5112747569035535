"""A user's mistake gets a short, clear error, and leaves nothing behind."""

import re

import pytest
import yaml

from jaxevo import config
from tests.programs import FILL
from tests.support import assert_refused, command, contents, python

# A command line, then what its error must mention.
MISTAKES = [
    ("train populaton=3", "populaton", "'population'"),
    ("train symbols=3", "task.symbols"),
    ("train task.symbls=3", "task.symbols"),
    ("train task._target_=os.getcwd", "_target_"),
    ("train task=swich", "swich", "'switch'"),
    ("train genome=fas", "fas", "fsa"),
    ("train algorithm=lexi", "lexicase"),
    ("train switch", "key=value"),
    ("train --task=switch", "key=value"),
    ("train out=", "out"),
    ("train population=abc", "population", "abc"),
    ("train population=2.5", "population", "whole"),
    ("train population=1", "population", "2"),
    ("train generations=0", "generations", "1"),
    ("train runs=0", "runs", "1"),
    ("train seed=-1", "seed"),
    ("train seed=4294967297", "seed"),
    ("train max_steps=0", "max_steps", "1"),
    ("train task.markers=maybe", "true or false"),
    ("train task.symbols=0 out=new", "task.symbols"),
    ("train task.min_length=9 task.max_length=3 out=new", "task.max_length"),
    ("train genome.min_states=5 genome.states=2 out=new", "genome.states"),
    ("train genome.action_weights.jump=1 out=new", "jump", "right"),
    ("train genome.mutation_weights.insert=-1 out=new", "insert"),
    ("train genome.mutation_weights.insert=1e300 out=new", "insert", "10^15"),
    ("train algorithm.mutation=nan out=new", "algorithm.mutation"),
    ("train algorithm.crossover=1.5 out=new", "algorithm.crossover"),
    ("train algorithm.selection=rulette out=new", "'roulette'"),
    ("train out=fill.txt", "fill.txt", "folder"),
    ("train out=fill.txt/below", "fill.txt"),
    ("train resume=missing", "missing"),
    ("train config=missing.yaml", "missing.yaml"),
    ("train config=fill.txt", "fill.txt"),
    ("train config=broken.yaml", "broken.yaml"),
    ("train config=twice.yaml", "line 3", "twice"),
    ("replay task=find_target program=idle.txt inputs=failed.csv", "line 2", "#N/A"),
    ("replay task=fill input=1", "program="),
    ("replay task=fill program=missing.txt", "missing.txt"),
    ("replay task=fill program=.", "cannot read"),
    ("replay task=fill program=bad.txt input=1", "bad.txt", "line 3", "write9"),
    ("replay task=fill program=utf16.txt input=1", "utf16.txt", "UTF-8"),
    ("replay task=fill program=empty.txt input=1", "empty.txt", "empty"),
    ("replay task=fill program=fill.txt input=1021", "'2'", "0, 1"),
    ("replay task=fill program=fill.txt input=1e5", "'1e5'"),
    ("replay task=fill program=fill.txt input=100,200,90", "'100,200,90'"),
    ("replay task=fill program=fill.txt inputs=words.txt", "words.txt", "line 3", "'7'"),
    ("replay task=fill program=fill.txt inputs=empty.txt", "empty.txt"),
    ("replay task=fill program=fill.txt inptu=1", "'input'"),
    ("replay task=fill program=fill.txt format=xml", "json"),
    ("replay run=missing input=1", "missing"),
]


@pytest.mark.parametrize("mistake", MISTAKES, ids=lambda mistake: mistake[0])
def test_a_mistake_is_explained(mistake, here):
    (here / "fill.txt").write_text(FILL)
    (here / "utf16.txt").write_text(FILL, encoding="utf-16")
    (here / "bad.txt").write_text("fsa\nstate 1\n  always -> 1 write9\n")
    (here / "words.txt").write_text("10\n\n17\n1000\n")
    (here / "broken.yaml").write_text("seed: [1\n")
    (here / "twice.yaml").write_text("seed: 1\nruns: 2\nseed: 3\n")
    (here / "idle.txt").write_text("fsa\nstate 1\n")
    (here / "failed.csv").write_text("100,200,90\n#N/A,200,90\n")
    (here / "empty.txt").touch()
    before = sorted(here.rglob("*")), contents(here)
    assert_refused(command(*mistake[0].split()), *mistake[1:])
    assert (sorted(here.rglob("*")), contents(here)) == before


def test_a_folder_with_a_users_own_best_txt_is_left_alone(here):
    (here / "best.txt").write_text("mine")
    assert_refused(command("train", "out=."), "best.txt")
    assert (here / "best.txt").read_text() == "mine"
    assert not (here / "config.yaml").exists()


@pytest.mark.parametrize(
    ("line", "status", "mention"),
    [
        ("jaxevo --help", 0, "replay"),
        ("jaxevo.train --help", 0, "task=switch"),
        ("jaxevo replay -h", 0, "input="),
        ("jaxevo trian", 2, "'train'"),
        ("jaxevo.train populaton=3", 2, "'population'"),
    ],
)
def test_help_and_mistyped_names_do_not_wait_for_jax(line, status, mention, here):
    done = python("-X", "importtime", "-m", *line.split())
    imported = re.findall(r"^import time:.*\| +(\S+)$", done.stderr, re.MULTILINE)
    assert "jaxevo" in imported
    assert "jax" not in imported
    assert done.returncode == status
    assert mention in (done.stderr if status else done.stdout)
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("word", ["NAN", "0010", "1e5", "0", "no", "null", "1_000", "12:30", "${x}"])
def test_a_word_stays_as_typed_on_the_command_line_in_yaml_and_in_config_yaml(word, here):
    (here / "mine.yaml").write_text(f"task: sequence\ntask.target: {word}\n")
    composed = config.compose({"task": "sequence", "task.target": word})
    (here / "config.yaml").write_text(config.to_text(composed))
    assert composed["task"]["target"] == yaml.safe_load(config.to_text(composed))["task"]["target"] == word
    assert [config.compose(config.read_settings(name)) for name in ("mine.yaml", "config.yaml")] == [composed] * 2


@pytest.mark.parametrize(("task", "key"), [("classify", "genome.states"), ("ant", "task.steps")])
def test_a_count_that_may_be_left_out_is_read_as_any_other(task, key):
    assert repr(config.flattened(config.compose({"task": task, key: "1e2"}))[key]) == "100"
    assert_refused(command("train", f"task={task}", f"{key}=abc"), key, "whole number")
