"""The bundled tasks draw the cases that the specification describes."""

import re

import jax
import pytest

import jaxevo
from tests import reference
from tests.support import item

# What every input looks like, and edge cases that validation must hold.
WORDS = {
    "switch": ("[1-4][0-4]*", ["1", "4", "10", "40+", "1{400,}", "[1-4]0{100,}.*"]),
    "fill": ("[01]+", ["0", "1", "0{400,}", "1{400,}", "(01){200,}0?"]),
    "pack": ("[01]+", ["0", "1", "101", "0{80,}", "1{80,}", "(01){40,}0?"]),
    "abcd": ("1+", ["1", "11", "111", "1111", "11111"]),
}


def words_of(task, sampler, *seeds):
    sample, found = jax.jit(sampler.sample), []
    for seed in seeds:
        cases = jax.device_get(sample(jax.random.key(seed)))
        tapes = jax.device_get(jax.jit(jax.vmap(task.world.reset))(cases))
        found.append([task.describe(*item((cases, tapes), index))["input"] for index in range(sampler.size)])
    return found


@pytest.mark.parametrize("name", WORDS)
def test_validation_is_fresh_legal_and_holds_the_edge_cases(name):
    task, (legal, edges) = jaxevo.load_task(name), WORDS[name]
    words, again, others = words_of(task, task.validation, 0, 0, 1)
    assert words == again != others
    assert len(words) >= 1000
    assert max(map(len, words)) == reference.TASKS[name].longest
    assert [word for word in words if not re.fullmatch(legal, word)] == []
    assert [edge for edge in edges if not any(re.fullmatch(edge, word) for word in words)] == []


@pytest.mark.parametrize("name", WORDS)
def test_training_words_are_legal_and_of_the_lengths_asked_for(name):
    task = jaxevo.load_task(name, cases=200, min_length=3, max_length=9)
    words, others = words_of(task, task.training, 0, 1)
    assert words != others
    assert set(map(len, words)) == set(range(3, 10))
    assert all(re.fullmatch(WORDS[name][0], word) for word in words)


@pytest.mark.parametrize("name", WORDS)
def test_registers_and_actions(name):
    world, rules = jaxevo.load_task(name).world, reference.TASKS[name]
    assert list(world.registers) == rules.registers
    assert {"nop", "done", *world.actions} == set(rules.actions)


@pytest.mark.parametrize("inputs", [["1040"], ["10", ""], ["1 0"], ["1\u0660"], [], "10", [10]])
def test_inputs_outside_the_task_are_refused(inputs):
    with pytest.raises(jaxevo.InputError):
        jaxevo.load_task("switch", symbols=3).cases_from(inputs)
