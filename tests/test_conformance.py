"""The conformance files: programs and inputs with their right outcomes."""

import json
from collections import defaultdict

import jax
import pytest

import jaxevo
from jaxevo import config
from jaxevo.config import loading
from jaxevo.evaluation.population import finish
from tests import reference
from tests.support import SHARED, arguments, limited, record, replay

FILES = ["tape_fsa.jsonl", "tape_tree.jsonl"]
POSITIONS = ("x", "y", "distance")


@pytest.fixture(params=FILES)
def groups(request, monkeypatch):
    """A file's entries, in groups whose settings differ in `max_steps` alone."""
    path = SHARED / "conformance" / request.param
    if not path.exists():
        pytest.skip("the conformance files are not beside this checkout")
    monkeypatch.chdir(SHARED)  # Paths in the settings start there.
    grouped = defaultdict(list)
    for entry in map(json.loads, path.read_text().splitlines()):
        grouped[json.dumps(entry["settings"] | {"max_steps": None}, sort_keys=True)].append(entry)
    assert grouped
    return list(grouped.values())


def inputs_of(entry):
    return [case["input"] for case in entry["cases"] if "input" in case]


def assert_conforms(entry, records):
    assert len(records) == len(entry["cases"])
    for case, found in zip(entry["cases"], records, strict=True):
        wanted = {key: pytest.approx(value, abs=0.01) if key in POSITIONS else value for key, value in case.items()}
        assert {key: found[key] for key in case} == wanted, entry


def test_the_reference_conforms(groups):
    for entry in (entry for group in groups for entry in group):
        task, machine = reference.TASKS[entry["settings"]["task"]], reference.parse(entry["program"])
        max_steps = entry["settings"].get("max_steps")
        assert_conforms(entry, [task.play(machine, text, max_steps) for text in inputs_of(entry)])


def test_every_entry_conforms(groups):
    """The steps of `replay` on a whole group at once; the command itself would compile for each entry."""
    for group in groups:
        task = loading.build_task(config.compose(group[0]["settings"] | {"max_steps": None}))
        programs = jaxevo.parse([entry["program"] for entry in group], task)
        inputs = [text for entry in group for text in inputs_of(entry)]
        cases = jax.device_get(task.cases_from(inputs) if inputs else task.training.sample(jax.random.key(0)))
        run = jax.jit(lambda limit, *rest, task=task: finish(limited(task, limit), *rest))
        for number, entry in enumerate(group):
            finished = jax.device_get(run(entry["settings"].get("max_steps", 0), programs, cases))
            places = map(inputs.index, inputs_of(entry)) if inputs else range(len(entry["cases"]))
            assert_conforms(entry, [record(task, cases, finished, number, place) for place in places])


def test_replay_prints_the_longest_running_entry_of_each_group(groups, tmp_path):
    program, inputs = tmp_path / "program.txt", tmp_path / "inputs.txt"
    for group in groups:
        entry = max(group, key=lambda entry: sum(case.get("steps", 0) for case in entry["cases"]))
        program.write_text(entry["program"])
        inputs.write_text("\n".join(inputs_of(entry)))
        files = {"program": program} | ({"inputs": inputs} if inputs_of(entry) else {})
        assert_conforms(entry, replay(*arguments(entry["settings"] | files)))
