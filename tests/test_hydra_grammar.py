"""Hydra's functions and flags on `train`'s command line."""

import pytest
import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser

from jaxevo import config
from jaxevo.core.checks import InputError
from jaxevo.sweeps.grid import expand
from tests.support import assert_refused, command


def values(text, key="key"):
    common, cells = expand({key: text})
    return [(common | cell.settings)[key] for cell in cells]


@pytest.mark.parametrize(
    "text",
    [
        "range(3)",
        "int(range(1.5,5.5,2))",
        "float(range(1,3))",
        "sort(10,9,0.5)",
        "sort(choice(b,c,a),reverse=true)",
        "sort(sweep=range(5,1,-1))",
        "int(1.5,2.5)",
        "int(1.5),int(2.5)",
        "str(choice(1,true))",
        "tag(log,choice(1,2))",
        "choice(int(3.9),[1,2],true)",
        "sort([3,1]),[5]",
    ],
)
def test_functions_give_what_hydra_gives(text):
    reference = OverridesParser.create().parse_override(f"key={text}")
    assert values(text) == [word.lower() for word in reference.sweep_string_iterator()]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("sort(1e5,20,1_0,0.50)", ["0.50", "1_0", "20", "1e5"]),
        ("sort(0100,0010)", ["0010", "0100"]),
        ("tag(a,choice(NaN,'é,x'))", ["NaN", "é,x"]),
        ("int(1e3)", ["1000"]),
        ("[{a: [1,2], b: 1}],[{a: [3]}]", ["[{a: [1,2], b: 1}]", "[{a: [3]}]"]),
        (r"a\,b,it's,o'clock", ["a,b", "it's", "o'clock"]),
        ("'int(x)+1',print(x)", ["int(x)+1", "print(x)"]),
    ],
)
def test_words_stay_as_typed(text, words):
    assert values(text) == words


def test_a_shuffle_is_the_same_when_the_command_is_repeated():
    ordered, shuffled = values("range(30)"), values("shuffle(range(30))")
    assert shuffled == values("shuffle(range(30))") != ordered and sorted(shuffled, key=int) == ordered
    assert sorted(values("shuffle(0010,1e5,b)")) == ["0010", "1e5", "b"]


def test_glob_picks_among_a_groups_choices():
    assert values("glob(*)", "genome") == config.options("genome")
    assert values("glob([f*,pack],exclude=find*)", "task") == ["fill", "pack"]
    assert values("glob(*_state)", "algorithm.base") == ["steady_state"]


@pytest.mark.parametrize(
    ("key", "text", "mention"),
    [
        ("seed", "glob(*)", "choices of task"),
        ("task", "glob(x*)", "no values"),
        ("seed", "interval(0,1)", "range"),
        ("seed", "int(a)", "invalid literal"),
        ("seed", "shuffle(range(1000000000000))", "limit"),
        ("seed", "range(2),5", "within another"),
        ("seed", "sort(é,a)", "quotes"),
    ],
)
def test_what_has_no_values_is_refused(key, text, mention):
    with pytest.raises(InputError, match=mention):
        values(text, key)


def test_cfg_prints_the_settings_and_starts_nothing(here):
    given = "task=fill", "population=int(2.5e1)", "out=a"
    (here / "printed.yaml").write_text(printed := command("train", *given, "--cfg", "job", "--resolve").stdout)
    assert printed == config.to_text(config.compose({"task": "fill", "population": 25}))
    assert yaml.safe_load(command("train", "--cfg=job", "config=printed.yaml").stdout) == yaml.safe_load(printed)
    part = command("train", "-m", "task=glob([fill,pack])", "-c", "job", "-p", "task").stdout
    assert [task["name"] for task in yaml.safe_load_all(part)] == ["fill", "pack"]
    hydra = command("train", "hydra/launcher=submitit_slurm", "hydra.launcher.account=0123", "--cfg", "hydra").stdout
    assert yaml.safe_load(hydra)["hydra"]["launcher"]["account"] == "0123"
    assert [path.name for path in here.iterdir()] == ["printed.yaml"]


@pytest.mark.parametrize(
    ("words", "mention"),
    [
        ("--cfg", "expected one argument"),
        ("--cfg jobs", "invalid choice"),
        ("--cfg job -p tsak", "Did you mean 'task'"),
        ("genome=glob(*)", "add -m"),
        ("seed=sort(2,1)", "add -m"),
        ("hydra/launcher=submitit_local", "add -m"),
        ("-m seed=1,2 hydra.sweep.dir=a", "out=DIR"),
        ("-m seed=1,2 hydra.launcher.qos=a", "hydra/launcher=submitit_slurm"),
    ],
)
def test_mistakes(words, mention, here):
    assert_refused(command("train", *words.split()), mention)
    assert not [*here.iterdir()]
