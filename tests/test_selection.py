"""Ranking, selection, elitism and brooding, on errors chosen by hand."""

from functools import cache

import jax
import numpy as np
import pytest

import jaxevo
from jaxevo.core import fitness as ranking
from jaxevo.core import random, xla
from jaxevo.search import selection
from jaxevo.search.brooding import best_of_broods

NAN, INF, DRAWS = np.nan, np.inf, 6000
RULES = {
    "tournament": selection.tournament(2, 0.8),
    "roulette": selection.roulette(False),
    "normalised roulette": selection.roulette(True),
    "lexicase": selection.lexicase(False),
    "epsilon-lexicase": selection.lexicase(True),
}


def fitness(loss, size=0, steps=0):
    return ranking.Fitness(*np.broadcast_arrays(np.float32(loss), np.int32(size), np.float32(steps)))


@cache
def compiled(rule, count, remove):
    return jax.jit(lambda *arguments: selection.select(RULES[rule], *arguments, count, remove))


def parents(rule, errors, count=DRAWS, remove=False, seed=1, dtype=np.float32):
    errors = np.array(errors, dtype).reshape(len(errors), -1)
    chosen = np.asarray(
        compiled(rule, count, remove)(jaxevo.random.from_bits(np.uint32(seed)), fitness(errors.mean(1)), errors)
    )
    assert chosen.shape == (count,)
    assert 0 <= chosen.min() <= chosen.max() < len(errors)
    return chosen


def shares(rule, errors, **options):
    return np.bincount(parents(rule, errors, **options), minlength=len(errors)) / DRAWS


def about(values):
    return pytest.approx(np.array(values) / np.sum(values), abs=0.025)


def test_programs_rank_by_loss_then_size_then_steps():
    just_over = np.nextafter(np.float32(1000), np.float32(INF))
    order = [(-2, 9, 9), (-1, 9, 9), (1000, 8, 1e9), (1000, 9, 1), (1000, 9, 2), (just_over, 0, 0), (INF, 9, 9)]
    ranked = fitness(*zip(*order, (NAN, 0, 0), strict=True))
    column = jax.tree.map(lambda field: field[:, None], ranked)
    np.testing.assert_array_equal(ranking.beats(column, ranked), np.triu(np.ones((8, 8), bool), 1))
    backwards = jax.tree.map(lambda field: field[::-1], ranked)
    assert ranking.best_few(backwards, 8, np.arange(8)).tolist() == [7, 6, 5, 4, 3, 2, 1, 0]


@pytest.mark.parametrize("size", [63, 64, 321])
def test_a_masked_choice_is_the_same_in_both_shapes(size):
    def choose(keys, allowed):
        return jax.vmap(random.masked_choice)(keys, allowed)

    allowed = np.random.default_rng(0).random((50, size)) < np.linspace(0, 0.2, 50)[:, None]
    chosen = choose(keys := random.split_array(random.key(0), 50), allowed)
    assert (allowed[np.arange(50), chosen] == allowed.any(1)).all()
    with xla.vectorised(True):
        np.testing.assert_array_equal(choose(keys, allowed), chosen)


def test_elites_are_the_best_that_differ():
    assert ranking.best_few(fitness([5, 1, 1, 2, 3]), 3, np.array([0, 7, 7, 7, 8])).tolist() == [1, 4, 0]
    assert ranking.best_few(fitness([5, 1, 1, 2, 3]), 3, np.array([7, 7, 7, 7, 7])).tolist() == [1, 1, 1]


@pytest.mark.parametrize("rule", RULES)
def test_the_best_is_drawn_most_and_nan_least(rule):
    drawn = shares(rule, [NAN, 3, 1, INF])
    assert drawn[2] > drawn[1] - 0.05 * (rule == "epsilon-lexicase")  # Which forgives so small a difference.
    assert drawn[2] > drawn[3] >= drawn[0]


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("error", [0, 7, INF])
def test_equals_are_drawn_equally(rule, error):
    assert shares(rule, [error] * 4) == about([1, 1, 1, 1])


