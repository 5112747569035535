"""Environments as tasks. Only the last tests need the extra `gym`."""

import dataclasses
import importlib.util
import json
import random
import sys
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxevo
from jaxevo import InputError, gym_task
from jaxevo.config.plain_task import declared, declared_world
from jaxevo.exporting.listing import listing
from jaxevo.gym.known import KNOWN
from jaxevo.search.validation import validate
from tests import programs, ramp
from tests.ramp import NAMES, PlainRamp, Ramp, box
from tests.support import assert_refused, command, replay, saved_runs
from tests.test_export import needs_gcc, run_c

needs_extra = pytest.mark.skipif(not importlib.util.find_spec("gymnax"), reason="needs the extra `gym`")
SEEDS, PATIENCE = [0, 5, 7, 14], 4
WORDS = SimpleNamespace(
    actions=["nop", "nop", "done", "action0", "action1", "action2"],
    registers=lambda rng: f"{rng.choice(['place', 'clock'])} {rng.choice(['<', '>', '==', '>='])} {rng.randint(-1, 2)}",
)


def episode(text, task, env, seed):
    """The observations, the actions and the return of an exported program."""
    controller, (observation, _) = jaxevo.as_python(text, task).Controller(), env.reset(seed=seed)
    observations, actions, total, over = [], [], 0, False
    while not over:
        observations, actions = [*observations, observation], [*actions, controller.act(observation)]
        observation, reward, *ends, _ = env.step(actions[-1])
        total, over = total + reward, any(ends)
    return observations, actions, total


def ends_of(task, texts):
    outcome, states = jaxevo.finish(task, jaxevo.parse(texts, task), np.int32(SEEDS))
    return [np.asarray(figure).tolist() for figure in (states.total, states.length, states.halted, outcome.steps)]


def changed(base=PlainRamp, **attributes):
    return type("Odd", (base,), attributes)()


@pytest.fixture(scope="module")
def twins():
    """The second gets its limit as a task from a user's file does."""
    settings = {"names": NAMES, "hide": "Speed"}
    plain = dataclasses.replace(gym_task(PlainRamp(), **settings), max_steps=PATIENCE)
    return gym_task(Ramp(), **settings, max_steps=PATIENCE), plain


@pytest.mark.parametrize("kind", ["fsa", "hybrid", "weighted"])
def test_jax_the_host_and_the_export_play_the_same_episodes(twins, kind):
    rng, (task, plain) = random.Random(kind), twins
    texts = [getattr(programs, f"random_{kind}")(rng, WORDS) for _ in range(60)]
    totals, _, halted, _ = ends = ends_of(task, texts)
    assert 0.1 < np.mean(halted) < 0.9
    assert ends_of(plain, texts) == ends
    if kind == "weighted":  # Its export draws other numbers.
        assert episode("weighted\nstate 1\n always -> 1 action2 @ 1", task, PlainRamp(), 15)[1] == [2] * ramp.LIMIT
    else:
        assert [[episode(text, task, PlainRamp(), seed)[2] for seed in SEEDS] for text in texts] == totals


@needs_gcc
def test_c_acts_as_python(twins, tmp_path):
    rng, (task, _) = random.Random(0), twins
    texts = [make(rng, WORDS) for make in (programs.random_fsa, programs.random_tree, programs.random_hybrid) * 15]
    code, calls, wanted = [listing(text, task.world).c(f"p{n}") for n, text in enumerate(texts)], [], []
    for n, text in enumerate(texts):
        observations, actions, _ = episode(text, task, PlainRamp(), n)
        rows = [f"{one['ball'][0]}f, {one['ball'][1]}f, {one['clock']}" for one in observations]
        calls += [f"p{n}_state c{n}; p{n}_init(&c{n});"]
        calls += [f'printf("%d ", p{n}_act(&c{n}, (const float[]){{{row}}}));' for row in rows]
        wanted += actions
    printed = run_c(tmp_path, "\n".join([*code, "#include <stdio.h>", "int main(void) {", *calls, "}\n"]))
    assert [*map(int, printed.split())] == wanted


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("fsa\nstate 1\n always -> 2 action2\nstate 2", [2]),
        ("tree\n(seq action1 done)", [1]),
        ("fsa\nstate 1\n clock == 1 -> 1 nop\n always -> 1 action2", [2]),
        ("tree\n(seq nop (seq action0 action1))", [0, 1] * 12),  # Its first action is its fourth step.
        ("tree\n(seq (seq nop nop) action2)", []),
    ],
)
def test_an_episode_goes_on_with_action_0_once_the_program_halts_or_dawdles(twins, text, first):
    assert episode(text, twins[0], PlainRamp(), 0)[1] == [*first, *[0] * ramp.LIMIT][: ramp.LIMIT]


