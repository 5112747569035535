"""The FSA paper's experiments, and its fitness formulas."""

import pytest

import jaxevo
from jaxevo import config
from jaxevo.config import groups, keys, loading

BUDGETS = {"switch": 300, "fill": 200, "pack": 200, "abcd": 150}
PRESETS = [name for name in config.options("experiment") if name.startswith("fsa_")]
NOTHING, ERASE, MARK = (f"fsa\nstate 1\nalways -> 2 {action}\nstate 2" for action in ("nop", "write0", "write1"))


def kinds_of(name):
    """The genomes that a preset can run. Only automata can be frozen."""
    return ["fsa", "weighted"] + ["tree"] * ("frozen" not in name)


@pytest.mark.parametrize(("name", "kind"), [(name, kind) for name in PRESETS for kind in kinds_of(name)])
def test_every_stage_of_a_preset_builds_with_the_papers_budget_and_formula(name, kind):
    for stage in config.stage_configs(config.compose({"experiment": name, "genome": kind})):
        task = loading.build_task(stage)
        assert loading.build_algorithm(stage, loading.build_genome(stage, task)).fresh_cases
        assert (stage["genome"]["name"], stage["algorithm"]["name"]) == (kind, "generational")
        if stage["task"]["name"] in BUDGETS:
            assert (task.max_steps, stage["task"]["formula"]) == (BUDGETS[stage["task"]["name"]], "paper")


@pytest.mark.parametrize("name", config.options("experiment"))
def test_no_setting_of_a_preset_is_lost(name):
    """A preset's key that a config lacks is passed over, since it may be for another genome. So a typo would be too."""
    preset = groups.defaults(experiment=name)["experiment"]
    kinds = ("fsa", "weighted", "tree", "sda")
    every = [{"genome": kind} for kind in kinds] + [{"experiment": name}]
    known = {key for settings in every for key in keys.known_keys(config.compose(settings))}
    sections = [preset, *(preset[kind] for kind in kinds if kind in preset)]
    given = {".".join(key.split(".")[:2]) for section in sections for key in section}
    assert given - known <= {*config.GROUPS, *kinds}


def test_a_given_setting_beats_the_presets_and_a_genomes_section_holds_only_for_it():
    fsa, tree = (
        config.compose({"experiment": "fsa_switch", "genome": kind, "population": 9}) for kind in ("fsa", "tree")
    )
    assert (fsa["population"], fsa["algorithm"]["selection"]) == (9, "tournament")
    assert (tree["population"], tree["algorithm"]["selection"]) == (9, "roulette")


@pytest.mark.parametrize(
    ("name", "words", "wanted"),
    [
        # Wrong cells over the word's length. A row for each of NOTHING, ERASE and MARK.
        ("switch", ["2003", "2"], [[2 / 4, 0], [3 / 4, 1], [3 / 4, 1]]),
        ("abcd", ["1111", "1"], [[1, 1], [1, 1], [1, 1]]),
        # Holes left over holes given, and twice the ones amiss over ones given. None given counts as one.
        (
            "fill",
            ["01101", "11", "00"],
            [[1 + 4 / 3, 0, 1 + 4], [1 + 4 / 3, 1 + 1, 1 + 4], [1 / 2 + 2 / 3, 0, 1 / 2 + 2]],
        ),
        ("pack", ["10101", "11", "00"], [[1, 0, 0], [1 / 2 + 2 / 3, 1, 0], [1, 0, 2]]),
    ],
)
def test_the_papers_formulas_worked_by_hand(name, words, wanted):
    task = jaxevo.load_task(name, formula="paper")
    errors = jaxevo.evaluate(task, jaxevo.parse([NOTHING, ERASE, MARK], task), task.cases_from(words)).errors
    assert errors.tolist() == [pytest.approx(row) for row in wanted]


def test_the_papers_own_programs_solve_the_preset_of_ten_starts():
    """Its table 2. The automaton does so only if its < and > are read as <= and >=."""
    tree = "tree\n(repeat 4 (while (R2 < 1) (if (R2 < 0) nop (while (R3 < 1) rt fd)) nop) lt)"
    automaton = "fsa\nstate 1\nR3 <= 0 -> 2 longbk\nR3 >= 1 -> 2 fd\nstate 2\nR3 >= 1 -> 2 fd\nR2 >= 0 -> 2 lt"
    task = loading.build_task(config.compose({"experiment": "fsa_ten_around"}))
    cases = task.training.sample(jaxevo.random.key(0))
    for texts, solved in ([tree], [10]), ([automaton, automaton.replace("=", "")], [10, 0]):
        assert (jaxevo.evaluate(task, jaxevo.parse(texts, task), cases).errors == 0).sum(1).tolist() == solved


@pytest.mark.parametrize(("prefer_small", "elite"), [(True, 1), (False, 0)])
def test_size_can_be_left_out_of_a_tie(prefer_small, elite):
    task = jaxevo.load_task("fill")
    genome = jaxevo.load_genome("fsa", task, states=2, transitions=1)
    algorithm = jaxevo.load_algorithm("generational", genome, population=2, elites=1, prefer_small=prefer_small)
    programs, key = jaxevo.parse([f"{NOTHING}\nalways -> 1 nop", NOTHING], task), jaxevo.random.key(0)
    state, _ = algorithm.tell(key, algorithm.init(key), programs, [[1], [1]], [[3], [4]])
    assert state.elites.tolist() == [elite]


@pytest.mark.parametrize(("validate", "stages"), [(True, []), (False, [1 + 2])])
def test_a_stage_can_end_as_the_papers_do_on_training_alone(validate, stages, tmp_path):
    """The given program is right, but 40 steps suffice only for the training words, so it fails validation."""
    (right := tmp_path / "right.txt").write_text("fsa\nstate 1\nR1 == 0 -> 1 write1\nR1 == 1 -> 1 right")
    small = {"population": 4, "max_steps": 40, "task.max_length": 8, "genome.states": 1, "genome.transitions": 2}
    staged = {"stages": [{"extra_generations": 2}], "validate_stages": validate, "initial": right, "generations": 5}
    (run,) = jaxevo.evolve("fill", **small, **staged).runs
    assert (run.stages, run.trained, run.solved) == (stages, None if validate else 4, False)
