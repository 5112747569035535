"""The contract between programs and worlds: registers one way, named actions the other."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.core.checks import InputError
from jaxevo.core.registers import Declared, readings_of, registers_of

Case = Any  # A pytree of arrays: one problem instance.
State = Any  # A pytree of arrays: the world at one moment of one case.

# Every world has these two actions, ahead of its own.
NOP, DONE, FIRST_OWN = 0, 1, 2


class Additions(NamedTuple):
    """Source that a world adds to exported programs. In the C, `${name}` and `${NAME}` stand for the file's prefix."""

    python_imports: str = ""
    python_helpers: str = ""
    python_methods: str = ""  # Of the class Controller.
    c_declarations: str = ""
    c_definitions: str = ""


class BaseWorld:
    """What jaxevo asks of every world, whether programs act in it, write a string or label a word.

    Each answer has a default. To write a world of your own, subclass `World`.
    """

    registers: Declared  # Empty in a world that takes no actions, as is the next.
    actions: Sequence[str]
    readings: Any = None
    takes_actions = False  # Whether programs sense and act in it step by step, as in a `World`.
    instead_of_actions = ""  # If not, what its tasks ask for; this begins the message that refuses such programs.

    # Such a world runs in a callback, so code that uses it can neither be stored nor be shared out over devices.
    driven_from_host = False
    connection_pool: Any = None  # Its links to other processes, which `outside.session.session` closes.

    replays_validation = False  # Whether `replay` without inputs runs the validation cases, and not the training ones.
    has_picture = True  # Whether its runs can be drawn.
    has_start_map = False  # Whether it is a `PlaneWorld`, whose robot can be started from every place.
    pictured_at_end = False  # Whether even a short search spends the seconds that a picture of its result takes.
    draw: Any = None  # Or a method `(axes, case, states)` that draws one run.
    exports: Mapping[str, Any] = {}  # By a file's suffix, a function `(case, state) -> str` for `export` to write.
    library_digest = ""  # Of code from outside jaxevo that a bundled task runs, so that no stale trace of it is used.

    @property
    def input_alphabet(self) -> Sequence[str]:
        """The symbols of the words that users type as its cases; empty if its cases are no such words."""
        return ""

    def listed_inputs(self, text: str) -> list[tuple[int, str]]:
        """The inputs of a file in a format of the world's own, each with its line; none if it has one a line."""
        return []

    @property
    def cost_of_run(self) -> float:
        """The time of one run, where a short run of an automaton takes 1. It decides how many cores are used."""
        return 1

    def declarations(self) -> Sequence[Any]:
        """What identifies the world apart from its code. A checkpoint resumes only while the `repr` of this stays."""
        return [None, None, None, self.input_alphabet]  # Registers, actions, restart, alphabet.

    def without_data(self) -> tuple["BaseWorld", dict[str, Any]]:
        """The world without its data, and those as attributes for it: pytrees of arrays, padded to a few sizes.

        A search passes them to compiled code as arguments, so worlds that differ only in them share that code. A
        task's functions must get such a world through `bind`. A subclass does not inherit this.
        """
        return self, {}

    def as_acting(self) -> "World":
        """This world, for programs that sense and act. Raises an `InputError` if it takes no actions."""
        raise InputError(f"{self.instead_of_actions}; it has no registers or actions")

    def default_descriptors(self) -> Sequence[Any]:
        """The `Descriptor`s of a task that has none of its own. With none here, they are program size and steps."""
        return ()

    def example_state(self, case: Case) -> State | None:
        """In a world that cannot be stepped: a state as a run would leave it, to check a task's functions on."""
        return None

    def export_additions(self, place: str, draws: bool) -> Additions:
        """What exports gain. Setting their variable `place` to 0 halts the program; one that `draws` needs a number."""
        return Additions()

    def readable_state(self, state: State) -> Any:
        """The state in the units that a user thinks in. A report tabulates its scalar fields."""
        return state


