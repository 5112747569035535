"""Self-driving automata as a graph, as C and as Python."""

from functools import partial
from string import Template
from typing import NamedTuple

import numpy as np

from jaxevo.core.escaping import c_string, commented, indented, python_string
from jaxevo.core.kind import Lines
from jaxevo.core.listing import Edge, Graph, Listing, numbered
from jaxevo.genomes.sda.program import SDA, TARGET, alphabet_in, parse, response_text
from jaxevo.worlds.stream import Stream

_C = Template("""\
/* A self-driving automaton, exported by jaxevo.
 *
 * For the declarations alone, define ${NAME}_HEADER_ONLY before including this file.
 */

enum { ${NAME}_SYMBOLS = $count };

/* Each symbol's text, in UTF-8. */
extern const char *const ${name}_symbols[${NAME}_SYMBOLS];

/* Fill `output` with the first `length` symbols, as indices into ${name}_symbols.
 * Returns how many there are: fewer only if the automaton reads a transition that it lacks. */
unsigned long ${name}_write(unsigned char *output, unsigned long length);

#ifndef ${NAME}_HEADER_ONLY

const char *const ${name}_symbols[${NAME}_SYMBOLS] = {$symbols};

/* A row for each state, and in it a transition for each symbol read. */
static const struct {
    unsigned short target; /* States count from 1. */
    unsigned char length;  /* Of the response; 0 if there is no transition. */
    unsigned char response[2];
} ${name}_table[][${NAME}_SYMBOLS] = {
$table
};

unsigned long ${name}_write(unsigned char *output, unsigned long length)
{
    unsigned long written = 0;
    int state = 1;
    if (length > 0) output[written++] = $start;
    for (unsigned long read = 0; written < length; read++) {
        const int symbol = output[read], count = ${name}_table[state - 1][symbol].length;
        if (count == 0) break;
        for (int i = 0; i < count && written < length; i++)
            output[written++] = ${name}_table[state - 1][symbol].response[i];
        state = ${name}_table[state - 1][symbol].target;
    }
    return written;
}

#endif
""")

_PYTHON = Template('''\
"""A self-driving automaton, exported by jaxevo. `write(n)` gives the first n symbols of its output."""

ALPHABET = $alphabet
START = $start
# For each state and symbol read: the next state and the response.
TABLE = {
$table
}


def write(length):
    """It is shorter than `length` only if the automaton reads a transition that it lacks."""
    output, state, read = [START], 1, 0
    while len(output) < length and output[read] in TABLE[state]:
        state, response = TABLE[state][output[read]]
        output.extend(response)
        read += 1
    return "".join(output[:length])
''')


class Generator(NamedTuple):
    """An automaton in plain Python values. States count from 1."""

    alphabet: str
    start: str
    states: list[dict[str, tuple[int, str]]]  # For each symbol read, the target and the response.


def listing(lines: Lines, world: Stream | None) -> Listing:
    """Without a world, the alphabet is that of the text."""
    world = world or Stream(alphabet_in(*lines[0]), 1)
    program = _generator(parse(lines, world), world.alphabet)
    return Listing(partial(_graph, program), partial(_in_c, program), partial(_in_python, program))


def _generator(program: SDA, alphabet: str) -> Generator:
    def state(row: list[int]) -> dict[str, tuple[int, str]]:
        present = ((read, entry) for read, entry in zip(alphabet, row, strict=True) if entry)
        return {read: ((entry >> TARGET) + 1, response_text(entry, alphabet)) for read, entry in present}

    rows = np.asarray(program.table)[: int(program.states)].tolist()
    return Generator(alphabet, alphabet[int(program.start)], [*map(state, rows)])


def _graph(program: Generator) -> Graph:
    edges = [
        Edge(number, target, f"{read} / {response}", program.alphabet.index(read))
        for number, state in enumerate(program.states, 1)
        for read, (target, response) in state.items()
    ]
    caption = f"symbol read / response; the output starts with {program.start}"
    return Graph(numbered(len(program.states)), edges, False, caption)


def _in_c(program: Generator, name: str) -> str:
    def entry(state: dict[str, tuple[int, str]], read: str) -> str:
        target, response = state.get(read, (0, ""))
        first, second = [*map(program.alphabet.index, response), 0, 0][:2]
        remark = commented(f"{read} -> {target} {response}" if response else f"{read} has none")
        return f"    {{{target}, {len(response)}, {{{first}, {second}}}}}, /* {remark} */"

    rows = [
        line
        for number, state in enumerate(program.states, 1)
        for line in (f"{{ /* state {number} */", *(entry(state, read) for read in program.alphabet), "},")
    ]
    return _C.substitute(
        name=name,
        NAME=name.upper(),
        count=len(program.alphabet),
        symbols=", ".join(map(c_string, program.alphabet)),
        table="\n".join(indented(rows)),
        start=program.alphabet.index(program.start),
    )


def _in_python(program: Generator) -> str:
    def row(state: dict[str, tuple[int, str]]) -> str:
        return ", ".join(
            f"{python_string(read)}: ({target}, {python_string(text)})" for read, (target, text) in state.items()
        )

    table = "\n".join(f"    {number}: {{{row(state)}}}," for number, state in enumerate(program.states, 1))
    return _PYTHON.substitute(alphabet=python_string(program.alphabet), start=python_string(program.start), table=table)