@pytest.mark.parametrize("name", ["observation", "sensed", "patience", "values"])
def test_a_register_may_have_the_name_of_a_constant_of_the_export(name):
    task, text = gym_task(PlainRamp(), names=f"{name},b,c"), f"tree\n(if ({name} < 0) action1 action2)"
    controller = jaxevo.as_python(text, task).Controller()
    assert [controller.act([-1, 1, 1]), controller.act([1, -1, 0])] == [1, 2]


def test_ranges_are_declared_or_else_sampled(twins):
    place, clock = jaxevo.registers_of(twins[0].world)
    assert clock == ("clock", 0, 2, ()) and place.real
    assert place.low == -13 and 1.875 <= place.high < 14  # Action 0 alone gets from -1.875 to -12.625.
    assert [*gym_task(PlainRamp(), hide="R1,x3").world.registers] == ["x2"]


@needs_gcc
def test_a_continuous_action_is_cut_into_levels(tmp_path):
    def step(self, action):
        assert action.dtype == np.float32
        return PlainRamp.step(self, action[0])

    env = changed(action_space=box(np.float32([0, -0.1]), np.float32([2, 0.3]), (2,)), step=step)
    task, text = gym_task(env, levels=5), "weighted\nstate 1\n always -> 2 action1_4 @ 1\nstate 2"
    assert len(task.world.actions) == 25
    assert np.array_equal(episode(text, task, env, 0)[1][:2], np.float32([[0.5, 0.3], [0, -0.1]]))
    main = """#include <stdio.h>
    static float draw(void) { return 0.5f; }
    int main(void) { p_state c; p_init(&c); printf("%g", (double)p_act(&c, (const float[]){0, 0, 0}, draw)[1]); }\n"""
    assert run_c(tmp_path, listing(text, task.world).c("p") + main) == "0.3"


def giving(**parts):
    """From its fifth action on, the environment returns these in place of its own."""

    def step(self, action):
        own = dict(
            zip(("observation", "reward", "terminated", "truncated"), PlainRamp.step(self, action), strict=False)
        )
        return *(own | parts if self.state[2] > 4 else own).values(), {}

    return changed(step=step)


@pytest.mark.parametrize(
    ("env", "settings", "message"),
    [
        (PlainRamp(), {"hide": "sped", "names": NAMES}, "unknown name in task.hide 'sped'. Did you mean 'speed'"),
        (PlainRamp(), {"hide": "x1,x2,x3"}, "task.hide leaves 0"),
        (PlainRamp(), {"names": "a,b"}, "2 names, but the observation has 3"),
        (PlainRamp(), {"names": "a,b,A"}, "task.names, the name 'A' is taken"),
        (PlainRamp(), {"names": "a,b,*/"}, "must be a letter"),
        (PlainRamp(), {"threshold": "high"}, "must be a number, auto or none"),
        (PlainRamp(), {"levels": 1}, "task.levels is 1"),
        ("CartPole-v1", {}, "this str has no reset"),
        (giving(observation=[0, np.nan, 0]), {}, "sensor x2 is NaN"),
        (giving(observation=[0, 0, 3]), {}, "sensor x3 gives 3, but its space declares 0 to 2"),
        (giving(observation="text"), {}, "cannot be flattened: it holds a str"),
        (giving(observation=[0]), {}, "has 1 numbers, but had 3"),
        (giving(reward=np.nan), {}, "reward is NaN"),
        (changed(observation_space=object()), {}, "type object cannot be flattened"),
        (changed(action_space=box(-np.inf, np.inf, (1,))), {}, "no bounds"),
        (changed(action_space=box(0, 1, (7,))), {}, "lower task.levels"),
    ],
)
def test_a_faulty_environment_or_setting_is_refused(env, settings, message):
    with pytest.raises(InputError, match=message):
        gym_task(env, **settings)


