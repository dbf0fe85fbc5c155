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


def expect_frames(model: object, frames: float, job: Job | None = None) -> None:
    """Expect `job`'s share of the frames. A model, or its UBM, may say how many `exponentials` it takes for each."""
    per_frame = getattr(getattr(model, "ubm", model), "exponentials", 0)
    exponentials.expect(per_frame * frames / (job.total if job else 1))


def mapped(mapping: Mapping, archive: Archive, positions: Array) -> Iterator[tuple[list[str], Array]]:
    """Ids and vectors of the items at `positions`, a batch at a time."""

    def work(batch: Array) -> tuple[list[str], Array]:
        with np.errstate(over="ignore", invalid="ignore"):  # the writer refuses what is not finite
            return [archive.ids[i] for i in batch], mapping.apply(archive.items(batch))

    expect_frames(mapping, archive.sizes[positions].sum())
    return thread_map(work, batches(positions, archive.item_bytes, 32 if archive.kind == "features" else 1024))
