"""The iterated prisoner's dilemma by co-evolution: python -m jaxevo.train task=examples/prisoners_dilemma.py"""

import jax
import jax.numpy as jnp

import jaxevo

PAYOFF = ((3, 0, 3), (5, 1, 5), (0, 0, 0))  # By my move and theirs: cooperate, defect, or none, which earns nothing.
ROUNDS, PATIENCE = 50, 8  # The length of a match, and the steps that a program may take for one move.
OPPONENTS = [  # The fixed yardstick: cooperator, defector, tit for tat, grudger and alternator.
    "fsa\nstate 1\n always -> 1 cooperate",
    "fsa\nstate 1\n always -> 1 defect",
    "fsa\nstate 1\n R1 == 0 -> 1 cooperate\n R1 == 1 -> 1 defect",
    "fsa\nstate 1\n R1 == 0 -> 1 cooperate\n R1 == 1 -> 2 defect\nstate 2\n always -> 2 defect",
    "fsa\nstate 1\n always -> 2 cooperate\nstate 2\n always -> 1 defect",
]


class Match(jaxevo.World):
    registers = ((0, 1),)  # R1 is 1 if the other player defected in the last round.
    actions = ("cooperate", "defect")

    def reset(self, opponent, key=None):  # A case is an opponent, which is itself a program.
        return {"opponent": jaxevo.start(opponent, self, key), "moves": jnp.zeros(2, int), "points": 0, "round": 0}

    def sense(self, state):
        return (state["moves"][1:] == 1).astype(int)

    def step(self, state, mine):
        opponent, theirs = jaxevo.step(state["opponent"], state["moves"][:1] == 1, PATIENCE)
        points, moves = state["points"] + jnp.array(PAYOFF)[mine, theirs], jnp.array([mine, theirs])
        return {"opponent": opponent, "moves": moves, "points": points, "round": state["round"] + 1}

    def ended(self, state):
        return jnp.equal(state["round"], ROUNDS)


def errors(opponent, state):
    return 5 - state["points"] / ROUNDS


def round_robin(key, programs, cases):
    """Every program's errors against every program, itself included."""
    world, count = Match(), jaxevo.arrays.count(programs)

    def one_round(_, both):
        player, move = jaxevo.step(both[0], world.sense(both[1]), PATIENCE)
        return player, world.step(both[1], move)

    def match(keys, program, opponent):
        both = jaxevo.start(program, world, keys[0]), world.reset(opponent, keys[1])
        return errors(opponent, jax.lax.fori_loop(0, ROUNDS, one_round, both)[1])

    keys = jax.random.split(key, (count, count, 2))
    return jax.vmap(jax.vmap(match, (0, None, 0)), (0, 0, None))(keys, programs, programs)


def task():
    opponents = jaxevo.listed(jaxevo.parse(OPPONENTS, jaxevo.plain_task(Match.registers, Match.actions)))
    return jaxevo.Task(
        world=Match(),
        training=opponents,
        validation=opponents,
        errors=errors,
        population_errors=round_robin,
        full_score=lambda opponent: 5,  # So that a score is the mean payoff of a round.
        solvable=False,
        describe=lambda opponent, state: {"points": state["points"]},
        search={"algorithm": "generational", "population": 50, "generations": 100, "algorithm.elites": 5},
    )
