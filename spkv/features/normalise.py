"""Per-recording channel normalisation."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import as_strided

from spkv.linalg import inverse_root
from spkv.parallel import slices
from spkv.protocols import Array


def _column_means(frames: Array) -> Array:
    parts = slices(len(frames), 4096)  # float32 within a part, float64 across
    totals = (np.ones(part.stop - part.start, np.float32) @ frames[part] for part in parts)
    return (sum(totals, np.zeros(frames.shape[1])) / len(frames)).astype(np.float32)


def standardise(frames: Array, variance: bool) -> Array:
    """Zero mean, and unit variance if asked, in place."""
    frames -= _column_means(frames)
    if variance:
        frames *= inverse_root(_column_means(frames * frames))
    return frames


@cache
def _quantiles(size: int) -> Array:
    """The warped value of a frame that k of the `size` frames of its window exceed."""
    from statistics import NormalDist

    return np.array([NormalDist().inv_cdf((size - 0.5 - k) / size) for k in range(size)], np.float32)


def _count_greater(windows: Array, values: Array) -> Array:
    """How many of windows[:, ...] exceed values[...]. Bytes add fastest, 255 at a time."""
    counts = np.zeros(values.shape, np.uint16)
    for part in slices(len(windows), 255):
        counts += np.add.reduce((windows[part] > values).view(np.uint8), axis=0, dtype=np.uint8)
    return counts


def _greater_in(window: Array) -> Array:
    """How many values of its column exceed each value of `window`."""
    columns = np.ascontiguousarray(window.T)
    order = columns.argsort(axis=1) + len(window) * np.arange(len(columns))[:, None]
    ascending = columns.take(order)
    above = np.zeros(columns.shape, np.uint16)
    above[:, :-1] = (ascending[:, :-1] < ascending[:, 1:]) * np.arange(len(window) - 1, 0, -1, dtype=np.uint16)
    counts = np.empty(columns.size, np.uint16)
    counts[order[:, ::-1]] = np.maximum.accumulate(above[:, ::-1], axis=1)  # equal values share the last one's count
    return counts.reshape(columns.shape).T


def warp(frames: Array, size: int) -> Array:
    """Feature warping: Phi^-1((N + 1/2 - R) / N), R being the value's rank from the top in its window.

    The window of N frames is centred, and stops at the ends; a shorter recording is one window.
    """
    length, dimension = frames.shape
    if length <= size:
        return _quantiles(length).take(_greater_in(frames))
    half, centred = size // 2, length - size + 1
    greater = np.empty(frames.shape, np.uint16)
    greater[:size], greater[-half:] = _greater_in(frames[:size]), _greater_in(frames[-size:])[-half:]
    flat, flat_greater = np.ascontiguousarray(frames).ravel(), greater[half:].ravel()
    shifted = as_strided(flat, (size, centred * dimension), (flat.itemsize * dimension, flat.itemsize))
    for part in slices(centred * dimension, 2**15):
        flat_greater[part] = _count_greater(shifted[:, part], shifted[half, part])
    return _quantiles(size).take(greater)
