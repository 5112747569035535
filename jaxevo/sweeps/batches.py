"""Running a sweep's settings in this process. Those with one static config are one batch, with one compilation."""

import json
import statistics
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial

from tensorboard.plugins.hparams import summary_v2

from jaxevo.config import flattened, stage_configs
from jaxevo.core.checks import InputError
from jaxevo.runs.schedule import scheduler
from jaxevo.runs.schedule.search import Paint, Search
from jaxevo.runs.schedule.stages import static_config
from jaxevo.runs.store import events, folder
from jaxevo.runs.store.results import Result
from jaxevo.sweeps.sweep import Setting

_LOCKS = 200  # Settings at a time. Each holds a file open, and macOS allows 256.


def run(settings: Sequence[Setting], paint: Paint | None) -> None:
    """A setting that fails gets an error.txt, and the others go on."""
    shapes: dict[str, list[Setting]] = {}
    for setting in settings:
        shapes.setdefault(json.dumps([*map(static_config, stage_configs(setting.config))]), []).append(setting)
    batches = [alike[start : start + _LOCKS] for alike in shapes.values() for start in range(0, len(alike), _LOCKS)]
    for number, batch in enumerate(batches, 1):
        with ExitStack() as locks:
            for setting in batch:
                locks.enter_context(folder.hold(setting.path))
            searches = [Search(one.config, one.path, paint, on_end=partial(_record, one)) for one in batch]
            scheduler.run(searches, f"batch {number} of {len(batches)}")


def _record(setting: Setting, search: Search) -> None:
    if search.result:
        _log_hparams(setting, search.result)
    else:
        kind = "" if isinstance(search.error, InputError) else f"{type(search.error).__name__}: "
        folder.replace(setting.path / folder.ERROR, f"{kind}{search.error}\n".encode(errors="backslashreplace"))


def _log_hparams(setting: Setting, result: Result) -> None:
    """For TensorBoard's HParams view: a session of its own, so that its metrics are these few and not each run's."""
    typed = flattened(setting.config)
    values = {
        key: typed[key] if isinstance(typed.get(key), int | float) else text for key, text in setting.varied.items()
    }
    solved = {"result/solved": [statistics.mean(run.solved for run in result.runs)]} if result.runs[0].solvable else {}
    means = solved | {
        "result/score": [result.mean_score],
        "result/generations": [statistics.mean(run.generations for run in result.runs)],
        "result/evaluations": [statistics.mean(run.evaluations for run in result.runs)],
    }
    log = events.EventLog(setting.path / folder.EVENTS / "result")
    trial = f"{setting.path.absolute().parent.name}/{setting.path.name}"
    log.write(log.last_step + 1, means, summary_v2.hparams_pb(values or {"task": typed["task"]}, trial).value)
