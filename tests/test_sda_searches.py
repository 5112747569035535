"""Whole searches with `anneal` and `steady_state`: what they find, report, and do when resumed."""

import dataclasses
import os

import jax.numpy as jnp
import pytest
from jaxevo.tasks.fasta import read_targets

import jaxevo
from tests import reference, reference_sda
from tests.support import arguments, assert_refused, command, python, replay, saved_runs, scalars

PAPER = {"experiment": "sda_paper", "population": 11, "algorithm.events": 200, "algorithm.patience": 10}
MINIMISING = {"task": "sequence", "task.target": "GATTACAGATCCGTAAGCTT", "task.minimize": True, "algorithm.moves": 300}
# Two kinds of mutation compile sooner than all five.
TINY_FSA = {"genome.states": 2, "genome.transitions": 3}
TINY_FSA |= {f"genome.mutation_weights.{kind}": 0 for kind in ("change", "exchange", "remove")}


def train(settings, **more):
    done = command("train", *arguments(settings | more))
    assert done.returncode == 0, done.stderr
    return saved_runs(more.get("out") or more["resume"])


def logged(folder, tag):
    return [value for _, value in scalars(folder, tag)]


def test_the_defaults_match_each_record_of_a_file_exactly(here):
    targets = dict(read_targets("seq0", "") + read_targets("seq1", "")) | {"short": "GATTACA"}
    (here / "genes.fa").write_text("".join(f">{name}\n{letters}\n" for name, letters in targets.items()))
    runs = jaxevo.evolve("sequence", **{"task.target": "genes.fa"}).runs
    assert [run.problem for run in runs] == list(targets)
    for run, target in zip(runs, targets.values(), strict=True):
        machine = reference_sda.parse(run.program)
        assert (run.solved, run.score, machine.output(len(target))) == (True, len(target), target)
        assert run.size == len(machine.transitions) == len(set(machine.run(len(target))[1]))


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    out = tmp_path_factory.mktemp("paper")
    return out, train(PAPER, out=out)[0]


def test_past_cullings_the_replayed_score_is_the_reported_one_and_the_best_ever_logged(paper):
    out, run = paper
    best = logged(out, "fitness/best")
    assert set(logged(out, "steady_state/culled")) == {2}
    assert best == sorted(best)
    assert replay(f"run={out}")[0]["score"] == run["score"] == best[-1] > best[0]


def test_a_run_stops_after_its_idle_reports_and_counts_each_improvement(paper):
    out, run = paper
    best = logged(out, "fitness/best")
    makers = [logged(out, f"improvements/{maker}") for maker in ("random", "crossover", "mutation")]
    counts = list(map(sum, zip(*makers, strict=True)))
    assert run["generations"] == len(best) == best.index(best[-1]) + 1 + PAPER["algorithm.patience"]
    assert makers[0][0] == 1 <= sum(makers[2])
    for count, before, after in zip(counts[1:], best, best[1:], strict=False):
        assert (after > before) <= count <= after - before


def test_a_resumed_steady_state_run_ends_as_an_undisturbed_one(paper, tmp_path):
    train(PAPER, out=tmp_path, generations=3)
    assert train({}, resume=tmp_path, generations=1000) == [paper[1]]
    assert scalars(tmp_path, "fitness/mean") == scalars(paper[0], "fitness/mean")


def test_minimising_goes_on_to_fewer_states_and_can_be_resumed(tmp_path):
    target, calm, resumed = MINIMISING["task.target"], tmp_path / "calm", tmp_path / "resumed"
    (run,) = train(MINIMISING, out=calm, generations=60)
    (first,) = train(MINIMISING, out=resumed, generations=run["generations"])
    machine = reference_sda.parse(run["program"])
    assert first["solved"]
    assert machine.output(len(target)) == target
    assert machine.states == run["states"] <= 4 < first["states"]
    assert train({}, resume=resumed, generations=60) == [run]


def test_a_search_does_not_depend_on_pythons_hashes(here):
    for seed in "12":
        words = arguments(MINIMISING | {"generations": 5, "out": seed})
        done = python("-m", "jaxevo.train", *words, env=os.environ | {"PYTHONHASHSEED": seed})
        assert done.stdout.startswith("sda ACGT\n"), done.stderr
    assert saved_runs(here / "1") == saved_runs(here / "2")


@pytest.mark.parametrize(("goal", "algorithm"), [(19, "anneal"), (None, "generational")])
def test_a_generator_maximises_a_users_function(goal, algorithm):
    task = jaxevo.generator_task(20, lambda symbols: jnp.sum(symbols[1:] != symbols[:-1]), "xy", goal)
    (run,) = jaxevo.evolve(task, algorithm=algorithm, generations=40).runs
    assert reference_sda.parse(run.program).output(20) in ("xy" * 10, "yx" * 10)
    assert (run.score, run.solved, run.generations < 40) == (19, bool(goal), bool(goal))


@pytest.mark.parametrize(
    ("length", "alphabet", "mention"), [(0, "01", "length"), (9, "0", "2 to 32"), (9, "010", "twice"), (9, "0#", "'#'")]
)
def test_an_impossible_generator_is_refused(length, alphabet, mention):
    with pytest.raises(jaxevo.InputError, match=mention):
        jaxevo.generator_task(length, jnp.sum, alphabet)


@pytest.mark.parametrize("settings", [{"algorithm": "anneal"}, {"algorithm": "steady_state", "algorithm.events": 300}])
def test_they_evolve_automata_on_a_tape_too(settings):
    (run,) = jaxevo.evolve("fill", population=31, shrink=0, **TINY_FSA, **settings).runs
    assert run.solved
    assert reference.TASKS["fill"].play(reference.parse(run.program), "0010" * 50)["errors"] == 0


def test_a_small_seed_grows_into_all_the_states_that_the_genome_has():
    seed = "sda ACGT\nstart G\nstate 1\nG -> 1 GA\n"
    task = jaxevo.load_task("sequence", target="seq1")  # It brings its own genome and algorithm.
    assert jaxevo.evolve(task, initial=seed, initial_share=1, generations=200).solved


def test_a_solved_stage_that_meets_the_stop_rule_hands_over_to_the_next():
    stages = {"task.target": "ACGTACGG", "stages": [{"task.target": "ACGTAC"}], "generations": 40}
    run = jaxevo.evolve(**PAPER | stages | {"algorithm.patience": 3}).runs[0]
    assert len(run.stages) == 1 and run.stages[0] < 30


@pytest.mark.parametrize(
    ("setting", "cause"),
    [("task.alphabet=AC", "lacks"), ("task.target=/dev/null", "stream"), ("task.target=~genes.fa", "cannot read")],
)
def test_a_target_that_cannot_be_searched_for_is_refused(setting, cause, here):
    assert_refused(command("train", "task=sequence", setting), cause)
    assert not list(here.iterdir())


def test_records_of_one_name_stay_apart(here):
    (here / "twins.fa").write_text(">sample A\nACGT\n>sample B\nGGTT\n")
    assert [name for name, _ in read_targets("twins.fa", "")] == ["sample#1", "sample#2"]


def test_a_score_without_a_goal_may_be_anything_on_sampled_cases():
    task = jaxevo.generator_task(8, lambda symbols: symbols.sum())
    drawn = task.training._replace(fixed=False)
    task = dataclasses.replace(task, training=drawn, validation=drawn)
    run = jaxevo.evolve(task, generations=130, **{"algorithm.moves": 5}).runs[0]
    assert (run.solved, run.score, run.validation.cases) == (False, 8, 1)
