"""What a run records of itself, as `load_run` reads it."""

import re
from collections import Counter

import jax
import numpy as np
import pytest

import jaxevo
from jaxevo.core import random
from jaxevo.runs.saved import load_run
from jaxevo.runs.store.journal import offspring_rows
from tests.support import STEADY, arguments, command, python, saved_runs, scalars

STUDIES = {"study.offspring": True, "study.connections": True, "study.every": 3, "study.children": 5}


def trained(path, settings):
    done = command("train", *arguments(settings | {"out": path}))
    assert done.returncode == 0, done.stderr
    return load_run(path)


@pytest.fixture(scope="module")
def studied(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("studied"), STEADY | STUDIES)


def test_studies_and_pauses_change_neither_the_search_nor_its_history(studied, tmp_path):
    trained(tmp_path, STEADY | {"generations": 2})
    assert command("train", f"resume={tmp_path}", "generations=4").returncode == 0
    plain = load_run(tmp_path)
    assert saved_runs(tmp_path) == saved_runs(studied.folder)
    for table in ("history", "improvements"):
        for name in set(getattr(plain, table)) - {"speed/evaluations_per_second"}:
            np.testing.assert_array_equal(getattr(plain, table)[name], getattr(studied, table)[name])
    assert not plain.connections() and not len(plain.offspring()["count"])


def test_the_history_is_what_tensorboard_and_the_result_say(studied):
    rows = {name: column[studied.history["run"] == 1].tolist() for name, column in studied.history.items()}
    logged = scalars(studied.folder / "tensorboard/run-001", "fitness/mean")
    assert [*zip(rows["generation"], rows["fitness/mean"], strict=True)] == logged
    assert rows["evaluations"][-1] == studied.results[1].evaluations
    assert (studied.planned, studied.programs) == (2, [run["program"] for run in saved_runs(studied.folder)])


def test_improvements_climb_to_each_generations_best(studied):
    mine = {name: column[studied.improvements["run"] == 0] for name, column in studied.improvements.items()}
    assert (mine["operator"][0], mine["generation"][0]) == ("random", 0)
    assert (np.diff(mine["score"]) > 0).all() and (np.diff(mine["generation"]) >= 0).all()
    assert "mutation" in mine["operator"] and (mine["generation"] % 1 > 0).any()
    reached = [mine["score"][mine["generation"] <= generation].max() for generation in (1, 2, 3, 4)]
    assert reached == studied.history["fitness/best"][:4].tolist()


def test_each_parent_has_its_children_at_the_start_the_end_and_between(studied):
    table, task = studied.offspring(1), studied.task()
    totals = Counter()
    for *key, count in zip(table["generation"], table["operator"], table["parent"], table["count"], strict=True):
        totals[*key] += count
    children = {"mutation": 5, "crossover": 11 * 5 * 2}
    assert totals == {(g, name, parent): children[name] for g in (0, 3, 4) for name in children for parent in range(12)}
    errors = jaxevo.evaluate(task, jaxevo.parse(studied.population(1), task), task.training.sample(jax.random.key(0)))[
        0
    ]
    last = table["generation"] == 4
    parents = dict(zip(table["parent"][last], table["parent_score"][last], strict=True))
    assert [*parents.values()] == sorted(57 - np.ravel(errors))


def test_children_are_counted_for_both_parents_and_many_scores_keep_their_mean():
    crossed, mutated = np.array([[1.0, 1], [2, np.nan], [3, 1]]), np.random.default_rng(0).random((3, 1000))
    rows = offspring_rows(np.array([7, 8, 9]), np.array([[0, 1], [0, 2], [1, 2]]), crossed, mutated)
    assert rows[(rows[:, 0] == 0) & (rows[:, 1] == 1)].tolist() == [[0, 1, 8, 1, 3], [0, 1, 8, 3, 1]]
    *_, scores, counts = rows[(rows[:, 0] == 1) & (rows[:, 1] == 2)].T
    assert len(scores) <= 256 and counts.sum() == 1000
    assert np.average(scores, weights=counts) == pytest.approx(mutated[2].mean())


def connections_in(text):
    """From the text form alone, as (row, column) labels."""
    found, stack = set(), [[]]
    if text.startswith("tree"):
        for token in re.findall(r"[()]|[^\s()]+", text.removeprefix("tree")):
            if token == "(":
                stack.append([])
            elif token != ")":
                stack[-1].append(token)
            else:
                kind, *parts = stack.pop()
                stack[-1].append(kind)
                found |= set() if kind == "cell" else {(f"{kind}, first", parts[-2]), (f"{kind}, second", parts[-1])}
        return found
    for line in text.splitlines():
        if line.startswith("state"):
            state = line.split()[1]
        elif "->" in line:
            read, (target, action, *_) = line.split()[0], line.split("->")[1].split()
            found.add((f"{state} {read if text.startswith('sda') else action}", target))
    return found


def counted(heatmap):
    return {(heatmap.rows[r], heatmap.columns[c]): heatmap.values[r, c] for r, c in np.argwhere(heatmap.values)}


def test_the_last_heatmap_counts_the_last_population(studied):
    heatmaps = studied.connections(0)
    assert [*heatmaps] == [0, 3, 4]
    assert counted(heatmaps[4]) == Counter(pair for text in studied.population(0) for pair in connections_in(text))


@pytest.mark.parametrize("kind", ["fsa", "weighted", "tree"])
def test_connections_are_those_of_the_text(kind):
    task = jaxevo.load_task("fill")
    programs = jax.device_get(
        jax.jit(jax.vmap(jaxevo.load_genome(kind, task).random))(
            random.split_array(jaxevo.random.from_bits(np.uint32(1)), 30)
        )
    )
    wanted = Counter(pair for text in jaxevo.texts(programs, task) for pair in connections_in(text))
    assert counted(programs.connections(task.world)) == wanted


def test_a_generational_search_starts_in_generation_1_and_marks_new_bests_only(tmp_path):
    settings = {"task": "switch", "runs": 2, "generations": 30, "study.connections": True, "study.every": 20}
    saved = trained(tmp_path, settings)
    assert [*saved.connections()] == [1, 20, 30]
    first = saved.improvements["run"] == 0
    marked = saved.improvements["generation"][first].astype(int)
    assert marked[0] == 1 and 5 < len(marked) < 30
    assert saved.improvements["score"][first].tolist() == saved.history["fitness/best"][marked - 1].tolist()
    assert not np.isin(saved.history["best/origin"][marked - 1], (1, 2)).any()


def test_results_and_history_load_without_jax(studied):
    code = (
        "import sys, jaxevo; run = jaxevo.load_run(sys.argv[1]); print(len(run.history['run']), 'jax' in sys.modules)"
    )
    assert python("-c", code, str(studied.folder)).stdout == "8 False\n"
