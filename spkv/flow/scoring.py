"""Scoring a trial list in bounded memory, whatever the method."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np

from spkv import exponentials
from spkv.backends.cosine import Cosine
from spkv.errors import DataError, require_memory
from spkv.flow.batches import Report, batches, share
from spkv.flow.enrolment import CALL_BYTES, Enrolment, read_enrolment_for
from spkv.io.archive import Archive
from spkv.io.ids import find_ids, positions_of
from spkv.io.origins import Origin, digest
from spkv.io.shards import Job
from spkv.io.trials import Trials, all_pairs, read_trials
from spkv.linalg import sort_integers
from spkv.parallel import thread_map
from spkv.protocols import Array, Enroller, Rows, Scorer, count_rows, select

MODEL_BYTES = 2**26  # of models in memory at a time
READING = 30.0  # a test costs as much to read as this many trials


@dataclass(frozen=True)
class Models:
    scorer: Scorer
    names: list[str]
    sizes: Array  # bytes per model, roughly
    load: Callable[[Array], Rows]
    archive: Archive  # the models, or the recordings that they are made from
    origin: Origin


def stored_models(path: Path) -> Models:
    file = Archive(path, "gmms", "svms")
    return Models(
        file.model, file.ids, file.item_bytes, file.rows, file, Origin(file.header.scoring, file.header.lineage)
    )


def models_of(enroller: Enroller, enrolment: Enrolment, origin: Origin | None = None) -> Models:
    """Models that are made as they are needed."""
    load = partial(enrolment.models, enroller)
    return Models(enroller.scorer, enrolment.names, enrolment.sizes, load, enrolment.archive, origin or Origin())


def backend_origin(backend: Archive | None, takes: Archive) -> Origin:
    """Without a back end, scores are cosines."""
    if backend:
        return Origin(backend.header.scoring, backend.header.lineage)
    return Origin(digest(takes.header.fingerprint, "cosine"), takes.header.lineage)


def enrolled_models(backend: Path, recordings: Path, enroll: Path | None, drop_missing: bool) -> Models:
    file = None if str(backend) == "cosine" else Archive(backend, "backend")
    enroller = file.model if file else Cosine()
    source = Archive(recordings, enroller.scorer.takes)
    if file:
        file.require_accepts(source)
    return models_of(enroller, read_enrolment_for(source, enroll, drop_missing), backend_origin(file, source))


def trials_or_all(path: Path | None, models: list[str], tests: list[str]) -> Trials:
    if path:
        return read_trials(path)
    require_memory(
        64 * len(models) * len(tests), f"scoring all {len(models):,} x {len(tests):,} pairs", "give --trials"
    )
    return all_pairs(models, tests)


def share_of_trials(trials: Trials, job: Job | None) -> Array:
    """The places of the trials that `job` scores from audio. A test's trials stay together."""
    counts = np.bincount(trials.test, minlength=len(trials.tests))
    mine = np.zeros(len(counts), bool)
    mine[share(counts + READING, job)] = True
    return np.flatnonzero(mine[trials.test])


class Scoring:
    """One job's trials, checked against the models and tests."""

    def __init__(self, models: Models, tests: Path, trials: Path | None, job: Job | None, drop_missing: bool) -> None:
        self._models, self._tests = models, Archive(tests, models.scorer.takes)
        if self._tests.kind == models.archive.kind:
            models.archive.require_alike(self._tests)
        else:
            models.archive.require_accepts(self._tests)
        listed = trials_or_all(trials, models.names, self._tests.ids)
        model_positions = positions_of(listed.models, models.names).astype(np.int32)
        test_positions = positions_of(listed.tests, self._tests.ids).astype(np.int32)
        present = (model_positions >= 0)[listed.model] & (test_positions >= 0)[listed.test]
        if not (present.any() if drop_missing else present.all()):
            find_ids(listed.models, models.names, trials, f"the models from {models.archive.path}")
            find_ids(listed.tests, self._tests.ids, trials, tests)
        places = np.flatnonzero(present)
        self._trials = trials_here = listed if len(places) == len(listed) else listed.subset(places)
        self._plan = Plan(
            models, self._tests, model_positions[trials_here.model], test_positions[trials_here.test], job
        )
        self.places = places[self._plan.mine]
        self.dropped = len(listed) - len(places) if not job or job.number == 1 else 0

    def run(self, report: Report = int) -> Trials:
        scores = replace(self._trials, values=self._plan.scores(report)).subset(self._plan.mine)
        if len(broken := np.flatnonzero(~np.isfinite(scores.values))):
            raise DataError(f"{self._tests.path}: the score of `{scores.name(broken[0])}` overflows")
        return scores


