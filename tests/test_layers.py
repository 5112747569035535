"""The structure of the source: its layers, and what tasks and examples may know of it."""

import ast
import graphlib
import re

import pytest

import jaxevo
from tests.support import ROOT

# A module may import from its own layer's folder and from earlier layers.
LAYERS = [
    ["core", "inference"],
    ["worlds"],
    ["genomes"],
    ["evaluation"],
    ["outside", "search", "exporting"],
    ["config"],
    ["runs", "gym"],
    ["sweeps", "pictures"],
    ["reporting"],
    ["commands"],
    ["train", "replay", "show", "simplify", "export", "report", "simulator", "__main__"],
]
RANKS = {name: rank for rank, names in enumerate(LAYERS) for name in names}
SOURCE = sorted((ROOT / "jaxevo").rglob("*.py"))
OUTSIDERS = sorted([*(ROOT / "tasks").glob("*.py"), *(ROOT / "examples").glob("*.py")])
KINDS = [path.parent.name for path in (ROOT / "jaxevo/genomes").glob("*/__init__.py")]


def name_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


def imports_of(path, typing=False):
    """Every (module, name) that a file imports, within functions too."""
    tree = ast.parse(path.read_text())
    guards = [node for node in ast.walk(tree) if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"]
    for node in set(ast.walk(tree)) - {inner for guard in guards if not typing for inner in ast.walk(guard)}:
        if isinstance(node, ast.Import):
            yield from ((alias.name, "") for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from ((node.module, alias.name) for alias in node.names)


def graph(files):
    modules = {name_of(path): path for path in files}
    return {
        name: {f"{module}.{item}" if f"{module}.{item}" in modules else module for module, item in imports_of(path)}
        & (modules.keys() - {name})
        for name, path in modules.items()
    }


def test_imports_run_one_way():
    wrong = [
        f"{module} imports {other}"
        for module, others in graph(SOURCE).items()
        for other in others - {"jaxevo"}
        for mine, theirs in [(f"{module}.__main__".split(".")[1], other.split(".")[1])]
        if mine != theirs and RANKS[theirs] >= RANKS[mine]
    ]
    assert not wrong


@pytest.mark.parametrize("folder", ["jaxevo", "tasks", "tools"])
def test_no_import_circle(folder):
    files = sorted((ROOT / folder).rglob("*.py"))
    assert len([*graphlib.TopologicalSorter(graph(files)).static_order()]) == len(files)


def test_no_module_knows_a_kind_but_those_in_its_folder():
    def knows(path):
        text, imported = path.read_text(), {f"{module}.{name}." for module, name in imports_of(path, typing=True)}
        named = [kind for kind in KINDS if re.search(rf"""(==|!=| in) [(\[]?["']{kind}["']""", text)]
        return named + [kind for kind in KINDS for name in imported if name.startswith(f"jaxevo.genomes.{kind}.")]

    outside = [path for path in SOURCE if path.parent.parent.name != "genomes" and name_of(path) != "jaxevo"]
    assert not {name_of(path): kinds for path in outside if (kinds := knows(path))}


def test_no_module_asks_what_class_a_world_is():
    asking = [
        path for path in SOURCE if re.search(r"(isinstance|hasattr|getattr)\(([\w.]+\.)?world[,)]", path.read_text())
    ]
    # A user's task or argument is checked, and a kind says which worlds it runs in.
    allowed = ("jaxevo.config", "jaxevo.evaluation.controller", "jaxevo.genomes")
    assert not [name_of(path) for path in asking if not name_of(path).startswith(allowed)]


def test_only_one_module_marks_code_for_xla():
    assert [name_of(path) for path in SOURCE if "xla_metadata" in path.read_text()] == ["jaxevo.core.xla"]


@pytest.mark.parametrize("path", OUTSIDERS, ids=name_of)
def test_tasks_and_examples_use_only_the_public_api(path):
    text = path.read_text()
    ours = {(module, name) for module, name in imports_of(path, typing=True) if module.partition(".")[0] == "jaxevo"}
    ours |= {("jaxevo", name) for name in re.findall(r"(?<!-m )\bjaxevo\.(\w+)", text)}
    assert ours <= {("jaxevo", name) for name in ("", *jaxevo.__all__)} | {("jaxevo.genomes", kind) for kind in KINDS}
    assert not re.search(r"\bxla\b|fusion|vectorised", text, re.IGNORECASE)
