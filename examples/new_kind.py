"""A kind of program of your own: a decision list, whose first rule that holds gives the action.

python -m jaxevo.train task=fill genome=examples/new_kind.py genome.rules=6
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import jaxevo
from jaxevo import syntax

ACTION = 3  # A rule's first three columns are its condition.


class Rules(NamedTuple):
    rules: jax.Array  # int32[most rules, 4]. A row of zeros is no rule, since that condition never holds.

    def size(self):
        return self.rules.any(axis=1).sum()

    def text(self, world):
        names, rules = jaxevo.action_names(world), [rule for rule in np.asarray(self.rules) if rule.any()]
        lines = [f"  {syntax.condition_text(rule[:ACTION], world)} -> {names[rule[ACTION]]}\n" for rule in rules]
        return "rules\n" + "".join(lines)


def parse(lines, world):
    rules = np.zeros((max(1, len(lines) - 1), 4), np.int32)
    for place, (number, line) in enumerate(lines[1:]):
        with jaxevo.at_line(number):
            condition, _, action = map(str.strip, line.partition("->"))
            rules[place] = *syntax.parse_condition(condition, world), syntax.parse_action(action, world)
    return Rules(rules)


def act(program, memory, registers):
    """A decision list remembers nothing. The action -1 ends the run where no rule holds."""
    holds = syntax.holds(program.rules, registers)
    return memory, jnp.where(holds.any(), program.rules[jnp.argmax(holds), ACTION], -1)


jaxevo.register_kind(jaxevo.Kind("rules", Rules, parse, act, unit="rules", bounds="genome.rules"))


def genome(task, rules=8):
    """Decision lists of up to `rules` rules."""
    words = syntax.of_task(task)

    def rule(key):
        """A random rule, or half of the time none."""
        for_condition, for_action, for_presence = jax.random.split(key, 3)
        return jnp.append(words.condition(for_condition), words.action(for_action)) * jax.random.bernoulli(for_presence)

    def random(key):
        return Rules(jax.vmap(rule)(jax.random.split(key, rules)))

    def mutate(key, program):
        for_place, for_rule = jax.random.split(key)
        return Rules(program.rules.at[jax.random.randint(for_place, (), 0, rules)].set(rule(for_rule)))

    def cross(key, mother, father):
        head = (jnp.arange(rules) < jax.random.randint(key, (), 0, rules))[:, None]
        return Rules(jnp.where(head, mother.rules, father.rules)), Rules(jnp.where(head, father.rules, mother.rules))

    return jaxevo.Genome(random, mutate, cross)
