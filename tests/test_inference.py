"""The learners that make a search's first guess, against automata that are known."""

import random

import numpy as np
import pytest

import jaxevo
from jaxevo.inference import substrings
from jaxevo.inference.merging import Attempt, merged, prefix_tree
from jaxevo.inference.sample import Sample, minimised
from tools import languages


def world_of(rows):
    return jaxevo.classifier_task(rows).world


def accuracy(table, world, given, unseen):
    """With each state labelled by the given words, in plain Python."""

    def end(word):
        state = 0
        for symbol in word:
            state = table[state][world.alphabet.index(symbol)]
        return state

    labels = {}
    for word, label in given:
        labels.setdefault(end(word), []).append(label)
    commonest = {state: max(set(own), key=own.count) for state, own in labels.items()}
    return np.mean([commonest.get(end(word), "no") == label for word, label in unseen])


def guessed(given, unseen):
    table = (world := world_of(given)).guess.table.tolist()
    return len(table), accuracy(table, world, given, unseen)


def tomita(number, longest):
    return [(word, str(int(languages.TOMITA[number][0](word)))) for word in languages.all_words(longest)]


@pytest.mark.parametrize("number", languages.TOMITA)
def test_state_merging_finds_the_tomita_languages(number):
    world = world_of(given := tomita(number, 8))
    table = merged(prefix_tree(world.training), Attempt(1e-12, 0.1, 4), 1000, lambda: None)
    assert accuracy(table.tolist(), world, given, tomita(number, 11)) == 1


@pytest.mark.parametrize("wrong", [1, 2])
@pytest.mark.parametrize("number", [3, 4, 5, 6, 7])
def test_a_few_wrong_labels_get_no_states(number, wrong):
    given = tomita(number, 8)
    for place in random.Random(number).sample(range(31, len(given)), wrong):
        given[place] = given[place][0], str(1 - int(given[place][1]))
    assert guessed(given, tomita(number, 11)) == (languages.TOMITA[number][1], 1)


@pytest.mark.parametrize("seed", range(3))
def test_a_dense_abbadingo_problem(seed):
    assert guessed(*languages.abbadingo_sample(seed, 64, 4456 * 4 // 5))[1] >= 0.99


def test_a_tenth_of_the_labels_wrong():
    assert guessed(*languages.abbadingo_sample(0, 30, 4000, noise=0.1))[1] >= 0.99


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("alphabet", ["01", "ACGT", "abcdefghijkl"])
def test_a_rare_motif_is_learned_exactly(alphabet, seed):
    rng = random.Random(seed)
    sample = languages.motif_sample(rng, alphabet, "".join(rng.choices(alphabet, k=4)), 320, rng.uniform(0.02, 0.04))
    assert guessed(*sample) == (5, 1)


@pytest.mark.parametrize(
    "member",
    [
        lambda word: word.endswith("GAT"),
        lambda word: word.startswith("TT"),
        lambda word: "GATT" in word or "CCAC" in word,
        lambda word: "GAT" in word and "CC" not in word,
    ],
)
def test_labels_that_follow_from_substrings(member):
    rng = random.Random(0)
    words = ["".join(rng.choices("ACGT", k=rng.randint(1, 24))) for _ in range(4000)]
    rows = [(word, "yes" if member(word) else "no") for word in words]
    assert guessed(rows[:800], rows[800:])[1] == 1


def test_labels_at_random_get_one_state():
    rng = random.Random(0)
    assert len(world_of([(word, rng.choice("ab")) for word in languages.all_words(7)]).guess.table) == 1


def test_minimising_keeps_as_many_states_as_a_plain_reference():
    rng = np.random.default_rng(0)
    for size in rng.integers(1, 12, 100):
        table, labels = rng.integers(size, size=(size, 2)), rng.integers(2, size=size)
        assert len(minimised(table, labels)) == languages.minimal_size(table.tolist(), labels.tolist())


def test_a_question_whose_answer_changes_nothing_is_not_paid_for(monkeypatch):
    sample = Sample(np.uint8([0, 1, 0, 1]), np.arange(4), np.ones(4, int), np.array([0, 1, 0, 1]), 2, 2)

    def length_after(useless):
        def best(part, *_):
            if useless and len(part.answers) == 4:
                return (0, 1, 0), np.arange(4) < 2
            return ((1,), part.answers == 1) if len({*part.answers}) > 1 else None

        monkeypatch.setattr(substrings, "_best_substring", best)
        return substrings.by_substrings(sample, lambda: None)[1]

    assert length_after(True) == length_after(False)
