"""Synthetic channels: speed, rooms, noise and handsets, made from a seed and no outside data."""

from __future__ import annotations

import hashlib
from typing import TYPE_CHECKING

import numpy as np

from spkv.features.cepstra import fft_size
from spkv.protocols import Array

if TYPE_CHECKING:
    from numpy.random import Generator


def generator(seed: int, name: str) -> Generator:
    """Random numbers that depend on the name, not on the order of work."""
    return np.random.default_rng([seed, int.from_bytes(hashlib.sha256(name.encode()).digest()[:8])])


def _convolve(samples: Array, response: Array) -> Array:
    """By overlap-save, since NumPy transforms many short rows faster than one long one."""
    overlap, size = len(response) - 1, fft_size(4 * len(response))
    padded = np.pad(samples, (overlap, size))
    rows = np.lib.stride_tricks.sliding_window_view(padded, size)[: len(samples) : size - overlap]
    spectra = np.fft.rfft(rows, norm="ortho")  # with a norm, NumPy keeps to float32
    spectra *= np.fft.rfft(response, size).astype(spectra.dtype)
    return np.fft.irfft(spectra, norm="ortho")[:, overlap:].ravel()[: len(samples)]


def _response(gain: Array) -> Array:
    """The linear-phase filter with this gain from 0 to half the rate."""
    taps = np.fft.fftshift(np.fft.irfft(gain))
    return taps * np.hanning(len(taps))


def _ripple(rng: Generator, decibels: float) -> Array:
    """A smooth random gain on 129 frequencies."""
    knots = rng.normal(0, decibels, 9)
    return 10 ** (np.interp(np.linspace(0, 8, 129), np.arange(9), knots) / 20)


def change_speed(samples: Array, rate: int, factor: float) -> Array:
    import soxr

    return soxr.resample(samples, round(rate * factor), rate, quality="LQ")


def reverberate(samples: Array, rate: int, rng: Generator) -> Array:
    """A direct path and an exponential tail of noise: 0.1 to 0.6 s, 0 to 12 dB weaker in all."""
    length = int(rate * rng.uniform(0.1, 0.6))
    response = rng.standard_normal(length) * 10 ** (-3 * np.arange(length) / length)
    response *= 10 ** (-rng.uniform(0, 12) / 20) / np.linalg.norm(response)
    response[0] = 1
    return _convolve(samples, response)


def band_pass(samples: Array, rate: int, low: float, high: float, ripple: Array | float = 1.0) -> Array:
    hz = np.linspace(1, rate / 2, 129)
    return _convolve(samples, _response(ripple / np.sqrt((1 + (low / hz) ** 8) * (1 + (hz / high) ** 60))))


def handset(samples: Array, rate: int, rng: Generator) -> Array:
    """A random band (from 50-400 Hz to 75-100% of the top frequency) with a ripple of about 5 dB."""
    return band_pass(samples, rate, rng.uniform(50, 400), rate / 2 * rng.uniform(0.75, 1.0), _ripple(rng, 5))


def coloured_noise(length: int, slope: float, source: Generator, ripple: Array | float = 1.0) -> Array:
    """`slope` is 0 for white and 1 for brown."""
    return _convolve(source.standard_normal(length, np.float32), _response(ripple * np.arange(2.0, 131) ** -slope))


def mix(samples: Array, noise: Array, decibels: float) -> Array:
    """With the noise that far below the signal."""
    return samples + noise * np.float32(samples.std() / noise.std() * 10 ** (-decibels / 20))


def add_noise(samples: Array, rng: Generator, source: Generator) -> Array:
    """Noise from white to brown, 10 to 30 dB below the signal. `rng` picks its kind and `source` its samples."""
    ripple, slope = _ripple(rng, 4), rng.uniform(0, 1)
    return mix(samples, coloured_noise(len(samples), slope, source, ripple), rng.uniform(10, 30))


def augment(samples: Array, rate: int, rng: Generator) -> Array:
    """A training copy. Each distortion is drawn on its own."""
    speed, room, band, noise = rng.random(4)
    if speed < 0.5:
        samples = change_speed(samples, rate, rng.uniform(0.96, 1.04))
    if room < 0.5:
        samples = reverberate(samples, rate, rng)
    if band < 0.5:
        samples = handset(samples, rate, rng)
    return add_noise(samples, rng, rng) if noise < 0.7 else samples


def degrade(samples: Array, rate: int, channel: Generator, source: Generator) -> Array:
    """A test copy: the band, filter and noise that `channel` picks."""
    return add_noise(handset(samples, rate, channel), channel, source)
