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

FEW_CASES = 32  # Other sizes in compiled code follow from that of so small a validation set, so it is not padded.


class Sampler(NamedTuple):
    """A set of cases, given by a function that makes one. For cases that you already have, use `listed`.

    Attributes:
        size: How many cases the set has.
        draw: `(key, index) -> case`, a JAX function that makes one case: a pytree of arrays of fixed shapes. `index` is
            int32[], from 0 to `size - 1`, so edge cases can have indices of their own.
        fixed: Whether `draw` ignores its key, so that every sample is the same.
    """

    size: int
    draw: Callable[[Array, Array], Case]
    fixed: bool = False

    def sample(self, key: Array, indices: Array | None = None) -> Case:
        """Draw the whole set, or the cases at `indices: int32[n]`. Each array of the result has a row for each case."""
        numbers = jnp.arange(self.size) if indices is None else indices
        return arrays.batch_map(lambda index, key: self.draw(jax.random.fold_in(key, index), index), numbers, key)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Rows:
    """The `draw` of `listed(cases, traced=True)`. The cases are repeated up to a power of two."""

    cases: Case
    count: Any  # int32[], without the repeats.

    def __call__(self, key: Array, index: Array) -> Case:
        return arrays.at(self.cases, index)


def listed(cases: Case, traced: bool = False) -> Sampler:
    """Make a `Sampler` that always gives the same cases.

    Args:
        cases: A list of cases that all have the same parts and shapes, or a pytree of arrays with a row for each case.
        traced: Whether a search passes them to its compiled code as arguments, as `bind` does with numbers. They
            are otherwise constants within that code.

    >>> listed([3, 5]).sample(jax.random.key(0)).tolist()
    [3, 5]
    """
    if isinstance(cases, list | range) and cases:
        try:
            cases = jax.tree.map(lambda *items: np.stack(items), *cases)
        except ValueError:
            raise InputError("listed takes cases that all have the same parts and shapes") from None
    rows = {np.shape(leaf)[:1] for leaf in jax.tree.leaves(cases)}
    if len(rows) != 1 or rows & {(), (0,)}:
        raise InputError("listed takes a list of one or more cases, or arrays that all have a row for each case")
    if traced:
        order = np.arange(arrays.padded(count := arrays.count(cases))) % count
        return Sampler(count, Rows(jax.tree.map(lambda leaf: np.asarray(leaf)[order], cases), np.int32(count)), True)
    return Sampler(arrays.count(cases), lambda _, index: arrays.at(cases, index), fixed=True)


class Guide(NamedTuple):
    """What `anneal` follows in place of the errors, where a task knows a better signal. `Task.guide` returns one.

    Results still report the errors.

    Attributes:
        loss: float32[], lower is better.
        focus: int32[], the place of the first mistake, at which a genome's `mutate_at` aims.
    """

    loss: Array
    focus: Array


class Descriptor(NamedTuple):
    """One number that describes a program's behaviour, along which `map_elites` and `novelty` spread their search.

    Attributes:
        name: What figures and tables call it.
        low: The lower end of its range. A value outside the range counts as at the nearer end.
        high: The upper end.
        measure: `(case, state) -> number` of a finished run; a program's value is the mean over the cases. Or
            "states", for the states or nodes that it uses, or "steps", for the share of the step budget.
        bins: The most cells that an archive has along it.
    """

    name: str
    low: float
    high: float
    measure: Callable[[Case, State], Array] | Literal["states", "steps"]
    bins: int | None = None


class Vocabulary(NamedTuple):
    """What a search may write into programs. A program that is given as text may use anything.

    Each field is "all", or a list with commas.

    Attributes:
        registers: Those that conditions may read, as in "angle,light" or "R1,R3".
        relations: From ==, !=, <, >, <=, >= and always, which may also be written eq, ne, lt, gt, le and ge.
        constants: What a register is compared with, as in "0..3" or "angle=-0.1..0.1,light=0..99". With "all" it is
            each register's own range.
        actions: Their names, where "write" stands for write0, write1 and so on.
    """

    registers: str = "all"
    relations: str = "all"
    constants: str = "all"
    actions: str = "all"


