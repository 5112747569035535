"""Kinds of program, such as automata and trees: the record that describes one, and the registry of those records.

The rest of jaxevo knows a kind only through its record. A bundled kind is a folder of `jaxevo.genomes` that registers
itself when it is imported, which happens when it is first named.
"""

import importlib
import pkgutil
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from jaxevo.core.checks import InputError, at_line, one_of, quoted
from jaxevo.core.listing import Listing

Lines = list[tuple[int, str]]  # The lines of a text that say something, each with its number.


class Kind(NamedTuple):
    """A kind of program: its arrays, its text form and how it acts. Pass it to `register_kind`.

    Every function is written for one program, and all that return arrays must work under `jax.jit`. A kind that
    acts on a `World` gives `act` or `lower`. All later fields are optional.

    Attributes:
        name: the first word of the text form, in lower case.
        program: a `NamedTuple` class of fixed-shape arrays, in which zeros pad what is unused. It has the methods
            `size()`, an int32 that is smaller for a simpler program, and `text(world)`, which gives the text form.
        parse: `(lines, world) -> program` in NumPy arrays, which may be smaller than a genome's. `lines` has the
            `(number, text)` of each line, without comments and empty lines.
        act: `(program, memory, registers) -> (memory, action)`, one step. `registers` is int32[registers], or
            float32 if any is real. `action` is an index into `action_names(world)`, or -1 to end the run without a
            step. The memory is the number of a state, at first 0 and always 0 in a kind without `states`. Where
            readings are few, jaxevo makes a table of all the answers, which gets every world's shortcuts. A table
            also gives a diagram and exports.
        first_memory: `(program) -> pytree`, if the memory is any other arrays. `act` is then called at every step.
        lower: in place of `act`, `(program, world, readings) -> machine` of `jaxevo.genomes.table`, with a column for
            each row of `readings`, int32[readings, registers].
        direct: beside `lower`, `(program, world) -> machine` of `jaxevo.genomes.direct`, for a world with many
            readings. Without it, a world with a real register or over 65,536 readings is refused.
        run: for a kind that takes no actions, `(world, observe, programs, cases, budgets) -> (observed, steps)` on a
            whole population. Both have the leading axes [programs, cases], and `observed` holds what
            `observe(case, final state)` gives.
        draws: whether a run depends on chance. `lower` and `direct` then take a uint32 seed as a last argument.
        refinable: whether `algorithm.refine` applies; the class then has the `weights`, `with_weights` and `frozen` of
            `jaxevo.genomes.weighted.Weighted`.
        step_factor: how many times the task's budget of steps a run gets.
        states: `(program) -> int32[]`, how many states its text has; a lowered machine may have more.
        capacity: `(program) -> int`, from the arrays' shapes: the most states that they hold, or in a kind without
            states the greatest size. By default the length of the first array.
        unit: what `size()` counts, in the plural.
        bounds: the settings that make room for a larger program, for the message that one does not fit.
        trim: `(program, world, cases) -> program` with the same actions and steps, without what cannot run. `cases`
            may be None. By default nothing is removed.
        check: `(program, world)`, on NumPy arrays; raises an `InputError` that says why a program is not valid.
            Its text is checked in any case, and so are the actions and states that `act` gives.
        freeze: `(programs) -> programs`, a population marked so that operators keep what it has, for `freeze=true`.
        keep_frozen: `(old, new) -> program`: `new`, with what is frozen in `old` laid over it.
        connections: `(programs, world) -> Heatmap` of what a population has in common, for `study.connections`.
        listing: `(lines, world or None) -> Listing`, its diagram and its exports. By default those of its table.
        implied_settings: `(lines) -> dict` of the task's settings that a text brings along, such as its alphabet.
        task: the task that `replay` takes if none is named.
        remove: `(program, chosen) -> program`, without those of the chosen parts that can go. The parts are what
            `size()` counts, numbered from 0, and `chosen` is a bool array that is longer than that. Simplifying then
            tries to do without each part in turn.
        digits: `(program, world) -> int32[]`, the digits of its constants. Simplifying prefers fewer.
        fired: `(program, world, machine) -> function`, which gives the number of the part that fires next, or -1, from
            the machine's memory and the world's state. `show counts=true` needs it.
        room: `(program) -> dict`, on NumPy arrays: the least settings of a bundled genome that hold the program.
    """

    name: str
    program: type
    parse: Callable[[Lines, Any], Any]
    act: Callable[[Any, Any, Any], tuple[Any, Any]] | None = None
    first_memory: Callable[[Any], Any] | None = None
    lower: Callable[..., Any] | None = None
    direct: Callable[..., Any] | None = None
    run: Callable[..., Any] | None = None
    draws: bool = False
    refinable: bool = False
    step_factor: int = 1
    states: Callable[[Any], Any] | None = None
    capacity: Callable[[Any], int] = lambda program: (*program[0].shape, 1)[0]
    unit: str = "parts"
    bounds: str = "the genome's sizes"
    trim: Callable[[Any, Any, Any], Any] = lambda program, world, cases: program
    check: Callable[[Any, Any], None] | None = None
    freeze: Callable[[Any], Any] | None = None
    keep_frozen: Callable[[Any, Any], Any] = lambda old, new: new
    connections: Callable[[Any, Any], Any] | None = None
    listing: Callable[[Lines, Any], Listing] | None = None
    implied_settings: Callable[[Lines], dict[str, str]] = lambda lines: {}
    task: str | None = None
    remove: Callable[[Any, Any], Any] | None = None
    digits: Callable[[Any, Any], Any] | None = None
    fired: Callable[[Any, Any, Any], Callable[[Any, Any], Any]] | None = None
    room: Callable[[Any], dict[str, Any]] = lambda program: {}


