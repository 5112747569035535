"""The bundled tasks draw the cases that the specification describes."""

import re

import jax
import numpy as np
import pytest

import jaxevo
from jaxevo.config import compose
from jaxevo.core.parameters import combine, partition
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
    assert world.registers == rules.registers
    assert {"nop", "done", *world.actions} == set(rules.actions)


@pytest.mark.parametrize("inputs", [["1040"], ["10", ""], ["1 0"], ["1\u0660"], [], "10", [10]])
def test_inputs_outside_the_task_are_refused(inputs):
    with pytest.raises(jaxevo.InputError):
        jaxevo.load_task("switch", symbols=3).cases_from(inputs)


@pytest.mark.parametrize(
    ("name", "fixed"),
    [(name, {"formula": "paper"}) for name in WORDS] + [(name, {}) for name in ("find_target", "dock")],
)
def test_traced_settings_change_the_arguments_and_not_the_code(name, fixed):
    def traced(**settings):
        task = jaxevo.load_task(name, **fixed, **settings)
        numbers, static = partition((task.training.draw, task.errors))

        def errors(numbers):
            draw, errors = combine(numbers, static)
            case = draw(jax.random.key(0), jax.numpy.int32(0))
            return case, errors(case, task.world.reset(case))

        return jax.jit(errors).lower(numbers).as_text(), numbers

    (code, numbers), section = traced(), compose({"task": name})["task"]
    changed = {key: section[key] + 1 if isinstance(section[key], int) else 0.125 for key in section["_traced_"]}
    other_code, other_numbers = traced(**changed)
    assert other_code == code
    differing = [new for old, new in zip(numbers, other_numbers, strict=True) if not np.array_equal(old, new)]
    assert sorted(differing) == sorted(changed.values())


@pytest.mark.parametrize(("name", "max_length", "longest"), [("pack", 120, 120), ("fill", 600, 600), ("fill", 9, 500)])
def test_validation_has_words_as_long_as_training(name, max_length, longest):
    task = jaxevo.load_task(name, max_length=max_length)
    assert jax.eval_shape(task.validation.sample, jax.random.key(0)).cells.shape[1] == longest + 4


def test_a_rule_that_looks_ahead_needs_the_words_length():
    def reversing(wanted):
        return jaxevo.tape_task(symbols=2, letters=(0, 1), wanted=wanted, usual_word=None, markers=False)

    with pytest.raises(jaxevo.InputError, match=r"wanted\(word, length\)"):
        reversing(lambda word: word[::-1])
    case = reversing(lambda word, length: jax.numpy.roll(word[::-1], length)).cases_from(["10111"])
    assert case.wanted[0, case.start[0] :][:5].tolist() == [1, 1, 1, 0, 1]
