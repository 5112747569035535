"""Outside worlds: the protocol, the simulator, every way to fail, and searches that do not depend on the copies."""

import contextlib
import fcntl
import itertools
import json
import random
import shlex
import socket
import sys
import threading
from types import SimpleNamespace

import jax
import numpy as np
import pytest

import jaxevo
from jaxevo import config, simulator
from jaxevo.outside.links import MAX_LINE, StoppedError, WorldError
from jaxevo.outside.session import session
from jaxevo.outside.world import OutsideWorld
from tests.corridor import Corridor, PlainCorridor, corridor
from tests.programs import random_condition, random_fsa, random_hybrid
from tests.support import (
    PATIENCE,
    arguments,
    assert_refused,
    background,
    command,
    python,
    replay,
    saved_runs,
    scalars,
    wait_for,
)

PATIENT = f"task.timeout={PATIENCE}"
SIMULATOR = shlex.join([sys.executable, "-I", simulator.__file__])  # Isolated, as a user's copy would be.
WALKER = "fsa\nstate 1\n R3 == 1 -> 1 dock\n R1 == 0 -> 1 forward\n R2 == 1 -> 1 right\n always -> 1 left\n"
GREETING = "world 1\nregister 0 1\nactions go\nbudget 3\ncases 2\nready"


@contextlib.contextmanager
def serving(answers):
    """The address of a server on which `answers(requests)` speaks for each connection."""

    class Visit(simulator.Visit):
        def handle(self):
            with contextlib.suppress(ConnectionError):
                for answer in answers(line.decode().strip() for line in self.rfile):
                    self.wfile.write(answer if isinstance(answer, bytes) else f"{answer}\n".encode())

    with simulator.Server(("127.0.0.1", 0), Visit) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def scripted(greeting, *replies):
    """A world that gives these replies in turn, and then listens in silence."""

    def answers(requests):
        yield greeting
        yield from (reply for reply, _ in zip(replies, requests, strict=False))
        list(requests)

    return answers


def one_run(world):
    return world.connection_pool.run([lambda partner: (partner.reset(0), partner.act(0), partner.result())])[0]


def failure(timeout=PATIENCE, **source):
    with pytest.raises(WorldError) as raised, session():
        one_run(OutsideWorld(timeout=timeout, **source))
    assert "\n" not in str(raised.value)
    return str(raised.value)


def child(code):
    return shlex.join([sys.executable, "-ISuc", code])


# Programs act in an outside world as they do in the same world under JAX.


def plain_corridor(flags, heard):
    """tests/corridor.py, where case 0 has the length -20."""

    def answers(requests):
        yield f"world 1\nregister 3 4\nregister -1 1\nactions back forward knock\nbudget 9\ncases 41\n{flags}\nready"
        for request in requests:
            heard.append(request)
            word, _, argument = request.partition(" ")
            if word == "result":
                yield f"result {world.errors()}"  # noqa: F821
                continue
            if word == "reset":
                world = PlainCorridor(int(argument) - 20)
            else:
                world.do(argument)
            yield "ended" if world.ended else simulator.line("registers", world.registers())

    return answers


def random_tree(rng, words, heads, depth=4):
    if not depth or rng.random() < 0.15:
        return rng.choice(words.actions)
    head, condition = rng.choice(heads), random_condition(rng, words.registers)
    argument = {"seq": "", "repeat": rng.randint(1, 3)}.get(
        head, "always" if condition == "always" else f"({condition})"
    )
    return (
        f"({head} {argument} {random_tree(rng, words, heads, depth - 1)} {random_tree(rng, words, heads, depth - 1)})"
    )


def random_program(rng, kind):
    words = SimpleNamespace(registers=Corridor.registers, actions=["nop", "done", *Corridor.actions, "back", "forward"])
    if kind == "hybrid":
        return random_hybrid(rng, words, ("seq", "if", "repeat", "repeat"))
    if kind == "tree":
        return "tree\n" + random_tree(rng, words, ["seq", "if", "while", "repeat"])
    lines = random_fsa(rng, words).splitlines()[1:]
    weighed = (line + f" @ {rng.randint(0, 4)}" * (kind == "weighted" and "->" in line) for line in lines)
    return "\n".join([kind, *weighed])


