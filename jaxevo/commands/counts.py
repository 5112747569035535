"""A program's graph, marked with how often each of its transitions fires."""

import jax
import numpy as np

from jaxevo.commands.files import Source, task_for
from jaxevo.core.checks import InputError, prefixed
from jaxevo.core.genome import members, parse
from jaxevo.core.kind import kind_of
from jaxevo.core.listing import Edge, Graph
from jaxevo.evaluation.firing import can_count, mean_counts
from jaxevo.exporting.listing import listing
from jaxevo.outside.session import session


def counted_graph(source: Source) -> Graph:
    """The counts are means over the validation cases of the source's task."""
    config = source.config or {}
    with session():
        task = task_for(config, str(source.path), source.text)
        with prefixed(f"{source.path}, "):
            (program,), graph = members(parse([source.text], task)), listing(source.text, task.world).graph()
    if not can_count(task, program):
        cause = "a world outside JAX" if kind_of(program).fired else f"a {kind_of(program).name} program"
        raise InputError(f"counts=true cannot follow the runs of {cause}")
    key = jax.random.key(config["seed"])
    counts = np.asarray(jax.jit(lambda one: mean_counts(task, key, one, task.validation.sample(key)))(program))

    def marked(edge: Edge) -> Edge:
        times = np.format_float_positional(counts[[*edge.parts]].sum(), 3, fractional=False, trim="-")
        return edge._replace(label=f"{edge.label} [{times}]".lstrip()) if edge.parts else edge

    caption = "; ".join(filter(None, (graph.caption, f"[times in a run, the mean of {task.validation.size:,}]")))
    return graph._replace(edges=[*map(marked, graph.edges)], caption=caption)
