"""Every interpreter against the reference, on thousands of random programs: outputs, steps and errors."""

import dataclasses
import random
from functools import cache

import jax
import pytest

import jaxevo
from jaxevo.core import xla
from jaxevo.core.kind import kind_of
from jaxevo.evaluation.interpreter import interpret
from jaxevo.evaluation.population import finish, with_draws
from tests import reference
from tests.programs import RANDOM
from tests.support import limited

SETUPS = {
    "switch": ("fsa", "switch", {}),
    "abcd": ("fsa", "abcd", {}),
    "pack, padded": ("fsa", "pack", {"padding": 2}),
    "fill, no markers": ("fsa", "fill", {"markers": False}),
    "fill, infinite": ("fsa", "fill", {"markers": False, "infinite": True}),
    "trees, switch": ("tree", "switch", {}),
    "trees, abcd": ("tree without repeats", "abcd", {}),
    "trees, fill, no markers": ("tree", "fill", {"markers": False}),
}
PROGRAMS, LENGTHS = 601, (1, 2, 3, 5, 8, 13, 16)
# Every small limit, then limits around the interpreters' rounds and blocks. Each is tried on a slice of the programs.
LIMITS, SLICES = (*range(1, 41), 47, 48, 49, 63, 64, 65, 96, 97, 299, 300, 1001), 17


def generic(task, programs, cases):
    def observe(case, state):
        return task.errors(case, state), state

    budgets = jax.vmap(lambda case: task.steps_allowed(case, kind_of(programs).step_factor))(cases)
    seeded = with_draws(programs, jax.random.key(0))
    (errors, states), steps = interpret(task.world, observe, seeded, cases, budgets)
    return (errors, steps), states


def accelerator(task, programs, cases):
    with xla.vectorised(True):
        return finish(task, programs, cases)


def comparable(record, rules):
    """How much padding stands in for an infinite tape is the implementation's choice."""
    return record | {"output": record["output"].strip("0")} if getattr(rules, "infinite", False) else record


@cache
def experiment(setup):
    """A task, programs and cases, and the right records by limit, program and case. Limit 0 is the task's budget."""
    kind, name, settings = SETUPS[setup]
    rules, rng = dataclasses.replace(reference.TASKS[name], **settings), random.Random(setup)
    texts = [RANDOM[kind](rng, rules) for _ in range(PROGRAMS)]
    inputs, machines = [rules.word(rng, length) for length in LENGTHS], list(map(reference.parse, texts))
    chosen = {0: range(PROGRAMS)}
    if not settings.get("infinite"):  # Such a tape is laid out for one limit.
        chosen |= {limit: range(limit % SLICES, PROGRAMS, SLICES) for limit in LIMITS}
    right = {
        limit: {n: [comparable(rules.play(machines[n], text, limit), rules) for text in inputs] for n in numbers}
        for limit, numbers in chosen.items()
    }
    task = jaxevo.load_task(name, **settings)
    return rules, texts, task, jaxevo.parse(texts, task), jax.device_get(task.cases_from(inputs)), right


def rows(tree):
    leaves, structure = jax.tree.flatten(tree)
    return [structure.unflatten(row) for row in zip(*leaves, strict=True)]


@pytest.mark.parametrize("interpreter", [finish, generic, accelerator], ids=["tuned", "generic", "accelerator"])
@pytest.mark.parametrize("setup", SETUPS)
def test_random_programs_agree_with_the_reference(setup, interpreter):
    rules, texts, task, programs, cases, right = experiment(setup)
    run = jax.jit(lambda limit, programs, cases: interpreter(limited(task, limit), programs, cases))
    for limit, by_program in right.items():
        by_number = rows(jax.device_get(run(limit, programs, cases)))
        for number, wanted in by_program.items():
            found = [
                comparable(task.describe(case, state) | {"steps": steps, "errors": errors}, rules)
                for case, ((errors, steps), state) in rows((cases, by_number[number]))
            ]
            assert found == wanted, f"limit {limit}\n{texts[number]}"


def test_the_random_programs_end_in_every_way():
    rules, _, _, _, _, right = experiment("switch")
    runs = [run for runs in right[0].values() for run in runs]
    endless = [run for run in runs if run["steps"] == rules.budget(len(run["input"]))]
    assert sum(run["steps"] == 0 for run in runs) > 100
    assert sum(run["output"] == run["input"] for run in endless) > 100
    assert sum(run["output"] != run["input"] for run in endless) > 100
    assert len(runs) - len(endless) > 1000
