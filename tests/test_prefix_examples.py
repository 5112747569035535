"""The easier examples that follow from a table, and that they never count against a right program."""

import jax
import numpy as np
import pytest
import yaml
from jaxevo.tasks.prefix_examples import prefix_examples
from jaxevo.tasks.word_file import Entry

import jaxevo
from jaxevo import config
from jaxevo.evaluation.training import corrected
from jaxevo.runs.store import folder
from tests.corridor import corridor
from tools import languages

COUNTS = [("x" * count, f"{count:b}") for count in range(1, 41)]


def derived(rows):
    return {word: answer for _, word, answer in prefix_examples([Entry(0, *row) for row in rows])}


def test_a_prefix_gives_way_to_its_output():
    found = derived(COUNTS)
    assert (found["10"], found["10x"], found["11xx"], found["1xxxx"]) == ("10", "11", "101", "101")
    assert all(int(word.rstrip("x"), 2) + word.count("x") == int(answer, 2) for word, answer in found.items())


@pytest.mark.parametrize(
    "rows",
    [
        [("1" * len(word), answer) for word, answer in COUNTS],
        [(word, "y" * len(word)) for word, _ in COUNTS],
        [(word, "EO"[len(word) % 2]) for word, _ in COUNTS],
        [(word, "y" * (len(word) // 3)) for word, _ in COUNTS],
        COUNTS[::5],
    ],
    ids=["shared symbols", "as long", "one length", "contradictory", "few prefixes"],
)
def test_other_tables_get_none(rows):
    assert not derived(rows)


def test_they_are_only_trained_on_and_follow_from_no_held_out_example(tmp_path):
    file = languages.write(tmp_path / "unary.csv", ("input", "output"), COUNTS)
    task = jaxevo.load_task("examples", file=file)
    training, listed, held = jax.jit(
        lambda key: [*(one.sample(key) for one in (task.training, task.validation, task.test))]
    )(jax.random.key(0))
    assert training.derived.tolist() == [False] * 8 + [True] * 24 and not listed.derived.any()
    assert not {*map(bytes, np.asarray(training.output))} & {*map(bytes, np.asarray(held.output))}
    assert jaxevo.load_task("examples", file=file, prefixes=False).auxiliary is None


@pytest.mark.parametrize(("saved", "meant"), [({}, False), ({"prefixes": True}, True)])
def test_a_run_that_was_saved_without_them_goes_on_without_them(saved, meant, tmp_path):
    (tmp_path / "config.yaml").write_text(yaml.safe_dump({"task": {"name": "examples"} | saved}))
    assert config.recalled(folder.saved_settings(tmp_path))["task"]["prefixes"] is meant


def test_auxiliary_cases_count_only_against_a_program_that_is_wrong_elsewhere():
    task = jaxevo.Task(**vars(corridor()) | {"auxiliary": lambda length: length < 0, "strict_training": False})
    errors = np.float32([[0, 0, 3], [0, 2, 3], [np.nan, 0, 3]])
    outcome = corrected(task, None, np.int32([1, 2, -1]), None, jaxevo.Outcome(errors, 0 * errors))
    np.testing.assert_array_equal(outcome.errors, [[0, 0, 0], *errors[1:]])


def test_unary_to_binary_is_learned_from_nothing(tmp_path):
    file = languages.write(tmp_path / "unary.csv", ("input", "output"), COUNTS)
    runs = jaxevo.evolve("examples", runs=4, shrink=0, **{"task.file": file}).runs
    assert any(run.solved and not run.test.failed for run in runs)
