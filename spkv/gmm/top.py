"""Many adapted models' densities on each frame's best UBM components.

Pairs (frame, component) are sorted by component and cut into tiles of equal height, so that one
batched product scores a tile under all models. Logarithms are in the base of `exp`.
"""

from dataclasses import dataclass

import numpy as np

from spkv.exponentials import LOG_E, exp, log
from spkv.gmm.model import Gmm
from spkv.parallel import slices
from spkv.protocols import Array


@dataclass(frozen=True)
class Tiles:
    rows: Array  # (tiles, height, d + 2): [log UBM posterior, 1, centred frame]; zero where unused
    components: Array  # (tiles,), ascending
    slots: Array  # (top, T): where each frame's pairs lie among the tiles * height rows


def _largest(values: Array, count: int) -> Array:
    """Flat positions of each row's `count` largest. Selecting by value is twice as fast as argpartition, bar ties."""
    places = np.flatnonzero(values >= np.partition(values, -count, axis=1)[:, [-count]])
    if len(places) == count * len(values):
        return places.reshape(-1, count)
    return np.argpartition(values, -count, axis=1)[:, -count:] + values.shape[1] * np.arange(len(values))[:, None]


def make_tiles(ubm: Gmm, frames: Array, top: int) -> Tiles:
    size, d = ubm.means.shape
    top = min(top, size)
    design = ubm.design(frames)
    best = np.empty((len(frames), top), np.uint16 if size <= 2**16 else np.uint32)
    logs = np.empty((top, len(frames)), np.float32)
    for block in slices(len(frames), ubm.block):
        densities = design[block] @ ubm.projection
        places = _largest(densities, top)
        best[block], logs[:, block] = places % size, densities.take(places).T
    logs -= logs.max(axis=0)
    logs -= log(exp(logs.copy()).sum(axis=0))

    pair_components = best.T.ravel()
    counts = np.bincount(pair_components, minlength=size)
    height = int(np.clip(best.size / size / 2, 8, 64))
    tile_counts = -(-counts // height)
    padding = tile_counts * height - counts
    slots = np.empty(best.size, np.intp)
    slots[np.argsort(pair_components, kind="stable")] = np.arange(best.size) + np.repeat(
        np.cumsum(padding) - padding, counts
    )
    table = np.zeros((len(frames) + 1, d + 2), np.float32)  # the last row fills unused slots
    table[:-1, 1:] = design[:, : d + 1]
    frame_of_slot = np.full(tile_counts.sum() * height, len(frames))
    frame_of_slot[slots.reshape(top, -1)] = np.arange(len(frames))
    rows = table.take(frame_of_slot, axis=0)
    rows[slots, 0] = logs.ravel()
    return Tiles(rows.reshape(-1, height, d + 2), np.repeat(np.arange(size), tile_counts), slots.reshape(top, -1))


def model_terms(ubm: Gmm, means: Array) -> Array:
    """(G, d + 2, models), such that a tile's row times it is log(UBM posterior * N_model / N_ubm)."""
    offsets = means.transpose(1, 2, 0) - ubm.means.astype(np.float32)[:, :, None]
    terms = np.empty((len(offsets), offsets.shape[1] + 2, len(means)), np.float32)
    slopes = np.multiply(offsets, (LOG_E / ubm.variances).astype(np.float32)[:, :, None], out=terms[:, 2:])
    midpoints = 0.5 * offsets + (ubm.means - ubm.centre).astype(np.float32)[:, :, None]
    terms[:, 1] = -np.einsum("gdm,gdm->gm", slopes, midpoints)
    terms[:, 0] = 1
    return terms


def tile_logs(tiles: Tiles, terms: Array) -> Array:
    """(tiles, height, models): the log ratios that `model_terms` describes."""
    out = np.empty((*tiles.rows.shape[:2], terms.shape[2]), np.float32)
    for part in slices(len(out), max(1, 2**17 // terms[0].size)):
        np.matmul(tiles.rows[part], terms.take(tiles.components[part], axis=0), out=out[part])
    return out


def frame_ratios(tiles: Tiles, logs: Array) -> Array:
    """(T, models): log p(x | model) - log p(x | UBM), both summed over the frame's best components."""
    by_slot = logs.reshape(-1, logs.shape[2])
    top, length = tiles.slots.shape
    out = np.empty((length, logs.shape[2]), np.float32)
    for part in slices(length, max(1, 2**17 // (top * logs.shape[2]))):
        values = by_slot.take(tiles.slots[:, part], axis=0)  # (top, frames, models)
        peak = values.max(axis=0)
        values -= peak
        np.add(log(exp(values).sum(axis=0)), peak, out=out[part])
    return out
