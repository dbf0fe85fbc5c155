"""Filter-bank cepstra and their deltas."""

from functools import cache
from typing import Any

import numpy as np

from spkv.parallel import slices
from spkv.protocols import Array

POWER_FLOOR = 1e-12  # far below the quantisation noise of 16-bit audio
BLOCK = 2**18  # samples per FFT call


def fft_size(window: int) -> int:
    return 1 << (window - 1).bit_length()


@cache
def filter_bank(rate: int, window: int, scale: str, low_hz: float, high_hz: float, filters: int) -> Array:
    """Weights (bins, filters + 1): triangles evenly spaced on the scale, then the whole band for the energy."""
    hz = np.fft.rfftfreq(fft_size(window), 1 / rate)
    to_scale = (lambda f: np.log1p(f / 700)) if scale == "mel" else (lambda f: f)
    edges = np.linspace(to_scale(low_hz), to_scale(high_hz), filters + 2)
    triangles = np.maximum(0, 1 - np.abs(to_scale(hz)[:, None] - edges[1:-1]) / (edges[1] - edges[0]))
    return np.column_stack([triangles, (hz >= low_hz) & (hz <= high_hz)])


@cache
def _cosines(filters: int, count: int) -> Array:
    """The orthonormal DCT-II to c1..c_count, with the log energy passed through: (filters + 1, count + 1)."""
    matrix = np.zeros((filters + 1, count + 1), np.float32)
    angles = np.outer(np.arange(filters) + 0.5, np.arange(1, count + 1)) * np.pi / filters
    matrix[:-1, :-1] = np.sqrt(2 / filters) * np.cos(angles)
    matrix[-1, -1] = 1
    return matrix


@cache
def tapers(window: int, count: int) -> Array:
    """(count, FFT size): a Hamming window, or several sine tapers whose power spectra are added."""
    out = np.zeros((count, fft_size(window)), np.float32)
    orders = np.arange(count)[:, None]
    sines = np.sin(np.pi * (orders + 1) * np.arange(1, window + 1) / (window + 1))
    out[:, :window] = np.hamming(window) if count == 1 else sines * np.cos(np.pi * orders / (2 * count))
    return out


def _band_weights(bank: Array) -> tuple[slice, Array]:
    """The interleaved squares of re and im that any filter uses, and their weights.

    Columns are repeated up to a multiple of 8, which BLAS multiplies a quarter faster.
    """
    used = np.flatnonzero(bank.any(axis=1))
    columns = np.arange(-(-bank.shape[1] // 8) * 8) % bank.shape[1]
    weights = bank[used[0] : used[-1] + 1].astype(np.float32).take(columns, axis=1).repeat(2, axis=0)
    return slice(2 * used[0], 2 * used[-1] + 2), weights


def cepstra(
    samples: Array, window: int, shift: int, preemphasis: float, taper_count: int, bank: Array, count: int
) -> Array:
    """(T, count + 1): c1..c_count and log energy of each whole window of y[t] - a y[t-1]."""
    total, size = 1 + (len(samples) - window) // shift, fft_size(window)
    band, weights = _band_weights(bank)
    cosines = _cosines(bank.shape[1] - 1, count)
    all_tapers = tapers(window, taper_count) * size  # NumPy keeps to float32 only in an FFT that divides by its size
    out = np.empty((total, count + 1), np.float32)
    for block in slices(total, max(1, BLOCK // size)):
        start, stop = block.start * shift, (block.stop - 1) * shift + window
        signal = np.empty(stop - start + size - window, np.float32)  # padded, so that rows of `size` fit
        np.multiply(samples[start : stop - 1], -preemphasis, out=signal[1 : stop - start])
        signal[0], signal[stop - start :] = -preemphasis * samples[max(start - 1, 0)], 0
        signal[: stop - start] += samples[start:stop]
        frames = np.ndarray((block.stop - block.start, size), np.float32, signal, strides=(4 * shift, 4))
        power: Any = POWER_FLOOR
        for taper in all_tapers:
            spectrum = np.fft.rfft(frames * taper, norm="forward").view(np.float32)
            power += np.square(spectrum, out=spectrum)[:, band] @ weights
        np.matmul(np.log(power, out=power)[:, : len(cosines)], cosines, out=out[block])
    return out


def delta(values: Array, reach: int) -> Array:
    """sum_k k (x[t+k] - x[t-k]) / (2 sum_k k^2) for k = 1..reach, with the end frames repeated."""
    padded = np.concatenate([values[:1]] * reach + [values] + [values[-1:]] * reach)
    norm = 2 * sum(k * k for k in range(1, reach + 1))
    out = np.zeros_like(values)
    for k in range(1, reach + 1):
        step = padded[reach + k :][: len(values)] - padded[reach - k :][: len(values)]
        step *= k / norm
        out += step
    return out
