"""Measure policy-gradient refinement against the same search without it, at equal evaluations.

    python -m tools.refinement [--runs 20] [--seed 0]

The task is one where chance helps. In a corridor, some cells swap the meaning of the two moves, and a robot with one
state senses only a cell's colour, which several cells share. Any fixed choice for a colour walks back and forth for
ever; the best program draws, with other odds for each colour. A bundled task that wants no chance stands beside it.
"""

import argparse
import statistics

import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import stats

import jaxevo
from jaxevo.search.refinement import DRAWS

COLOURS, CELLS, BUDGET = 6, 24, 400
POPULATION, ELITES, STEPS, GENERATIONS = 40, 2, 5, (25, 100)


class Corridor(jaxevo.World):
    registers = ((0, COLOURS - 1),)
    actions = ("one", "other")

    def __init__(self) -> None:
        # Of each colour's cells, one goes against the others.
        order = np.random.default_rng(0).permutation(CELLS)
        self.colours = jnp.asarray(order % COLOURS)
        self.forward = jnp.asarray((order % COLOURS + (order < COLOURS)) % 2)

    def reset(self, case: Array) -> tuple[Array, Array]:
        return jnp.int32(0), jnp.int32(0)  # The cell, and the moves so far.

    def sense(self, state: tuple[Array, Array]) -> Array:
        return self.colours[state[0]][None]

    def step(self, state: tuple[Array, Array], action: Array) -> tuple[Array, Array]:
        return jnp.maximum(state[0] + jnp.where(action == self.forward[state[0]], 1, -1), 0), state[1] + 1

    def ended(self, state: tuple[Array, Array]) -> Array:
        return state[0] == CELLS


def corridor() -> jaxevo.Task:
    """The errors are the moves to the far end; short of it, the whole budget and the cells that are left."""

    def errors(_: Array, state: tuple[Array, Array]) -> Array:
        return jnp.where(state[0] == CELLS, state[1], BUDGET + 10 * (CELLS - state[0]))

    def repeats(count: int) -> jaxevo.Sampler:
        return jaxevo.Sampler(count, lambda key, index: index)

    vocabulary = jaxevo.Vocabulary(actions="one,other")
    return jaxevo.Task(
        Corridor(), repeats(16), repeats(1000), errors, lambda _: BUDGET, solvable=False, vocabulary=vocabulary
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    common = {"genome": "weighted", "shrink": 0, **vars(parser.parse_args())}
    small = {"population": POPULATION, "algorithm.elites": ELITES, "algorithm.restart": 0, "algorithm.mutations": 2}
    small |= {
        "algorithm": "generational",
        "genome.states": 1,
        "genome.transitions": 2 * COLOURS + 4,
        "genome.alter_weight": 0.5,
    }
    print("| Task | Measure | Without | With | Mann-Whitney p |\n|---|---|---|---|---|")
    task, each = corridor(), POPULATION + ELITES * STEPS * DRAWS
    for generations in GENERATIONS:
        plain = jaxevo.evolve(task, generations=generations * each // POPULATION, **small, **common)
        refined = jaxevo.evolve(task, generations=generations, **small, **common, **{"algorithm.refine": STEPS})
        losses = ([run.loss for run in result.runs] for result in (plain, refined))
        _row("corridor", f"errors after {generations * each:,} evaluations", *losses)
    tapes = [
        jaxevo.evolve("switch", **common, **{"task.symbols": 3, "algorithm.refine": steps}) for steps in (0, STEPS)
    ]
    _row("3-symbol `switch`", "evaluations", *([run.evaluations for run in result.runs] for result in tapes))


def _row(task: str, measure: str, plain: list, refined: list) -> None:
    medians = " | ".join(f"{statistics.median(values):,.5g}" for values in (plain, refined))
    print(f"| {task} | median {measure} | {medians} | {stats.mannwhitneyu(plain, refined).pvalue:.2g} |", flush=True)


if __name__ == "__main__":
    main()
