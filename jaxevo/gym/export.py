"""`act` for exported programs: from a whole observation to what `env.step` takes, by the rule of `EpisodeWorld`."""

import textwrap
from string import Template

import numpy as np

from jaxevo.core.world import Additions
from jaxevo.gym.sensors import Sensors

_PYTHON_HELPERS = Template("""
OBSERVATION = $size  # Numbers in a whole observation.
SENSED = $places  # The place of each register among them.
PATIENCE = $patience  # The steps that the program has for each action.
VALUES = $values  # What the environment gets for each of ACTIONS[2:].


def _flattened(observation):
    if hasattr(observation, "tolist"):
        observation = observation.tolist()
    if hasattr(observation, "keys"):
        observation = [observation[key] for key in sorted(observation)]
    if isinstance(observation, (list, tuple)):
        return [number for part in observation for number in _flattened(part)]
    return [observation]
""")

_PYTHON_ACT = Template('''
    def act(self, observation):
        """What `env.step` takes next, from the whole observation. A new episode takes a new Controller."""
        numbers = _flattened(observation)
        if len(numbers) != OBSERVATION:
            raise ValueError(f"the observation has {len(numbers)} numbers, but must have {OBSERVATION}")
        r, limit, action = [numbers[place] for place in SENSED], self.steps + PATIENCE, "nop"
        while action == "nop" and self.steps < limit:
            action = self.next(r$draw)
        if action in ("nop", "done") or self.steps > limit:
            self.$place, action = 0, ACTIONS[2]  # Once the program has halted, the environment gets its first action.
        return $value
''')

_C_DECLARATION = Template("""
/* What the environment gets next, from the $size numbers of a whole observation.$about
 * Once the program has halted, that is its first action. Call ${name}_init for each episode. */
$signature;
""")

_C_ACT = Template("""
$signature
{
    static const $number values[]$columns = $values;
    const $register r[] = $registers;
    const unsigned long before = c->steps, patience = $patience; /* The steps that it has for each action. */
    ${name}_action action = ${NAME}_NOP;
    while (action == ${NAME}_NOP && c->steps - before < patience) action = ${name}_next(c, r$draw);
    if (action > ${NAME}_DONE && c->steps - before <= patience) return values[action - ${NAME}_DONE - 1];
    c->$place = 0;
    return values[0];
}
""")


def additions(sensors: Sensors, real: bool, values: np.ndarray, patience: int, place: str, draws: bool) -> Additions:
    """For registers that are `real` or all whole, and for `values`, the stacked actions as `env.step` takes them."""
    common = {"size": sensors.size, "patience": patience, "place": place}
    scalar, whole = values.dtype.kind != "f" and values.ndim == 1, values.dtype.kind != "f"
    short = values.astype(int) if whole else values.astype(str).astype(float)  # With no more digits than they need.
    value = "VALUES[ACTIONS.index(action) - 2]"
    python = common | {
        "places": _wrapped(str([*sensors.places])),
        "values": _wrapped(str(short.tolist())),
        "draw": ", random.random()" * draws,
        "value": value if scalar else f'numpy.array({value}, "{values.dtype}")',
    }
    number, cast = "int" if whole else "float", "" if real else "(int)"
    parameters = "${name}_state *c, const float *observation" + ", float (*draw)(void)" * draws
    c = common | {
        "signature": f"{'int ' if scalar else f'const {number} *'}${{name}}_act({parameters})",
        "about": f"\n * It is an array of {values[0].size}." * (not scalar)
        + "\n * `draw` gives fresh random numbers, uniform in [0, 1)." * draws,
        "number": number,
        "columns": f"[{values[0].size}]" * (not scalar),
        "values": _braced(short.tolist() if scalar else short.reshape(len(short), -1).tolist(), "f" * (not whole)),
        "register": "float" if real else "int",
        "registers": _braced([f"{cast}observation[{index}]" for index in sensors.places]),
        "draw": ", draw()" * draws,
    }
    return Additions(
        "\nimport random\n" * draws + "\nimport numpy\n" * (not scalar),
        _PYTHON_HELPERS.substitute(python),
        _PYTHON_ACT.substitute(python),
        _C_DECLARATION.safe_substitute(c),
        _C_ACT.safe_substitute(c),
    )


def _braced(items: list, suffix: str = "") -> str:
    """An initialiser in C."""
    return _wrapped(
        "{" + ", ".join(_braced(item, suffix) if isinstance(item, list) else f"{item}{suffix}" for item in items) + "}"
    )


def _wrapped(text: str) -> str:
    return textwrap.fill(text, 100, subsequent_indent=" " * 8, break_on_hyphens=False)
