"""Mealy machines as a graph, and as C and Python: a table, and a search for the reading's column."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from string import Template

from jaxevo.core.checks import InputError
from jaxevo.core.escaping import indented, python_string
from jaxevo.core.kind import Lines
from jaxevo.core.listing import ENDED, Edge, Graph, Listing, numbered
from jaxevo.core.registers import is_real, registers_of
from jaxevo.core.world import DONE, World, action_names
from jaxevo.genomes.controller import Controller, controller_of, in_c, in_python, value_of
from jaxevo.genomes.mealy.program import columns_of
from jaxevo.genomes.mealy.text import OTHERWISE, Reading, Row, read, speller, written
from jaxevo.genomes.named import Named, named_in

_MOST_ROWS = 8  # In a state whose rows are drawn one by one.
_MOST_TARGETS = 4  # Of a larger state, the arrows that are drawn.

_C = Template("""
/* The readings that rows name, in rising order. */
static const long ${name}_readings[][$registers] = {
$readings
};

/* For each state and each of those readings, and last for any other: the next state times $base, plus the action. */
static const $type ${name}_table[][$columns + 1] = {
$table
};

static int ${name}_column(const int *r)
{
    int low = 0, high = $columns;
    while (low < high) {
        const int middle = (low + high) / 2;
        int same = 0;
        while (same < ${NAME}_REGISTERS && r[same] == ${name}_readings[middle][same]) same++;
        if (same == ${NAME}_REGISTERS) return middle;
        if (r[same] < ${name}_readings[middle][same]) high = middle;
        else low = middle + 1;
    }
    return $columns;
}
""")

_C_STEP = Template("""\
const long entry = c->state ? ${name}_table[c->state - 1][${name}_column(r)] : 0;
if (entry) return ${name}_go(c, (int)(entry / $base), (${name}_action)(entry % $base));
c->state = 0; /* No row matches. */
return ${NAME}_DONE;""")

_PYTHON_STEP = """\
rows = _TABLE.get(self.state, {})
if row := rows.get(tuple(map(int, r)), rows.get("otherwise")):
    return self._go(*row)
self.state = 0  # No row matches.
return "done\""""


def listing(lines: Lines, world: World | None) -> Listing:
    """Without a world, the registers, values and actions are those that the text names."""
    world = world or _named(lines)
    columns = None if isinstance(world, Named) else columns_of(world)  # A stand-in does not know which can occur.
    if is_real(registers_of(world)):
        raise InputError("the values in the rows of a mealy program are names or whole numbers")
    states = read(lines, world, lambda reading: columns is None or reading in columns)
    controller, words = controller_of(written(states, world), world), speller(world)

    def exported(row: Row) -> Row:
        """With the values that an export is given, and its numbers of states."""
        reading = (value_of(words(row.reading)),) if world.tape_alphabet and row.reading else row.reading
        return Row(reading, ENDED if row.action == DONE else row.target + 1, row.action)

    table = [[*map(exported, rows)] for rows in states]
    return Listing(
        partial(_graph, states, world, columns),
        partial(_in_c, controller, table),
        partial(_in_python, controller, table),
    )


def _named(lines: Lines) -> World:
    rows = [line.partition("->")[0].split() for _, line in lines if "->" in line and line[:9].lower() != "otherwise"]
    tests = dict.fromkeys(f"R{number} == {word}" for row in rows for number, word in enumerate(row, 1))
    return named_in([*enumerate(tests or ["R1 == 0"]), *lines], r"->\s*\d+\s+(\S+)")


def _graph(states: list[list[Row]], world: World, columns: dict[Reading, int] | None) -> Graph:
    """A few rows are drawn one by one. Of many, an arrow counts those that lead its way, and rare ways are left out."""
    actions, words = action_names(world), speller(world)
    readings, order = len(columns or ()), columns or {}
    places = [(source, row.reading) for source, rows in enumerate(states, 1) for row in rows]
    places.sort(key=lambda place: (place[0], order.get(place[1], readings)))  # As in the arrays.
    numbers = {place: number for number, place in enumerate(places)}

    def way(row: Row) -> int:
        return ENDED if row.action == DONE else row.target + 1

    def counted(source: int, rows: list[Row]) -> Iterator[Edge]:
        ways: dict[int, Counter] = defaultdict(Counter)
        parts: dict[tuple[int, int], list[int]] = defaultdict(list)
        for row in rows:
            parts[way(row), row.action].append(numbers[source, row.reading])
            others = readings - len(rows) + 1 if readings else 1
            ways[way(row)][row.action] += others if row.reading == OTHERWISE else 1
        for target in sorted(ways, key=lambda target: -ways[target].total())[:_MOST_TARGETS]:
            for action, count in ways[target].most_common():
                yield Edge(source, target, f"{count} / {actions[action]}", action, (*parts[target, action],))

    if max(map(len, states)) <= _MOST_ROWS:
        caption = "reading / action"
        edges = [
            Edge(
                source, way(row), f"{words(row.reading)} / {actions[row.action]}", None, (numbers[source, row.reading],)
            )
            for source, rows in enumerate(states, 1)
            for row in rows
        ]
    else:
        cut = any(len({*map(way, rows)}) > _MOST_TARGETS for rows in states)
        caption = f"number of {'readings' if readings else 'rows'} / action"
        caption += f"; only the {_MOST_TARGETS} commonest targets of each state are drawn" * cut
        edges = [edge for source, rows in enumerate(states, 1) for edge in counted(source, rows)]
    end = {ENDED: "end"} if any(edge.target == ENDED for edge in edges) else {}
    return Graph(numbered(len(states)) | end, edges, False, caption)


def _in_c(controller: Controller, states: list[list[Row]], name: str) -> str:
    # C has no empty arrays, so a table without any reading gets one that no row names.
    readings = sorted({row.reading for rows in states for row in rows} - {OTHERWISE}) or [
        (0,) * len(controller.registers)
    ]
    base = 10 ** len(str(len(controller.actions) - 1))

    def entries(rows: list[Row]) -> Iterator[int]:
        """`done` is not action 0, so no row's entry is 0."""
        known = {row.reading: row.target * base + row.action for row in rows}
        return (known.get(reading, known.get(OTHERWISE, 0)) for reading in (*readings, OTHERWISE))

    def braced(rows: Iterator[Iterator[int]] | list[Reading]) -> str:
        return ",\n".join(indented("{" + ", ".join(map(str, row)) + "}" for row in rows))

    names = {"name": name, "NAME": name.upper(), "base": base}
    largest = (len(states) + 1) * base
    helpers = _C.substitute(
        names,
        registers=len(controller.registers),
        columns=len(readings),
        type="unsigned char" if largest <= 2**8 else "unsigned short" if largest <= 2**16 else "long",
        readings=braced(readings),
        table=braced(map(entries, states)),
    )
    return in_c(controller, name, lambda _: _C_STEP.substitute(names).splitlines(), helpers=helpers)


def _in_python(controller: Controller, states: list[list[Row]]) -> str:
    def lines() -> Iterator[str]:
        for number, rows in enumerate(states, 1):
            yield f"{number}: {{"
            for reading, target, action in rows:
                key = reading or '"otherwise"'
                yield f"    {key}: ({target}, {python_string(controller.actions[action])}),"
            yield "},"

    table = "\n".join(
        ["", "# For each state and reading: the next state and the action.", "_TABLE = {", *indented(lines())]
    )
    return in_python(controller, _PYTHON_STEP.splitlines(), helpers=table + "\n}\n")
