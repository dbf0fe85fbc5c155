"""Feeding a features archive to a background model, in one process or in accumulate jobs."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from spkv.flow.batches import Report, batches, expect_frames, share
from spkv.io.archive import Archive
from spkv.io.shards import Job
from spkv.parallel import slices
from spkv.protocols import Array, Items, Totals, Trainable

PIECE = 8192  # frames; jobs take whole pieces, so their sums differ from one process's only in order


def sampled_frames(features: Archive, count: int, seed: int, job: Job | None = None) -> Iterator[Array]:
    """`count` frames (0 for all) in pieces: one at random from each of `count` equal stretches of the archive."""
    features.require_items()
    total = int(features.sizes.sum())
    count = min(count or total, total)
    pieces = slices(count, PIECE)
    for number in share(np.ones(len(pieces)), job):
        steps = np.arange(pieces[number].start, pieces[number].stop + 1)
        if count == total:
            yield features.frames(steps[:-1])
        else:
            edges = steps * (total // count) + (steps * (total % count / count)).round().astype(np.int64)
            yield features.frames(np.random.default_rng([seed, number]).integers(edges[:-1], edges[1:]))


def frame_sample(features: Archive, count: int, seed: int) -> Array:
    return np.concatenate(list(sampled_frames(features, count, seed)))


class Background:
    """One job's share of the training data. A capped sample is read once; anything else streams."""

    def __init__(self, features: Archive, sample: int, seed: int, job: Job | None = None) -> None:
        self.features, self._sample, self._seed, self._job = features, sample, seed, job
        self._held: list[Array] | None = None

    def _pieces(self, unit: str) -> Iterable[Items]:
        features = self.features
        if unit == "recordings":
            runs = batches(np.arange(len(features.ids)), features.item_bytes, 32)
            work = np.array([features.sizes[run].sum() for run in runs])
            return (features.items(runs[i]) for i in share(work, self._job))
        frames = sampled_frames(features, self._sample, self._seed, self._job)
        if self._sample and self._held is None:
            self._held = list(frames)
        return ([piece] for piece in self._held or frames)

    def size(self, unit: str) -> int:
        """The number of frames in one pass of all the jobs."""
        total = int(self.features.sizes.sum())
        return min(self._sample or total, total) if unit == "frames" else total

    def expect(self, model: Trainable, passes: int = 1) -> None:
        expect_frames(model, passes * self.size(model.learns_from) / (self._job.total if self._job else 1))

    def totals(self, model: Trainable, report: Report = int) -> Totals:
        def counted(piece: Items) -> Any:
            report(sum(map(len, piece)))
            return piece

        return model.accumulate(map(counted, self._pieces(model.learns_from))) if model.learns_from else {}
