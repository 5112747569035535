"""The arena, the floor and the grid, and their tasks."""

import dataclasses
import itertools
import json
import random
from functools import partial

import jax
import numpy as np
import pytest
import yaml

import jaxevo
from jaxevo import config
from jaxevo.config import loading
from jaxevo.core import xla
from jaxevo.evaluation.fast.lanes import run_small
from jaxevo.evaluation.interpreter import interpret
from jaxevo.evaluation.population import finish, with_draws
from jaxevo.worlds.gridworld import NO_FOOD
from tests import programs, reference
from tests.reference_robots import ARENAS, AntTask, RobotTask, bundled, task_of
from tests.support import SHARED, assert_refused, command, item, record, replay
from tests.test_conformance import assert_conforms

KEY = jax.random.key(0)

# Unlike the bundled ones: a turn that does not divide 360, ponds across the border, and an arena smaller than a move.
ODD_ARENA = {
    "size": [90, 333.5],
    "turn": 37.5,
    "short": 12.5,
    "long": 110,
    "target": [45, 300],
    "starts": [[0, 0, 10], [45.25, 20, -100], [90, 333.5, 725.5]],
    "ponds": [[-5, 100, 30], [60, 200, 12.5], [70, 210, 20]],
}
# Black along a wall, overlapping, without width, and beyond the walls.
ODD_FLOOR = bundled("dock") | {
    "size": [100, 80],
    "radius": 10,
    "short": 5,
    "long": 30,
    "target": [50, 50],
    "starts": [[10, 10, 90], [50, 40, 180], [90, 70, 270], [35, 25, 0]],
    "start_area": [10, 10, 90, 70],
    "black": [[0, 75, 100, 999], [60, 20, 70, 45], [65, 40, 80, 50], [20, 0, 20, 40], [-50, -50, -10, 60]],
}
ODD_TRAIL = ["#.#..##", ".S##.#.", "##...#.", "..#.###", "#.##..#"] + ["###.###"] * 45  # Over 256 pieces.


def written(folder, plan):
    path = folder / "world.yaml"
    path.write_text(yaml.safe_dump(plan, default_flow_style=None) if isinstance(plan, dict) else "\n".join(plan))
    return str(path)


def sequence(*actions):
    """An automaton that does these actions and stops."""
    states = "".join(f"state {n}\n always -> {n + 1} {action}\n" for n, action in enumerate(actions, 1))
    return f"fsa\n{states}state {len(actions) + 1}\n"


def with_any_limit(task):
    """`finish`, after an explicit `max_steps` that is traced, so that all limits share a compilation."""
    return jax.jit(lambda limit, *rest: finish(dataclasses.replace(task, max_steps=limit), *rest))


@pytest.mark.parametrize("kind", ["fsa", "tree"])
@pytest.mark.parametrize("world", ["arena", "floor", "grid"])
def test_jaxevo_and_the_reference_conform(world, kind, monkeypatch):
    path, groups = SHARED / "conformance" / f"{world}_{kind}.jsonl", {}
    if not path.exists():
        pytest.skip("the conformance files are not beside this checkout")
    monkeypatch.chdir(SHARED)
    for entry in map(json.loads, path.read_text().splitlines()):
        groups.setdefault(entry["settings"].get("task.arena"), []).append(entry)
    for group in groups.values():
        task, plain = loading.build_task(config.compose(group[0]["settings"])), task_of(group[0]["settings"])
        inputs = [case.get("input") for entry in group for case in entry["cases"]]
        cases = jax.device_get(task.cases_from(inputs) if task.read else task.training.sample(KEY))
        run, population = with_any_limit(task), jaxevo.parse([entry["program"] for entry in group], task)
        for number, entry in enumerate(group):
            limit, starts = entry["settings"]["max_steps"], [case.get("input") for case in entry["cases"]]
            finished = jax.device_get(run(limit, population, cases))
            assert_conforms(entry, [record(task, cases, finished, number, inputs.index(start)) for start in starts])
            assert_conforms(entry, [plain.play(reference.parse(entry["program"]), at, limit) for at in starts])


