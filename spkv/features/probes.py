"""Distortions that make strangers sound alike. A model of many voices under one of them measures how much of it,
or of anything like it, a recording has, as the system itself hears it."""

import io
from collections.abc import Callable

import numpy as np
import soundfile
from numpy.random import Generator

from spkv.features.augment import band_pass, change_speed, coloured_noise, mix, reverberate
from spkv.protocols import Array


def _coded(samples: Array, rate: int, codec: str) -> Array:
    file = io.BytesIO()
    soundfile.write(file, 0.7 * samples / np.abs(samples).max(), rate, codec, format="WAV")
    return soundfile.read(io.BytesIO(file.getvalue()), dtype="float32")[0]


def _gated(samples: Array) -> Array:
    """Without each frequency's weaker moments, as after noise suppression or a coarse transform codec."""
    window = np.sin(np.pi * np.arange(256, dtype=np.float32) / 256)
    spectra = np.fft.rfft(np.lib.stride_tricks.sliding_window_view(samples, 256)[::128] * window)
    frames = window * np.fft.irfft(spectra * (np.abs(spectra) > np.percentile(np.abs(spectra), 60, axis=0)))
    return (frames[1:, :128] + frames[:-1, 128:]).ravel()


# The first is the yardstick for the others.
PROBES: dict[str, Callable[[Array, int, Generator], Array]] = {
    "none": lambda x, rate, rng: x,
    "hiss": lambda x, rate, rng: mix(x, coloured_noise(len(x), 0, rng), 20),
    "rumble": lambda x, rate, rng: mix(x, coloured_noise(len(x), 1, rng), 10),
    "no bass": lambda x, rate, rng: band_pass(x, rate, 400, rate),
    "no treble": lambda x, rate, rng: band_pass(x, rate, 1, 0.375 * rate),
    "room": reverberate,
    "overload": lambda x, rate, rng: np.tanh(x / x.std()),
    "mobile codec": lambda x, rate, rng: _coded(x, rate, "GSM610"),
    "waveform codec": lambda x, rate, rng: _coded(x, rate, "IMA_ADPCM"),
    "grain": lambda x, rate, rng: mix(x, x * rng.standard_normal(len(x), np.float32), 15),
    "gate": lambda x, rate, rng: _gated(x),
    "small voices": lambda x, rate, rng: change_speed(x, rate, 1.15),
    "large voices": lambda x, rate, rng: change_speed(x, rate, 0.87),
}