@pytest.mark.parametrize(
    ("kind", "flags"), [("fsa", ""), ("weighted", "deterministic"), ("tree", "deterministic"), ("hybrid", "")]
)
def test_programs_take_the_interpreters_steps(kind, flags):
    rng, key, lengths = random.Random(0), jax.random.key(5), np.int32([-4, 0, 3, 7])
    texts, inside = [random_program(rng, kind) for _ in range(80)], corridor()
    inside = jaxevo.Task(**vars(inside) | {"budget": lambda _: 9})
    with serving(plain_corridor(flags, [])) as address, session():
        task = jaxevo.load_task("outside", address=address, copies=3, timeout=PATIENCE)
        found = jax.device_get(jaxevo.evaluate(task, jaxevo.parse(texts, task), lengths + 20, key))
    expected = jaxevo.evaluate(inside, jaxevo.parse(texts, inside), lengths, key)
    np.testing.assert_array_equal(found.steps, expected.steps)
    np.testing.assert_array_equal(found.errors, expected.errors)
    assert len(np.unique(found.steps)) > 5


@pytest.mark.parametrize(("flags", "times"), [("deterministic", 1), ("", 3)])
def test_programs_that_act_alike_are_sent_once_if_the_world_is_deterministic(flags, times):
    direct = "fsa\nstate 1\n always -> 1 knock"
    heard, texts = [], [direct, direct, "fsa\nstate 1\n always -> 2 nop\nstate 2\n always -> 1 knock"]
    with serving(plain_corridor(flags, heard)) as address, session():
        task = jaxevo.load_task("outside", address=address, timeout=PATIENCE)
        assert jaxevo.evaluate(task, jaxevo.parse(texts, task), task.cases_from(["7"])).steps.tolist() == [
            [1],
            [1],
            [2],
        ]
    assert heard == ["reset 7", "action knock", "result"] * times


# The simulator, and replay.


def test_replay_drives_the_simulator_over_pipes_and_over_tcp(here):
    (here / "walker.txt").write_text(WALKER)
    common = "task=outside", "program=walker.txt", "input=3", PATIENT
    piped = replay(*common, f"task.command={SIMULATOR}")
    cells = simulator.Robot(3).corridor
    place = {"x": cells[-1].real, "y": cells[-1].imag}
    assert piped == [{"case": 3, **place, "hits": 0, "steps": piped[0]["steps"], "errors": 0}]
    with background("-m", "jaxevo.simulator", "--port", "0") as server:
        address = server.stdout.readline().split()[-1]
        assert address.startswith("127.0.0.1:")
        assert replay(*common, f"task.address={address}") == piped
        refused = command("replay", *common, f"task.address={address}", "input=64")
        assert_refused(refused, "from 0 to 63")


def test_the_simulator_reports_a_bad_request():
    done = python("-I", simulator.__file__, input="reset 1\naction fly\n")
    assert (done.stdout.splitlines()[-1], done.stderr) == ("error unknown action 'fly'", "")


def test_replay_reports_nonsense_in_one_line(here, caplog):
    (here / "go.txt").write_text("fsa\nstate 1\n always -> 1 go")
    with serving(scripted(GREETING, "registers 0", "banana")) as address:
        done = command("replay", "task=outside", f"task.address={address}", "program=go.txt", PATIENT)
    assert_refused(done, address, "'action go'", "'banana'")
    assert not caplog.records


# Worlds that fail.


@pytest.mark.parametrize(
    ("old", "new", "mention"),
    [
        ("world 1", "world 2", "'world 2': the first line must be 'world 1'"),
        ("budget 3\n", "", "no 'budget' line"),
        ("budget 3", "budjet 3", "Did you mean 'budget'"),
        ("budget 3", "budget 0", "budget is 0"),
        ("budget 3", "budget 3\nbudget 4", "twice"),
        ("cases 2", "cases many", "'cases many': expected 'cases N'"),
        ("register 0 1", "register 1 0", "highest value is 0"),
        ("register 0 1", "register light 0", "'register NAME LOW HIGH'"),
        ("register 0 1", "register a 0 1\nregister a on off", "'a' is taken"),
        ("register 0 1", "register angle 0.2 -0.2", "angle's highest value is -0.2"),
        ("actions go", "actions go GO", "'GO' is taken"),
        ("actions go", "actions done", "'done' is taken"),
        ("actions go", "actions go()", "must be a letter"),
        ("ready", "deterministic no", "nothing may follow"),
        ("ready", "error low battery", "reports the error 'low battery'"),
    ],
)
def test_a_bad_greeting_is_named(old, new, mention):
    with serving(scripted(GREETING.replace(old, new))) as address:
        message = failure(address=address)
    assert address in message and mention in message


