"""Programs as C99 that includes nothing, allocates nothing and does not recurse."""

from collections.abc import Callable, Iterator
from string import Template

from jaxevo.exporting import classifiers
from jaxevo.exporting.listing import Automaton, Classifier, Controller, Generator, Listing, Node, Transition
from jaxevo.exporting.words import about_registers, c_string, commented, expression, identifiers, indented

_Go = Callable[[int, str], str]  # The statement that takes a step to a target and returns an action.

_CONTROLLER = Template("""\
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

_PICK = Template("""
/* An index, in proportion to its weight; -1 if all weights are zero. */
static int ${name}_pick(const float *weights, int count, float draw)
{
    float total = 0.0f, sum = 0.0f;
    for (int i = 0; i < count; i++) total += weights[i];
    for (int i = 0; i < count; i++) {
        sum += weights[i];
        if (weights[i] > 0.0f && (sum >= total || draw < sum / total)) return i;
    }
    return -1;
}
""")

_GENERATOR = Template("""\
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


def write(program: Listing, name: str) -> str:
    """`name`, an identifier, begins every name that the file declares."""
    if isinstance(program, Classifier):
        return classifiers.in_c(program, name)
    return _generator(program, name) if isinstance(program, Generator) else _controller(program, name)


def _controller(program: Controller, name: str) -> str:
    body, upper = program.body, name.upper()
    words = identifiers(program.actions, reserved=("REGISTERS", "ACTIONS", "HEADER_ONLY"))
    weighted, place = isinstance(body, Automaton) and body.weighted, "node" if isinstance(body, list) else "state"
    repeats = sum(node.kind == "repeat" for node in body) if isinstance(body, list) else 0

    def go(target: int, action: str) -> str:
        return f"return {name}_go(c, {target}, {upper}_{words[action]});"

    lines = _tree(body, go, upper) if isinstance(body, list) else _automaton(body, go, name)
    code = "\n".join(indented(lines))
    unused = ["r"] * ("r[" not in code) + ["draw"] * (weighted and "_pick(" not in code)
    fields = [f"int {place}; /* Counts from 1; 0 once the run has ended. */"]
    fields += ["unsigned long steps; /* So far, as max_steps counts them. */"]
    fields += [f"int repeats[{repeats}]; /* How far each repeat has come. */"] * bool(repeats)
    helpers = [helper for call, helper in (("_go(", _GO), ("_pick(", _PICK)) if call in code]
    return _CONTROLLER.substitute(
        name=name,
        NAME=upper,
        place=place,
        text="\n".join(f" *   {commented(line)}" for line in program.text.splitlines()),
        registers=program.registers,
        count=len(words),
        constants=",\n".join(indented(f"{upper}_{word}" for word in words.values())),
        names=",\n".join(indented(map(c_string, program.actions))),
        fields="\n".join(indented(fields)),
        about_registers=about_registers(program.symbolic),
        about_draw=" `draw` is a fresh random number, uniform in [0, 1)." * weighted,
        signature=f"{name}_action {name}_next({name}_state *c, const int *r{', float draw' * weighted})",
        helpers="".join(helper.substitute(name=name, place=place) for helper in helpers),
        body="".join(f"    (void){parameter};\n" for parameter in unused) + code,
    )


def _automaton(automaton: Automaton, go: _Go, name: str) -> Iterator[str]:
    yield "switch (c->state) {"
    for number, transitions in enumerate(automaton.states, 1):
        if automaton.weighted and transitions:
            yield from (f"case {number}: {{", *indented(_drawn(transitions, go, name)), "}")
        else:
            yield from (f"case {number}:", *indented(_first(transitions, go)))
    yield from ("}", "c->state = 0; /* No transition holds. */", f"return {name.upper()}_DONE;")


def _first(transitions: list[Transition], go: _Go) -> Iterator[str]:
    for condition, target, action, _ in transitions:
        if condition == "always":
            yield go(target, action)
            return
        yield f"if ({expression(condition)}) {go(target, action)}"
    yield "break;"


def _drawn(transitions: list[Transition], go: _Go, name: str) -> Iterator[str]:
    yield "const float weights[] = {"
    yield from indented(f"{_either(condition, f'{weight}f', '0.0f')}," for condition, _, _, weight in transitions)
    yield from ("};", f"switch ({name}_pick(weights, {len(transitions)}, draw)) {{")
    yield from (f"case {slot}: {go(target, action)}" for slot, (_, target, action, _) in enumerate(transitions))
    yield from ("}", "break;")


def _tree(nodes: list[Node], go: _Go, upper: str) -> Iterator[str]:
    yield "/* An inner node always goes on to a later one, so every call reaches an action. */"
    yield from ("for (;; c->steps++) {", "    switch (c->node) {")
    repeats = 0
    for number, (kind, argument, following) in enumerate(nodes, 1):
        if kind == "action":
            yield f"    case {number}: {go(following[0], argument)}"
            continue
        choice = _either(argument, *following) if kind in ("if", "while") else following[0]
        if kind == "repeat":
            counter, repeats = f"c->repeats[{repeats}]", repeats + 1
            yield f"    case {number}: /* repeat */"
            yield f"        {counter} = {counter} < {argument} ? {counter} + 1 : 0;"
            yield f"        c->node = {counter} ? {following[0]} : {following[1]};"
            yield "        break;"
        else:
            yield f"    case {number}: /* {kind} */ c->node = {choice}; break;"
    yield from (f"    default: return {upper}_DONE;", "    }", "}")


def _either(condition: str, yes: object, no: object) -> str:
    return f"{yes}" if condition == "always" else f"{expression(condition)} ? {yes} : {no}"


def _generator(program: Generator, name: str) -> str:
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
    return _GENERATOR.substitute(
        name=name,
        NAME=name.upper(),
        count=len(program.alphabet),
        symbols=", ".join(map(c_string, program.alphabet)),
        table="\n".join(indented(rows)),
        start=program.alphabet.index(program.start),
    )
