"""jaxevo's random automata, crossover and mutations, on Python lists. They edit in place, as DEAP's operators do."""

import random
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from typing import Any

from tools.benchmark.peers.fsa import ACTIONS, MARKER, SIGNS, WRITE, Automaton, Relation, Transition, always

TARGET, ACTION = 2, 3  # Places in a transition.
_ATTEMPTS = 4  # A mutation that cannot apply is replaced by another at most three times.
_RELATIONS = dict(zip(("eq", "ne", "lt", "gt", "le", "ge", "always"), (*SIGNS.values(), always), strict=True))


class Variation:
    """The settings of configs/genome/fsa.yaml. Each mutation returns whether it could apply."""

    def __init__(
        self,
        symbols: int,
        *,
        min_states: int,
        states: int,
        min_transitions: int,
        transitions: int,
        mutation_weights: Mapping[str, float],
        shuffle: float,
        relation_weights: Mapping[str, float],
        action_weights: Mapping[str, float],
    ) -> None:
        self.symbols, self.min_states, self.states = symbols, min_states, states
        self.min_transitions, self.transitions = min_transitions, transitions
        actions = ACTIONS[: WRITE + symbols + 1]
        self._action = _wheel(range(len(actions)), [action_weights.get(name, 1) for name in actions])
        self._relation = _wheel(
            list(_RELATIONS.values()), [relation_weights.get(name, name == "eq") for name in _RELATIONS]
        )
        edit = (1 - shuffle) / 4
        shares = {
            self.change_action: ("change", edit),
            self.change_target: ("change", edit / 2),
            self.follow_target: ("change", edit / 2),
            self.change_condition: ("change", edit),
            self.split_transition: ("change", edit),
            self.shuffle_state: ("change", shuffle),
            self.exchange_states: ("exchange", 1),
            self.insert_transition: ("insert", 1 / 2),
            self.insert_state: ("insert", 1 / 2),
            self.remove_transition: ("remove", 1 / 2),
            self.remove_state: ("remove", 1 / 2),
            self.replace_all: ("replace", 1),
        }
        self.weights = [mutation_weights.get(family, 1) * share for family, share in shares.values()]
        self._mutation = _wheel(list(shares), self.weights)

    def random(self) -> Automaton:
        states = random.randint(self.min_states, self.states)
        return [self._row(states, self.min_transitions, self.transitions) for _ in range(states)]

    def mutate(self, automaton: Automaton, most: int) -> tuple[Automaton]:
        for _ in range(random.randint(1, most)):
            any(self._mutation()(automaton) for _ in range(_ATTEMPTS))
        return (automaton,)

    def cross(self, mother: Automaton, father: Automaton) -> tuple[Automaton, Automaton]:
        """The parents trade random sets of states, and each keeps its start."""
        given = random.randint(min(1, len(mother) - 1), len(mother) - 1)
        fewest = given - min(len(mother) - self.min_states, self.states - len(father))
        most = given + min(self.states - len(mother), len(father) - self.min_states)
        returned = random.randint(max(fewest, 0), min(most, len(father) - 1))
        hers = sorted(random.sample(range(1, len(mother)), given))
        his = sorted(random.sample(range(1, len(father)), returned))
        mother[:], father[:] = _graft(mother, hers, father, his), _graft(father, his, mother, hers)
        return mother, father

    def change_action(self, automaton: Automaton) -> bool:
        return _edit(automaton, lambda old: (*old[:ACTION], self._action()))

    def change_target(self, automaton: Automaton) -> bool:
        return _edit(automaton, lambda old: _leading(old, random.randrange(len(automaton))))

    def follow_target(self, automaton: Automaton) -> bool:
        return _edit(automaton, lambda old: _leading(old, random.choice(automaton[old[TARGET]] or [old])[TARGET]))

    def change_condition(self, automaton: Automaton) -> bool:
        return _edit(automaton, lambda old: (*self._condition(), *old[TARGET:]))

    def split_transition(self, automaton: Automaton) -> bool:
        def split(old: Transition) -> Transition:
            count = max(1, self.min_transitions)
            first, *rest = self._row(len(automaton) + 1, count, count)
            automaton.append([_leading(first, old[TARGET]), *rest])
            return _leading(old, len(automaton) - 1)

        return len(automaton) < self.states and _edit(automaton, split)

    def shuffle_state(self, automaton: Automaton) -> bool:
        if rows := [row for row in automaton if len(row) > 1]:
            random.shuffle(random.choice(rows))
        return bool(rows)

    def exchange_states(self, automaton: Automaton) -> bool:
        if len(automaton) < 2:
            return False
        one, other = random.sample(range(len(automaton)), 2)
        automaton[:] = _retargeted(automaton, lambda target: {one: other, other: one}.get(target, target))
        return True

    def insert_transition(self, automaton: Automaton) -> bool:
        return self._insert(automaton, self._transition(len(automaton)))

    def insert_state(self, automaton: Automaton) -> bool:
        if (new := len(automaton)) == self.states:
            return False
        if not self._insert(automaton, _leading(self._transition(new), new)):
            _edit(automaton, lambda old: _leading(old, new))
        automaton.append(self._row(new + 1, max(1, self.min_transitions), self.transitions))
        return True

    def remove_transition(self, automaton: Automaton) -> bool:
        if rows := [row for row in automaton if len(row) > self.min_transitions]:
            row = random.choice(rows)
            del row[random.randrange(len(row))]
        return bool(rows)

    def remove_state(self, automaton: Automaton) -> bool:
        if len(automaton) <= self.min_states:
            return False
        gone, left = random.randrange(1, len(automaton)), len(automaton) - 1
        del automaton[gone]
        automaton[:] = _retargeted(automaton, lambda old: random.randrange(left) if old == gone else old - (old > gone))
        return True

    def replace_all(self, automaton: Automaton) -> bool:
        automaton[:] = self.random()
        return True

    def _condition(self) -> tuple[Relation, int]:
        relation = self._relation()
        return relation, 0 if relation is always else random.randint(MARKER, self.symbols)

    def _transition(self, states: int) -> Transition:
        return *self._condition(), random.randrange(states), self._action()

    def _row(self, states: int, fewest: int, most: int) -> list[Transition]:
        return [self._transition(states) for _ in range(random.randint(fewest, most))]

    def _insert(self, automaton: Automaton, transition: Transition) -> bool:
        if rows := [row for row in automaton if len(row) < self.transitions]:
            row = random.choice(rows)
            row.insert(random.randint(0, len(row)), transition)
        return bool(rows)


