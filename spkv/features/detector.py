"""Where a recording holds speech, by a small convolutional network on its own short-time spectra.

It hears 125 to 3,600 Hz, about 2 s either way, and no absolute level. `tools/detector` makes its weights.
"""

from functools import cache
from pathlib import Path

import numpy as np

from spkv.parallel import slices
from spkv.protocols import Array

WINDOW = 0.032  # seconds, with no overlap; so FFT bins are 31.25 Hz apart at any rate
STEP = 2 * WINDOW  # between decisions
BAND = slice(4, 116)
LAGS = (1, 2, 4)  # windows between the spectra that are compared
CUES = BAND.stop - BAND.start + 1 + len(LAGS)
DILATIONS = (1, 2, 4, 8, 16)
BLOCK = 1024  # windows at a time, to stay in cache
WEIGHTS = Path(__file__).with_name("detector.npz")


def window_size(rate: int) -> int:
    return round(rate * WINDOW)


@cache
def _taper(size: int) -> Array:
    return np.hanning(size + 2)[1:-1].astype(np.float32)


def amplitude_spectra(samples: Array, rate: int, bins: slice = BAND) -> Array:
    """(windows, bins) float32. Bins above half the rate hold zeros."""
    size = window_size(rate)
    windows = samples[: len(samples) // size * size].reshape(-1, size)
    spectra = np.abs(np.fft.rfft(np.multiply(windows, _taper(size), dtype=np.float32), norm="forward"))
    if (lacking := bins.stop - spectra.shape[1]) > 0:
        spectra = np.pad(spectra, ((0, 0), (0, lacking)))
    return spectra[:, bins]


def cues(amplitudes: Array) -> Array:
    """(windows, CUES): the fourth root of each bin's share of the power, the change in log power, and the cosine
    with the spectrum at each lag. Tones and notes keep that near 1, whereas voices glide."""
    power = np.vecdot(amplitudes, amplitudes) + np.float32(1e-20)
    scale, bins = 1 / np.sqrt(power), amplitudes.shape[1]
    out = np.zeros((len(power), CUES), np.float32)
    np.multiply(amplitudes, scale[:, None], out=out[:, :bins])
    np.sqrt(out, out=out)
    out[1:, bins] = np.tanh(np.log(scale[:-1] / scale[1:]) / 2)
    for column, lag in enumerate(LAGS, bins + 1):
        out[lag:, column] = np.vecdot(amplitudes[lag:], amplitudes[:-lag]) * scale[lag:] * scale[:-lag]
    return out


@cache
def weights() -> dict[str, Array]:
    with np.load(WEIGHTS) as file:
        return dict(file)


def _rectified(values: Array, bias: Array) -> Array:
    values += bias
    return np.maximum(values, np.float32(0), out=values)


def speech_odds(samples: Array, rate: int) -> Array:
    """The log odds of speech in each whole STEP."""
    w, size = weights(), window_size(rate)
    count, width, reach = len(samples) // (2 * size), len(w["output"]), max(DILATIONS)
    padded = np.zeros((count + 2 * reach, width), np.float32)
    state = padded[reach:-reach]
    for steps in slices(count, BLOCK // 2):
        earlier = min(max(LAGS), 2 * steps.start)
        spectra = amplitude_spectra(samples[(2 * steps.start - earlier) * size : 2 * steps.stop * size], rate)
        hidden = _rectified(cues(spectra)[earlier:] @ w["window"], w["window_bias"])
        state[steps] = _rectified(hidden.reshape(len(hidden) // 2, -1) @ w["pair"], w["pair_bias"])
    for dilation, taps, bias in zip(DILATIONS, w["context"], w["context_bias"]):
        update = state @ taps[1]
        update += padded[reach - dilation :][:count] @ taps[0]
        update += padded[reach + dilation :][:count] @ taps[2]
        state += _rectified(update, bias)
    return state @ w["output"] + w["output_bias"]
