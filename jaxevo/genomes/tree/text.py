"""The columns of a tree's nodes, and the text form, in plain Python."""

import re
from collections.abc import Iterator, Sequence

from jaxevo.core.checks import InputError, at_line, one_of, quoted
from jaxevo.core.world import World, action_names
from jaxevo.genomes.syntax import condition_text, parse_action, parse_condition

# A node's row begins with a condition, as a transition's does. A column without a meaning for the node is zero.
NODE, ACTION, TIMES = 3, 4, 5
LEAF, SEQ, IF, WHILE, REPEAT = range(1, 6)  # Zero is padding.
INNER = {"seq": SEQ, "if": IF, "while": WHILE, "repeat": REPEAT}
MAX_NODES, MAX_DEPTH, MAX_TIMES = 16_383, 255, 2**15 - 1

_TOKEN = re.compile(r"[()]|[^\s()]+")
_WIDTH = 88

Row = list[int]


def write(rows: list[Row], world: World) -> str:
    return "\n".join(["tree", *laid_out(iter(rows), action_names(world), world)]) + "\n"


def laid_out(nodes: Iterator[Row], names: Sequence[str], world: World) -> list[str]:
    """The lines of the next tree. A subtree stands on one line if it fits; otherwise its two are indented under it."""

    def subtree(indent: int) -> list[str]:
        row = next(nodes)
        if row[NODE] == LEAF:
            return [names[row[ACTION]]]
        head, below = _head(row, world), subtree(indent + 2) + subtree(indent + 2)
        below[-1] += ")"
        if len(below) == 2 and indent + len(line := " ".join([head, *below])) <= _WIDTH:
            return [line]
        return [head, *(f"  {line}" for line in below)]

    return subtree(0)


def read(lines: list[tuple[int, str]], world: World) -> tuple[list[Row], list[int]]:
    """The rows of the nodes in prefix order, and the size of each one's subtree."""
    with at_line(lines[0][0]):
        world.as_acting()
    return Reader(lines, world).read("the kind of program")


def _head(row: Row, world: World) -> str:
    name, condition = next(name for name, kind in INNER.items() if kind == row[NODE]), row[:NODE]
    if row[NODE] in (SEQ, REPEAT):
        return f"({name} {row[TIMES]}" if row[NODE] == REPEAT else "(seq"
    text = condition_text(condition, world)
    return f"({name} {text}" if text == "always" else f"({name} ({text})"


class Reader:
    """Reads one tree. A subclass may know more `bracketed` nodes, leaves too."""

    names: Sequence[str] = tuple(INNER)  # Those that may follow a '('.

    def __init__(self, lines: list[tuple[int, str]], world: World) -> None:
        self.tokens: Iterator[tuple[int, str]] = ((n, token[0]) for n, line in lines for token in _TOKEN.finditer(line))
        self.world, self.line = world, lines[0][0]
        self.rows: list[Row] = []
        self.spans: list[int] = []
        self.opened: list[int] = []  # The line of each bracket that is still open.

    def read(self, heading: str) -> tuple[list[Row], list[int]]:
        """The rows and spans of the tree that follows the first word, which messages call `heading`."""
        self.take(heading)
        self.subtree(0)
        if (extra := next(self.tokens, None)) is not None:
            self.line, word = extra
            raise self.mistake(
                "a ')' too many" if word == ")" else f"{quoted(word)} after the tree's end; join two with seq"
            )
        return self.rows, self.spans

    def take(self, wanted: str) -> str:
        if (token := next(self.tokens, None)) is None:
            if self.opened:
                raise InputError(f"line {self.opened[-1]}: a '(' is never closed")
            raise InputError(f"line {self.line}: the text ends where {wanted} should stand")
        self.line = token[0]
        return token[1]

    def mistake(self, cause: str) -> InputError:
        return InputError(f"line {self.line}: {cause}")

    def subtree(self, depth: int) -> None:
        token, node = self.take("an action or a '('"), len(self.rows)
        if depth > MAX_DEPTH:
            raise self.mistake(f"the tree is nested deeper than the limit of {MAX_DEPTH}")
        if node == MAX_NODES:
            raise self.mistake(f"the tree has more nodes than the limit of {MAX_NODES}")
        if token == ")":
            raise self.mistake("a ')' where a subtree should stand; every inner node has two")
        self.spans.append(1)
        if token != "(":
            with at_line(self.line):
                self.rows.append([0, 0, 0, LEAF, parse_action(token, self.world), 0])
            return
        self.opened.append(self.line)
        self.rows.append(self.bracketed(self.take("a node").lower()))
        for _ in range(2 * (inner := self.rows[node][NODE] > LEAF)):
            self.subtree(depth + 1)
        if (token := self.take("a ')'")) != ")":
            place = f"line {self.opened[-1]}" + ", after its two subtrees" * inner
            raise self.mistake(f"{quoted(token)} where a ')' should close the node of {place}")
        self.opened.pop()
        self.spans[node] = len(self.rows) - node

    def bracketed(self, name: str) -> Row:
        with at_line(self.line):
            one_of("node", name, self.names)
        if INNER[name] in (IF, WHILE):
            return [*self.condition(), INNER[name], 0, 0]
        times = self.take("a number") if name == "repeat" else "0"
        if not re.fullmatch("[0-9]{1,5}", times) or int(times) > MAX_TIMES:
            raise self.mistake(f"repeat needs a whole number from 0 to {MAX_TIMES}, not {quoted(times)}")
        return [0, 0, 0, INNER[name], 0, int(times)]

    def condition(self) -> tuple[int, int, int]:
        words = [self.take("a condition")]
        if words == ["("]:
            words = []
            while (token := self.take("a ')'")) != ")":
                if len(words) == 4 or token == "(":
                    raise self.mistake("a condition is not closed; write it as (R1 == 0)")
                words.append(token)
        elif words[0].lower() != "always":
            raise self.mistake(f"{quoted(words[0])} is not a condition; write always, or a comparison in brackets")
        with at_line(self.line):
            return parse_condition(" ".join(words), self.world)
