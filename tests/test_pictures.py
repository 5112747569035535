"""Pictures of runs: what they are drawn from, and `replay to=...`."""

import io
import json
from xml.etree import ElementTree

import jax
import numpy as np
import pytest
from PIL import Image

import jaxevo
from jaxevo.pictures import recording, start_map, views
from jaxevo.pictures.history import history_of
from jaxevo.pictures.painters import painter_of
from jaxevo.pictures.portrait import portrait
from jaxevo.runs.store import events
from tests import corridor
from tests.programs import FILL
from tests.support import assert_refused, command, compilations, item

SEEK = "fsa\nstate 1\nR3 == 0 -> 1 rt\nalways -> 1 fd\n"
WALK = "fsa\nstate 1\nR2 == 1 -> 1 forward\nR2 == -1 -> 1 back\nalways -> 1 knock\n"


@pytest.fixture(autouse=True)
def few_frames(monkeypatch):
    monkeypatch.setattr(views, "_FRAMES", 3)


@pytest.fixture(scope="module")
def fence():
    return jaxevo.load_task("find_target", arena="fence")


def traced(task, texts, cases):
    programs, key = jaxevo.parse(texts, task), jax.random.key(3)
    found = recording.record(task, painter_of(task.world).keep, programs, cases, key)
    return found, jax.device_get(jaxevo.evaluate(task, programs, cases, key))


def image(content):
    picture = Image.open(io.BytesIO(content))
    assert len(picture.convert("RGB").getcolors(1 << 24)) > 4
    return picture


def test_a_trace_has_every_step_and_a_long_one_is_sampled():
    task = jaxevo.load_task("fill")
    ((short, long),), outcome = traced(task, [FILL], task.cases_from(["01", "0" * 3000]))
    cells, heads = short.moments
    assert cells[:, 2:4].tolist() == [[0, 1], [1, 1], [1, 1], [1, 1]]
    assert (heads - short.case.start).tolist() == [0, 0, 1, 2]
    assert long.steps.tolist() == list(range(0, 6001, 2))
    assert outcome.steps.tolist() == [[3, 6000]]
    np.testing.assert_array_equal(long.moments[0][-1], long.final.cells)


@pytest.mark.parametrize(
    "text",
    [
        "weighted\nstate 1\nalways -> 1 forward @ 5\nalways -> 1 back @ 3\nalways -> 1 knock",
        "tree\n(while (R2 != 0) (repeat 2 forward back) knock)",
    ],
)
def test_traces_are_the_runs_that_are_scored(text):
    found, outcome = traced(corridor.corridor(), [text, text], np.arange(-3, 6))
    assert [[trace.steps[-1] for trace in row] for row in found] == outcome.steps.tolist()
    assert [[trace.errors for trace in row] for row in found] == outcome.errors.tolist()


def test_the_map_agrees_with_single_starts(fence):
    program, key = jaxevo.parse([SEEK], fence), jax.random.key(0)
    cases = fence.cases_from(["1,1,0"])
    found = start_map.survey(fence, program, cases, 60, key)
    places = tuple(np.argwhere(np.isfinite(found.distance))[::500].T)
    starts = fence.cases_from([f"{x},{y},60" for x, y in zip(found.x[places], found.y[places], strict=True)])
    states = item(jax.device_get(jaxevo.finish(fence, program, starts))[1], 0)
    np.testing.assert_allclose(found.distance[places], fence.world.distance(states), atol=0.01)
    assert found.hit[places].tolist() == (states.hits > 0).tolist()
    assert np.isnan(found.distance).any() and found.hit.any() and found.solved.any()
    image(start_map.start_map(fence, program, cases, 60, key, "png"))


def test_portraits_share_one_compilation(fence):
    one, other = (item(jax.device_get(jaxevo.parse([text], fence)), 0) for text in (SEEK, SEEK.replace("rt", "lt")))
    first = portrait(fence, one)
    with compilations() as seen:
        assert portrait(fence, other) != first == portrait(fence, one)
    assert (seen, image(first).format) == ([], "PNG")


