"""A task: a world, where its cases come from, and the errors of a finished run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.core import arrays
from jaxevo.core.checks import MAX_INT32, InputError
from jaxevo.core.world import Case, State


class Sampler(NamedTuple):
    """A set of `size` cases. `draw(key, index)` makes one, so edge cases can have indices of their own."""

    size: int
    draw: Callable[[Array, Array], Case]
    fixed: bool = False  # The key plays no part.

    def sample(self, key: Array, indices: Array | None = None) -> Case:
        """The whole set, or the cases at `indices`, stacked."""
        numbers = jnp.arange(self.size) if indices is None else indices
        return arrays.batch_map(lambda index, key: self.draw(jax.random.fold_in(key, index), index), numbers, key)


def listed(cases: Case) -> Sampler:
    """A fixed set of cases: a list of them, or arrays with a row for each."""
    if isinstance(cases, list | range) and cases:
        try:
            cases = jax.tree.map(lambda *items: np.stack(items), *cases)
        except ValueError:
            raise InputError("listed takes cases that all have the same parts and shapes") from None
    rows = {np.shape(leaf)[:1] for leaf in jax.tree.leaves(cases)}
    if len(rows) != 1 or rows & {(), (0,)}:
        raise InputError("listed takes a list of one or more cases, or arrays that all have a row for each case")
    return Sampler(arrays.count(cases), lambda _, index: arrays.at(cases, index), fixed=True)


class Guide(NamedTuple):
    """What `anneal` follows in place of the errors, where a task knows a better signal. Results report the errors."""

    loss: Array  # float32[], lower is better
    focus: Array  # int32[], the place of the first mistake, for mutations to aim at


class Descriptor(NamedTuple):
    """One side of a program's behaviour, along which `map_elites` and `novelty` spread their search.

    A program's value is the mean of `measure` over the cases. One outside the range counts as at its nearer end.
    """

    name: str
    low: float
    high: float
    measure: Callable[[Case, State], Array] | Literal["states", "steps"]  # Or the states used; the share of the budget.
    bins: int | None = None  # The most cells that an archive has along it.


class Vocabulary(NamedTuple):
    """What a search may write; a given program may use anything. Each is `all` or a list, such as `R1,R3`."""

    registers: str = "all"
    relations: str = "all"  # ==, !=, <, >, <=, >=, always; or eq, ne, lt, gt, le, ge
    constants: str = "all"  # Each register's own range, or one such as 0..3.
    actions: str = "all"  # `write` stands for write0, write1, ...


@dataclass(frozen=True, eq=False)
class Task:
    world: Any  # A `World`, or a `Stream` for self-driving automata.
    training: Sampler  # What a generation is selected on.
    validation: Sampler  # What a program must pass without an error to count as a solution.
    errors: Callable[[Case, State], Array]  # One number, zero when the case is solved.
    budget: Callable[[Case], Array | int] = lambda case: 1000  # An automaton's steps for a case.
    max_steps: int | None = None  # Replaces `budget`, for every kind of program.

    test: Sampler | None = None  # Held-out cases. They judge the program shown, and play no part in picking it.
    full_score: Callable[[Case], Array | float] = lambda case: 0  # The score is this minus the errors.
    solvable: bool = True  # If not, zero errors mean nothing special, and a run uses all its generations.
    guide: Callable[[Case, State], Guide] | None = None
    descriptors: Sequence[Descriptor] = ()  # By default a string's composition; else the states used and the steps.
    problems: Sequence[str] = ()  # If given, these name the listed cases, and each case gets runs of its own.
    hopeless: str = ""  # Why no search should be started, if programs can still be replayed.
    minimize: bool = False  # After a solution, search for one with fewer states.
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    search: Mapping[str, Any] = field(default_factory=dict)  # Its own defaults, as under `search:` in a task's YAML.

    # Figures to report of a run's final program, by name. It is called on the host with a population of one.
    metrics: Callable[[Any], dict[str, float]] | None = None
    read: Callable[[Sequence[str]], Case] | None = None  # Stacked cases from a user's inputs.
    describe: Callable[[Case, State], dict[str, Any]] = lambda case, state: {}  # For `replay`, on NumPy arrays.
    layout: Callable[[dict[str, Any]], str] = lambda record: "  ".join(f"{k} {v}" for k, v in record.items())
    read_file: Callable[[str], list[tuple[int, str]]] | None = None  # From a file's text to each line number and input.

    # A lower budget that training tries first. A program that is wrong only where this cuts it off gets `budget`.
    quick_budget: Callable[[Case], Array | int] | None = None
    # If false, training accepts a run that is right only at the step where it is cut off. Validation never does.
    strict_training: bool = True
    population_errors: Callable[[Array, Any, Case], Any] | None = None

    def __post_init__(self) -> None:
        if self.population_errors:  # Restarts wait for the best loss to fall, which says nothing of such errors.
            object.__setattr__(self, "search", {"algorithm.restart": 0, **self.search})
        if jnp.result_type(int) != jnp.int32:
            raise InputError("jaxevo packs programs into 32-bit integers; turn jax_enable_x64 off to use it")

    @property
    def problem_count(self) -> int:
        """Run i works on problem i modulo this."""
        return max(1, len(self.problems))

    def cases_of(self, sampler: Sampler, key: Array, problem: Array, indices: Array | None = None) -> Case:
        """`sampler.sample`, or just one problem's case if each has runs of its own."""
        return sampler.sample(key, problem[None] if self.problems else indices)

    def size_of(self, sampler: Sampler) -> int:
        return 1 if self.problems else sampler.size

    def cases_from(self, inputs: Sequence[str]) -> Case:
        """Stacked cases from their text form, such as `["1002030", "30010"]`."""
        if self.read is None:
            raise InputError("this task takes no inputs; leave them out to run its own cases")
        if isinstance(inputs, str) or not inputs or not all(isinstance(text, str) for text in inputs):
            raise InputError("inputs must be a list of one or more strings")
        return self.read(inputs)

    def steps_allowed(self, case: Case, factor: int = 1) -> Array:
        """The step limit, int32[], for a kind of program that gets `factor` times an automaton's budget."""
        if self.max_steps is not None:
            return jnp.int32(self.max_steps)
        return jnp.minimum(self.budget(case), MAX_INT32 // factor).astype(jnp.int32) * factor