def odd(world, tmp_path):
    """A task in an odd world, its cases, their text forms, and its plain twin."""
    if world == "grid":
        task = jaxevo.load_task("ant", trail=written(tmp_path, ODD_TRAIL), moves=150)
        return task, task.training.sample(KEY), [None], AntTask(ODD_TRAIL, 150)
    name, plan = ("find_target", ODD_ARENA) if world == "arena" else ("dock", ODD_FLOOR)
    task = jaxevo.load_task(name, arena=written(tmp_path, plan))
    inputs = [",".join(map(str, start)) for start in plan["starts"]]
    return task, task.cases_from(inputs), inputs, RobotTask(plan)


@pytest.mark.parametrize(
    ("world", "kind"),
    [("arena", "fsa"), ("floor", "fsa"), ("floor", "hybrid"), ("floor", "tree"), ("grid", "tree without repeats")],
)
def test_random_programs_act_as_in_the_reference(world, kind, tmp_path):
    (task, cases, inputs, plain), rng, compared = odd(world, tmp_path), random.Random(0), []
    texts = [programs.RANDOM.get(kind, programs.random_hybrid)(rng, plain) for _ in range(100)]
    population, cases = jaxevo.parse(texts, task), jax.device_get(cases)
    run = with_any_limit(task)
    for limit in (1, 9, 203):
        finished = jax.device_get(run(limit, population, cases))
        for (number, text), (place, start) in itertools.product(enumerate(texts), enumerate(inputs)):
            wanted, found = (
                plain.play(reference.parse(text), start, limit),
                record(task, cases, finished, number, place),
            )
            compared.append(wanted.pop("closest_call", 1) > 2e-4)  # Or float32 may decide the other way.
            wanted.pop("input", None)
            if compared[-1]:
                assert {key: found[key] for key in wanted} == pytest.approx(wanted, abs=0.01, rel=1e-7), (text, start)
    assert np.mean(compared) > 0.9


@pytest.mark.parametrize(
    ("name", "settings", "kind"),
    [
        ("find_target", {"arena": "random"}, "tree without repeats"),
        ("dock", {"starts": "random"}, "weighted"),
        ("ant", {}, "fsa"),
    ],
)
def test_lanes_and_counted_laps_change_nothing(name, settings, kind):
    """Each case has a budget of its own, so that runs end at every point of a round and of a lap."""
    task, rng = jaxevo.load_task(name, cases=24, **settings), random.Random(1)
    plain = AntTask([]) if name == "ant" else RobotTask(bundled("dock" if name == "dock" else "fence"))
    population = jaxevo.parse([programs.RANDOM[kind](rng, plain) for _ in range(70)], task)
    budgets = np.int32([*range(1, 12), *range(80, 1000, 71)])
    arguments = with_draws(population, KEY), jax.jit(task.training.sample)(KEY), budgets

    def run(interpreter):
        return jax.jit(partial(interpreter, task.world, lambda _, state: state))(*arguments)

    fast = run(run_small)
    jax.tree.map(np.testing.assert_array_equal, fast, run(interpret))
    if name == "ant":
        with xla.vectorised(True):
            jax.tree.map(np.testing.assert_array_equal, fast, run(run_small))


def test_a_long_run_does_not_drift():
    task = jaxevo.load_task("find_target", arena="ten_around", max_steps=1_200_000_000)
    hexagon = jaxevo.parse(["fsa\nstate 1\n always -> 2 fd\nstate 2\n always -> 1 rt"], task)
    outcome, state = finish(task, hexagon, task.cases_from(["100.1,200.2,0"] * 16))  # Enough to have laps counted.
    assert outcome.steps[0, 0] == 1_200_000_000
    assert task.world.pose(item(state, 0, 0)) == pytest.approx((100.1, 200.2, 0), abs=1e-4)


