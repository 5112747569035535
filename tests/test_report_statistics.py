"""The report's statistics, against published values and brute force, and what its figures show of their data."""

import csv
import io
import itertools
import math
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.stats

from jaxevo.reporting import across, canvas, rank_test, stats, within
from jaxevo.reporting.figures import csv_of
from jaxevo.runs.store.results import percent

INF = math.inf


@pytest.mark.parametrize(
    ("solved", "runs", "low", "high"),
    [(81, 263, 0.2553, 0.3662), (15, 148, 0.0624, 0.1605), (0, 20, 0, 0.1611), (1, 29, 0.0061, 0.1718)],
)
def test_success_intervals_are_wilsons(solved, runs, low, high):
    """Newcombe's examples (Statistics in Medicine 17, 1998)."""
    assert stats.success_interval(solved, runs) == pytest.approx((solved / runs, low, high), abs=1e-4)


def test_a_mean_has_students_interval():
    half = 2.7764 * math.sqrt(2.5 / 5)
    assert stats.mean_interval([1, 2, 3, 4, 5]) == pytest.approx((3, 3 - half, 3 + half), abs=1e-4)
    assert stats.mean_interval([7]) == pytest.approx((7, math.nan, math.nan), nan_ok=True)
    assert stats.mean_interval([7, -INF]).value == -INF


def test_unsolved_runs_count_in_quantiles():
    sample, shares = np.random.default_rng(0).normal(size=11), [0, 0.25, 0.5, 0.75, 1]
    assert stats.quantiles(sample, shares) == pytest.approx(np.quantile(sample, shares))
    assert stats.quantiles([INF, 1, 9, INF, 2], shares).tolist() == [1, 2, 9, INF, INF]
    assert stats.quantiles([-INF, 1, 3], shares).tolist() == [-INF, -INF, 1, 2, 3]


def effect(first, second):
    return np.mean([(one > other) + (one == other) / 2 for one in first for other in second])


def permutation_p(first, second):
    pool, seen = [*first, *second], abs(effect(first, second) - 0.5)
    splits = (
        ([pool[at] for at in own], [pool[at] for at in range(len(pool)) if at not in own])
        for own in itertools.combinations(range(len(pool)), len(first))
    )
    return np.mean([abs(effect(*split) - 0.5) >= seen - 1e-12 for split in splits])


def test_small_rank_tests_are_exact_and_corrected_over_all_pairs():
    samples = [[1, 2, 3, 4, 5], [6, 7, 8, 9, INF], [0, 2.5, 6.5, 8.5], [10, 11, 12, 13, 14]]
    found = stats.rank_tests(samples)
    assert [pair[:2] for pair in found] == list(itertools.combinations(range(4), 2))
    floor = 0
    for rank, pair in enumerate(sorted(found, key=lambda pair: pair.p)):
        first, second = samples[pair.first], samples[pair.second]
        floor = max(floor, min(1, (6 - rank) * pair.p))
        assert pair[2:] == pytest.approx((effect(first, second), permutation_p(first, second), floor))


@pytest.mark.parametrize("seed", range(20))
def test_tied_rank_tests_are_permutation_tests(seed):
    draw = np.random.default_rng(seed)
    values = [-INF, 0, 1, 2, 3, INF, INF][draw.integers(4) :]
    first, second = (draw.choice(values, draw.integers(1, 7)).tolist() for _ in range(2))
    (found,) = stats.rank_tests([first, second])
    assert (found.effect, found.p) == pytest.approx((effect(first, second), permutation_p(first, second)))


@pytest.mark.parametrize(("runs", "first", "second"), [(3, 3, 0), (10, 9, 4), (50, 5, 0), (5000, 2600, 2500)])
def test_solved_counts_get_fishers_exact_test(runs, first, second):
    (found,) = stats.rank_tests([np.arange(runs) < solved for solved in (first, second)])
    assert found.p == pytest.approx(scipy.stats.fisher_exact([[first, runs - first], [second, runs - second]]).pvalue)


def test_a_few_solved_runs_among_many_are_tested_exactly():
    (found,) = stats.rank_tests([[3, 1, 2, 4, 5] + [INF] * 995, [INF] * 1000])
    assert found.p == pytest.approx(2 * math.comb(1000, 5) / math.comb(2000, 5))


