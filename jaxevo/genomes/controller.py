"""The C and Python files around the step of a program that acts on a world. Its kind writes the step itself.

The C includes nothing and allocates nothing, and the Python needs only the standard library.
"""

import re
from collections.abc import Callable, Iterable
from string import Template
from typing import NamedTuple

from jaxevo.core.escaping import c_string, commented, identifiers, indented, python_string
from jaxevo.core.registers import Register, is_real, registers_of
from jaxevo.core.world import Additions, World, action_names
from jaxevo.genomes.conditions import register_number
from jaxevo.worlds.symbols import BLANK, unspelled

Go = Callable[[int, str], str]  # The statement that takes a step to a target and returns an action.

_C = Template("""\
/* Exported by jaxevo from this program:
 *
$text
 *
 * Call ${name}_init once, then ${name}_next for each action, until it returns ${NAME}_DONE.
 * For the declarations alone, define ${NAME}_HEADER_ONLY before including this file.
 */

enum { ${NAME}_REGISTERS = $registers, ${NAME}_ACTIONS = $count };
$enums
typedef enum {
$constants
} ${name}_action;

typedef struct {
$fields
} ${name}_state;

extern const char *const ${name}_action_names[${NAME}_ACTIONS];

void ${name}_init(${name}_state *c);

/* $about_registers$about_draw */
$signature;
$declarations
#ifndef ${NAME}_HEADER_ONLY

const char *const ${name}_action_names[${NAME}_ACTIONS] = {
$names
};

void ${name}_init(${name}_state *c)
{
    *c = (${name}_state){.$place = 1};
}
$helpers
$signature
{
$body
}
$definitions
#endif
""")

_GO = Template("""
static ${name}_action ${name}_go(${name}_state *c, int $place, ${name}_action action)
{
    c->$place = $place;
    c->steps++;
    return action;
}
""")

_PYTHON = Template('''\
"""Exported by jaxevo from this program:

$text

Make a Controller, then call its `next` for each action, until that returns "done".
"""
$imports
REGISTERS = $registers
ACTIONS = ($actions)
$constants$helpers

class Controller:
    def __init__(self):
$fields
$methods
    def next(self, r$draw):
        """The next action's name. $about_registers$about_draw"""
$body

    def _go(self, $place, action=None):
        self.$place = $place
        self.steps += 1
        return action
''')


_SINGLE = '''

def _single(number):
    """Rounded to 32 bits, as jaxevo computes."""
    return array.array("f", [number])[0]
'''
_RESERVED = ("REGISTERS", "ACTIONS", "HEADER_ONLY")


class Controller(NamedTuple):
    """What an exported file says of a program, beside its step. `controller_of` makes one."""

    text: str
    registers: tuple[Register, ...]
    actions: tuple[str, ...]  # From `nop` and `done` on.
    symbolic: bool  # Its conditions name a user's symbols.
    words: dict[tuple[int, str], str]  # The constant for a register's number and a value's name, or "" for itself.
    place: str  # The name of the variable that holds where the run is. It counts from 1, and is 0 at the end.
    draws: bool  # Each step takes a random number, `draw`.
    additions: Additions  # The world's own.


def controller_of(
    text: str, world: World, place: str = "state", draws: bool = False, actions: tuple[str, ...] = ()
) -> Controller:
    """The `Controller` of a program in a world, with all of the world's actions unless some are given."""
    registers, actions = registers_of(world), actions or action_names(world)
    named = [number for number, one in enumerate(registers) if one.name != f"R{number + 1}"]
    names = {(number, ""): registers[number].name for number in named}
    names |= {(n, value): f"{one.name} {value}" for n, one in enumerate(registers) for value in one.values}
    words = identifiers(names.values(), [*_RESERVED, *identifiers(actions, _RESERVED).values()])
    constants = {key: words[name] for key, name in names.items()}
    additions = world.export_additions(place, draws)
    return Controller(text, registers, actions, bool(world.tape_alphabet), constants, place, draws, additions)


