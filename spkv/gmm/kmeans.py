"""Vector quantisation: k-means++ seeds and Lloyd iterations."""

import numpy as np

from spkv.errors import DataError
from spkv.parallel import slices, thread_map
from spkv.protocols import Array


def nearest(frames: Array, centres: Array) -> Array:
    """The position of each frame's closest centre."""
    origin = centres.mean(axis=0)
    directions = np.ascontiguousarray((centres - origin).T, np.float32)
    half_norms = 0.5 * np.square(directions).sum(axis=0)

    def closest(part: slice) -> Array:
        closeness = (frames[part] - origin).astype(np.float32, copy=False) @ directions
        closeness -= half_norms
        return closeness.argmax(axis=1)

    return np.concatenate(list(thread_map(closest, slices(len(frames), max(256, 2**19 // len(centres))))))


def _seeds(frames: Array, size: int, rng: np.random.Generator) -> Array:
    """k-means++ on a subset: each next seed is drawn in proportion to its squared distance from the others."""
    pool = frames[rng.permutation(len(frames))[: 8 * size + 1000]]
    centred = pool - pool.mean(axis=0)
    norms = np.square(centred).sum(axis=1)
    distances = np.full(len(pool), np.inf)
    chosen = [0]
    for draw in rng.random(size - 1):
        np.minimum(distances, norms + norms[chosen[-1]] - 2 * (centred @ centred[chosen[-1]]), out=distances)
        cumulative = np.cumsum(distances.clip(0))
        chosen.append(min(int(np.searchsorted(cumulative, draw * cumulative[-1])), len(pool) - 1))
    return pool[chosen]


def kmeans(frames: Array, size: int, seed: int, iterations: int = 10) -> tuple[Array, Array]:
    """Centres (size, d), and the number of frames in each cell."""
    if len(frames) < size:
        raise DataError(f"{len(frames):,} frames are too few for {size:,} centres")
    centres = _seeds(frames, size, np.random.default_rng(seed))
    columns = np.ascontiguousarray(frames.T, np.float64)
    for _ in range(iterations):
        cells = nearest(frames, centres)
        counts = np.bincount(cells, minlength=size)
        sums = np.stack([np.bincount(cells, column, size) for column in columns], axis=1)
        centres = np.where(counts[:, None] > 0, sums / counts.clip(1)[:, None], centres).astype(np.float32)
    return centres, counts
