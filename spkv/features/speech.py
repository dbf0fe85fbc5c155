"""Which frames reach a model: those that the detector takes for speech, less the quietest of three Gaussians."""

from dataclasses import dataclass

import numpy as np

from spkv.features.detector import speech_odds, window_size
from spkv.features.silence import loud_frames
from spkv.protocols import Array

CLEAR = 0.0, 10.0  # the log odds that a stretch of speech stays above, and the least sum by which it does
DOUBTFUL = -2.5, 35.0  # the same, for a recording with no clear speech
PEAK = 0.9  # what a stretch must reach, as a share of the mean log odds of the recording's speech
PAUSE = 16  # steps on each side of speech whose quiet frames show the three Gaussians what silence is


@dataclass(frozen=True, eq=False)
class Speech:
    step: int  # samples per decision
    present: Array  # a mask of the steps
    clear: bool  # if not, it may be a shout or a bark: enough to score in an experiment, but not to decide on

    def alone(self, samples: Array) -> Array:
        """The steps of speech, joined up."""
        return samples[: len(self.present) * self.step].reshape(-1, self.step)[self.present].ravel()

    def frames(self, log_energy: Array, window: int, shift: int) -> Array:
        """A mask of the frames to keep."""
        if not self.present.any():
            return np.zeros(len(log_energy), bool)
        steps = np.arange(window // 2, window // 2 + len(log_energy) * shift, shift) // self.step
        present = self.present.take(steps, mode="clip")
        nearby = np.convolve(self.present, np.ones(2 * PAUSE + 1, bool))[PAUSE:].take(steps, mode="clip")
        quiet = log_energy * np.count_nonzero(present) < log_energy @ present
        return present & loud_frames(log_energy, present | (nearby & quiet))


def _stretches(odds: Array, floor: float, evidence: float) -> Array:
    """A mask of the stretches that count. Beside real speech, one that never convinces as that does is a sound."""
    excess = odds - floor
    present = excess > 0
    stretch = np.cumsum(~present)
    present &= (np.bincount(stretch, excess * present) >= evidence)[stretch]
    if present.any():
        present &= (np.bincount(stretch, excess >= PEAK * excess[present].mean()) > 0)[stretch]
    return present


def find_speech(samples: Array, rate: int) -> Speech:
    with np.errstate(all="ignore"):  # the front end refuses samples that overflow
        odds = speech_odds(samples, rate)
        clear = (present := _stretches(odds, *CLEAR)).any()
        return Speech(2 * window_size(rate), present if clear else _stretches(odds, *DOUBTFUL), bool(clear))
