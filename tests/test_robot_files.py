"""Trails as ECJ and DEAP read them, tables of starts, and budgets that follow a user's settings."""

import jax
import numpy as np
import pytest
from jaxevo.tasks.start_file import parse_start, start_lines
from jaxevo.tasks.trail_file import read_trail

import jaxevo
from tests.support import replay

KEY = jax.random.key(0)
ALWAYS_MOVE = "fsa\nstate 1\n always -> 1 move"
STARTS = [[100, 200.5, 60], [300, 50, 0]]
TABLES = {
    "bare": "100,200.5,60\n# A comment on x, y and heading\n300 50 0  # Another\n",
    "in order": "x,y,heading\n100,200.5,60\n,,\n300,50,0\n",
    "another order": "heading,y,x\n60,200.5,100\n0,50,300\n",
    "more columns": 'name,Y,note,X,Heading (deg)\nfirst,200.5,"a, b; #c",100,60\n,50,,300,0\n',
    "a title and decimal commas": "sep=;\nMy starts;;\ny;x;heading\n200,5;100;60\n50;300;0\n",
    "an index": "\tx\ty\theading\n0\t100\t200.5\t60\n\t300\t50\t0\n",
    "from NumPy": "# heading x y\n6.0e+01 1.0e+02 2.005e+02\n0   300  50\n",
    "two tables": "x,y,heading\n100,200.5,60\ny,heading,x\n50,0,300\n",
}


@pytest.mark.parametrize(
    ("text", "food", "start"),
    [
        ("5 4\n ##\n\n  .#  \n", [[0, 1], [0, 2], [2, 3]], (0, 0)),
        ("5 4\n#\n\n\n    #\nECJ stops reading here\n", [[0, 0], [3, 4]], (0, 0)),
        (".....\n.S. #.\n.....\n#....\n", [[1, 3], [3, 0]], (1, 1)),
    ],
)
def test_a_trail_is_read_as_its_program_reads_it(text, food, start, here):
    (here / "trail").write_text(text)
    cells, *place = read_trail("trail")
    assert (cells.shape, np.argwhere(cells).tolist(), tuple(place)) == ((4, 5), food, start)


@pytest.mark.parametrize(
    ("text", "mention"),
    [("2 2\n###", "line 2: 3 cells"), ("2 2\nS#", "line 2, cell 1"), ("99999 99999\n#", "limit"), ("0 0", "no food")],
)
def test_a_wrong_trail_of_ecj_is_refused(text, mention, here):
    (here / "trail").write_text(text)
    with pytest.raises(jaxevo.InputError, match=mention):
        read_trail("trail")


def test_the_ant_s_budget_grows_with_its_moves_unless_it_is_given(here):
    (here / "long.txt").write_text("S" + "#" * 1500)

    def outcome(**settings):
        task = jaxevo.load_task("ant", trail="long.txt", moves=3000, **settings)
        found = jaxevo.evaluate(task, jaxevo.parse([ALWAYS_MOVE], task), task.training.sample(KEY))
        return found.errors.item(), found.steps.item()

    assert (outcome(), outcome(steps=1000)) == ((0, 1500), (500, 1000))


@pytest.mark.parametrize("form", TABLES)
def test_a_table_of_starts_is_read_by_its_header(form):
    assert [parse_start(line).tolist() for _, line in start_lines(TABLES[form])] == STARTS


@pytest.mark.parametrize(
    ("text", "mention"),
    [
        ("x,y,heading\n100,200,5,60", "line 2.*4 cells"),
        ("x,y,heading,x\n1,2,3,4", "two columns named x"),
        ("y,x,heading\n#N/A,100,0", "line 2.*three numbers"),
        ("y,x,angle\n1,2,3", "line 1.*x,y,heading"),
        ("heading,x,y\n0,160,300", "line 2.*inside pond 1"),
        ("name,x,y,heading\na,1,2,3\nTotal,1,2,3", "line 3.*sums up"),
        ('x,y,heading\n"1,300",2,3', "thousands"),
        ("x,y,heading", "number of starts"),
    ],
)
def test_a_wrong_table_of_starts_is_refused_with_its_place(text, mention, here):
    (here / "starts.csv").write_text(text)
    with pytest.raises(jaxevo.InputError, match=mention):
        jaxevo.load_task("find_target", starts="starts.csv")


def test_a_file_of_starts_is_trained_on_and_replayed(here):
    (here / "starts").write_text(TABLES["more columns"])
    (here / "idle.txt").write_text("tree done")
    for given in ("task.starts=starts", "inputs=starts"):
        records = replay("task=find_target", "program=idle.txt", given)
        assert [[record["x"], record["y"], record["heading"]] for record in records] == STARTS


def test_only_listed_starts_have_unseen_ones_held_out():
    listed, drawn = jaxevo.load_task("dock"), jaxevo.load_task("dock", starts="random")
    assert (listed.test.size, listed.test.fixed, drawn.test) == (2048, False, None)


def test_validation_on_random_starts_has_every_listed_one(here):
    starts = [[place, 1, 0] for place in range(1, 200)]
    plan = f"{{size: [900, 900], turn: 90, short: 20, long: 100, target: [9, 9], starts: {starts}, ponds: []}}"
    (here / "many.yaml").write_text(plan)
    x, y, _ = jax.jit(jaxevo.load_task("find_target", arena="many.yaml", starts="random").validation.sample)(KEY).start
    assert x[y == 1].tolist() == [*range(1, 200)]
