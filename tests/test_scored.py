"""Tasks with a noisy score and no solution: luck neither wins nor is reported, and nothing restarts."""

import dataclasses
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxevo
from jaxevo.runs.schedule import finalists
from jaxevo.search.validation import ValidationResult
from tests import toy

BETS = 12


class Casino(jaxevo.World):
    """The state is the bet that was made."""

    registers, actions = ((0, 1),), tuple(f"bet{number}" for number in range(BETS))

    def reset(self, case):
        return jnp.int32(0)

    def sense(self, state):
        return jnp.zeros(1, jnp.int32)

    def step(self, state, action):
        return action


class Bet(toy.Number):
    def text(self, world):
        return f"bet {self.digits[0]}\n"


jaxevo.register_kind(
    jaxevo.Kind(
        "bet", Bet, lambda lines, _: Bet(np.int32(lines[0][1].split()[1:])), lambda bet, *_: (0, 2 + bet.digits[0])
    )
)


def any_bet(key, *_):
    return Bet(jaxevo.random.below(key, BETS)[None])


def errors(luck, state):
    """Bet 0 loses nothing. Any other loses 1 on average, but one of them nearly always wins on a single case."""
    return jnp.where(state == 0, 0, 1 + 4 * luck[state])


def cases(count):
    return jaxevo.Sampler(count, lambda key, _: jax.random.normal(key, (BETS,)))


BET = jaxevo.Descriptor("bet", -0.5, BETS - 0.5, lambda _, state: state, BETS)
TASK = jaxevo.Task(Casino(), cases(1), cases(1024), errors, max_steps=1, solvable=False, descriptors=[BET])


@pytest.mark.parametrize(
    "settings",
    [
        {"algorithm": "lexicase"},
        {"algorithm": "anneal", "algorithm.moves": 20},
        {"algorithm": "steady_state", "algorithm.events": 50},
        {"algorithm": "map_elites", "algorithm.cells": BETS},
    ],
    ids=lambda settings: settings["algorithm"],
)
def test_the_sure_bet_wins_although_a_gambler_leads_nearly_every_generation(settings, tmp_path):
    # On one case, every chain of `anneal` ends every generation on that case's lucky bet.
    task = dataclasses.replace(TASK, training=cases(16)) if settings["algorithm"] == "anneal" else TASK
    result = jaxevo.evolve(
        task, genome=jaxevo.Genome(any_bet, any_bet), population=60, generations=50, runs=3, out=tmp_path, **settings
    )
    history = jaxevo.load_run(tmp_path).history
    assert (history["fitness/best"] > 0).mean() > 0.5
    assert [run.score for run in result.runs] == [0, 0, 0]
    assert not history.get("generational/restarted", history["run"] * 0).any()
    for elite in tmp_path.glob("elites/run-000/*.txt"):
        score = float(re.search(r"score (\S+)", elite.read_text())[1])
        assert score == pytest.approx(0 if elite.stem == "cell-01" else -1, abs=0.5)


def test_nan_never_wins_and_each_program_is_validated_once():
    class Stage:
        seen = []

        def validate(self, run, attempt, program, tolerance):
            self.seen.append(number := int(program.digits[0]))
            return ValidationResult(1, 1, number or float("nan"), 0)

    programs = [toy.Number(np.int32([number])) for number in (0, 7, 5, 7)]
    assert finalists.best(Stage(), 0, 0, programs).verdict.errors == 5
    assert Stage.seen == [0, 7, 5]


@pytest.mark.parametrize(
    ("solvable", "given", "patience"), [(True, {}, 40), (False, {}, 0), (False, {"restart": 9}, 9)]
)
def test_a_task_with_only_a_score_restarts_only_if_asked(solvable, given, patience):
    genome = jaxevo.load_genome("fsa", dataclasses.replace(TASK, solvable=solvable))
    assert jaxevo.load_algorithm("lexicase", genome, 4, **given).init(jax.random.key(0)).watch.patience == patience
