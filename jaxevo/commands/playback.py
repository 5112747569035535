"""One program on a user's inputs, as records to print and as a picture."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

import jax

from jaxevo.commands.files import Inputs, Source, task_for
from jaxevo.commands.inputs import inputs_for
from jaxevo.commands.request import Request
from jaxevo.config import Config
from jaxevo.core import arrays
from jaxevo.core.checks import InputError, prefixed
from jaxevo.core.files import InputFile, read_text
from jaxevo.core.genome import Programs, parse
from jaxevo.core.task import Task
from jaxevo.core.world import Case
from jaxevo.evaluation.continuation import later_errors
from jaxevo.evaluation.population import finish
from jaxevo.outside.session import session
from jaxevo.pictures.sampling import evenly

if TYPE_CHECKING:
    from jaxevo.pictures.history import History

_MOST_GENERATIONS = 40  # In one picture.
_BATCH_CHARACTERS = 1 << 22  # Inputs are padded to the longest of their batch; this bounds the batch's memory.


class Playback(NamedTuple):
    task: Task
    program: Programs  # A population of one, or of one for each of the task's problems.
    inputs: Sequence[tuple[str, str]]  # Each one's place and text; with none, the task's training cases are run.
    key: jax.Array

    @property
    def paired(self) -> bool:
        """Whether each of the task's problems has a program of its own."""
        return arrays.count(self.program) > 1


def prepare(config: Config, source: str, text: str, given: Inputs, by_problem: Mapping[str, InputFile]) -> Playback:
    """The programs `by_problem` take the place of `text`, for the problems that they were evolved for."""
    task = task_for(config, source, text)
    inputs = inputs_for(task, given)
    own = task.problems and {*task.problems} <= by_problem.keys() and (len(task.problems) == 1 or not inputs)
    texts = [read_text(by_problem[name]) for name in task.problems] if own else [text]
    with prefixed(f"{source}, "):
        return Playback(task, parse(texts, task), inputs, jax.random.key(config["seed"]))


def play(playback: Playback) -> list[dict[str, Any]]:
    """A record for each case."""
    task, program, inputs, key = playback
    if playback.paired:
        pairs = jax.device_get((program, _own_cases(task, key)))
        rows = (jax.tree.map(itemgetter(slice(row, row + 1)), pairs) for row in range(len(task.problems)))
        return [
            {"problem": name} | _records(task, own, case, key)[0]
            for name, (own, case) in zip(task.problems, rows, strict=True)
        ]
    if not inputs:
        return _records(task, program, _own_cases(task, key), key)
    records: dict[int, dict[str, Any]] = {}
    for batch in _batches([text for _, text in inputs]):
        records |= zip(
            batch, _records(task, program, _cases(task, [inputs[index] for index in batch]), key), strict=True
        )
    return [records[index] for index in range(len(inputs))]


def draw(playback: Playback, request: Request, history: "History | None") -> bytes:
    """The picture of the first cases; with a history, of its programs."""
    from jaxevo.pictures import start_map, views

    task, program, inputs, key = playback
    cases = _cases(task, inputs[: views.most_cases(task)]) if inputs else _own_cases(task, key)
    if playback.paired:  # A picture is of one program.
        program, cases = arrays.first((program, cases), 1)
    if request.view == "map":
        return start_map.start_map(task, program, cases, request.heading, key, request.form)
    if history is None:
        return views.trajectories(task, program, cases, key, request.form)
    if task.problems and not inputs:
        cases = jax.tree.map(lambda leaf: leaf[history.run % len(task.problems), None], cases)
    numbers = evenly(list(history.programs), _MOST_GENERATIONS)
    with prefixed("the run's log, "):
        programs = parse([history.programs[number] for number in numbers], task)
    return views.generations(task, programs, numbers, cases, key, request.form)


def exported(source: Source, choose: Callable[[Iterable[str]], str]) -> str:
    """What the program makes on its task's first case, in the format that `choose` picks from the world's own."""
    with session():
        task, program, _, key = prepare(source.config or {}, str(source.path), source.text, Inputs(None, None, ""), {})
        write = task.world.exports[choose(task.world.exports)]
        cases = arrays.first(_own_cases(task, key), 1)
        cases, states = jax.device_get((cases, finish(task, program, cases, key)[1]))
    return write(jax.tree.map(itemgetter(0), cases), jax.tree.map(itemgetter((0, 0)), states))


def _own_cases(task: Task, key: jax.Array) -> Case:
    """A user's words are trained on in batches or samples, but listed one by one for validation."""
    sampler = task.validation if task.world.input_alphabet or task.world.replays_validation else task.training
    if not sampler.size:
        raise InputError("this task has no cases of its own; give input=WORD or inputs=FILE")
    return jax.jit(sampler.sample)(key)


def _batches(texts: Sequence[str]) -> Iterator[list[int]]:
    """Indices, longest inputs first, so that one long input does not widen all the short ones."""
    order = iter(sorted(range(len(texts)), key=lambda index: -len(texts[index])))
    for longest in order:
        yield sorted([longest, *itertools.islice(order, _BATCH_CHARACTERS // max(64, len(texts[longest])))])


def _cases(task: Task, inputs: Sequence[tuple[str, str]]) -> Case:
    try:
        return task.cases_from([text for _, text in inputs])
    except InputError as error:
        raise InputError(f"{inputs[error.item][0]}{error}") from None


def _records(task: Task, program: Programs, cases: Case, key: jax.Array) -> list[dict[str, Any]]:
    cases, (outcome, states) = jax.device_get((cases, finish(task, program, cases, key)))
    later = later_errors(task, program, cases, outcome, key)
    leaves, structure = jax.tree.flatten((cases, jax.tree.map(lambda leaf: leaf[0], states)))
    figures = ("steps", "errors") if task.world.takes_actions else ("errors",)

    def record(index: int) -> dict[str, Any]:
        """A task leaves out a figure that has no meaning for a case by describing it as None."""
        own = task.describe(*jax.tree.unflatten(structure, [leaf[index] for leaf in leaves]))
        own = {name: value.tolist() if hasattr(value, "tolist") else value for name, value in own.items()}
        found = own | {name: getattr(outcome, name)[0, index].item() for name in figures}
        if not later.errors[0, index] <= 0 and own.get("errors", 0) is not None:
            found |= {"solved": False, "wrong_at_step": later.step[0, index].item()}
            found |= {"errors_then": later.errors[0, index].item()}
        return {name: value for name, value in found.items() if name not in figures or own.get(name, 0) is not None}

    return [record(index) for index in range(arrays.count(cases))]