@pytest.mark.parametrize(
    ("given", "text", "form"),
    [
        ("task=fill input=0010", "fsa\nstate 1", "gif"),
        ("task=dock", "tree\n(while always longfd nop)", "svg"),
        ("task=ant task.trail=trail.txt", "tree\n(if (R1 == 1) move (seq left move))", "gif"),
        ("task=sequence task.target=$_<$_$$<", "sda $_<\nstart $\nstate 1\n$ -> 1 _<\n_ -> 1 $", "svg"),
    ],
)
def test_replay_draws_each_world_and_still_prints(given, text, form, here):
    (here / "program.txt").write_text(text)
    (here / "trail.txt").write_text("S##.\n....\n..#.\n")
    done = command("replay", *given.split(), "program=program.txt", f"to=a.{form}", "format=json")
    assert (done.returncode, done.stderr) == (0, f"wrote a.{form}\n")
    assert "errors" in json.loads(done.stdout.splitlines()[0])
    if form == "svg":
        assert ElementTree.parse(here / "a.svg").getroot().tag.endswith("svg")
    else:
        assert image((here / "a.gif").read_bytes()).n_frames == (1 if text == "fsa\nstate 1" else 3)


def test_a_users_world_has_a_timeline_or_draws_itself():
    task, key, seen = corridor.corridor(), jax.random.key(0), []
    program = jaxevo.parse([WALK], task)
    image(views.trajectories(task, program, np.int32([3]), key, "png"))
    assert portrait(task, item(program, 0)) is None

    def draw(axes, case, states):
        seen.append((case, states.to_go.tolist()))
        axes.plot(states.to_go, label=r"$\oops$")

    task.world.draw = draw
    image(views.trajectories(task, program, np.int32([3]), key, "png"))
    assert seen == [(3, [3, 2, 1, 0, 0])]


def test_generations_come_from_the_run_that_gave_the_best(here):
    logged = {1: SEEK.replace("fd", "bk"), 4: SEEK.replace("rt", "lt"), 9: SEEK}
    (here / "config.yaml").write_text("task: {name: find_target}")
    (here / "best.txt").write_text(SEEK)
    (here / "result.json").write_text(json.dumps({"runs": [{"program": "fsa"}, {"program": SEEK}]}))
    assert_refused(command("replay", "run=.", "view=generations", "to=a.png"), "no logged programs")
    log = events.EventLog(here / "tensorboard/run-001")
    for generation, text in logged.items():
        log.write(generation, {"loss": [0.0]}, [events.text("best/program", text)])
    assert history_of(here) == (1, logged)
    for form in ("png", "gif"):
        assert command("replay", "run=.", "view=generations", f"to=a.{form}").returncode == 0
    assert [image((here / name).read_bytes()).n_frames for name in ("a.png", "a.gif")] == [1, 3]


@pytest.mark.parametrize(
    ("given", "mention"),
    [
        ("to=fill.svg", "overwrite"),
        ("inputs=words.png to=words.png", "overwrite"),
        ("to=a.jpg", ".png or .svg or .gif"),
        ("view=map", "to=picture.png"),
        ("view=maps to=a.png", "Did you mean 'map'"),
        ("view=map to=a.gif", ".png or .svg"),
        ("view=map to=a.png heading=nan", "degrees"),
        ("to=a.png heading=90", "view=map"),
        ("view=generations to=a.png", "run=DIR"),
        ("view=map to=a.png input=0", "task=find_target"),
    ],
)
def test_mistakes(given, mention, here):
    (here / "fill.svg").write_text(FILL)
    (here / "words.png").write_text("01")
    assert_refused(command("replay", "task=fill", "program=fill.svg", *given.split()), mention)
    assert sorted(path.name for path in here.iterdir()) == ["fill.svg", "words.png"]