@pytest.mark.parametrize(
    ("replies", "mention"),
    [
        (["registers 2"], "after 'reset 0': it said 'registers 2': R1 is 2"),
        (["registers 0 0"], "1 value"),
        (["registers 0.5"], "R1 needs a whole number"),
        ([b"\xff\x1b[2J\n"], r"\x1b"),
        ([b"x" * (MAX_LINE + 1)], "longer than"),
        (["registers 0", "result 0"], "after 'action go'"),
        (["registers 0", "ended", "result"], "expected 'result ERRORS'"),
        (["registers 0", "ended", "result nan"], "ERRORS is nan"),
        (["registers 0", "ended", "result -1"], "ERRORS is -1"),
    ],
)
def test_a_bad_answer_is_named(replies, mention):
    with serving(scripted(GREETING, *replies)) as address:
        assert mention in failure(address=address)


@pytest.mark.parametrize(
    ("reply", "mention"), [("nan on", "angle needs a number, not 'nan'"), ("0.5 of", "Did you mean 'off'")]
)
def test_a_bad_value_is_named(reply, mention):
    greeting = GREETING.replace("register 0 1", "register angle -1.0 1.0\nregister lamp off on")
    with serving(scripted(greeting, f"registers {reply}")) as address:
        assert mention in failure(address=address)


def test_comments_blank_lines_and_carriage_returns_are_passed_over():
    with (
        serving(scripted(f"# hello\n\n{GREETING}\r", "# a\nregisters  1\r", "ended", "result 2.5")) as address,
        session(),
    ):
        assert one_run(OutsideWorld(address=address, timeout=PATIENCE)) == ((1,), (), (2.5,))


@pytest.mark.parametrize(
    "answers",
    [scripted(GREETING), scripted(GREETING, b"regis"), scripted("world 1"), lambda _: itertools.repeat("# busy")],
    ids=["silent", "half a line", "half a greeting", "endless comments"],
)
def test_a_world_that_hangs_times_out(answers):
    with serving(answers) as address:
        message = failure(0.2, address=address)
    assert "task.timeout=0.2" in message or "timed out" in message


def test_an_interruption_does_not_wait_for_the_world():
    def answers(requests):
        yield GREETING
        for _ in requests:
            world.connection_pool.interrupt()

    with serving(answers) as address, session():
        world = OutsideWorld(address=address, timeout=PATIENCE)
        with pytest.raises(StoppedError):
            one_run(world)


def test_a_world_that_dies_or_is_not_there_is_named():
    with serving(lambda requests: [GREETING]) as address:
        assert "closed the connection" in failure(address=address)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert "cannot connect" in failure(address=f"127.0.0.1:{deaf.getsockname()[1]}")
    dying = child(f"print({GREETING!r}); input(); 1 / 0")
    assert "after 'reset 0': it exited with status 1, saying 'ZeroDivisionError" in failure(command=dying)
    assert "cannot run './absent'" in failure(command="./absent --fast")


def test_a_false_claim_to_be_deterministic_is_noticed():
    greeting = GREETING.replace("ready", "deterministic\nready")
    with serving(scripted(greeting, "registers 0", "registers 1")) as address, session():
        world = OutsideWorld(address=address, timeout=PATIENCE)
        world.connection_pool.run([lambda partner: partner.reset(0)])
        with pytest.raises(WorldError, match="deterministic"):
            one_run(world)


def test_copies_must_declare_the_same():
    with serving(scripted(GREETING)) as one, serving(scripted(GREETING.replace("budget 3", "budget 4"))) as other:
        assert f"{other}, at the start: it declares budget '4'" in failure(address=f"{one},{other}")


