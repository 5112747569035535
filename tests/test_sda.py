"""Self-driving automata against the reference: interpreters, text form, trimming and operators."""

import json
import random
from collections import Counter
from functools import cache

import jax
import numpy as np
import pytest

import jaxevo
from jaxevo.core import xla
from tests import reference_sda as reference
from tests.support import SHARED, arguments, item, replay

SYMBOLS = "abcdefghijklmnopqrstuvwxyz012345"
EXAMPLE = "sda AC\nstart A\nstate 1\n  A -> 2 CA\n  C -> 1 C\nstate 2\n  A -> 1 A\n  C -> 2 AA\n"
STATES, BROOD, LENGTH = 6, 1000, 30


def test_the_reference_writes_the_specifications_example():
    assert reference.parse(EXAMPLE).output(12) == "ACAAAACAACAA"


def test_the_reference_and_replay_conform(tmp_path):
    path, program = SHARED / "conformance" / "sequence_sda.jsonl", tmp_path / "program.txt"
    if not path.exists():
        pytest.skip("the conformance files are not beside this checkout")
    entries = list(map(json.loads, path.read_text().splitlines()))
    assert entries
    for entry in entries:
        (case,), machine, target = entry["cases"], reference.parse(entry["program"]), entry["settings"]["task.target"]
        assert (machine.output(len(target)), machine.score(target)) == (case["output"], case["score"])
        program.write_text(entry["program"])
        (found,) = replay(*arguments(entry["settings"] | {"program": program}))
        assert {key: found[key] for key in case} == case, entry


def experiment(symbols, count, lengths):
    """A task, automata of which a third lack some transitions, and targets."""
    rng, alphabet = random.Random(symbols), SYMBOLS[:symbols]
    targets = ["".join(rng.choices(alphabet, k=length)) for length in lengths]
    machines = [reference.random_automaton(rng, alphabet, 0.1 * (number % 3 == 2)) for number in range(count)]
    return jaxevo.load_task("sequence", target=max(targets, key=len), alphabet=alphabet), machines, targets


@pytest.mark.parametrize("wide", [False, True], ids=["cpu", "accelerator"])
@pytest.mark.parametrize(
    ("symbols", "count", "lengths"),
    [(2, 101, (1, 2, 3, 62)), (4, 301, (57, 63, 64, 65, 127)), (5, 1, (126,)), (32, 67, (300, 9)), (3, 3, (100_000,))],
)
def test_random_automata_write_what_the_reference_does(symbols, count, lengths, wide):
    task, machines, targets = experiment(symbols, count, lengths)
    programs, cases = jaxevo.parse([machine.text() for machine in machines], task), task.cases_from(targets)
    with xla.vectorised(wide):
        outcome, outputs = jax.device_get(jaxevo.finish(task, programs, cases))
        np.testing.assert_array_equal(jaxevo.evaluate(task, programs, cases).errors, outcome.errors)
    for number, machine in enumerate(machines):
        for case, target in enumerate(targets):
            assert task.world.text(item(outputs, number, case)) == machine.output(len(target)), machine.text()
            assert outcome.errors[number, case] == len(target) - machine.score(target)


@pytest.mark.parametrize("symbols", [2, 7])
def test_texts_print_as_parsed_and_trimming_keeps_just_the_transitions_in_use(symbols):
    task, machines, targets = experiment(symbols, 200, [LENGTH])
    texts, cases = [machine.text() for machine in machines], task.cases_from(targets)
    programs = jaxevo.parse(texts, task)
    assert jaxevo.texts(programs, task) == texts
    trimmed = jax.device_get(jax.jit(jax.vmap(lambda program: program.trim(task.world, cases)))(programs))
    sizes = jax.vmap(lambda program: program.size())(trimmed).tolist()
    for machine, short, size in zip(machines, map(reference.parse, jaxevo.texts(trimmed, task)), sizes, strict=True):
        output, used = machine.run(LENGTH)
        assert short.output(LENGTH) == output, machine.text()
        assert size == len(short.transitions) == len(set(used))
        assert len(output) < LENGTH or short.states == len({state for state, _ in used})


def test_comments_line_ends_and_the_order_of_states_mean_nothing():
    task = jaxevo.load_task("sequence", target="ACCA", alphabet="AC")
    untidy = "\ufeff# Mine\r\nsda AC\r\n\r\nstart A # first\r\nstate 2\r\nC->2 AA\r\n\tA -> 1 A\r\nstate 1\r\n"
    assert jaxevo.texts(jaxevo.parse([untidy + "A -> 2 CA\r\nC -> 1 C"], task), task) == [EXAMPLE]


@pytest.mark.parametrize(
    ("old", "new", "mention"),
    [
        ("sda AC", "sda", "line 1"),
        ("sda AC", "sda A", "line 1.*2 to 32"),
        ("sda AC", "sda ACA", "line 1.*different"),
        ("sda AC", f"sda {SYMBOLS}6", "line 1.*2 to 32"),
        ("sda AC", "sda ACX", "line 1.*'X'"),
        ("start A\n", "", "no start"),
        ("start A", "start G", "line 2.*'G'"),
        ("start A", "start A\nstart C", "line 3.*twice"),
        ("state 1\n", "", "line 3.*state 1"),
        ("state 2", "state 1", "line 6.*twice"),
        ("2 CA", "3 CA", "line 4.*3"),
        ("2 CA", "2 CAC", "line 4.*one or two"),
        ("2 CA", "2 CG", "line 4.*'G'"),
        ("2 CA", "2", "line 4"),
        ("C -> 1", "A -> 1", "line 5.*already"),
    ],
)
def test_a_malformed_text_is_refused_with_its_line(old, new, mention):
    with pytest.raises(jaxevo.InputError, match=mention):
        jaxevo.parse([EXAMPLE.replace(old, new)], dna())