def test_large_samples_agree_with_scipy_by_either_method():
    first, second = np.random.default_rng(0).normal([[0], [0.5]], size=(2, 40))
    for method, work in (("exact", 1e9), ("asymptotic", 0)):
        (p,) = rank_test.against(first, second[None], work)[1]
        assert p == pytest.approx(scipy.stats.mannwhitneyu(first, second, method=method).pvalue)


def test_nearly_all_is_not_rounded_to_all():
    shares = (1, 0.9996, 0.996, 0.5, 0.004, 0)
    assert [percent(share, 0) for share in shares] == ["100%", "99.96%", "99.6%", "50%", "0.4%", "0%"]


def test_unsolved_runs_tie_in_the_last_rank():
    quick, slow, never = [1, 2, 3] * 4 + [INF] * 3, [5, 6] + [INF] * 13, [INF] * 15
    found = stats.rank_tests([quick, slow, never, never])
    assert found == stats.rank_tests(np.minimum([quick, slow, never, never], 1e9))
    assert found[0].effect == pytest.approx(effect(quick, slow))
    assert found[0].corrected < 0.001
    assert found[-1][2:] == (0.5, 1, 1)


def test_a_run_that_has_ended_stays_in_the_mean():
    band = stats.band(runs=[4, 0, 4, 0, 4, 4], generations=[1, 1, 2, 2, 3, 4], values=[-8, -2, -6, 0, -4, -2])
    assert np.array(band).tolist() == [[1, 2, 3, 4], [-5, -3, -2, -1], [-8, -6, -4, -2], [-2, 0, 0, 0], [2, 2, 1, 1]]


def test_a_spreadsheet_runs_no_cell():
    risky = ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", " =1", "\r=1", '=HYPERLINK("x","y")', "-1\n=2"]
    plain = ["-1.5", "a=b", 'a,"b"\nc', "données"]
    rows = csv.reader(io.StringIO(csv_of({"=name": np.array(risky + plain)}).decode("utf-8-sig"), newline=""))
    assert [cell for (cell,) in rows] == ["'" + text for text in ["=name", *risky]] + plain


def test_boxes_count_unsolved_runs_and_leave_dollars_alone():
    figure = across.boxes({"generations": [[1, 2, 9, INF, INF], [INF], []]}, ["$x_{$", "b", "c"], infinite="unsolved")
    (axes,) = figure.axes
    assert {"$x_{$", "unsolved", "2 of 5", "1 of 1"} <= {text.get_text() for text in axes.texts}
    (median,) = axes.collections[-1].get_segments()
    assert median[0, 0] == 9
    assert canvas.render(figure, "pdf").startswith(b"%PDF")


def test_convergence_marks_each_operator_by_shape_and_each_culling():
    history = {"generation": [1, 2, 3], "fitness/best": [5, 7, 7], "fitness/mean": [4, 5, 6]}
    history["steady_state/culled"] = [0, 1, 1]
    improvements = {
        "generation": [0.1, 0.5, 1.5],
        "score": [3, 5, 7],
        "operator": ["mutation", "crossover", "mutation"],
    }
    (axes,) = within.convergence(*({k: np.array(v) for k, v in one.items()} for one in (history, improvements))).axes
    lines = {line.get_label(): line for line in axes.lines}
    assert lines["mutation (2)"].get_xydata().tolist() == [[0.1, 3], [1.5, 7]]
    assert lines["crossover (1)"].get_marker() != lines["mutation (2)"].get_marker()
    assert [segment[0, 0] for segment in axes.collections[0].get_segments()] == [2, 3]


def test_a_violin_is_widest_where_most_children_are():
    offspring = {"generation": [0] * 4, "operator": ["mutation"] * 4, "parent": [0, 0, 0, 1]}
    offspring |= {"parent_score": [30, 30, 30, 12], "score": [10, 20, 30, -INF], "count": [5, 90, 5, 100]}
    (axes,) = within.violins({name: np.array(column) for name, column in offspring.items()}).axes
    (outline,) = (path.vertices for path in axes.collections[0].get_paths())
    assert outline[outline[:, 0].argmax()] == pytest.approx([1.45, 20], abs=0.3)
    assert axes.lines[0].get_ydata().tolist() == [12, 30]


@pytest.mark.parametrize("value", [math.nan, 0])
def test_an_empty_or_even_heatmap_is_drawn(value):
    one = SimpleNamespace(values=np.full((1, 2), value), rows=[""], columns=["$", "$_"], row_title="", column_title="$")
    assert canvas.render(within.heatmaps({"at the end": one}, "score")).startswith(b"\x89PNG")
