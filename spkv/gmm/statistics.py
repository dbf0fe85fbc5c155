"""Posterior-weighted sums of frames: the one routine behind EM, MAP, supervectors, Fisher and i-vectors."""

from dataclasses import dataclass

import numpy as np

from spkv.exponentials import LOG_2, LOG_E, exp
from spkv.gmm.model import Gmm
from spkv.parallel import slices
from spkv.protocols import Array, Items

RUN = 4096  # frames summed in float32 before they join the float64 totals


@dataclass(frozen=True)
class Statistics:
    """Sums over frames of gamma_g(x), gamma_g(x) (x - mu_g) and gamma_g(x) (x - mu_g)^2."""

    counts: Array  # (G,)
    first: Array  # (G, d)
    second: Array  # (G, d); (G, 0) if not asked for
    log_likelihood: float  # of all the frames; 0 without `second`


def statistics(gmm: Gmm, recordings: Items, second_order: bool = False) -> Statistics:
    size, d = gmm.means.shape
    width = 1 + d * (1 + second_order)
    sums = np.zeros((width, size))
    log_ratio = 0.0
    buffer, ones = np.empty((gmm.block, size), np.float32), np.ones(size, np.float32)
    scaled = np.zeros((-(-width // 4) * 4, gmm.block), np.float32)  # BLAS is an eighth faster on whole fours of rows
    for frames in recordings:
        for run in slices(len(frames), RUN):
            design = gmm.design(frames[run])
            run_sums = np.zeros((width, size), np.float32)
            totals = np.empty(len(design), np.float32)
            for block in slices(len(design), gmm.block):
                rows = design[block]
                densities = np.matmul(rows, gmm.projection, out=buffer[: len(rows)])
                exp(densities, (-70 * LOG_2, 90 * LOG_2))
                total = np.matmul(densities, ones, out=totals[block])
                if not 2.0**-35 < total.min() <= total.max() < 2.0**80:
                    log_ratio += _redo_extremes(gmm, rows, densities, total)
                np.divide(rows[:, :width].T, total, out=scaled[:width, : len(rows)])
                run_sums += (scaled[:, : len(rows)] @ densities)[:width]
            sums += run_sums
            log_ratio += float(np.log(totals).sum(dtype=np.float64))
    counts, first, offsets = sums[0], sums[1 : 1 + d].T, gmm.means - gmm.centre
    centred = first - counts[:, None] * offsets
    if not second_order:
        return Statistics(counts, centred, np.empty((size, 0)), 0.0)
    second = sums[1 + d :].T - offsets * (first + centred)
    return Statistics(counts, centred, second, log_ratio + float(sums.sum(axis=1) @ gmm.reference))


def _redo_extremes(gmm: Gmm, rows: Array, densities: Array, total: Array) -> float:
    """Densities relative to the reference Gaussian nearly always fit float32, which saves a pass for each
    frame's maximum. Recompute those that do not, relative to their maximum; return the log of what that removed."""
    extreme = np.flatnonzero((total <= 2.0**-35) | (total >= 2.0**80))
    logs = rows[extreme] @ gmm.projection
    peaks = logs.max(axis=1, keepdims=True)
    densities[extreme] = redone = exp(logs - peaks, (-70 * LOG_2, 0))
    total[extreme] = redone.sum(axis=1)
    return float(peaks.sum(dtype=np.float64)) / LOG_E
