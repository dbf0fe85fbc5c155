"""Cutting work into job shares and batches."""

from collections.abc import Callable, Iterator

import numpy as np

from spkv import exponentials
from spkv.io.archive import Archive
from spkv.io.shards import Job
from spkv.parallel import thread_map
from spkv.protocols import Array, Mapping

Report = Callable[[int], object]
BATCH_BYTES = 2**23


def share(work: Array, job: Job | None) -> Array:
    """The positions that `job` does: consecutive, so that shards keep the order, and even in work."""
    if job is None:
        return np.arange(len(work))
    middles = np.cumsum(work) - work / 2
    owners = np.minimum(middles * job.total // max(work.sum(), 1), job.total - 1)
    return np.flatnonzero(owners == job.number - 1)


def batches(positions: Array, sizes: Array, most: int, most_bytes: int = BATCH_BYTES) -> list[Array]:
    """`positions` in near-equal runs of at most about `most` items and `most_bytes`; `sizes` is by position."""
    if not len(positions):
        return []
    load = np.maximum(sizes[positions] / most_bytes, 1 / most)
    count = int(np.ceil(load.sum() - 1e-9))
    count += count % 2 * (count > 1)  # an even number, for balance on few threads
    owners = (np.cumsum(load) - load / 2) * count // load.sum()
    return np.split(positions, np.flatnonzero(np.diff(owners)) + 1)


def share_of_batches(runs: list[Array], sizes: Array, job: Job | None) -> list[Array]:
    """Jobs take whole batches: a batch decides the last digits of its results, and the number of jobs must not."""
    return [runs[i] for i in share(np.array([sizes[run].sum() for run in runs]), job)]


def expect_frames(model: object, frames: float) -> None:
    """A model, or its UBM, may say how many `exponentials` it takes for each."""
    exponentials.expect(getattr(getattr(model, "ubm", model), "exponentials", 0) * frames)


def mapping_batches(archive: Archive, job: Job | None) -> list[Array]:
    runs = batches(np.arange(len(archive.ids)), archive.item_bytes, 32 if archive.kind == "features" else 1024)
    return share_of_batches(runs, archive.item_bytes, job)


def mapped(mapping: Mapping, archive: Archive, runs: list[Array]) -> Iterator[tuple[list[str], Array]]:
    """Ids and vectors of each batch of positions."""

    def work(batch: Array) -> tuple[list[str], Array]:
        with np.errstate(over="ignore", invalid="ignore"):  # the writer refuses what is not finite
            return [archive.ids[i] for i in batch], mapping.apply(archive.items(batch))

    expect_frames(mapping, archive.sizes.sum())
    return thread_map(work, runs)
