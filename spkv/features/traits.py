"""What a recording sounds like, whoever speaks: its spectrum, background, steady tones and pace."""

import numpy as np

from spkv.features.detector import BAND, WINDOW, amplitude_spectra
from spkv.features.speech import Speech
from spkv.protocols import Array

BANDS = 16
FLOOR = 1e-9  # of power, relative to the speech's
DECIBEL = np.log(10) / 10

# How a message calls each run of traits, and its length.
GROUPS = {
    "bandwidth or tone colour": BANDS,
    "background noise": 2 * BANDS,
    "background of tones, music or echo": 2 * BANDS + 6,
    "pace or loudness pattern": BANDS + 15,
}


def _edges(rate: int) -> Array:
    """Bins that bound the bands. They stop at 90% of half the rate, where resampling filters set in."""
    return np.linspace(np.sqrt(2), np.sqrt(0.45 * rate * WINDOW), BANDS + 1) ** 2


def _changes(values: Array, lag: int, rows: Array) -> Array:
    return np.abs(values[rows] - values[(rows - lag) % len(values)]).mean(axis=0)


def measure(samples: Array, rate: int, speech: Speech) -> Array:
    """The traits, in the order of GROUPS. Sounds before, after or between the speech do not count."""
    edges = np.maximum(_edges(rate).astype(int), 2 + np.arange(BANDS + 1))
    power = amplitude_spectra(speech.alone(samples), rate, slice(0, edges[-1])) ** 2
    energy = power[:, BAND.start :].sum(axis=1) + np.float32(1e-30)
    levels = np.percentile(energy, [20, 40, 60, 80, 95, 99], method="nearest")
    loud, quiet = np.flatnonzero(energy >= levels[1]), np.flatnonzero(energy <= levels[0])
    power = power / energy[loud].mean() + np.float32(FLOOR)

    shares = np.eye(BANDS, dtype=np.float32).repeat(np.diff(edges), axis=0)  # (bins, bands)
    shares /= shares.sum(axis=0)
    logs = np.log(power[:, edges[0] :])
    bands = np.log(power[:, edges[0] :] @ shares)
    peakiness = bands - logs @ shares
    roughness = [
        np.sqrt(np.mean(part**2))
        for rows in (loud, quiet)
        for part in np.array_split(np.diff(logs[rows].mean(axis=0), 2), 3)
    ]
    shapes, harmonics = bands - bands.mean(axis=1, keepdims=True), np.diff(logs[:, :60], axis=1)
    pace = [_changes(own, lag, loud).mean() for own in (shapes, harmonics) for lag in (1, 2, 4, 8)]
    pace += [_changes(harmonics, lag, quiet).mean() for lag in (1, 3)]
    spectrum = bands[loud].mean(axis=0)
    sizes = [bands[loud].std(axis=0), peakiness[loud].mean(axis=0), peakiness[quiet].mean(axis=0), roughness]
    sizes += [_changes(bands, 1, loud), pace, np.diff(np.log(levels))]
    return np.concatenate([spectrum, spectrum - bands[quiet].mean(axis=0), np.log(np.concatenate(sizes) + 0.02)])


def noise(traits: Array) -> Array:
    """(n, 2): the shares of the lower and of the upper bands in which speech is under about 15 dB above the rest."""
    masked = 0.5 + 0.5 * np.tanh((15 - traits[:, BANDS : 2 * BANDS] / DECIBEL) / 10)
    return masked.reshape(len(traits), 2, -1).mean(axis=2)


def bandwidth(traits: Array) -> Array:
    """For each row, the share of bands within about 40 dB of the strongest."""
    spectrum = traits[:, :BANDS] / DECIBEL
    return (0.5 + 0.5 * np.tanh((spectrum - spectrum.max(axis=1, keepdims=True) + 40) / 10)).mean(axis=1)
