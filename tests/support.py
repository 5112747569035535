"""Ways to drive jaxevo that several test files share."""

import contextlib
import dataclasses
import importlib
import io
import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

import jaxevo
from jaxevo.core import arrays, random
from jaxevo.core.genome import fitted
from jaxevo.runs.store import events
from tests import reference

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
PATIENCE = 300  # Seconds after which a subprocess is taken to hang.

# One search that many tests run, so that it compiles once. It is never solved, as no program packs 100 cells in 40
# steps. Its population is odd, and just large enough for a single run to be shared out over two devices.
SMALL = {
    "shrink": 0,
    "task": "pack",
    "task.cases": 32,
    "max_steps": 40,
    "population": 65,
    "genome.states": 4,
    "genome.transitions": 3,
}
# The same for sweeps and studies, where many short runs are needed.
STEADY = {"experiment": "sda_paper", "population": 12, "algorithm.events": 300, "generations": 4, "runs": 2}


def arguments(settings):
    return [f"{key}={value}" for key, value in settings.items()]


def command(name, *words):
    """Run a command in this process, which saves its start-up."""
    out, err, status = io.StringIO(), io.StringIO(), 0
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            importlib.import_module(f"jaxevo.{name}").main(list(words))
    except SystemExit as stop:
        status = stop.code
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    return subprocess.CompletedProcess(words, status, out.getvalue(), err.getvalue())


def replay(*words):
    done = command("replay", *words, "format=json")
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def python(*words, **options):
    return subprocess.run([sys.executable, *words], capture_output=True, text=True, timeout=PATIENCE, **options)


@contextlib.contextmanager
def background(*words, **variables):
    """A Python process that does not outlive the block."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, *words], **pipes, text=True, env=os.environ | variables) as child:
        try:
            yield child
        finally:
            child.kill()


def train(*words, **variables):
    return background("-m", "jaxevo.train", *words, **variables)


def last_step(folder):
    return max((event.step for path in event_files(folder) for event in events.read(path)), default=0)


def kill(process, number):
    process.send_signal(number)
    return process.communicate(timeout=PATIENCE)[1]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def tensorboard(folder):
    """A real server on loopback, and a function that asks its plugins for JSON."""
    port, direct = free_port(), urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(path, query=None):
        url, body = f"http://127.0.0.1:{port}/data/plugin/{path}", query and json.dumps(query).encode()
        try:
            with direct.open(
                urllib.request.Request(url, body, {"Content-Type": "text/plain"}), timeout=PATIENCE
            ) as response:
                return json.load(response)
        except (urllib.error.URLError, ConnectionError):  # Not up yet, or it has not found the run.
            return {}

    options = [f"--logdir={folder}", "--host=127.0.0.1", f"--port={port}", "--reload_interval=1"]
    with background("-m", "tensorboard.main", *options) as server:
        yield server, get


def wait_for(condition, *processes):
    """The first true value of `condition()`, which must come while the processes live."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        for process in processes:
            assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def assert_refused(done, *mentions):
    """A user's mistake: a failing status, no result, and a line or two that mention what is wrong."""
    assert done.returncode not in (0, None)
    assert done.stdout == ""
    assert "Traceback" not in done.stderr
    assert 1 <= len(done.stderr.strip().splitlines()) <= 2, done.stderr
    for mention in mentions:
        assert mention in done.stderr


def strict_json(path):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(path.read_text(), parse_constant=refuse)


def saved_runs(folder):
    """The runs of result.json, without their times."""
    return [run | {"seconds": None, "search_seconds": None} for run in strict_json(folder / "result.json")["runs"]]


def timeless(result):
    return [dataclasses.replace(run, seconds=0) for run in result.runs]


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def event_files(folder):
    return sorted(folder.rglob("*tfevents*"))


def scalars(folder, tag):
    """The (step, value) pairs under a folder of one run, as TensorBoard's own reader finds them."""
    found = (event for path in event_files(folder) for event in LegacyEventFileLoader(str(path)).Load())
    return [(event.step, value.simple_value) for event in found for value in event.summary.value if value.tag == tag]


@contextlib.contextmanager
def compilations():
    """A list that gains an item for each program that is compiled, or fetched from the cache on disk."""
    seen = []

    def listen(event, duration, **details):
        if event == "/jax/core/compile/backend_compile_duration":
            seen.append(details.get("fun_name"))

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        yield seen
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)


def limited(task, limit):
    """The task with a step limit that may be traced, so that all limits share a compilation. 0 is its own budget."""

    class Limited(type(task)):
        def steps_allowed(self, case, factor=1):
            return jnp.where(limit, limit, super().steps_allowed(case, factor))

    return Limited(**vars(task) | {"max_steps": None})


def batched(operator, count):
    """An operator over a population, as a search runs it, as a function of (turn, *parents)."""

    def run(turn, *parents):
        return arrays.batch_map(lambda item: operator(*item), (random.split_array(turn, count), *parents))

    compiled = jax.jit(run)
    return lambda turn, *parents: jax.device_get(
        compiled(jaxevo.random.from_bits(np.uint32(turn * 7919 + 1)), *parents)
    )


def copies(text, task, genome, count):
    """A population of one program, in a genome's shape."""
    return jax.tree.map(lambda leaf: leaf.repeat(count, 0), fitted(jaxevo.parse([text], task), genome))


def machines(programs, task):
    """The reference's machine for each program."""
    return list(map(reference.parse, jaxevo.texts(programs, task)))


def item(tree, *index):
    return jax.tree.map(lambda leaf: leaf[index], tree)


def record(task, cases, finished, program, case):
    """What `replay` prints, from the cases and the result of `finish`, both in NumPy arrays."""
    (errors, steps), states = finished
    described = task.describe(item(cases, case), item(states, program, case))
    return described | {"steps": steps[program, case].item(), "errors": errors[program, case].item()}
