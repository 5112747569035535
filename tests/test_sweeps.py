"""`train -m`: its grammar, its one compilation, and what survives a failure or a kill."""

import shutil
import signal

import jax
import numpy as np
import pytest
import submitit  # noqa: F401  It resets logging, which within a redirected command would close pytest's capture.

import jaxevo
from jaxevo import config
from jaxevo.config import loading
from jaxevo.core.checks import InputError
from jaxevo.core.parameters import partition
from jaxevo.runs.saved import find, load_run
from jaxevo.runs.schedule.stages import static_config
from jaxevo.runs.store import folder
from jaxevo.search import loop
from jaxevo.sweeps.grid import expand
from tests import toy
from tests.support import (
    STEADY,
    arguments,
    assert_refused,
    command,
    compilations,
    contents,
    kill,
    saved_runs,
    tensorboard,
    train,
    wait_for,
)

AXES = {"algorithm.crossover": "0,0.9", "genome.target_mutations": "1,3", "algorithm.cull_every": "1,2"}
SWEEP = ["-m", *arguments(STEADY | AXES | {"study.connections": "true"})]


@pytest.mark.parametrize(
    ("typed", "values"),
    [
        ("50,500", ["50", "500"]),
        ("0010, 1e5", ["0010", "1e5"]),
        ("range(1,4)", ["1", "2", "3"]),
        ("range(0,0.3,0.1)", ["0.0", "0.1", "0.2"]),
        ("choice(a,b)", ["a", "b"]),
        ("[R1,R3],all", ["[R1,R3]", "all"]),
        ("{seq: 1, if: 2},{seq: 0}", ["{seq: 1, if: 2}", "{seq: 0}"]),
        ("'a,b.fa',\"c (1).fa\",données", ["a,b.fa", "c (1).fa", "données"]),
        ("../../x,/y", ["../../x", "/y"]),
    ],
)
def test_values_stay_as_typed_and_folders_stay_inside(typed, values):
    common, cells = expand({"key": typed, "other": "1"})
    assert (common, [cell.settings["key"] for cell in cells]) == ({"other": "1"}, values)
    names = [cell.folder for cell in cells]
    assert names == sorted(set(names)) and "/" not in "".join(names)


def test_a_file_with_a_comma_in_its_name_is_one_value(here):
    (here / "a,b.fa").touch()
    assert expand({"task.target": "a,b.fa"}) == ({"task.target": "a,b.fa"}, [("000", {})])


@pytest.mark.parametrize("typed", ["1,,2", "1,1", "range(", "range(3,1)", "range(0,1,0)", "range(0,1000000000)"])
def test_unusable_values_are_refused(typed):
    with pytest.raises(InputError):
        expand({"seed": typed})


@pytest.mark.parametrize(
    ("words", "mention"),
    [
        (["populaton=3,4"], "population"),
        (["population=30,abc"], "abc"),
        (["population=0,1"], "at least 2"),
        (["seed=1,2", "hydra/launcher=ray"], "submitit_slurm"),
        (["seed=1,2", "hydra/launcher=submitit_local", "hydra.launcher.partion=x"], "partition"),
    ],
)
def test_a_sweep_that_cannot_start_leaves_nothing(words, mention, here):
    done = command("train", "-m", *words, "out=a/b")
    assert done.returncode == 2 and mention in done.stderr.splitlines()[-1]
    assert not [*here.iterdir()]


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    out = tmp_path_factory.mktemp("sweeps") / "a (1),b"
    with compilations() as seen:
        done = command("train", *SWEEP, f"out={out}")
    assert done.returncode == 0, done.stderr
    return out, done, seen


def outcomes(path):
    return [saved_runs(cell) for cell in find(path)]


def test_eight_settings_compile_as_much_as_one_and_each_is_the_search_on_its_own(swept, tmp_path):
    out, done, compiled = swept
    last = {key: values.split(",")[-1] for key, values in AXES.items()}
    with compilations() as seen:
        assert command("train", *arguments(STEADY | last | {"out": tmp_path})).returncode == 0
    assert 0 < compiled.count(seen[-1]) == seen.count(seen[-1])
    assert saved_runs(tmp_path) == outcomes(out)[-1]
    assert len({tuple(load_run(cell).history["fitness/mean"]) for cell in find(out)}) == 8
    assert [line.split()[0] for line in done.stdout.splitlines()[:-1]] == [cell.name for cell in find(out)]


def test_traced_settings_act_as_the_same_numbers_do_when_they_are_compiled_in(swept):
    saved = load_run(find(swept[0])[-1])
    task = loading.build_task(saved.config)
    algorithm = loading.build_algorithm(saved.config, loading.build_genome(saved.config, task))
    key, generations = jax.random.fold_in(jax.random.key(0), 0), STEADY["generations"]
    advance = jax.jit(lambda start: loop.advance(task, algorithm, key, start, generations, 99, np.int32(0)))
    means = advance(loop.start(algorithm, key)).measures["fitness/mean"]
    assert means[:generations].tolist() == saved.history["fitness/mean"][:generations].tolist()