class Plan:
    """The trials (model[i], test[i]), which are positions, cut into tasks. A job takes whole tasks.

    A block of models is loaded, and its tests go by in batches. A batch meets only the models
    that it has trials with, so nothing the size of models by tests is ever built.
    """

    def __init__(self, models: Models, tests: Archive, model: Array, test: Array, job: Job | None = None) -> None:
        self._models, self._tests, self._model, self._test = models, tests, model, test
        self._blocks = batches(np.flatnonzero(np.bincount(model)), models.sizes, 2**15, MODEL_BYTES)
        block_of, self._place_of = np.zeros((2, len(models.sizes)), np.int32)
        for number, block in enumerate(self._blocks):
            block_of[block], self._place_of[block] = number, np.arange(len(block))
        count = len(tests.ids)
        keys, order = sort_integers(block_of[model].astype(np.int64) * count + test)
        tasks: list[tuple[int, Array, Array]] = []  # a block's number, a batch of tests, and their trials
        for number in range(len(self._blocks)):
            first, last = np.searchsorted(keys, np.array([number, number + 1]) * count)
            used = np.flatnonzero(np.bincount(keys[first:last] - number * count))
            for batch in batches(used, tests.item_bytes, models.scorer.batch, CALL_BYTES):
                first, last = np.searchsorted(keys, number * count + np.array([batch[0], batch[-1] + 1]))
                tasks.append((number, batch, order[first:last]))
        work = [tests.item_bytes[batch].mean() * (len(trials) + READING * len(batch)) for _, batch, trials in tasks]
        self._tasks = [tasks[i] for i in share(np.array(work), job)]
        self.mine = np.zeros(len(model), bool)
        for *_, trials in self._tasks:
            self.mine[trials] = True

    def _score(self, rows: Rows, task: tuple[int, Array, Array]) -> tuple[Array, Array]:
        _, batch, trials = task
        row, column = np.searchsorted(batch, self._test[trials]), self._place_of[self._model[trials]]
        needed = np.bincount(column, minlength=count_rows(rows)) > 0
        if needed.mean() < 0.75:
            rows, column = select(rows, np.flatnonzero(needed)), (np.cumsum(needed) - 1)[column]
        wanted = np.zeros((len(batch), count_rows(rows)), bool)
        wanted[row, column] = True
        with np.errstate(over="ignore", invalid="ignore"):  # the caller refuses what is not finite
            return trials, self._models.scorer.score(rows, self._tests.items(batch), wanted)[row, column]

    def scores(self, report: Report = int) -> Array:
        """One for each trial; zero for those of other jobs."""
        frames = int(np.bincount(self._test, minlength=len(self._tests.ids)) @ self._tests.sizes)
        exponentials.expect(frames * getattr(self._models.scorer, "top", 0))  # GMMs take one for each top component
        scores = np.zeros(len(self._model))
        for number, tasks in groupby(self._tasks, key=lambda task: task[0]):
            for trials, values in thread_map(partial(self._score, self._models.load(self._blocks[number])), tasks):
                scores[trials] = values
                report(len(trials))
        return scores
