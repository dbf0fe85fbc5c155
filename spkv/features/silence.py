"""Silence removal by three Gaussians on a recording's log energy."""

from math import log

import numpy as np

from spkv.features.cepstra import POWER_FLOOR
from spkv.protocols import Array

MIN_FRAMES = 10
BINS = 128
ITERATIONS = 8
DIGITAL_SILENCE = np.log(10 * POWER_FLOOR)
MIN_DEVIATION = 0.25  # of log energy; below it the sound is a steady tone, hum or hiss
LEVEL = np.arange(BINS) + 0.5
POWERS = LEVEL ** np.arange(3)[:, None]  # (3, bins)


def _log_density(weight: float, first: float, second: float) -> tuple[float, float, float]:
    """The coefficients of 1, x and x*x for the weighted Gaussian with these sums. Floats beat arrays of three."""
    mean = first / weight
    variance = second / weight - mean * mean + 1
    return log(weight) - (log(variance) + mean * mean / variance) / 2, mean / variance, -0.5 / variance


def loud_frames(log_energy: Array, fitted: Array | bool = True) -> Array:
    """A mask of the frames that are louder than where the quietest Gaussian gives way to the others.

    The Gaussians describe the frames of the mask `fitted`.
    """
    audible = log_energy[(log_energy > DIGITAL_SILENCE) & fitted]
    if len(audible) < MIN_FRAMES:
        return log_energy > DIGITAL_SILENCE
    low, width = float(audible.min()), float(np.ptp(audible)) / BINS + 1e-6
    # EM runs on a histogram, in units of bins, so its cost does not depend on the recording's length.
    counts = np.bincount(((audible - low) / width).astype(np.intp), minlength=BINS)[:BINS]
    moments = (counts * POWERS).T
    total, first, second = moments.sum(axis=0)
    if (second / total - (first / total) ** 2) * width**2 < MIN_DEVIATION**2:
        return np.zeros(len(log_energy), bool)
    thirds = np.minimum(3 * (np.cumsum(counts) - counts / 2) // total, 2)
    posteriors = (thirds == np.arange(3)[:, None]) + 1e-6
    for _ in range(ITERATIONS):
        sums = posteriors @ moments
        posteriors = np.exp([_log_density(*own) for own in sums.tolist()] @ POWERS) + 1e-300
        posteriors /= posteriors.sum(axis=0)
    means = sums[:, 1] / sums[:, 0]
    quietest = means.argmin()
    louder = (means[quietest] < LEVEL) & (posteriors[quietest] < 0.5)
    return log_energy >= low + width * np.argmax(louder)
