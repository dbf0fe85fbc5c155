"""From a trial's fused score and conditions to its log-likelihood ratio and decision."""

from dataclasses import dataclass

import numpy as np

from spkv.deploy.domain import CAUSES, Domain
from spkv.features.presets import ENOUGH_SPEECH
from spkv.protocols import Array, Rows

TRUSTED = 0.7  # the strangeness up to which an LLR is left as it is; at 1 it is under 1 in size
CAUTION = 3.0  # taken off a positive LLR for each unit by which both sides lie farther out than usual
SHARED = 1.5, 2.1  # the products of two sides' positions that count as TRUSTED and as 1
TOO_SHORT = 100.0  # the strangeness of a side with too little speech


def _strangeness(side: Rows) -> Array:
    return np.where(side["seconds"] < ENOUGH_SPEECH, TOO_SHORT, side.get("strangeness", 0.0))


def _unlike(side: Rows, row: int) -> str:
    return f"is unlike the audio that this system knows, in its {CAUSES[side['cause'][row]]}"


def doubt_about(side: Rows, row: int) -> str:
    """The end of a sentence about one side, or nothing if it is familiar."""
    if (seconds := side["seconds"][row]) < ENOUGH_SPEECH:
        return f"has too little speech: {np.floor(10 * seconds) / 10:.1f} s, and {ENOUGH_SPEECH:g} s is needed"
    if "strangeness" in side and side["strangeness"][row] > TRUSTED:
        return _unlike(side, row)
    return ""


@dataclass(frozen=True)
class Judgement:
    model: Rows  # each trial's sides
    test: Rows
    trusting: Array  # the LLRs if the audio were familiar
    caution: Array
    strangeness: Array

    @property
    def llrs(self) -> Array:
        """Shrunk towards zero, in the same order: less any caution, then to under 1 / doubt in size."""
        doubt = ((self.strangeness - TRUSTED).clip(0) / (1 - TRUSTED)) ** 2
        llrs = self.trusting - self.caution * self.trusting.clip(0) / np.maximum(self.trusting, self.caution + 0.1)
        return llrs / (1 + doubt * np.abs(llrs))

    def decisions(self, threshold: float) -> Array:
        """Unsure outside the familiar audio, and near its edge if shrinking changes the answer."""
        accepted = self.llrs >= threshold
        unsure = (self.strangeness >= 1) | (accepted != (self.trusting >= threshold))
        return np.where(unsure, "unsure", np.where(accepted, "accept", "reject"))

    def reason(self, trial: int, enrolment: str = "The enrolment") -> str:
        """Why a trial is unsure, in a sentence."""
        enrolled, tested = _strangeness(self.model)[trial], _strangeness(self.test)[trial]
        name, side = (enrolment, self.model) if enrolled > tested else ("The test recording", self.test)
        return f"{name} {doubt_about(side, trial) or _unlike(side, trial)}."


def judge(domain: Domain | None, scores: Array, model: Rows, test: Rows) -> Judgement:
    strangeness = np.maximum(_strangeness(model), _strangeness(test))
    if not domain:
        return Judgement(model, test, scores, np.zeros(len(scores)), strangeness)
    # Strangers sound alike when both stray the same way, so less of that is enough.
    shared = (np.vecdot(model["position"], test["position"]) - SHARED[0]) / (SHARED[1] - SHARED[0])
    strangeness = np.maximum(strangeness, TRUSTED + (1 - TRUSTED) * shared)
    caution = CAUTION * (np.sqrt(model["distance"] * test["distance"]) - 1).clip(0)
    return Judgement(model, test, domain.calibration.apply(scores, model, test), caution, strangeness)