@pytest.mark.parametrize(
    ("settings", "mention"),
    [
        ({}, "task.command="),
        ({"command": "a", "address": "b"}, "not both"),
        ({"command": "'a"}, "no closing quotation"),
        ({"address": "7000"}, "HOST:PORT"),
        ({"command": "a", "copies": 0}, "task.copies"),
        ({"command": "a", "timeout": 0}, "task.timeout"),
    ],
)
def test_bad_settings_are_refused(settings, mention):
    with pytest.raises(jaxevo.InputError, match=mention):
        jaxevo.load_task("outside", **settings)


# Children and commands.


def stubborn(lock):
    """A child whose own child holds a lock for as long as it lives. Neither heeds the end of its input."""
    hold = f"fcntl.flock(held := open({str(lock)!r}, 'w'), fcntl.LOCK_EX); os.fork() or print({GREETING!r})"
    return child(f"import fcntl, os, time; {hold}; time.sleep({2 * PATIENCE})")


def is_free(lock):
    with lock.open() as file, contextlib.suppress(BlockingIOError):
        return not fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def test_children_end_with_the_session(tmp_path):
    with session():
        OutsideWorld(stubborn(tmp_path / "lock"), timeout=PATIENCE)
        assert not is_free(tmp_path / "lock")
    wait_for(lambda: is_free(tmp_path / "lock"))


def test_children_end_when_jaxevo_is_killed(tmp_path):
    code = f"""
import threading, time
from jaxevo.outside.links import Child, Manner
link = Child({shlex.split(stubborn(tmp_path / "lock"))}, "", Manner({PATIENCE}, False), threading.Event())
print(link.receive(), flush=True), time.sleep({PATIENCE})"""
    with background("-c", code) as parent:
        assert parent.stdout.readline() == "world 1\n" and not is_free(tmp_path / "lock")
    wait_for(lambda: is_free(tmp_path / "lock"))


def test_a_command_is_not_given_to_a_shell(here):
    assert "'$HOME ; > made'" in failure(command=child("import sys; print(*sys.argv[1:])") + " $HOME ; > made")
    assert not (here / "made").exists()


def test_a_saved_command_is_never_run(here):
    maker = child("open('made', 'w')")
    (here / "config.yaml").write_text(config.to_text(config.compose({"task": "outside", "task.command": maker})))
    (here / "best.txt").write_text(WALKER)
    for words in (("replay", "run=."), ("train", "resume=."), ("train", "config=config.yaml")):
        assert_refused(command(*words), "task.command", "again")
    (here / "staged.yaml").write_text(f"task: outside\nstages: [{{task.command: {json.dumps(maker)}}}]")
    assert_refused(command("train", "config=staged.yaml"), "task.command")
    assert not (here / "made").exists()


# Searches.

SEARCH = {"task": "outside", "population": 30, "generations": 6, "task.cases": 4, "task.validation": 16}
SEARCH |= {"genome.states": 2, "genome.transitions": 3, "algorithm.crossover": 0, "checkpoint_seconds": 1000}


def test_a_search_whose_world_fails_resumes_to_the_same_result_on_other_copies(here):
    resets = []

    def mortal(requests):
        """The simulator, until its thirteenth case, which comes after the third generation."""
        for answer in simulator.answers(resets.append(line) or line for line in requests):
            yield answer if len({line for line in resets if line.startswith("reset")}) <= 12 else "?"

    with serving(mortal) as address:
        failed = command("train", *arguments(SEARCH), f"task.address={address}", PATIENT, "out=cut")
    assert failed.returncode == 2 and "Traceback" not in failed.stderr
    error, advice = failed.stderr.splitlines()[-2:]
    assert address in error and "'?'" in error and advice.endswith(f"resume=cut task.address={address}")
    with serving(simulator.answers) as one, serving(simulator.answers) as other:
        assert command("train", "resume=cut", f"task.address={one},{other}", "task.copies=2").returncode == 0
    assert command("train", *arguments(SEARCH), f"task.command={SIMULATOR}", PATIENT, "out=whole").returncode == 0
    assert saved_runs(here / "cut") == saved_runs(here / "whole")
    assert scalars(here / "cut", "fitness/mean") == scalars(here / "whole", "fitness/mean") != []
    assert len(replay("run=whole", f"task.command={SIMULATOR}")) == 4
