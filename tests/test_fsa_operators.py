"""What each mutation of an automaton, and its crossover, does. Programs are judged by their text."""

from collections import Counter
from itertools import combinations

import jax
import numpy as np
import pytest

import jaxevo
from jaxevo.core import arrays, random
from tests import reference

FAMILIES = ("change", "exchange", "insert", "remove", "replace")
BOUNDS = {"min_states": 1, "states": 8, "min_transitions": 1, "transitions": 4}
DRAWS = 1000


def automaton(states, action):
    """Each transition is unlike all others: its constant tells its state and place, and its action its program."""
    return "fsa\n" + "".join(
        f"state {state}\n"
        + "".join(f"R1 > {10 * state + slot} -> {(state + slot) % states + 1} {action}\n" for slot in range(3))
        for state in range(1, states + 1)
    )


MOTHER, FATHER = automaton(5, "left"), automaton(6, "right")
PARENT = reference.parse(MOTHER).states


@pytest.fixture(scope="module")
def task():
    return jaxevo.load_task("switch")


def offspring(task, operator, *parents, **settings):
    """The states of each program that the operator makes, in many draws, from these parents."""
    genome = jaxevo.load_genome("fsa", task, **BOUNDS | settings)
    *programs, _ = (arrays.at(jaxevo.parse([*parents, automaton(8, "nop")], task), n) for n in range(len(parents) + 1))
    made = jax.jit(lambda *rest: arrays.batch_map(getattr(genome, operator), *rest))(
        random.split_array(jaxevo.random.from_bits(np.uint32(1)), DRAWS), *programs
    )
    batches = made if operator == "cross" else [made]
    return [[reference.parse(text).states for text in jaxevo.texts(batch, task)] for batch in batches]


def mutants(task, *families, parent=MOTHER, **settings):
    weights = {family: int(family in families) for family in FAMILIES}
    return offspring(task, "mutate", parent, mutation_weights=weights, **settings)[0]


def transitions(states):
    return [transition for row in states.values() for transition in row]


def labels(row):
    return tuple((transition.condition, transition.action) for transition in row)


def redirected(child, target):
    return {state: [old._replace(target=target(old.target)) for old in row] for state, row in child.items()}


def test_change_alters_one_field_of_one_transition_or_splits_it(task):
    seen, places = Counter(), set()
    for child in mutants(task, "change", shuffle=0):
        pairs = zip(transitions(PARENT), transitions(child), strict=False)
        changes = [(old, new, field) for old, new in pairs for field in range(3) if old[field] != new[field]]
        assert len(changes) <= 1
        assert [len(child[state]) for state in PARENT] == [3] * 5
        for old, new, field in changes:
            places.add(old)
            if len(child) > len(PARENT):
                assert new.target == 6
                assert old.target in [onward.target for onward in child[6]]
            seen["split" if len(child) > len(PARENT) else old._fields[field]] += 1
    assert min(seen[kind] for kind in ("condition", "target", "action", "split")) > DRAWS // 20
    assert places == set(transitions(PARENT))


def test_shuffle_reorders_one_state(task):
    orders = set()
    for child in mutants(task, "change", shuffle=1):
        assert {state: set(row) for state, row in child.items()} == {state: set(row) for state, row in PARENT.items()}
        assert sum(child[state] != PARENT[state] for state in PARENT) <= 1
        orders.add(tuple(child[1]))
    assert len(orders) == 6


def test_exchange_swaps_two_states_as_targets(task):
    swaps = [redirected(PARENT, lambda t, a=a, b=b: {a: b, b: a}.get(t, t)) for a, b in combinations(PARENT, 2)]
    assert {swaps.index(child) for child in mutants(task, "exchange")} == set(range(len(swaps)))


def test_insert_adds_a_transition_or_a_state_that_one_leads_to(task):
    old, grown = set(transitions(PARENT)), Counter()
    for child in mutants(task, "insert"):
        assert {state: [kept for kept in child[state] if kept in old] for state in PARENT} == PARENT
        (added,) = [new for state in PARENT for new in child[state] if new not in old]
        assert len(child) == 5 or (added.target == 6 and child[6])
        grown[len(child)] += 1
    assert min(grown[5], grown[6]) > DRAWS // 10


def test_remove_drops_a_transition_or_a_state_other_than_the_start(task):
    shrunk = Counter()
    for child in mutants(task, "remove"):
        if len(child) == 5:
            (gone,) = set(transitions(PARENT)) - set(transitions(child))
            assert child == {state: [kept for kept in row if kept != gone] for state, row in PARENT.items()}
        else:
            assert labels(child[1]) == labels(PARENT[1])
            assert_connections_kept(child, [PARENT])
        shrunk[len(child)] += 1
    assert set(shrunk) == {4, 5}
    assert min(shrunk.values()) > DRAWS // 10


def test_replace_draws_a_new_program_by_the_weights_given(task):
    relations = dict.fromkeys(("eq", "ne", "gt", "le", "ge", "always"), 0) | {"lt": 1}
    actions = dict.fromkeys(reference.TASKS["switch"].actions, 0) | {"done": 1, "write4": 3}
    children = mutants(task, "replace", relation_weights=relations, action_weights=actions)
    drawn = [transition for child in children for transition in transitions(child)]
    assert {len(child) for child in children} == set(range(1, 9))
    assert {len(row) for child in children for row in child.values()} == set(range(1, 5))
    assert {transition.condition for transition in drawn} == {(0, "<", constant) for constant in range(-1, 5)}
    assert {transition.action for transition in drawn} == {"done", "write4"}
    assert np.mean([transition.action == "done" for transition in drawn]) == pytest.approx(0.25, abs=0.02)


def test_a_mutation_that_cannot_apply_is_replaced_at_most_three_times(task):
    parent = "fsa\nstate 1\nalways -> 1 left\n"
    children = mutants(task, "exchange", "insert", parent=parent)  # One state leaves nothing to exchange.
    unchanged = np.mean([child == reference.parse(parent).states for child in children])
    assert unchanged == pytest.approx(0.5**4, abs=0.025)


def assert_connections_kept(child, parents):
    """Each state is a parent's, and its transitions lead where they did, if that state is in the child too."""
    numbers = {labels(row): state for state, row in child.items()}
    assert len(numbers) == len(child)
    sources = {labels(row): (parent, row) for parent in parents for row in parent.values()}
    for row in child.values():
        parent, original = sources[labels(row)]
        for new, old in zip(row, original, strict=True):
            assert new.target == numbers.get(labels(parent[old.target]), new.target)


def test_crossover_deals_out_the_parents_states_and_keeps_their_connections(task):
    parents, mixed = [reference.parse(text).states for text in (MOTHER, FATHER)], set()
    dealt = Counter(labels(row) for parent in parents for row in parent.values())
    for children in zip(*offspring(task, "cross", MOTHER, FATHER), strict=True):
        assert Counter(labels(row) for child in children for row in child.values()) == dealt
        for child in children:
            assert_connections_kept(child, parents)
        mixed.add(frozenset(map(labels, children[0].values())))
    assert len(mixed) > 100