@pytest.mark.parametrize(
    ("task", "worked"),
    [
        (
            "find_target",
            {
                # Along a rim is no hit; through two ponds is one; a move from inside a pond is one more.
                ("143,250,0", "longfd"): (143, 350, 0, 0),
                ("176,250,0", "longfd"): (176, 350, 0, 1),
                ("160,280,180", "bk bk"): (160, 320, 180, 2),
                ("790,100,60", "longfd"): (800, 150, 60, 0),
                ("100,200,90", "fd rt"): (120, 200, 150, 0),
            },
        ),
        (
            "dock",
            {
                # Reaching a wall is no hit, but being cut short is.
                ("1000,1000,0", "longbk"): (1000, 600, 0, 0),
                ("1000,999,0", "longbk bk"): (1000, 600, 0, 2),
                ("1000,3300.3,0", "stopON longfd longfd"): (1000, 3400, 0, 0),
                ("1000,3400,0", "stopON bk stopOFF longfd"): (1000, 3780, 0, 0),
                ("1000,4000,90", "stopON fd lt fd"): (1000, 4020, 0, 0),
            },
        ),
    ],
)
def test_cases_worked_by_hand(task, worked):
    task = jaxevo.load_task(task)
    population = jaxevo.parse([sequence(*actions.split()) for _, actions in worked], task)
    cases = jax.device_get(task.cases_from([start for start, _ in worked]))
    finished = jax.device_get(finish(task, population, cases))
    found = [record(task, cases, finished, number, number) for number in range(len(worked))]
    assert [(run["x"], run["y"], run["heading"], run["hits"]) for run in found] == list(worked.values())


def test_replay_prints_a_robot_s_end(tmp_path):
    (program := tmp_path / "program.txt").write_text(sequence("longbk"))
    words = "task=dock", f"program={program}", "input=4625,700,0"
    end = {"input": "4625,700,0", "x": 4625, "y": 600, "heading": 0, "hits": 1, "distance": 4025, "steps": 1}
    assert replay(*words) == [end | {"errors": 4925}]
    assert replay(*words, "task.wall_penalty=0") == [end | {"errors": 3925}]


def gaps(ponds, x, y):
    """From a point of each case to the rim of each of its ponds."""
    return np.hypot(ponds[..., 0, :] - x[..., None], ponds[..., 1, :] - y[..., None]) - ponds[..., 2, :]


def test_random_arenas_keep_their_distances():
    (x, y, heading), (target, ponds) = jax.device_get(
        jax.jit(jaxevo.load_task("find_target", arena="random").validation.sample)(KEY)
    )
    centres, radii, size, slack = ponds[:, :2], ponds[:, 2], np.array([800, 600]), 1e-3
    assert len(np.unique(ponds, axis=0)) == len(ponds) >= 1000
    assert radii.shape[1] == 40 and 14 <= radii.min() < 14.1 and 27.9 < radii.max() <= 28
    assert (np.minimum(centres, size[:, None] - centres).min(1) - radii).min() > 30 - slack
    assert np.minimum(target, size - target).min() >= 100 and gaps(ponds, *target.T).min() > 45 - slack
    between = gaps(ponds[:, None], ponds[:, 0], ponds[:, 1]) - radii[..., None]
    assert between[:, ~np.eye(40, dtype=bool)].min() > 28 - slack
    assert gaps(ponds, x, y).min() >= 0 and set(heading.tolist()) == set(range(0, 360, 60))


def test_random_starts_are_legal_and_validation_has_the_edges():
    arena = jaxevo.load_task("find_target", arena="complex", starts="random")
    x, y, heading = jax.device_get(jax.jit(arena.validation.sample)(KEY).start)
    assert gaps(arena.world.layout.ponds, x, y).min() >= 0 and set(heading.tolist()) == set(range(0, 360, 60))
    assert {(0, 0), (800, 600), (60, 60)} < set(zip(x.tolist(), y.tolist(), strict=True))
    x, y, heading = jax.device_get(jax.jit(jaxevo.load_task("dock", starts="random").validation.sample)(KEY).start)
    assert (x.min(), y.min(), x.max(), y.max()) == (700, 700, 2900, 2900) and not heading.any()


