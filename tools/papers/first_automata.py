"""The automata of the FSA paper's `switch` presets, but with a first population of the smallest or the largest."""

from jax import Array

from jaxevo import Genome, Task, config, one_of
from jaxevo.config import loading
from jaxevo.genomes import fsa


def genome(task: Task, first: str = "smallest") -> Genome:
    """The smallest automaton has one state and one transition, and the largest has all that the bounds allow."""
    one_of("genome.first", first, ("smallest", "largest"))
    preset = config.compose({"experiment": "fsa_switch"})
    full = {f"genome.min_{bound}": preset["genome"][bound] for bound in ("states", "transitions")}
    largest = loading.build_genome(config.override(preset, full), task).random

    def smallest(key: Array) -> fsa.FSA:
        rows, counts, states, frozen = largest(key)
        return fsa.tidy(fsa.FSA(rows.at[..., fsa.TARGET].set(0), (0 * counts).at[0].set(1), 0 * states + 1, frozen))

    return loading.build_genome(preset, task)._replace(random=smallest if first == "smallest" else largest)