@cache
def dna():
    return jaxevo.load_task("sequence", target="GATTAC" * (LENGTH // 6))


def genome(**settings):
    return jaxevo.load_genome("sda", dna(), states=STATES, **settings)


def bred(operator, turn, *parents):
    return jax.jit(jax.vmap(operator))(
        jaxevo.random.split_array(jaxevo.random.from_bits(np.uint32(turn)), BROOD), *parents
    )


def machines_of(programs):
    """Every operator must leave an automaton complete."""
    machines = list(map(reference.parse, jaxevo.texts(programs, dna())))
    assert {(machine.states, len(machine.transitions)) for machine in machines} == {(STATES, 4 * STATES)}
    return machines


@cache
def parents():
    programs = bred(genome().random, 1)
    return programs, machines_of(programs)


def changes(operator, *more):
    """For each mutant: whether its start changed, and the places whose target and whose response did."""
    programs, machines = parents()
    found = []
    for old, new in zip(machines, machines_of(bred(operator, 2, programs, *more)), strict=True):
        pairs = [(place, was, new.transitions[place]) for place, was in old.transitions.items()]
        found.append((old.start != new.start, *({place for place, a, b in pairs if a[n] != b[n]} for n in (0, 1))))
    return found


def test_random_automata_are_uniform():
    transitions = [transition for machine in parents()[1] for transition in machine.transitions.values()]
    for values, kinds in [
        ([machine.start for machine in parents()[1]], 4),
        ([target for target, _ in transitions], STATES),
        ([len(response) for _, response in transitions], 2),
        ([response for _, response in transitions if len(response) == 2], 16),
    ]:
        assert list(Counter(values).values()) == pytest.approx([len(values) / kinds] * kinds, rel=0.2)


@pytest.mark.parametrize("crossover", ["two_point", "one_state"])
def test_a_crossover_swaps_a_range_of_states_and_the_start_goes_with_the_first(crossover):
    def mixed(low, high, inside, outside):
        letter = {state: inside if low <= state <= high else outside for state in range(1, STATES + 1)}
        table = {(state, read): (1 + "AC".index(letter[state]), letter[state]) for state in letter for read in "ACGT"}
        return reference.Automaton("ACGT", letter[1], STATES, table).text()

    couple = jaxevo.parse([mixed(0, 0, letter, letter) for letter in "AC"], dna())
    couple, cross = couple._replace(table=couple.table[:, :STATES]), genome(crossover=crossover).cross
    children = bred(lambda seed: cross(seed, item(couple, 0), item(couple, 1)), 3)
    found = Counter(zip(*(jaxevo.texts(child, dna()) for child in children), strict=True))
    spans = [(low, high) for low in range(1, STATES + 1) for high in range(low, STATES + 1)]
    spans = [(low, high) for low, high in spans if (low == high) == (crossover == "one_state")]
    assert set(found) == {(mixed(*span, "C", "A"), mixed(*span, "A", "C")) for span in spans}
    assert max(found.values()) < 2 * min(found.values())


@pytest.mark.parametrize(("targets", "responses"), [(2, 2), (3, 0), (0, 1), (0, 0)])
def test_the_papers_mutation_changes_so_many_targets_and_responses(targets, responses):
    space = genome(mutation="paper", target_mutations=targets, response_mutations=responses)
    starts, *changed = zip(*changes(space.mutate), strict=True)
    assert np.mean(starts) == pytest.approx(0.1 * 3 / 4, abs=0.025)
    for places, count in zip(changed, (targets, responses), strict=True):
        assert Counter(map(len, places)).most_common(1)[0][0] == max(map(len, places)) == count
        assert len(set().union(*places)) == 4 * STATES * bool(count)


def test_the_older_mutation_makes_from_one_to_so_many_changes():
    found = changes(genome(mutation="older", most_changes=3).mutate)
    counts = Counter(start + len(targets) + len(responses) for start, targets, responses in found)
    assert max(counts) == 3
    assert min(counts[1], counts[2], counts[3]) > counts[0]
    assert all(map(any, zip(*found, strict=True)))


@pytest.mark.parametrize("focus", [None, 0, 7])
def test_the_aimed_mutation_makes_one_change_in_use_and_none_past_the_focus(focus):
    found = changes(genome().mutate) if focus is None else changes(genome().mutate_at, np.full(BROOD, focus))
    for machine, (start, targets, responses) in zip(parents()[1], found, strict=True):
        assert start + len(targets) + len(responses) <= 1
        # The transition after a response of two symbols may stand in for it.
        assert targets | responses <= set(machine.run(LENGTH + 1 if focus is None else focus + 2)[1])
    assert np.mean(list(map(any, found))) > 0.7