def in_c(
    program: Controller, name: str, step: Callable[[Go], Iterable[str]], fields: Iterable[str] = (), helpers: str = ""
) -> str:
    """`step(go)` gives the lines of NAME_next. They read the registers `r` and the state `c`, with its `fields`."""
    upper, words = name.upper(), identifiers(program.actions, _RESERVED)
    code = "\n".join(indented(step(lambda target, action: f"return {name}_go(c, {target}, {upper}_{words[action]});")))
    unused = ["r"] * ("r[" not in code) + ["draw"] * (program.draws and not re.search(r"\bdraw\b", code))
    number = "float" if is_real(program.registers) else "int"
    own = f"int {program.place}; /* Counts from 1; 0 once the run has ended. */"
    return _C.substitute(
        name=name,
        NAME=upper,
        place=program.place,
        text="\n".join(f" *   {commented(line)}" for line in program.text.splitlines()),
        registers=len(program.registers),
        count=len(words),
        enums="".join(map(_c_enum, _constants(program, f"{upper}_"))),
        constants=",\n".join(indented(f"{upper}_{word}" for word in words.values())),
        names=",\n".join(indented(map(c_string, program.actions))),
        fields="\n".join(indented([own, "unsigned long steps; /* So far, as max_steps counts them. */", *fields])),
        about_registers=_about_registers(program),
        about_draw=" `draw` is a fresh random number, uniform in [0, 1)." * program.draws,
        signature=f"{name}_action {name}_next({name}_state *c, const {number} *r{', float draw' * program.draws})",
        helpers=_GO.substitute(name=name, place=program.place) * ("_go(" in code) + helpers,
        body="".join(f"    (void){parameter};\n" for parameter in unused) + code,
        declarations=Template(program.additions.c_declarations).substitute(name=name, NAME=upper),
        definitions=Template(program.additions.c_definitions).substitute(name=name, NAME=upper),
    )


def in_python(
    program: Controller, step: Iterable[str], fields: Iterable[str] = (), imports: str = "", helpers: str = ""
) -> str:
    """`step` has the lines of `Controller.next`, which read the registers `r`; `fields` are lines of `__init__`."""
    own = [
        f"self.{program.place} = 1  # 0 once the run has ended.",
        "self.steps = 0  # So far, as max_steps counts them.",
    ]
    real = is_real(program.registers)
    singles = real or program.draws
    return _PYTHON.substitute(
        text="\n".join(indented(map(commented, program.text.splitlines()))),
        imports="\nimport array\n" * singles + imports + program.additions.python_imports,
        constants="".join("\n" + "".join(f"{word} = {n}\n" for word, n in group) for group in _constants(program)),
        registers=len(program.registers),
        actions=", ".join(map(python_string, program.actions)),
        helpers=_SINGLE * singles + helpers + program.additions.python_helpers,
        methods=program.additions.python_methods,
        fields="\n".join(indented([*own, *fields], 2)),
        draw=", draw" * program.draws,
        about_registers=_about_registers(program),
        about_draw=" `draw` is fresh from random.random()." * program.draws,
        body="\n".join(indented([*['r = array.array("f", r)'] * real, *step], 2)),
        place=program.place,
    )


def python_go(target: int, action: str) -> str:
    """The `Go` of Python."""
    return f"return self._go({target}, {python_string(action)})"


def expression(condition: str, program: Controller, name: str = "") -> str:
    """Comparisons of the text form, joined by `and`, in Python; or in C, given the `name` that its file begins with."""
    words, prefix = condition.split(), f"{name.upper()}_" * bool(name)

    def comparison(register: str, sign: str, value: str) -> str:
        number = register_number(register, program.registers)
        if program.registers[number].real:
            value = f"{value}f" if name else f"_single({value})"
        else:
            value = prefix + word if (word := program.words.get((number, value))) else str(value_of(value))
        return f"r[{prefix + word if (word := program.words.get((number, ''))) else number}] {sign} {value}"

    comparisons = (comparison(*words[start : start + 3]) for start in range(0, len(words), 4))
    return (" && " if name else " and ").join(comparisons)


def c_choice(condition: str, yes: object, no: object, program: Controller, name: str) -> str:
    """The expression in C that is `yes` where a condition of the text form holds, and otherwise `no`."""
    return f"{yes}" if condition == "always" else f"{expression(condition, program, name)} ? {yes} : {no}"


def value_of(constant: str) -> int:
    """A user's symbol is its code point, which needs no table and keeps the symbols' order."""
    return 0 if constant == BLANK else ord(unspelled(constant[1:-1])) if constant[0] == "'" else int(constant)


def _about_registers(program: Controller) -> str:
    if program.symbolic:
        return "r[0] is the Unicode code point of the symbol under the head, or 0 for a blank."
    if program.words:
        return "r has the value of each register, at the place that its constant gives."
    return "r[0] is R1, r[1] is R2, and so on."


def _constants(program: Controller, prefix: str = "") -> list[list[tuple[str, int]]]:
    """Names with their numbers: those of the registers, then those of each one's values."""
    places = [(prefix + word, number) for (number, value), word in program.words.items() if not value]
    values = [
        [(prefix + program.words[number, value], place) for place, value in enumerate(register.values)]
        for number, register in enumerate(program.registers)
    ]
    return [group for group in (places, *values) if group]


def _c_enum(constants: list[tuple[str, int]]) -> str:
    return "\nenum {\n" + ",\n".join(indented(f"{word} = {number}" for word, number in constants)) + "\n};\n"
