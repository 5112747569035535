"""DFAs as a graph, and as C and Python: a table, and a loop over the word."""

from functools import partial
from string import Template

from jaxevo.core.escaping import c_string, indented, python_string
from jaxevo.core.kind import Lines
from jaxevo.core.listing import Edge, Graph, Listing, numbered
from jaxevo.genomes.dfa.program import State, parse, read
from jaxevo.worlds.reader import Reader
from jaxevo.worlds.symbols import spelled

_C = Template("""\
/* An automaton that labels words, exported by jaxevo.
 *
 * For the declarations alone, define ${NAME}_HEADER_ONLY before including this file.
 */

enum { ${NAME}_SYMBOLS = $symbol_count, ${NAME}_LABELS = $label_count };

/* The text of each symbol and of each label, in UTF-8. */
extern const char *const ${name}_symbols[${NAME}_SYMBOLS];
extern const char *const ${name}_labels[${NAME}_LABELS];

/* The label of a word of `length` indices into ${name}_symbols, as an index into ${name}_labels.
 * Returns -1 if the word has an index that is no symbol's. */
int ${name}_classify(const unsigned char *word, unsigned long length);

#ifndef ${NAME}_HEADER_ONLY

const char *const ${name}_symbols[${NAME}_SYMBOLS] = {$symbols};
const char *const ${name}_labels[${NAME}_LABELS] = {$labels};

/* Each state's label, and its target for each symbol. States count from 1. */
static const struct {
    unsigned char label;
    unsigned short targets[${NAME}_SYMBOLS];
} ${name}_table[] = {
$table
};

int ${name}_classify(const unsigned char *word, unsigned long length)
{
    int state = 1;
    for (unsigned long read = 0; read < length; read++) {
        const int symbol = word[read];
        if (symbol >= ${NAME}_SYMBOLS) return -1;
        state = ${name}_table[state - 1].targets[symbol];
    }
    return ${name}_table[state - 1].label;
}

#endif
""")

_PYTHON = Template('''\
"""An automaton that labels words, exported by jaxevo. `classify(word)` gives a word's label."""

# For each state: its label, and its target for each symbol.
TABLE = {
$table
}


def classify(word):
    """`word` is a string, or a list of symbols. One that the automaton does not know raises a KeyError."""
    state = 1
    for symbol in word:
        state = TABLE[state][1][symbol]
    return TABLE[state][0]
''')


def listing(lines: Lines, world: Reader | None) -> Listing:
    """With all the symbols of the text, even those that a world lacks."""
    if world:
        parse(lines, world)  # Refuses one that does not suit the task.
    states = read(lines)
    return Listing(partial(_graph, states), partial(_in_c, states), partial(_in_python, states))


def _graph(states: list[State]) -> Graph:
    edges = [
        Edge(number, target + 1, spelled(symbol, plain="#'()@"), group)
        for number, state in enumerate(states, 1)
        for group, (symbol, target) in enumerate(state.targets.items())
    ]
    labels = {number: state.label for number, state in enumerate(states, 1)}
    return Graph(numbered(len(labels)), edges, False, "a word gets the label of the state where it ends", labels)


def _in_c(states: list[State], name: str) -> str:
    symbols, labels = states[0].targets, sorted({state.label for state in states})

    def row(number: int, label: str, targets: dict[str, int]) -> str:
        numbers = ", ".join(str(target + 1) for target in targets.values())
        return f"{{{labels.index(label)}, {{{numbers}}}}}, /* state {number} */"

    rows = (row(number, *state) for number, state in enumerate(states, 1))
    return _C.substitute(
        name=name,
        NAME=name.upper(),
        symbol_count=len(symbols),
        label_count=len(labels),
        symbols=", ".join(map(c_string, symbols)),
        labels=", ".join(map(c_string, labels)),
        table="\n".join(indented(rows)),
    )


def _in_python(states: list[State]) -> str:
    def row(number: int, label: str, targets: dict[str, int]) -> str:
        pairs = ", ".join(f"{python_string(symbol)}: {target + 1}" for symbol, target in targets.items())
        return f"{number}: ({python_string(label)}, {{{pairs}}}),"

    rows = (row(number, *state) for number, state in enumerate(states, 1))
    return _PYTHON.substitute(table="\n".join(indented(rows)))