class World(BaseWorld, ABC):
    """The rules by which a program senses and acts, written in JAX for one case and one step.

    Subclass it, set `registers` and `actions`, and write `reset`, `sense` and `step` as pure functions. A *case* is
    one problem, and a *state* one moment of it; both are pytrees of arrays whose shapes and dtypes never change.
    jaxevo batches the runs, counts their steps, and handles the actions `nop` and `done`, which every world has.

    Attributes:
        registers: A dict whose order gives R1, R2, ..., or without names a list. Each register is the names of its
            values, sensed as 0, 1, ...; or its lowest and highest value, which make it real if they are floats:
            `{"ahead": ["empty", "wall"], "light": (0, 1023), "angle": (-0.2, 0.2)}`. `registers_of` describes them.
        readings: Optionally int[n, registers], every combination of values that `sense` can give. A program's table
            then has only these columns.
        actions: The names of the actions, as in `("left", "right")`, without `nop` and `done`.
        restart: Whether a tree starts again at its root when it has finished. Otherwise the run ends there.
        tape_alphabet: If given, a register holds 0 for a blank or n for the n-th of these characters, and the text
            of a program names the character in place of the number.
        draw: An optional method `draw(axes, case, states)` that draws one run on matplotlib axes. `states` holds
            NumPy arrays with a leading axis of moments.
    """

    restart = False
    tape_alphabet = ""
    takes_actions = pictured_at_end = True

    @abstractmethod
    def reset(self, case: Case) -> State:
        """Return the state before the first step of a run on `case`."""

    @abstractmethod
    def sense(self, state: State) -> Array:
        """Return what a program reads in `state`: int32[len(registers)], or float32 if any register is real.

        A whole value must be within its declared range. A real one may be outside, and is compared as it is.
        """

    def reading_number(self, state: State) -> Array:
        """Return int32[]: the row of `readings` that `sense` gives. Override it if the world knows a quicker way."""
        return reading_index(self, self.sense(state))

    @abstractmethod
    def step(self, state: State, action: Array) -> State:
        """Return the state after `actions[action]`, where `action` is int32[]."""

    def ended(self, state: State) -> Array:
        """Return bool[]: whether the world ends the run in `state`. By default it never does."""
        return jnp.bool_(False)

    def intercept(self, state: State, action: Array) -> tuple[State, Array]:
        """Return the state and the action with which a step goes on, so that a world can run on after a program halts.

        It sees every decision: a number of `action_names`, or -1 where the program has no way to go on. The state
        that it returns must give the same `sense` and `ended`.
        """
        return state, action

    @property
    def input_alphabet(self) -> Sequence[str]:
        return self.tape_alphabet

    def declarations(self) -> Sequence[Any]:
        ranges = tuple(one[1:3] for one in registers_of(self))  # Names play no part in a run.
        registers = ranges if isinstance(self.registers, Mapping) else self.registers
        return [registers, self.actions, self.restart, getattr(self, "alphabet", None)]

    def as_acting(self) -> "World":
        return self


def with_arguments(name: str, *ranges: Iterable[int]) -> tuple[str, ...]:
    """The names of an action for every value of its arguments, for `World.actions`.

    Args:
        name: The start of each name.
        ranges: The values of each argument. The last changes fastest.

    >>> with_arguments("write", range(3)), with_arguments("go", (1, 2), (5,))
    (('write0', 'write1', 'write2'), ('go1_5', 'go2_5'))
    """
    return tuple(name + "_".join(map(str, arguments)) for arguments in itertools.product(*ranges))


def action_names(world: World) -> tuple[str, ...]:
    """The names of a world's actions as a program numbers them: `nop`, `done`, and then `world.actions`."""
    return ("nop", "done", *world.actions)


def sensed(world: World, state: State) -> Array:
    """What `world.sense` gives, as one array: int32[registers], or float32 if any register is real."""
    return jnp.asarray(world.sense(state), readings_of(world).dtype)


def readings(world: World) -> np.ndarray:
    """The columns of a table, int32[readings, registers]: `world.readings`, or else every combination of values."""
    return readings_of(world).rows


def reading_index(world: World, registers: Array) -> Array:
    """The row of `readings` that holds these values."""
    return readings_of(world).index(registers)