def test_an_endless_episode_needs_a_time_limit(monkeypatch):
    env = giving(terminated=False, truncated=False)
    monkeypatch.setattr("jaxevo.gym.task.MAX_EPISODE", 50)
    with pytest.raises(InputError, match=r"set task\.time_limit"):
        gym_task(env)
    assert ends_of(gym_task(env, time_limit=30), ["fsa\nstate 1"])[1][0][0] == 30


def test_a_sensor_that_is_nan_only_in_rare_episodes_spoils_those():
    def reset(self, key, params):
        observation, state = Ramp.reset(self, key, params)
        return observation | {
            "ball": observation["ball"] * jnp.where(jax.random.key_data(key)[-1] == 99, jnp.nan, 1)
        }, state

    task = gym_task(changed(Ramp, reset=reset), names=NAMES)
    outcome, states = jax.device_get(jaxevo.finish(task, jaxevo.parse(["fsa\nstate 1"], task), np.int32([98, 99])))
    assert np.isnan(outcome.errors).tolist() == [[False, True]]
    with pytest.raises(InputError, match="episode 99, after 0 actions, the sensor place is NaN"):
        task.describe(99, jax.tree.map(lambda leaf: leaf[0, 1], states))


def test_a_mean_must_clear_zero_by_three_standard_errors(twins):
    """Errors of ±10 about their mean give a margin of 30 (1/100 + 1/400)^½ = 3.35."""
    task = dataclasses.replace(twins[0], solvable=True, validation=jaxevo.listed(np.arange(400, dtype=np.int32)))
    program = jaxevo.arrays.at(jaxevo.parse(["fsa\nstate 1"], task), 0)

    @jax.jit
    def failed(mean):
        own = dataclasses.replace(task, errors=lambda case, _: mean + case % 2 * 20 - 10)
        return validate(own, jax.random.key(0), program, 0.0, jnp.int32(0)).failed

    assert (failed(-3.3), failed(-3.4)) == (400, 0)


@pytest.mark.parametrize("cases", [30, 1000])
def test_returns_of_zero_have_a_mean_of_zero_whatever_the_threshold(cases):
    task = gym_task(PlainRamp(), threshold=0.7, validation=cases, time_limit=1)
    task = dataclasses.replace(task, errors=lambda _, episode: 0.7 - 0 * episode.total)
    program = jaxevo.arrays.at(jaxevo.parse(["fsa\nstate 1"], task), 0)
    verdict = jax.jit(lambda: validate(task, jax.random.key(0), program, 0.0, jnp.int32(0)))()
    assert verdict.full_score == verdict.errors and f"{verdict.full_score / cases:.6g}" == "0.7"


