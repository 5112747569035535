"""A mutation of your own, for automata.

python -m jaxevo.train task=fill genome=examples/mutation.py genome.rate=0.2
"""

import jax
import jax.numpy as jnp

import jaxevo
from jaxevo.genomes import fsa


def genome(task, rate=0.3):
    """The bundled automata. A share `rate` of the mutations gives one transition a new target and a new action."""
    usual = jaxevo.load_genome("fsa", task)
    actions = len(jaxevo.action_names(task.world))

    def mine(key, program):
        for_choice, for_usual, for_place, for_target, for_action = jax.random.split(key, 5)
        states, slots, _ = program.transitions.shape
        free = (jnp.arange(slots) >= program.frozen[:, None]) & (jnp.arange(slots) < program.counts[:, None])
        place = jax.random.categorical(for_place, jnp.where(free, 0, -jnp.inf).ravel())
        state, slot = jnp.unravel_index(place, (states, slots))
        target = jax.random.randint(for_target, (), 0, program.states, jnp.int16)
        action = jax.random.randint(for_action, (), 0, actions, jnp.int16)
        rows = program.transitions.at[state, slot, fsa.TARGET].set(target).at[state, slot, fsa.ACTION].set(action)
        return jax.lax.cond(
            jax.random.bernoulli(for_choice, rate) & free.any(),
            lambda: program._replace(transitions=rows),
            lambda: usual.mutate(for_usual, program),
        )

    return usual._replace(mutate=mine)