def variation_of(config: Mapping[str, Any]) -> Variation:
    """The operators that jaxevo's settings for `switch` describe."""
    genome = {key: value for key, value in config["genome"].items() if key not in ("name", "_target_", "_traced_")}
    return Variation(config["task"]["symbols"], **genome)


def _wheel(choices: Sequence, weights: Sequence[float]) -> Callable:
    edges = list(accumulate(weights))
    return lambda: random.choices(choices, cum_weights=edges)[0]


def _edit(automaton: Automaton, change: Callable[[Transition], Transition]) -> bool:
    """Change a random transition, if there is one."""
    if places := [(row, slot) for row in automaton for slot in range(len(row))]:
        row, slot = random.choice(places)
        row[slot] = change(row[slot])
    return bool(places)


def _leading(transition: Transition, target: int) -> Transition:
    return *transition[:TARGET], target, transition[ACTION]


def _retargeted(rows: Automaton, renumber: Callable[[int], int]) -> Automaton:
    return [[_leading(transition, renumber(transition[TARGET])) for transition in row] for row in rows]


def _graft(host: Automaton, given: list[int], donor: Automaton, taken: list[int]) -> Automaton:
    """The host's remaining states, then the donor's. A lost target is projected onto the other parent's states."""
    kept = [state for state in range(len(host)) if state not in given]
    stay, come = range(len(kept)), range(len(kept), len(kept) + len(taken))

    def part(parent: Automaton, states: list[int], places: range, elsewhere: range) -> Automaton:
        numbers = dict(enumerate(random.choices(elsewhere, k=len(parent)))) | dict(zip(states, places, strict=True))
        return _retargeted([parent[state] for state in states], numbers.__getitem__)

    return part(host, kept, stay, come or stay) + part(donor, taken, come, stay)