def test_a_search_stops_at_the_threshold_and_its_result_replays_and_exports(here):
    (here / "mine.py").write_text("from tests.ramp import task")
    done = command("train", "task=mine.py", "population=64", "task.threshold=-9", "out=run")
    (run,) = saved_runs(here / "run")
    assert run["solved"] and run["generations"] < 500 and run["size"] <= 8 and run["threshold"] == -9
    assert "safely above the threshold of -9." in done.stdout
    assert command("export", "run=run", "to=controller.py").returncode == 0
    assert "def act(self, observation)" in (here / "controller.py").read_text()
    task = ramp.task()
    totals = [episode(run["program"], task, PlainRamp(), seed)[2] for seed in range(16)]
    assert np.mean(totals) > -9 and abs(np.mean(totals) - run["score"]) < 1
    (record,) = replay("run=run", "input=3", "to=run.png")
    assert record["return"] == totals[3] and (here / "run.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("text", ["fsa\nstate 1\n always -> 1 nop", "weighted\nstate 1\n always -> 1 nop", "tree\nnop"])
def test_what_a_run_keeps_of_a_task_made_in_python_exports_as_the_task_does(text):
    world = ramp.task().world
    kept, whole = (listing(text, one) for one in (declared_world(json.loads(json.dumps(declared(world)))), world))
    assert "def act(" in kept.python() and (kept.python(), kept.c("it")) == (whole.python(), whole.c("it"))


def test_a_report_tabulates_an_episodes_length_and_return(here):
    (here / "mine.py").write_text("from tests.ramp import task")
    assert command("train", "task=mine.py", "population=8", "generations=1", "shrink=0", "out=run").returncode == 0
    assert command("report", "run", "out=page.html").returncode == 0
    header = (here / "page-files/setting-001-trajectories.csv").read_text("utf-8-sig").splitlines()[0]
    assert {"length", "total"} <= {*header.split(",")}


def test_a_stage_may_not_read_what_the_next_hides(here):
    (here / "mine.py").write_text(
        "import jaxevo\nfrom tests.ramp import PlainRamp\n"
        "def task(hide='x1'):\n    return jaxevo.gym_task(PlainRamp(), hide=hide)"
    )
    done = command("train", "task=mine.py", "stages=[{task.hide: x2}]", "population=8", "generations=1")
    assert_refused(done, "stage 1: its task has the register x1, which the next stage's lacks")


def test_a_host_environment_is_drawn_and_its_failure_is_reported(here):
    (here / "mine.py").write_text(
        "import jaxevo\nfrom tests.ramp import PlainRamp\n"
        "class Odd(PlainRamp):\n    def reset(self, seed):\n        return super().reset(seed // (seed != 99))\n"
        "task = jaxevo.gym_task(Odd())"
    )
    (here / "p.txt").write_text(text := "fsa\nstate 1\n x1 < 0 -> 1 action2")
    (record,) = replay("task=mine.py", "program=p.txt", "input=1", "to=run.svg")
    assert record["return"] == episode(text, gym_task(PlainRamp()), PlainRamp(), 1)[2]
    assert f"score {record['return']:g}".replace("-", "") in (here / "run.svg").read_text().replace("-", "")
    assert_refused(command("replay", "task=mine.py", "program=p.txt", "input=99"), "line 5", "ZeroDivisionError")


@pytest.mark.parametrize("env", ["CartPole-v1", "gymnasium:CartPole-v1"])
def test_a_missing_extra_is_named(here, monkeypatch, env):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    assert_refused(command("train", "task=gym", f"task.env={env}"), "jaxevo[gym]")


@needs_extra
@pytest.mark.parametrize(
    ("env", "message"),
    [("Cartpole-v1", "Did you mean 'CartPole-v1'"), ("gymnasium:Nope-v0", "Nope"), ("Blackjack-v1", "gymnasium:Black")],
)
def test_an_unknown_environment_is_refused(here, env, message):
    assert_refused(command("train", "task=gym", f"task.env={env}"), message)


@needs_extra
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("CartPole-v1", "tree\n(if (angle < 0) left right)"),
        ("MountainCar-v0", "tree\n(if (velocity < 0) left right)"),
        ("Acrobot-v1", "tree\n(if (velocity1 < 0) plus minus)"),
    ],
)
def test_gymnasium_gives_the_same_returns_from_the_same_starts(name, text):
    import gymnasium

    task, env = jaxevo.load_task("gym", env=name), gymnasium.make(name)
    assert task.full_score(0) == env.spec.reward_threshold == KNOWN[name].threshold

    def reset(seed):
        env.reset()
        inner, observation = jax.device_get(task.world.env.reset(jnp.int32(seed)))
        env.unwrapped.state = np.array(jax.tree.leaves(inner.replace(time=None)), float)
        return observation, {}

    twin = SimpleNamespace(reset=reset, step=env.step)
    assert ends_of(task, [text])[0] == [[episode(text, task, twin, seed)[2] for seed in SEEDS]]
