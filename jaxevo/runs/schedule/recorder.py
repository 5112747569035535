"""What is recorded of a run: its journal, its TensorBoard events and its elites. None of it affects the search."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxevo.core.heatmap import Heatmap
from jaxevo.core.kind import kind_of
from jaxevo.evaluation.descriptors import descriptors_of
from jaxevo.runs.schedule import archives, finalists, fronts
from jaxevo.runs.schedule.search import Paint
from jaxevo.runs.schedule.stages import Stage
from jaxevo.runs.store import events, folder
from jaxevo.runs.store.journal import Journal, offspring_rows
from jaxevo.runs.store.results import FrontMember
from jaxevo.search.loop import Block, Progress
from jaxevo.search.studies import couples


class Recorder:
    def __init__(self, path: Path, number: int, saved: Mapping[str, np.ndarray], paint: Paint | None) -> None:
        self.journal, self._path, self._number, self._paint = Journal(saved), path, number, paint
        self._log = events.EventLog(path / folder.EVENTS / folder.run_name(number))
        self._extras: list = []  # To go with the next generation that is logged.
        self._shown = ""

    def validated(self, errors: float) -> None:
        self._extras.append(events.scalar("validation/errors", errors))

    def study(self, stage: Stage, progress: Progress, last: bool = False) -> None:
        """Take a snapshot if it is time. If an algorithm draws its programs only in generation 1, that is its start."""
        study, generation = stage.rules.study, int(progress.generation)
        if not (study["offspring"] or study["connections"]):
            return
        begun = self.journal.has("offspring") or self.journal.has("connections")
        if not (last or not begun or generation % study["every"] == 0):
            return
        if self.journal.has(f"offspring/{generation}") or self.journal.has(f"connections/{generation}"):
            return
        members = stage.members(progress)
        if not any(np.any(leaf) for leaf in members):
            return
        if study["offspring"]:
            parents, *children = map(np.asarray, stage.offspring(self._number, progress))
            self.journal.put(f"offspring/{generation}", offspring_rows(parents, couples(len(parents)), *children))
        if study["connections"]:
            shared = kind_of(members).connections(members, stage.task.world)  # type: ignore[misc]
            self._keep(f"connections/{generation}", "diversity/connections", shared)

    def archive(self, stage: Stage, progress: Progress, last_attempt: int | None = None) -> None:
        """At the end of a run the elites are written too, and noisy scores give way to those of a last validation."""
        if not stage.algorithm.archive:
            return
        archive = jax.device_get(stage.algorithm.archive(jax.device_get(progress.algorithm)))
        if last_attempt is not None and stage.rules.noisy:
            archive = finalists.rescored(stage, self._number, last_attempt, archive)
        descriptors = descriptors_of(stage.task, archive.programs, stage.genome.most_states)
        self._keep("archive", "archive/scores", Heatmap.from_arrays(archives.heatmap_arrays(archive, descriptors)))
        if last_attempt is not None:
            home = self._path / folder.ELITES / folder.run_name(self._number)
            folder.replace_all(home, archives.elites(archive, descriptors, stage.task))

    def front(self, front: list[FrontMember]) -> None:
        folder.replace_all(self._path / folder.FRONTS / folder.run_name(self._number), fronts.files(front))

    def show(self, stage: Stage, program: Any, final: bool) -> None:
        """Log a trimmed program, if it is a new one, and perhaps its picture."""
        if (text := program.text(stage.task.world)) != self._shown:
            self._shown = text
            self._extras.append(events.text("best/program", text))
        if self._paint and (png := self._paint(stage, self._number, program, final)):
            self._extras.append(events.image("best/picture", png))

    def note(self, before: int, block: Block, seconds: float) -> None:
        """Log the generations of a block in NumPy arrays, and whatever was observed since the last."""
        if not (done := int(block.progress.generation) - before):
            return
        measures, evaluations = {tag: column[:done] for tag, column in block.measures.items()}, block.evaluations[:done]
        measures["speed/evaluations_per_second"] = np.full(done, evaluations.sum(dtype=float) / seconds, np.float32)  # type: ignore[assignment]
        self.journal.note(before, measures, evaluations, block.improvements[:done])  # type: ignore[arg-type]
        extras = [*self._extras, events.histogram("fitness/population", np.asarray(block.scores))]
        self._log.write(before + 1, {tag: column.tolist() for tag, column in measures.items()}, extras)
        self._extras = []

    def flush(self, generation: int) -> None:
        """Log what was observed after the last generation."""
        self._log.add(generation, self._extras)
        self._extras = []

    def _keep(self, name: str, tag: str, heatmap: Heatmap) -> None:
        self.journal.put_heatmap(name, heatmap)
        self._extras = [extra for extra in self._extras if extra.tag != tag] + [events.image(tag, heatmap.png())]
