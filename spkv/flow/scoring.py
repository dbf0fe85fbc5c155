"""Scoring a trial list in bounded memory, whatever the method."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from spkv import exponentials
from spkv.backends.cosine import Cosine
from spkv.errors import DataError, require_memory
from spkv.flow.batches import Report, batches, share
from spkv.flow.enrolment import CALL_BYTES, Enrolment, join_rows, read_enrolment_for
from spkv.io.archive import Archive
from spkv.io.ids import find_ids, positions_of
from spkv.io.shards import Job
from spkv.io.trials import Trials, all_pairs, read_trials
from spkv.linalg import sort_integers
from spkv.parallel import thread_map
from spkv.protocols import Array, Enroller, Rows, Scorer, count_rows, select

MODEL_BYTES = 2**26  # of models in memory at a time


@dataclass(frozen=True)
class Models:
    scorer: Scorer
    names: list[str]
    sizes: Array  # bytes per model, roughly
    load: Callable[[Array], Rows]
    archive: Archive  # the models, or the recordings that they are made from


def stored_models(path: Path) -> Models:
    file = Archive(path, "gmms", "svms")
    return Models(file.model, file.ids, file.item_bytes, file.rows, file)


def models_of(enroller: Enroller, enrolment: Enrolment) -> Models:
    """Models that are made as they are needed."""

    def load(models: Array) -> Rows:
        return join_rows([rows for _, rows in enrolment.enroll(enroller, models)])

    return Models(enroller.scorer, enrolment.names, enrolment.sizes, load, enrolment.archive)


def enrolled_models(backend: Path, recordings: Path, enroll: Path | None, drop_missing: bool) -> Models:
    file = None if str(backend) == "cosine" else Archive(backend, "backend")
    enroller = file.model if file else Cosine()
    source = Archive(recordings, enroller.scorer.takes)
    if file:
        file.require_accepts(source)
    return models_of(enroller, read_enrolment_for(source, enroll, drop_missing))


def trials_or_all(path: Path | None, models: list[str], tests: list[str]) -> Trials:
    if path:
        return read_trials(path)
    require_memory(
        64 * len(models) * len(tests), f"scoring all {len(models):,} x {len(tests):,} pairs", "give --trials"
    )
    return all_pairs(models, tests)


def share_of_trials(trials: Trials, test_sizes: Array, job: Job | None) -> Array:
    """The places of the trials that `job` scores. A test's trials stay together; reading it costs as much as 30."""
    counts = np.bincount(trials.test, minlength=len(trials.tests))
    mine = np.zeros(len(counts), bool)
    mine[share(test_sizes * (counts + 30.0), job)] = True
    return np.flatnonzero(mine[trials.test])


class Scoring:
    """One job's trials, checked against the models and tests."""

    def __init__(self, models: Models, tests: Path, trials: Path | None, job: Job | None, drop_missing: bool) -> None:
        self._models, self._tests = models, Archive(tests, models.scorer.takes)
        if self._tests.kind == models.archive.kind:
            models.archive.require_alike(self._tests)
        else:
            models.archive.require_accepts(self._tests)
        sizes = self._tests.item_bytes
        listed = trials_or_all(trials, models.names, self._tests.ids)
        self._model_positions = positions_of(listed.models, models.names).astype(np.int32)
        self._test_positions = positions_of(listed.tests, self._tests.ids).astype(np.int32)
        present = (self._model_positions >= 0)[listed.model] & (self._test_positions >= 0)[listed.test]
        if not (present.any() if drop_missing else present.all()):
            find_ids(listed.models, models.names, trials, f"the models from {models.archive.path}")
            find_ids(listed.tests, self._tests.ids, trials, tests)
        mine = share_of_trials(listed, sizes[self._test_positions], job)
        self.places = mine[present[mine]]
        self.dropped = len(mine) - len(self.places)
        self._trials = listed.subset(self.places)

    def run(self, report: Report = int) -> Trials:
        trials = self._trials
        model, test = self._model_positions[trials.model], self._test_positions[trials.test]
        scores = score_trials(self._models, self._tests, model, test, report)
        if len(broken := np.flatnonzero(~np.isfinite(scores))):
            raise DataError(f"{self._tests.path}: the score of `{trials.name(broken[0])}` overflows")
        return replace(trials, values=scores)


def score_trials(models: Models, tests: Archive, model: Array, test: Array, report: Report = int) -> Array:
    """The score of each trial (model[i], test[i]), which are positions.

    A block of models is loaded, and its tests go by in batches. A batch meets only the models
    that it has trials with, so nothing the size of models by tests is ever built.
    """
    frames = int(np.bincount(test, minlength=len(tests.ids)) @ tests.sizes)
    exponentials.expect(frames * getattr(models.scorer, "top", 0))  # GMMs take one for each top component
    scores = np.empty(len(model))
    blocks = batches(np.flatnonzero(np.bincount(model)), models.sizes, 2**15, MODEL_BYTES)
    block_of, place_of = np.zeros((2, len(models.sizes)), np.int32)
    for number, block in enumerate(blocks):
        block_of[block], place_of[block] = number, np.arange(len(block))
    keys, order = sort_integers(block_of[model].astype(np.int64) * len(tests.ids) + test)

    def score_batch(task: tuple[Rows, int, Array]) -> int:
        rows, number, batch = task
        first, last = np.searchsorted(keys, number * len(tests.ids) + np.array([batch[0], batch[-1] + 1]))
        trials = order[first:last]
        row, column = np.searchsorted(batch, test[trials]), place_of[model[trials]]
        needed = np.bincount(column, minlength=len(blocks[number])) > 0
        if needed.mean() < 0.75:
            rows, column = select(rows, np.flatnonzero(needed)), (np.cumsum(needed) - 1)[column]
        wanted = np.zeros((len(batch), count_rows(rows)), bool)
        wanted[row, column] = True
        with np.errstate(over="ignore", invalid="ignore"):  # the caller refuses what is not finite
            scores[trials] = models.scorer.score(rows, tests.items(batch), wanted)[row, column]
        return len(trials)

    for number, block in enumerate(blocks):
        first, last = np.searchsorted(keys, np.array([number, number + 1]) * len(tests.ids))
        used = np.flatnonzero(np.bincount(keys[first:last] - number * len(tests.ids)))
        rows = models.load(block)
        tasks = [(rows, number, batch) for batch in batches(used, tests.item_bytes, models.scorer.batch, CALL_BYTES)]
        for count in thread_map(score_batch, tasks):
            report(count)
    return scores
