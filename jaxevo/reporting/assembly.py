"""From settings to a finished report. matplotlib draws on one core, so a large report is shared out over processes."""

import gc
import multiprocessing
import signal
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from jaxevo.core.checks import one_of
from jaxevo.reporting import details, output, overview, page
from jaxevo.reporting.details import Details
from jaxevo.reporting.figures import Style
from jaxevo.reporting.settings import Section, Setting, task_key

_SETTINGS_A_PROCESS = 8  # With fewer, starting it takes longer than drawing them.
_MOST_PROCESSES = 8  # Each holds JAX and matplotlib.
_PROGRAMS_A_JOB = 40  # Each job compiles once.
_GARBAGE = 50_000  # Objects between collections. At the default, these take a fifth of matplotlib's time.
_FEW = 24  # Up to this many settings, a study is shown at more of its moments.


def write(sections: Sequence[Section], target: Path, style: Style, prepare: Callable[[], None] = lambda: None) -> None:
    """`prepare` is called in each process before it uses JAX."""
    parts = {f"task-{number}": section for number, section in enumerate(sections, 1)}
    ended = [setting for section in sections for setting in section.settings if setting.runs]
    budgets = {
        one.number: budget for section in sections for budget in [section.least_budget] for one in section.settings
    }
    cards: dict[str, list[Details]] = defaultdict(list)
    for found in _work([*_program_jobs(ended, style, prepare), *_search_jobs(ended, style, budgets)], len(budgets)):
        for number, some in found.items():
            cards[number].append(some)
    jobs = [partial(overview.of_section, name, part, _progress(part, cards), style) for name, part in parts.items()]
    shown = [(*part, found) for part, found in zip(parts.items(), _work(jobs, len(budgets)), strict=True)]
    figures = [one for *_, found in shown for one in (*found.figures, *found.matrices, *found.files.values())]
    figures += [one for card in cards.values() for some in card for one in some.figures]
    for key in style.axes:
        one_of("axis", key, dict.fromkeys(key for one in figures for key in one.axes))
    files = {name: content for one in figures for name, content in one.files.items()}
    output.write(target, page.html(shown, cards, output.folder_of(target).name), files)


def _progress(section: Section, cards: Mapping[str, Sequence[Details]]) -> dict[str, details.Progress]:
    return {
        one.number: some.progress for one in section.settings for some in cards.get(one.number, ()) if some.progress
    }


def _program_jobs(settings: Sequence[Setting], style: Style, prepare: Callable[[], None]) -> list[Callable]:
    alike = defaultdict(list)
    for setting in settings:
        task = tuple(item for item in task_key(setting) if item[0] != "problem")  # One task has all its problems.
        alike[task, setting.values.get("max_steps"), setting.values.get("genome")].append(setting)
    return [
        partial(_programs, group[start : start + _PROGRAMS_A_JOB], style, prepare)
        for group in alike.values()
        for start in range(0, len(group), _PROGRAMS_A_JOB)
    ]


def _programs(settings: Sequence[Setting], style: Style, prepare: Callable[[], None]) -> dict[str, Details]:
    from jaxevo.reporting import programs  # Only a process that gets such a job waits for JAX.

    prepare()
    return programs.of_task(settings, style)


def _search_jobs(settings: Sequence[Setting], style: Style, budgets: Mapping[str, int | None]) -> list[Callable]:
    folders = defaultdict(list)
    for setting in settings:
        folders[setting.folder].append(setting)
    moments = 4 if len(settings) <= _FEW else 2
    return [partial(details.of_folder, group, style, moments, budgets) for group in folders.values()]


def _work(jobs: Sequence[Callable], settings: int) -> list[Any]:
    from jaxevo.core.xla import cores

    counted = partial(tqdm, total=len(jobs), desc="drawing", unit="part", leave=False, disable=None)
    if (processes := min(cores(), _MOST_PROCESSES, len(jobs), settings // _SETTINGS_A_PROCESS)) < 2:
        return [job() for job in counted(jobs)]
    context = multiprocessing.get_context("spawn")  # JAX's threads do not survive a fork.
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(processes, context, gc.set_threshold, (_GARBAGE,)) as pool:
        try:
            # The workers inherit this mask, so that Ctrl-C reaches this process alone.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            futures = [pool.submit(job) for job in jobs]  # `map` would cancel them, on which a stopped pool hangs.
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            return [future.result() for future in counted(futures)]
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            raise