def test_a_number_of_starts_is_drawn_once_and_validated_on_others():
    def places(key, **settings):
        return jaxevo.load_task("dock", **settings).training.sample(jax.random.key(key)).start.x.tolist()

    assert places(0, starts=3) == places(1, starts=5)[:3] != places(0, starts=3, starts_seed=1)
    assert places(0, starts="random") != places(1, starts="random")
    assert not jaxevo.load_task("dock", starts=3).validation.fixed and jaxevo.load_task("dock").validation.fixed


def path_of(cells):
    """The cells of a drawn trail, in order: after a piece, it goes straight on, or turns towards the next piece."""
    path, way = [(0, 0)], (0, 1)
    for piece in range(cells.max() + 1):
        for ahead, side in itertools.product(range(4), (0, 1, -1)):
            row, column = path[-1]
            leg = [((row + n * way[0]) % 32, (column + n * way[1]) % 32) for n in range(ahead + 1)]
            turned = (side * way[1], -side * way[0])
            leg += [((leg[-1][0] + turned[0]) % 32, (leg[-1][1] + turned[1]) % 32)] * abs(side)
            if cells[leg[-1]] == piece and len(leg) <= 4:
                path, way = path + leg[1:], turned if side else way
                break
        else:
            raise AssertionError(f"piece {piece} is not within a gap of two cells")
    return np.array(path)


def test_drawn_trails_wind_have_gaps_and_never_touch_themselves():
    task = jaxevo.load_task("ant")
    trails, kinds = jax.jit(task.validation.sample)(KEY), set()
    for cells in np.asarray(trails.cells[:40]):
        path = path_of(cells)
        apart = abs((path[:, None] - path + 16) % 32 - 16).max(-1)
        assert (cells != NO_FOOD).sum() == 89 and np.triu(apart <= 1, 3).sum() == 0
        empty, corner = cells[tuple(path[1:-1].T)] == NO_FOOD, np.diagonal(apart, 2) == 1
        kinds |= set(zip(empty[:-1].tolist(), empty[1:].tolist(), corner[1:].tolist(), strict=True))
    assert len(kinds) == 8
    looks = ("right", "left", "left", "right", "move")  # An ant that looks both ways before it steps into a gap.
    follower = "".join(
        f"state {n}\n R1 == 1 -> 1 move\n always -> {n % 5 + 1} {action}\n" for n, action in enumerate(looks, 1)
    )
    assert not jaxevo.evaluate(task, jaxevo.parse([f"fsa\n{follower}"], task), trails).errors.any()


@pytest.mark.parametrize(
    ("arena", "old", "new", "mentions"),
    [
        ("fence", "turn: 60\n", "", ["no key 'turn'"]),
        ("fence", "turn: 60", "trun: 60", ["line 4", "Did you mean 'turn'"]),
        ("fence", "turn: 60", "turn: 60\nturn: 90", ["line 5", "twice"]),
        ("fence", "turn: 60", "turn: 0", ["line 4", "positive"]),
        ("fence", "short: 20", "short: 2,5", ["line 5", "'2,5'"]),
        ("fence", "long: 100", "long: nan", ["line 6", "'nan'"]),
        ("fence", "[400, 480]", "[400, 680]", ["line 7", "target", "0 to 600"]),
        ("fence", "[400, 480]", "[400, 480", ["line 8", "not YAML"]),
        ("fence", "[530, 130, 0]", "[190, 310, 0]", ["line 10", "entry 2 of starts", "inside pond 2"]),
        ("fence", "[530, 130, 0]", "[530, 130]", ["line 10", "[x, y, heading]"]),
        ("fence", "[530, 130, 0]", "[-1, 130, 0]", ["line 10", "0 to 800"]),
        ("fence", "[192, 300, 17]", "[192, 300, -17]", ["line 13", "entry 2 of ponds", "radius"]),
        ("ten_around", "ponds: []", "ponds: 3", ["ponds must be a list"]),
        ("dock", "turn: 90", "turn: 60", ["line 5", "90 degrees"]),
        ("dock", "[900, 830, 0]", "[900, 830, 45]", ["line 10", "multiple of 90"]),
        ("dock", "[900, 830, 0]", "[900, 500, 0]", ["line 10", "fit between the walls"]),
        ("dock", "[700, 700, 2900", "[100, 700, 2900", ["line 14", "start_area"]),
        ("dock", "[0, 4000, 6440, 4040]", "[0, 4040, 6440, 4000]", ["line 16", "y0 <= y1"]),
    ],
)
def test_a_wrong_arena_is_refused_with_its_place(tmp_path, arena, old, new, mentions):
    (path := tmp_path / "mine.yaml").write_text((ARENAS / f"{arena}.yaml").read_text().replace(old, new))
    with pytest.raises(jaxevo.InputError) as raised:
        jaxevo.load_task("dock" if arena == "dock" else "find_target", arena=str(path))
    assert all(mention in str(raised.value) for mention in ["mine.yaml", *mentions]), raised.value