class Seeded(NamedTuple):
    """A program of a kind that draws, with the seed of its draws: what is run."""

    program: Any
    seed: Any  # uint32[]


_BY_NAME: dict[str, Kind] = {}
_BY_CLASS: dict[type, Kind] = {}  # It keeps replaced kinds too, since their programs may live on.


def register_kind(kind: Kind) -> Kind:
    """Make a kind of program known, so that its programs can be run and its texts read, and return it.

    Registering a name again replaces the earlier kind, so a file may be run twice. A bundled kind cannot be replaced.
    """
    if not isinstance(kind, Kind):
        raise InputError(f"register_kind takes a jaxevo.Kind, not {type(kind).__name__}")
    name, program = kind.name, kind.program
    if not isinstance(name, str) or not re.fullmatch("[a-z][a-z0-9_]*", name):
        raise InputError(f"Kind.name is {name!r:.60}, but must be one word of small letters, digits or underscores")
    if not isinstance(program, type) or not {"_fields", "size", "text"} <= {*dir(program)}:
        raise InputError("Kind.program must be a NamedTuple class with the methods size() and text(world)")
    if name in bundled() and (name in _BY_NAME or not f"{program.__module__}.".startswith(f"jaxevo.genomes.{name}.")):
        raise InputError(f"{name} is a bundled kind of program; choose another name")
    if _BY_CLASS.get(program, kind).name != name:
        raise InputError(f"{program.__name__} is the class of the kind {_BY_CLASS[program].name}; write a subclass")
    if (kind.act and kind.lower) or (kind.first_memory and not kind.act) or (kind.draws and not kind.lower):
        raise InputError("a Kind has either `act`, with or without `first_memory`, or `lower`, which `draws` needs")
    _BY_NAME[name] = _BY_CLASS[program] = kind
    return kind


@cache
def bundled() -> list[str]:
    """The names of the bundled kinds, which are those of their folders."""
    return [
        module.name for module in pkgutil.iter_modules([str(Path(__file__).parent.parent / "genomes")]) if module.ispkg
    ]


def kind_of(programs: Any) -> Kind:
    """The `Kind` of a program or of a population."""
    given = type(programs.program if type(programs) is Seeded else programs)
    if given not in _BY_CLASS:
        raise InputError(f"{given.__name__} is no kind of program; describe it in a Kind, and call register_kind")
    return _BY_CLASS[given]


def kind_in(lines: Lines) -> Kind:
    """The `Kind` that the first word of a text names."""
    names = sorted({*bundled(), *_BY_NAME})
    if not lines:
        raise InputError(f"the program is empty; its first word must name its kind: {', '.join(names)}")
    number, header = lines[0]
    name = header.split()[0].lower()
    try:
        with at_line(number):
            one_of("kind of program", name, names)
    except InputError as error:
        raise InputError(f"{error}; or give the file that registers {quoted(name)} as genome=FILE.py") from None
    if name not in _BY_NAME:
        importlib.import_module(f"jaxevo.genomes.{name}")
    return _BY_NAME[name]


def trim(program: Any, world: Any, cases: Any = None) -> Any:
    """A program with the same actions and steps, without what cannot run."""
    return kind_of(program).trim(program, world, cases)


def states_of(program: Any) -> int | None:
    """How many states a program has, or None if its kind has none. Not for use under `jit`."""
    states = kind_of(program).states
    return int(states(program)) if states else None