@pytest.mark.parametrize("name", config.options("algorithm"))
def test_an_algorithms_traced_settings_change_only_its_arguments(name):
    genome, section = toy.DRIFTING, config.compose({"algorithm": name})["algorithm"]
    usual, static = partition(jaxevo.load_algorithm(name, genome, 32))
    for key in section["_traced_"]:
        other = section[key] + 1 if isinstance(section[key], int) else 0.625 * section[key] or 0.125
        numbers, same = partition(jaxevo.load_algorithm(name, genome, 32, **{key: other}))
        assert [*map(np.shape, numbers)] == [*map(np.shape, usual)]
        values = [
            [leaf for leaf in rest if not isinstance(leaf, tuple) or not callable(leaf[1])]
            for _, rest in (same, static)
        ]
        assert values[0] == values[1], key


def test_a_finished_sweep_is_left_alone_and_not_mistaken_for_another(swept):
    out, done, _ = swept
    before = contents(out)
    with compilations() as seen:
        assert command("train", f"resume={out}").stdout == command("train", *SWEEP, f"out={out}").stdout == done.stdout
    assert_refused(command("train", *SWEEP, "seed=1", f"out={out}"), "another sweep")
    assert_refused(command("train", f"out={out}"), "already holds")
    assert_refused(command("train", f"resume={out}", "population=9"), "cannot change")
    assert not seen and contents(out) == before


def test_a_folder_of_a_sweep_resumes_alone(swept, tmp_path):
    cell = shutil.copytree(find(swept[0])[3], tmp_path / find(swept[0])[3].name)
    assert command("train", f"resume={cell}", "runs=3").returncode == 0
    assert len(saved_runs(cell)) == 3 and saved_runs(cell)[:2] == outcomes(swept[0])[3]


def test_a_killed_sweep_is_finished_by_submitit_and_a_failed_setting_loses_no_other(swept, tmp_path):
    with train(*SWEEP, "population=12,3", "generations=1000000", "checkpoint_seconds=1000", f"out={tmp_path}") as child:
        wait_for(lambda: [*tmp_path.glob("*/tensorboard/*/*")], child)
        kill(child, signal.SIGKILL)
    for events in tmp_path.glob("*/tensorboard"):  # They run beyond the end that the sweep gets now.
        shutil.rmtree(events)
    done = command(
        "train", f"resume={tmp_path}", f"generations={STEADY['generations']}", "hydra/launcher=submitit_local"
    )
    assert done.returncode == 2 and "8 of 16 settings failed" in done.stderr
    cells = [load_run(cell) for cell in find(tmp_path)]
    assert [saved_runs(cell.folder) for cell in cells if not cell.error] == outcomes(swept[0])
    assert {cell.error for cell in cells} == {None, "population is 3, but must be at least 7"}


def test_tensorboard_has_the_hparams_and_the_heatmaps(swept):
    query = {"sliceSize": 99, "allowedStatuses": ["STATUS_UNKNOWN"], "experimentName": ""}

    def sessions():
        found = get("hparams/session_groups", query).get("sessionGroups", [])
        return len(found) == 8 and all(len(session["metricValues"]) == 4 for session in found) and found

    with tensorboard(swept[0]) as (server, get):
        first = min(wait_for(sessions, server), key=lambda session: session["name"])
        images = wait_for(lambda: get("images/tags"), server)
    assert first["hparams"] == {key: float(values.split(",")[0]) for key, values in AXES.items()}
    metrics = {metric["name"]["tag"]: metric["value"] for metric in first["metricValues"]}
    assert metrics["result/score"] == np.mean([run["score"] for run in outcomes(swept[0])[0]])
    assert any("diversity/connections" in tags for tags in images.values())


def test_an_extended_run_has_no_result_until_it_ends_again(swept, tmp_path):
    cell = shutil.copytree(find(swept[0])[0], tmp_path / "cell")
    (cell / "config.yaml").write_text(config.to_text(load_run(cell).config | {"generations": 9}))
    assert not load_run(cell).results


def test_what_a_sweep_varies_or_read_from_a_file_cannot_change(swept, here):
    assert_refused(command("train", f"resume={swept[0]}", "algorithm.crossover=0"), "varies")
    (here / "other.yaml").write_text("shrink: 1")
    assert_refused(command("train", *SWEEP, "config=other.yaml", f"out={swept[0]}"), "shrink")
    assert_refused(command("train", "seed=1,2"), "-m")


def test_traced_settings_are_the_same_when_read_back(here):
    (here / "config.yaml").write_text(config.to_text(first := config.compose({})))
    assert static_config(config.compose(config.read_settings(here / "config.yaml"))) == static_config(first)


@pytest.mark.parametrize(
    "given",
    [
        {"experiment": "fsa_switch_frozen"},
        {"stages": "[{task.symbols: 2, max_steps: 9, genome.mutation_weights: {change: 3}}]"},
    ],
)
def test_stages_are_the_same_when_read_back(here, given):
    composed = config.compose(given)
    folder.save_config(here, composed)
    assert config.compose(folder.saved_settings(here))["stages"] == composed["stages"]
    assert composed["stages"][0]["task.symbols"] in (1, 2)
