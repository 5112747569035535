"""With the defaults, seeded searches solve each task, and what they call solved is right."""

import random

import pytest

import jaxevo
from tests import reference

# For each task and genome, the size of an answer written by hand.
SEARCHES = [("switch", "fsa", 20), ("fill", "fsa", 2), ("abcd", "fsa", 8), ("pack", "fsa", 10)]


@pytest.mark.parametrize(("name", "genome", "by_hand"), SEARCHES)
def test_the_defaults_solve(name, genome, by_hand):
    result, rules = jaxevo.evolve(name, genome=genome, seed=0, runs=3), reference.TASKS[name]
    solved = [run for run in result.runs if run.solved]
    assert len(solved) >= 2
    for run in solved:
        machine = reference.parse(run.program)
        assert (run.score, run.size, run.validation.failed) == (0, machine.size, 0)
        assert run.validation.cases >= 1000
        wrong = [text for text in rules.inputs(random.Random(0), 150) if rules.play(machine, text)["errors"]]
        assert wrong == [], run.program
    assert reference.parse(result.best).size == min(run.size for run in solved) <= 1.5 * by_hand
