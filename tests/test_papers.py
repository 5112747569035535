"""The commands that reproduce the papers: their sweeps compose, and their verdicts follow from the numbers."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import jaxevo
from jaxevo import config
from jaxevo.commands import shell
from jaxevo.reporting.stats import Interval
from jaxevo.runs.store import checkpoint
from jaxevo.search.loop import Progress
from jaxevo.search.steady_state import Pool, Steady
from jaxevo.sweeps import grid
from tools.papers import first_automata, fsa, fsa_claims, sda, sda_studies, sweeps, verdicts
from tools.papers.__main__ import main
from tools.papers.verdicts import FAILS, HOLDS, UNDECIDED

NEVER = math.inf


def cells_of(sweep):
    common, cells = grid.expand(shell.settings_from(sweep.settings.split(), ""))
    return [config.compose(common | cell.settings) for cell in cells]


@pytest.mark.parametrize("sweep", sda.SWEEPS + fsa.SWEEPS, ids=lambda sweep: sweep.name)
def test_every_sweep_composes_and_its_quick_form_is_the_start_of_the_full_one(sweep):
    assert all(config.stage_configs(cell) for cell in cells_of(sweep))
    assert 0 <= sweep.quick <= sweep.full


def test_the_grid_is_table_one_in_the_order_that_the_claims_and_figures_take_it():
    keys = "task.target population genome.target_mutations genome.response_mutations algorithm.adjuster"
    flat = map(config.flattened, cells_of(sda.SWEEPS[-1]))
    rows = np.array([" ".join(str(cell[key]) for key in [*keys.split(), "algorithm.cull_every"]) for cell in flat])
    assert len(set(rows)) == 160
    assert rows[8 - 1] == "seq0 50 2 2 d4 5"  # The paper's figure 4b says so of its experiment 8.
    assert rows.reshape(sda.GRID)[1, 0, 1, 0, -1, 0] == "seq1 50 4 2 static 1"


def test_a_checkpoint_has_the_last_populations_losses_where_the_scores_are_read(tmp_path):
    pool = Pool(None, np.arange(3), None, None)
    progress = Progress(Steady(pool, *[None] * (len(Steady._fields) - 1)), *[None] * (len(Progress._fields) - 1))
    checkpoint.save(path := checkpoint.path_of(tmp_path, 0), {"progress": progress}, {})
    assert checkpoint.load(path, (sda.LOSSES,))[0][sda.LOSSES].tolist() == [0, 1, 2]


def test_claims_and_figures_name_only_sweeps_that_exist_and_each_sweep_is_used():
    named = {name for *_, first, _, second in fsa_claims.PAIRS for name in (first, second)} | {*fsa_claims.SOLVED}
    named |= {row[1] for row in fsa_claims.LISTS + fsa_claims.MEANS} | {*" ".join(fsa.FIGURES.values()).split()}
    assert sorted(named) == sorted(sweep.name for sweep in fsa.SWEEPS)


@pytest.mark.parametrize(
    ("interval", "verdict"),
    [((2, 1, 3), HOLDS), ((-2, -3, -1), FAILS), ((7, 6, 8), FAILS), ((1, -1, 3), UNDECIDED), ((2,), UNDECIDED)],
)
def test_a_claim_is_decided_only_by_its_whole_interval(interval, verdict):
    assert verdicts.between(Interval(*interval), 0, 5) == verdict


def test_a_published_means_own_uncertainty_counts():
    assert verdicts.minus(Interval(50, 47, 53), 48, 4) == (2, -3, 7)


def test_pooled_settings_get_welchs_interval():
    one, other = np.array([1.0, 4, 2, 8]), np.array([30.0, 31, 30, 33])
    low, high = stats.ttest_ind(one, -other, equal_var=False).confidence_interval()
    assert verdicts.pooled(np.stack([one, other])) == pytest.approx((17.375, low / 2, high / 2))


def test_grid_verdicts_find_planted_effects_through_noise_that_a_run_number_shares():
    random = np.random.default_rng(0)
    scores = random.normal(40, 0.5, (*sda.GRID, 6)) + random.normal(0, 20, 6)
    scores[..., -1, :, :] += 8  # Static.
    scores[..., -1, 1, :] += 2  # Its rare culling, against the paper.
    scores[..., :2, 1, :] += 3  # That of d1 and d2,
    scores[..., 2, 1, :] -= 3  # but not of d3.
    scores[:, :, 1] -= 3  # More transition mutations.
    scores[:, 1] += 2  # The larger population, on both sequences.
    found = [claim.verdict for claim in sda.grid_claims(scores)]
    assert found[:9] == [HOLDS, FAILS, HOLDS, FAILS, UNDECIDED, HOLDS, FAILS, FAILS, HOLDS]
    assert {claim.verdict for claim in sda.grid_claims(scores[..., :1])} == {UNDECIDED}


def test_ablations_are_held_against_the_papers_means():
    mutation = np.array([48.6, 47.5, 65.7, 50])[:, None] + np.tile([-1, 1], 10)
    found = [claim.verdict for claim in sda.ablation_claims(mutation[:, ::-1], mutation, mutation - 22.7)]
    assert found == [HOLDS, HOLDS, HOLDS, FAILS, HOLDS, FAILS, FAILS, FAILS, HOLDS, HOLDS]


def test_offspring_measures_worked_by_hand():
    first = [(0, 0, 1, 3, 3), (0, 0, 1, 1, 1), (0, 1, 2, 2, 4), (0, 2, 3, 3, 4), (0, 3, 9, 9, 3), (0, 3, 9, 5, 1)]
    last = [(7, 0, 1, 5, 4), (7, 1, 9, 2, 4), (7, 2, 9, 9, 4), (7, 3, 9, 10, 1), (7, 3, 9, 8, 3)]
    columns = dict(
        zip(("generation", "parent", "parent_score", "score", "count"), np.array((first + last) * 2).T, strict=True)
    )
    found = sda_studies.of_offspring(columns | {"operator": np.repeat(["crossover", "mutation"], 11)})
    assert (found["crossover/weak"], found["mutation/strong"], found["neutral"]) == (1.5, -1, 0.75)
    assert (found["leaders"], found["worse"], found["mutation/better"]) == (0.75, 7 / 12, 1 / 12)


def sample(trained, errors=0.5, full=6):
    """Runs that were never validated, and whose errors in training are constant."""
    runs = [SimpleNamespace(trained=None if one == NEVER else one, solved=False) for one in trained]
    history = {"run": np.arange(len(runs)), "fitness/best": -np.broadcast_to(errors, len(runs))}
    return fsa_claims.sample(SimpleNamespace(results=dict(enumerate(runs)), history=history), len(runs), full)


@pytest.mark.parametrize(
    ("first", "second", "wanted"),
    [
        (sample(range(1, 7)), sample(range(11, 17)), (HOLDS, FAILS, FAILS)),
        (sample(range(11, 17)), sample(range(1, 7)), (FAILS, HOLDS, FAILS)),
        (sample(range(1990, 1996)), sample([NEVER] * 6, 1e-9), (HOLDS, FAILS, FAILS)),
        (sample([NEVER] * 6, 0.1), sample([NEVER] * 6, 0.2), (HOLDS, FAILS, FAILS)),
        (sample([1, 3, 5, 7, 9, NEVER]), sample([2, 4, 6, 8, 10, 12]), (UNDECIDED, HOLDS, HOLDS)),
        (sample([1, 2]), sample([100, 200]), (UNDECIDED,) * 3),
    ],
)
def test_runs_rank_by_generations_then_errors_and_likeness_needs_the_papers_number(first, second, wanted):
    relations = fsa_claims.BETTER, fsa_claims.NO_BETTER, fsa_claims.ALIKE
    assert tuple(fsa_claims.compared(first, second, relation)[-1] for relation in relations) == wanted


def test_a_run_counts_as_solved_on_training_alone():
    assert fsa_claims.as_often(sample([5] * 6), 0, 15)[-1] == FAILS
    assert fsa_claims.as_often(sample([NEVER] * 6), 0, 15)[-1] == HOLDS
    assert fsa_claims.as_often(sample([NEVER] * 2), 0, 15)[-1] == UNDECIDED


def test_on_switch_a_run_counts_only_once_it_is_validated():
    runs = [SimpleNamespace(trained=5, solved=solved, generations=9) for solved in (True, False)]
    cell = SimpleNamespace(results=dict(enumerate(runs)), history={"run": np.arange(2), "fitness/best": np.zeros(2)})
    assert fsa_claims.sample(cell, 2, 2, validated=True).trained.tolist() == [9, NEVER]


@pytest.mark.parametrize(("first", "states", "transitions"), [("smallest", 1, 1), ("largest", 15, 225)])
def test_the_first_automata_can_be_the_smallest_or_the_largest(first, states, transitions):
    program = first_automata.genome(task := jaxevo.load_task("switch"), first).random(jaxevo.random.key(0))
    jaxevo.check_program(program, task.world)
    assert (program.states, program.size()) == (states, transitions)


def test_a_claim_whose_runs_are_missing_is_still_listed():
    assert {claim[2:] for claim in fsa_claims.claims({})} == {("not run", "0", UNDECIDED)}


def test_runs_past_an_unfinished_one_are_not_counted():
    cells = [SimpleNamespace(results=dict.fromkeys(runs)) for runs in ((0, 1, 2, 3), (0, 1, 3))]
    assert (sweeps.ended(cells), sweeps.ended([])) == (2, 0)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [("sda --only gird", "grid"), ("fsa --runs -1", "--runs"), ("fsa --runs 0", "holds no run")],
)
def test_a_mistake_is_named_and_nothing_is_written(arguments, cause, here, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(arguments.split())
    assert cause in capsys.readouterr().err
    assert not any(here.iterdir())