@dataclass(frozen=True, eq=False)
class Task:
    """A problem to evolve programs for: a world, its cases, and the errors of a finished run.

    Only the first four fields are required. Unless it says otherwise below, a function is written in JAX for one case,
    and `state` is the world's state at the end of a run. `check_task` explains what is wrong with a task.

    Attributes:
        world: An instance of a `World`, or `stream(...)` for self-driving automata.
        training: The `Sampler` of the cases that a generation is selected on.
        validation: The `Sampler` of the cases that a program must pass without an error to count as a solution.
        errors: `(case, state) -> number`: 0 if the case is solved, and otherwise more.
        budget: `(case) -> int`, the steps that an automaton may take. A tree gets four times as many.
        max_steps: If given, it replaces `budget` for every case and kind of program.
        test: A `Sampler` of held-out cases. They judge the reported program, and play no part in picking it.
        full_score: `(case) -> number`. The reported score is this minus the errors.
        solvable: If false, zero errors mean nothing special, errors may be negative, and a run uses every generation.
        averaged_over: If given, only the mean of the errors counts, and single ones may be negative. A program is then
            a solution if validation shows that its mean over this many new cases will be at most 0, by a margin of
            three standard errors.
        guide: `(case, state) -> Guide`, for `anneal` to follow in place of the errors.
        descriptors: `Descriptor`s for `map_elites` and `novelty`. By default they are a string's composition, or else
            the states used and the steps.
        objectives: Further aims for `nsga2`, by name: `(case, state) -> number`, whose mean is to be low.
        problems: Names for the listed cases, if each is a problem that gets runs of its own.
        hopeless: If not empty, the message with which a search is refused. Programs can still be replayed.
        minimize: Whether to go on after a solution, and search for one with fewer states.
        vocabulary: The `Vocabulary` that a search may use.
        search: The task's default settings, such as `{"genome": "tree", "population": 50}`.
        metrics: `(programs) -> dict` of figures to report, in plain Python, from a population of the final program.
        read: `(inputs) -> cases`, in plain Python: stacked cases from the strings that a user gives to `replay`.
        describe: `(case, state) -> dict`, in plain Python on NumPy arrays: what `replay` prints of a run.
        layout: `(record) -> str`, the line for such a dict, to which the steps and errors have been added.
        read_file: `(text) -> [(line number, input), ...]`, in plain Python, if a file of inputs is not one a line.
        quick_budget: `(case) -> int`, a lower budget that training tries first. A program that is wrong only where
            this cuts it off gets all of `budget`.
        auxiliary: `(case) -> bool`, true for a training case that only eases the way to a solution. Its errors do not
            count against a program that is right on all the other training cases.
        strict_training: If false, training accepts a run that is right only at the step where it is cut off.
            Validation never does.
        population_errors: `(key, programs, cases) -> errors`, for programs that play each other. It gets the whole
            population and the training cases, and returns [programs] or [programs, games], lower being better, or an
            `Outcome` with steps as well. Selection then follows these errors. Which program is reported, its score,
            and whether it is a solution are still decided by `errors` on the task's cases.
    """

    world: Any
    training: Sampler
    validation: Sampler
    errors: Callable[[Case, State], Array]
    budget: Callable[[Case], Array | int] = lambda case: 1000
    max_steps: int | None = None
    test: Sampler | None = None
    full_score: Callable[[Case], Array | float] = lambda case: 0
    solvable: bool = True
    guide: Callable[[Case, State], Guide] | None = None
    descriptors: Sequence[Descriptor] = ()
    problems: Sequence[str] = ()
    hopeless: str = ""
    minimize: bool = False
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    search: Mapping[str, Any] = field(default_factory=dict)
    metrics: Callable[[Any], dict[str, float]] | None = None
    read: Callable[[Sequence[str]], Case] | None = None
    describe: Callable[[Case, State], dict[str, Any]] = lambda case, state: {}
    layout: Callable[[dict[str, Any]], str] = lambda record: "  ".join(f"{k} {v}" for k, v in record.items())
    read_file: Callable[[str], list[tuple[int, str]]] | None = None
    quick_budget: Callable[[Case], Array | int] | None = None
    strict_training: bool = True
    population_errors: Callable[[Array, Any, Case], Any] | None = None
    averaged_over: int | None = None
    auxiliary: Callable[[Case], Array] | None = None
    objectives: Mapping[str, Callable[[Case, State], Array]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.population_errors:  # Restarts wait for the best loss to fall, which says nothing of such errors.
            object.__setattr__(self, "search", {"algorithm.restart": 0, **self.search})
        if jnp.result_type(int) != jnp.int32:
            raise InputError("jaxevo packs programs into 32-bit integers; turn jax_enable_x64 off to use it")

    @property
    def problem_count(self) -> int:
        """How many problems the task has, at least 1. Run i works on problem i modulo this."""
        return max(1, len(self.problems))

    def cases_of(self, sampler: Sampler, key: Array, problem: Array, indices: Array | None = None) -> Case:
        """The cases of `sampler.sample(key, indices)`; with several problems, only that of `problem`, int32[]."""
        return sampler.sample(key, problem[None] if self.problems else indices)

    def size_of(self, sampler: Sampler) -> int:
        """How many of a sampler's cases one run works on."""
        return 1 if self.problems else sampler.size

    def room_of(self, sampler: Sampler) -> int | None:
        """For a validation or test set whose size is an argument of compiled code, the most that this may be."""
        padded = isinstance(sampler.draw, Rows) and self.solvable and not (self.problems or self.averaged_over)
        return arrays.padded(sampler.size) if padded and sampler.size > FEW_CASES else None

    def count_of(self, sampler: Sampler) -> Any:
        """As `size_of`, but for a set with a `room_of` it leaves out the padding under a trace too, as int32[]."""
        return sampler.draw.count if self.room_of(sampler) else self.size_of(sampler)  # type: ignore[attr-defined]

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