@pytest.mark.parametrize("rule", RULES)
def test_with_removal_all_are_chosen_before_any_is_again(rule):
    for seed in range(20):
        chosen = parents(rule, [NAN, 3, 1, INF, 0], count=10, remove=True, seed=seed)
        assert sorted(chosen[:5]) == sorted(chosen[5:]) == [0, 1, 2, 3, 4]


def test_the_better_of_two_wins_a_tournament_with_its_probability():
    # Against itself, against a worse one, and against a better one.
    wanted = [1 + 2 * 0.8 * (3 - rank) + 2 * 0.2 * rank for rank in (2, 0, 3, 1)]
    assert shares("tournament", [30, 10, 40, 20]) == about(wanted)


def test_roulette_favours_low_errors():
    assert shares("roulette", [0, 1, 100, 3]) == about([1, 1 / 2, 1 / 101, 1 / 4])
    assert shares("normalised roulette", [0, 1, 4, 2]) == about([16, 9, 0, 4])


@pytest.mark.parametrize("rule", ["roulette", "normalised roulette"])
def test_roulette_takes_negative_errors(rule):
    assert np.argsort(-shares(rule, [-1, -3, 0, -2])).tolist() == [1, 3, 0, 2]


@pytest.mark.parametrize("rule", ["lexicase", "epsilon-lexicase"])
def test_lexicase_picks_specialists_and_compares_whole_numbers_exactly(rule):
    assert shares(rule, [[0, 9, 9], [1, 0, 0], [1, 0, 1], [9, 9, 9]], dtype=np.int32) == about([1, 2, 0, 0])


def test_epsilon_lexicase_forgives_small_differences_in_real_errors():
    assert shares("lexicase", [0, 0.01, 5, 9]) == about([1, 0, 0, 0])
    assert shares("epsilon-lexicase", [0, 0.01, 5, 9]) == about([1, 1, 0, 0])


def test_lexicase_reaches_every_part_of_a_large_population():
    errors = np.ones((1501, 2))
    errors[[0, 700, 1499, 1500]] = 0
    assert {0, 700, 1499, 1500} <= set(parents("lexicase", errors).tolist())
    assert len(set(parents("lexicase", np.ones((1501, 2))).tolist())) > 1400


@pytest.mark.parametrize(
    ("strict", "brooded", "kept", "evaluations"),
    [
        (False, [True, True], [3, 1, 7, 5], 8),
        (False, [False, True], [4, 3, 7, 5], 4),
        (True, [True, True], [4, 3, 7, 5], 12),
    ],
)
def test_brooding_keeps_each_couples_best_two(strict, brooded, kept, evaluations):
    """A program's error is its size. When strict, 1 and 2 score as a parent, and so does all the second brood but 7."""
    task = jaxevo.load_task("fill")

    def sized(*sizes):
        texts = ["fsa\nstate 1\n" + "always -> 1 nop\n" * size for size in (*sizes, 8)]
        return jax.tree.map(lambda leaf: leaf[:-1], jax.device_get(jaxevo.parse(texts, task)))

    def score(programs):
        sizes = jax.vmap(lambda program: program.size())(programs)[:, None]
        return jaxevo.Outcome(sizes, 0 * sizes)

    brood = sized(4, 3, 1, 4, 8, 7, 5, 8) if not strict else sized(4, 3, 1, 2, 8, 7, 5, 8)
    children, spent = jax.jit(best_of_broods, static_argnums=0)(
        score, brood, sized(1, 2, 5, 8) if strict else None, np.array(brooded)
    )
    sizes = [text.count("->") for text in jaxevo.texts(children, task)]
    assert [set(sizes[:2]), set(sizes[2:])] == [set(kept[:2]), set(kept[2:])]
    assert spent == evaluations
