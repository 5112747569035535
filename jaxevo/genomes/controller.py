"""The C and Python files around the step of a program that acts on a world. Its kind writes the step itself.

The C includes nothing and allocates nothing, and the Python needs only the standard library.
"""

import re
from collections.abc import Callable, Iterable
from string import Template
from typing import NamedTuple

from jaxevo.core.escaping import c_string, commented, identifiers, indented, python_string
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
$helpers

class Controller:
    def __init__(self):
$fields

    def next(self, r$draw):
        """The next action's name. $about_registers$about_draw"""
$body

    def _go(self, $place, action=None):
        self.$place = $place
        self.steps += 1
        return action
''')


class Controller(NamedTuple):
    """What an exported file says of a program, beside its step."""

    text: str
    registers: int
    actions: tuple[str, ...]  # From `nop` and `done` on.
    symbolic: bool  # Its conditions name a user's symbols.
    place: str = "state"  # The name of the variable that holds where the run is. It counts from 1, and is 0 at the end.
    draws: bool = False  # Each step takes a random number, `draw`.


def in_c(
    program: Controller, name: str, step: Callable[[Go], Iterable[str]], fields: Iterable[str] = (), helpers: str = ""
) -> str:
    """`step(go)` gives the lines of NAME_next. They read the registers `r` and the state `c`, with its `fields`."""
    upper, words = name.upper(), identifiers(program.actions, reserved=("REGISTERS", "ACTIONS", "HEADER_ONLY"))
    code = "\n".join(indented(step(lambda target, action: f"return {name}_go(c, {target}, {upper}_{words[action]});")))
    unused = ["r"] * ("r[" not in code) + ["draw"] * (program.draws and not re.search(r"\bdraw\b", code))
    own = f"int {program.place}; /* Counts from 1; 0 once the run has ended. */"
    return _C.substitute(
        name=name,
        NAME=upper,
        place=program.place,
        text="\n".join(f" *   {commented(line)}" for line in program.text.splitlines()),
        registers=program.registers,
        count=len(words),
        constants=",\n".join(indented(f"{upper}_{word}" for word in words.values())),
        names=",\n".join(indented(map(c_string, program.actions))),
        fields="\n".join(indented([own, "unsigned long steps; /* So far, as max_steps counts them. */", *fields])),
        about_registers=_about_registers(program.symbolic),
        about_draw=" `draw` is a fresh random number, uniform in [0, 1)." * program.draws,
        signature=f"{name}_action {name}_next({name}_state *c, const int *r{', float draw' * program.draws})",
        helpers=_GO.substitute(name=name, place=program.place) * ("_go(" in code) + helpers,
        body="".join(f"    (void){parameter};\n" for parameter in unused) + code,
    )


def in_python(
    program: Controller, step: Iterable[str], fields: Iterable[str] = (), imports: str = "", helpers: str = ""
) -> str:
    """`step` has the lines of `Controller.next`, which read the registers `r`; `fields` are lines of `__init__`."""
    own = [
        f"self.{program.place} = 1  # 0 once the run has ended.",
        "self.steps = 0  # So far, as max_steps counts them.",
    ]
    return _PYTHON.substitute(
        text="\n".join(indented(map(commented, program.text.splitlines()))),
        imports=imports,
        registers=program.registers,
        actions=", ".join(map(python_string, program.actions)),
        helpers=helpers,
        fields="\n".join(indented([*own, *fields], 2)),
        draw=", draw" * program.draws,
        about_registers=_about_registers(program.symbolic),
        about_draw=" `draw` is fresh from random.random()." * program.draws,
        body="\n".join(indented(step, 2)),
        place=program.place,
    )


def python_go(target: int, action: str) -> str:
    """The `Go` of Python."""
    return f"return self._go({target}, {python_string(action)})"


def expression(condition: str, both: str = "and") -> str:
    """Comparisons of the text form, joined by `and`, in Python; or in C if `both` is `&&`.

    >>> expression("R2 <= -1"), expression("R1 == 'a' and R2 != blank", "&&")
    ('r[1] <= -1', 'r[0] == 97 && r[1] != 0')
    """
    comparisons = map(str.split, condition.split(" and "))
    return f" {both} ".join(f"r[{int(name[1:]) - 1}] {sign} {value_of(value)}" for name, sign, value in comparisons)


def c_choice(condition: str, yes: object, no: object) -> str:
    """The expression in C that is `yes` where a condition of the text form holds, and otherwise `no`."""
    return f"{yes}" if condition == "always" else f"{expression(condition, '&&')} ? {yes} : {no}"


def value_of(constant: str) -> int:
    """A user's symbol is its code point, which needs no table and keeps the symbols' order."""
    return 0 if constant == BLANK else ord(unspelled(constant[1:-1])) if constant[0] == "'" else int(constant)


def _about_registers(symbolic: bool) -> str:
    if symbolic:
        return "r[0] is the Unicode code point of the symbol under the head, or 0 for a blank."
    return "r[0] is R1, r[1] is R2, and so on."