def test_starts_are_not_drawn_in_a_flooded_arena(tmp_path):
    path = written(tmp_path, bundled("fence") | {"starts": [[0, 0, 0]], "ponds": [[400, 300, 499]]})
    jaxevo.load_task("find_target", arena=path)
    with pytest.raises(jaxevo.InputError, match="too little dry ground"):
        jaxevo.load_task("find_target", arena=path, starts="random")


@pytest.mark.parametrize(
    ("text", "mention"),
    [
        ("S##\n.#\n..#", "line 2: 2 cells"),
        ("S#\n.##\n..#", "line 1: 2 cells"),
        ("S##\n.x.", "line 2, cell 2: 'x'"),
        ("S##\n..S", "line 2, cell 3: a second 'S'"),
        (".##", "no start"),
        ("", "no start"),
        ("S..", "no food"),
    ],
)
def test_a_wrong_trail_is_refused_with_its_place(tmp_path, text, mention):
    with pytest.raises(jaxevo.InputError, match=mention):
        jaxevo.load_task("ant", trail=written(tmp_path, [text]))


def test_files_saved_on_windows_read_as_clean_ones(tmp_path):
    def saved(text):
        (path := tmp_path / "saved.txt").write_bytes(("\ufeff" + text + "\n\n").replace("\n", " \r\n").encode())
        return str(path)

    for name, key, clean in (("find_target", "arena", ODD_ARENA), ("ant", "trail", ODD_TRAIL)):
        path = written(tmp_path, clean)
        tasks = [jaxevo.load_task(name, **{key: file}) for file in (path, saved((tmp_path / path).read_text()))]
        jax.tree.map(np.testing.assert_array_equal, *(task.training.draw(KEY, 0) for task in tasks))


@pytest.mark.parametrize(
    ("words", "mention"),
    [
        ("task=find_target task.arena=fense", "Did you mean 'fence'"),
        ("task=find_target task.arena=nowhere.yaml", "cannot read nowhere.yaml"),
        ("task=find_target task.starts=0", "listed, random, or from 1"),
        ("task=find_target input=100,200", "x,y,heading"),
        ("task=find_target input=160,300,0", "inside pond 1"),
        ("task=find_target task.arena=random input=1,1,0", "one arena"),
        ("task=dock input=1000,1000,60", "multiple of 90"),
        ("task=ant input=1,1,0", "takes no inputs"),
    ],
)
def test_a_wrong_setting_is_refused(here, words, mention):
    (here / "program.txt").write_text(sequence("nop"))
    assert_refused(command("replay", "program=program.txt", *words.split()), mention)


def test_a_search_docks_from_starts_that_it_never_saw():
    result = jaxevo.evolve("dock", seed=0, shrink=0, **{"task.starts": "random"})
    plain, rng = RobotTask(bundled("dock")), random.Random(0)
    assert result.solved and not result.best_run.validation.fixed
    for _ in range(5):
        start = f"{rng.randint(700, 2900)},{rng.randint(700, 2900)},0"
        assert plain.play(reference.parse(result.best), start)["errors"] == 0
