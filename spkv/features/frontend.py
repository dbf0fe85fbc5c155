"""A front end's settings, and the path from samples to speech frames."""

from dataclasses import dataclass

import numpy as np

from spkv.errors import DataError, OptionError
from spkv.features.cepstra import cepstra, delta, filter_bank
from spkv.features.normalise import standardise, warp
from spkv.features.silence import MIN_FRAMES
from spkv.features.speech import Speech, find_speech
from spkv.protocols import Array

ABSURD_LOG_ENERGY = 55  # of samples near 1e11; unscaled 32-bit integers stay below it
NO_SPEECH = "too little speech: next to nothing is left after speech detection"


@dataclass(frozen=True)
class FrontEnd:
    rate: int = 8000
    scale: str = "linear"  # spacing of the filters: linear or mel
    window_ms: float = 20
    shift_ms: float = 10
    tapers: int = 1
    low_hz: float = 300
    high_hz: float = 3400
    filters: int = 24
    cepstra: int = 16  # c1 and up; c0 is never used
    preemphasis: float = 0.97
    deltas: int = 1
    delta_window: int = 2
    delta_energy: bool = True
    vad: bool = True
    normalise: str = "mvn"  # mvn, mean, warp or none
    warp_frames: int = 301

    def __post_init__(self) -> None:
        rules = {
            "0 <= low-hz < high-hz <= rate / 2": 0 <= self.low_hz < self.high_hz <= self.rate / 2,
            "cepstra < filters": self.cepstra < self.filters,
            "a window and a shift of at least 2 samples": min(self.window, self.shift) >= 2,
            "an odd warp-frames": self.warp_frames % 2 == 1,
        }
        for rule, holds in rules.items():
            if not holds:
                raise OptionError(f"the front end needs {rule}")
        if not self.bank().any(axis=0).all():
            raise OptionError("some filters are narrower than one FFT bin; use fewer filters or a longer window")

    @property
    def window(self) -> int:
        return round(self.rate * self.window_ms / 1000)

    @property
    def shift(self) -> int:
        return round(self.rate * self.shift_ms / 1000)

    @property
    def dimension(self) -> int:
        return self.cepstra + self.deltas * (self.cepstra + self.delta_energy)

    def bank(self) -> Array:
        return filter_bank(self.rate, self.window, self.scale, self.low_hz, self.high_hz, self.filters)

    def describe(self) -> str:
        name = "lfcc" if self.scale == "linear" else "mfcc"
        return f"{name} {self.low_hz:g}-{self.high_hz:g} Hz, {self.dimension} values, {self.normalise}"

    def speech(self, samples: Array) -> Speech | None:
        return find_speech(samples, self.rate) if self.vad else None

    def extract(self, samples: Array, speech: Speech | None = None) -> Array:
        """Frames (T, d) float32: cepstra, then for each order their deltas and the energy's.

        Front ends on the same samples may share their `speech`.
        """
        if len(samples) < self.window:
            raise DataError(f"shorter than one window ({len(samples)} samples of {self.window})")
        if samples[0] == samples[-1] == samples[len(samples) // 2] and (samples == samples[0]).all():
            raise DataError("digital silence: every sample is the same")
        with np.errstate(over="ignore", invalid="ignore"):
            static = cepstra(samples, self.window, self.shift, self.preemphasis, self.tapers, self.bank(), self.cepstra)
        if not static[:, -1].max() < ABSURD_LOG_ENERGY:
            raise DataError("the samples hold NaN, infinity or absurd values")
        orders = [static]
        for _ in range(self.deltas):
            orders.append(delta(orders[-1], self.delta_window))
        widths = [self.cepstra] + [self.cepstra + self.delta_energy] * self.deltas
        frames = np.concatenate([values[:, :width] for values, width in zip(orders, widths)], axis=1)
        if self.vad:
            kept = (speech or find_speech(samples, self.rate)).frames(static[:, -1], self.window, self.shift)
            frames = frames.take(np.flatnonzero(kept), axis=0)
            if len(frames) < MIN_FRAMES:
                raise DataError(NO_SPEECH)
        if self.normalise == "warp":
            return warp(frames, self.warp_frames)
        return frames if self.normalise == "none" else standardise(frames, self.normalise == "mvn")
